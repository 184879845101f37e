"""Put a pretrained transformer into the results folder, from the model hub or a folder."""

import errno
import shutil
from pathlib import Path
from typing import Any, TypedDict

import safetensors
from tqdm import tqdm

from figureground.errors import FiguregroundError
from figureground.specs import backbones
from figureground.specs.stage import Stage
from figureground.support import files
from figureground.support.jobs import JobContext, log
from figureground.support.messages import Progress


class Settings(TypedDict, total=False):
    repository: str
    commit: str
    #: Of a folder, in place of those two.
    files: dict[str, str]


STAGE = Stage(
    "downloads/backbone-{key}",
    Settings,
    outputs=(backbones.CONFIG, backbones.WEIGHTS),
    local=True,
    downloads=True,
)


class _Shown(tqdm):  # type: ignore[type-arg]
    """The hub's progress bar, as lines of our log."""

    def __init__(self, *_: Any, total: int | None = None, initial: int = 0, **__: Any) -> None:
        super().__init__(total=total, initial=initial, disable=True)
        self.lines = Progress(max((total or 0) >> 20, 1), (initial >> 20) - 1, 10, "MB")

    def update(self, n: float | None = 1) -> None:
        self.n += n or 0
        self.lines.update(int(self.n) >> 20)


def _from_hub(repository: str, commit: str, name: str) -> Path:
    from huggingface_hub import constants, hf_hub_download

    try:
        return Path(hf_hub_download(repository, name, revision=commit, tqdm_class=_Shown))
    except Exception as error:  # each HTTP library has its own
        if getattr(error, "errno", None) in (*files.FULL, errno.EACCES, errno.EROFS):
            raise FiguregroundError(
                f"The weights cannot be saved in {constants.HF_HUB_CACHE} ({error}). Free some "
                "space there, or set HF_HOME to a folder with room that you can write to."
            ) from None
        raise FiguregroundError(
            f"The pretrained weights {repository} are not on this machine, and huggingface.co did "
            f"not give them ({type(error).__name__}). Run this again with a network. Or run, on a "
            f"machine that has one:\n  hf download {repository} {backbones.CONFIG} "
            f"{backbones.WEIGHTS} --revision {commit} --local-dir FOLDER\n"
            "and give that folder as the backbone. `--backbone none`, or for learn `--kind sign`, "
            "needs no weights, and is far weaker on photographs."
        ) from None


def run(job: JobContext[Settings]) -> None:
    settings = job.settings
    if "repository" in settings:
        log.info("getting %s, which is downloaded only once", settings["repository"])
    for name in (backbones.CONFIG, backbones.WEIGHTS):
        if "repository" in settings:
            source = _from_hub(settings["repository"], settings["commit"], name)
        else:
            source = Path(job.places["folder"], name)
        with files.atomic(job.folder / name) as scratch:
            shutil.copyfile(source, scratch)
    backbones.check(job.folder)
    try:
        safetensors.safe_open(source, "numpy")
    except safetensors.SafetensorError as error:
        raise FiguregroundError(f"{source} is damaged ({error}). Download it again.") from None
