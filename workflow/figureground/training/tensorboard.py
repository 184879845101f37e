"""Training curves as TensorBoard's event files, under `tensorboard/` in the results folder."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

Curves = Sequence[Mapping[str, float]]


def place(root: Path, folder: Path) -> Path:
    """Where the events go for the job in `folder`, under the results folder `root`."""
    return root / "tensorboard" / folder.relative_to(root)


@contextmanager
def writer(folder: Path) -> Iterator[Callable[[Curves], None]]:
    """Yields a function that is given all points so far, and writes those that are new."""
    from tensorboard.summary import Writer

    shutil.rmtree(folder, ignore_errors=True)  # a resumed training writes its earlier points again
    events, written = Writer(str(folder)), 0

    def write(curves: Curves) -> None:
        nonlocal written
        for point in curves[written:]:
            for name in point.keys() - {"step"}:
                events.add_scalar(name, point[name], int(point["step"]))
        written = len(curves)
        events.flush()

    try:
        yield write
    finally:
        events.close()
