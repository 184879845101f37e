"""A store that is written a batch at a time, so that it need not fit in memory or in one go."""

import hashlib
import io
import math
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from figureground.data.store import describe, write_array
from figureground.errors import FiguregroundError
from figureground.support import files


def _header(shape: Sequence[int]) -> bytes:
    """A .npy header. NumPy pads it so that its length does not depend on the first axis."""
    header = io.BytesIO()
    layout = {"descr": "|u1", "fortran_order": False, "shape": tuple(shape)}
    np.lib.format.write_array_header_1_0(header, layout)
    return header.getvalue()


class GrowingStore:
    """Writes a store in `folder`, and after a kill resumes from the last finished `append`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.pixels = folder, folder / "images.partial"
        self.progress = folder / "progress.json"
        self.shape: list[int] = [3, 1, 1]
        self.labels: list[int] = []
        #: What the caller gave with its last `append`, such as how far it had got.
        self.notes: dict[str, Any] = {}
        try:
            with suppress(FileNotFoundError):  # killed after `finish`
                (folder / "images.npy").replace(self.pixels)
            saved = files.read_document(self.progress, "checkpoint")
            if self.pixels.stat().st_size >= saved["bytes"]:
                self.shape, self.labels = saved["shape"], saved["labels"]
                self.notes = saved["notes"]
        except (FiguregroundError, FileNotFoundError):
            pass

    @property
    def _bytes(self) -> int:
        return len(_header([0, *self.shape])) + len(self.labels) * math.prod(self.shape)

    def require_room(self, needed: int) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if needed > (free := shutil.disk_usage(self.folder).free):
            raise FiguregroundError(
                f"The decoded images need {needed / 2**30:.1f} GiB more in {self.folder}, and "
                f"{free / 2**30:.1f} are free. Free some space, or choose a smaller size."
            )

    def append(
        self, images: Sequence[NDArray[np.uint8]], labels: Sequence[int], notes: dict[str, Any]
    ) -> None:
        self.shape = list(images[0].shape) if images else self.shape
        self._write(self._bytes, b"".join(image.tobytes() for image in images))
        self.labels, self.notes = [*self.labels, *labels], notes
        saved = {"bytes": self._bytes, "shape": self.shape, "labels": self.labels, "notes": notes}
        files.write_document(self.progress, "checkpoint", saved)

    def finish(
        self, classes: Sequence[str], crop: Any = None, **more: NDArray[Any]
    ) -> dict[str, Any]:
        """Complete the store as `Store.save` would. The caller removes `progress` afterwards."""
        header, labels = _header([len(self.labels), *self.shape]), np.array(self.labels, np.int64)
        self._write(0, header)
        os.truncate(self.pixels, self._bytes)
        with self.pixels.open("rb") as file:
            file.seek(len(header))
            digest = hashlib.file_digest(file, "sha256")
        arrays = {"labels": labels} | more
        for name, array in arrays.items():
            digest.update(array.tobytes())
            write_array(self.folder / f"{name}.npy", array)
        self.pixels.replace(self.folder / "images.npy")
        return describe(
            self.folder, len(labels), digest.hexdigest(), classes, ["images", *arrays], crop=crop
        )

    def _write(self, offset: int, content: bytes) -> None:
        files.check_guards()
        with files.writing(self.pixels):
            self.pixels.touch()
            with self.pixels.open("rb+") as file:
                file.seek(offset)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
