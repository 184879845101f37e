"""Downloads files from the Hugging Face model hub, and says why a download failed."""

import errno
import os
import re
from pathlib import Path
from typing import Any

from tqdm import tqdm

from figureground.errors import FiguregroundError
from figureground.support import files
from figureground.support.messages import Progress


class NoSuchFile(FiguregroundError):
    """The repository is there, and has no file of that name."""


class Unreachable(FiguregroundError):
    """The file is not in this machine's cache, and the hub did not answer."""


class _LoggedProgress(tqdm):  # type: ignore[type-arg]
    """The hub's progress bar, as lines of our log."""

    def __init__(self, *_: Any, total: int | None = None, initial: int = 0, **__: Any) -> None:
        super().__init__(total=total, initial=initial, disable=True)
        self.lines = Progress(max((total or 0) >> 20, 1), (initial >> 20) - 1, 10, "MB")

    def update(self, n: float | None = 1) -> None:
        self.n += n or 0
        self.lines.update(int(self.n) >> 20)


def download(repository: str, name: str, commit: str | None) -> Path:
    """Download a file if need be, and return its path in the hub's cache.

    A copy on this machine comes first, so that without a commit an upload retrains nothing.
    """
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        if isinstance(found := try_to_load_from_cache(repository, name, revision=commit), str):
            return Path(found)
        if found is None:
            return Path(
                hf_hub_download(repository, name, revision=commit, tqdm_class=_LoggedProgress)
            )
    except Exception as error:  # each HTTP library has its own errors
        raise _explained(error, repository, name, commit) from None
    raise _no_such_file(repository, name)  # the cache remembers that too


def is_available(repository: str, name: str, commit: str) -> bool:
    """Whether the file is on this machine, or the hub answers for it. Nothing is downloaded.

    Child processes inherit the answer, so that a cluster's nodes plan the jobs of its login node.
    """
    variable = "FIGUREGROUND_HAS_" + re.sub(r"\W", "_", f"{repository}/{name}@{commit}")
    if variable not in os.environ:
        os.environ[variable] = str(_is_available(repository, name, commit))
    return os.environ[variable] == "True"


def _is_available(repository: str, name: str, commit: str) -> bool:
    from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    if isinstance(try_to_load_from_cache(repository, name, revision=commit), str):
        return True
    try:
        get_hf_file_metadata(hf_hub_url(repository, name, revision=commit), timeout=5)
    except Exception:  # each HTTP library has its own errors
        return False
    return True


def _no_such_file(repository: str, name: str) -> NoSuchFile:
    return NoSuchFile(f"{repository} has no file {name}. Choose another backbone.")


def _explained(
    error: Exception, repository: str, name: str, commit: str | None
) -> FiguregroundError:
    from huggingface_hub import constants, errors

    page = f"https://huggingface.co/{repository}"
    if getattr(error, "errno", None) in (*files.FULL, errno.EACCES, errno.EROFS):
        return FiguregroundError(
            f"The weights cannot be saved in {constants.HF_HUB_CACHE} ({error}). Free some "
            "space there, or set HF_HOME to a folder with room that you can write to."
        )
    if isinstance(error, errors.GatedRepoError):
        return FiguregroundError(
            f"{repository} is a gated model. Accept its terms at {page}, then run `hf auth login` "
            "or set HF_TOKEN."
        )
    if isinstance(error, errors.RepositoryNotFoundError):
        return FiguregroundError(
            f"huggingface.co has no public model {repository}. Check the spelling, or run "
            "`hf auth login` if the model is private."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return FiguregroundError(
            f"{repository} has no commit {commit}. Copy one from {page}/commits/main."
        )
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return _no_such_file(repository, name)
    response = getattr(error, "response", getattr(error.__cause__, "response", None))
    if response is not None and response.status_code in (401, 403):
        return FiguregroundError(
            f"huggingface.co refused to give {repository} (status {response.status_code}). Check "
            "that your token may read it (`hf auth whoami`), and that no proxy blocks it."
        )
    revision = f" --revision {commit}" if commit else ""
    return Unreachable(
        f"The pretrained weights {repository} are not on this machine, and huggingface.co did "
        f"not give them ({type(error).__name__}). Run this again with a network. Or run, on a "
        f"machine that has one:\n  hf download {repository}{revision} --local-dir FOLDER\n"
        "and give that folder as the backbone. `--backbone none`, or for learn `--kind sign`, "
        "needs no weights, and is far weaker on photographs."
    )
