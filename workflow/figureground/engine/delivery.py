"""The folder that a study delivers into. It is never one that holds someone else's files."""

import filecmp
import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from figureground.data.layouts.names import WORK, is_junk, listing
from figureground.errors import FiguregroundError
from figureground.support import files

#: What a job hands to the user is in this folder of its own.
DELIVERED = "delivered"
#: For the user to fill in, and never replaced once they have begun.
FORM = "to-label.csv"


def check(output: Path, command: str) -> None:
    mark = output / WORK / "output.json"
    existing = next(path for path in (output, *output.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise FiguregroundError(f"{existing} is a file. Name a new or empty folder for the output.")
    if mark.is_file():
        if (earlier := files.read_document(mark, "output")["command"]) != command:
            raise FiguregroundError(
                f"{output} holds the results of {earlier}. Name another folder."
            )
    elif others := [path.name for path in sorted(output.glob("*")) if not is_junk(path.name)]:
        raise FiguregroundError(
            f"{output} holds {listing(others, 3)}, which figureground did not put there. "
            "Name a new or empty folder for the output."
        )


def claim(output: Path, command: str) -> None:
    check(output, command)
    files.write_document(output / WORK / "output.json", "output", {"command": command})


def _is_untouched(form: Path) -> bool:
    header, *rows = form.read_bytes().splitlines() or [b""]
    return header == b"path,label,context" and all(row.endswith(b",") for row in rows)


def outdated(job_folder: Path, output: Path) -> list[Path]:
    """The files of a finished job that `output` lacks, or holds in another version."""

    def is_due(path: Path) -> bool:
        target = output / path.name
        if not target.exists():
            return True
        if path.name == FORM and not _is_untouched(target):
            return False
        return not filecmp.cmp(path, target, shallow=False)

    return list(filter(is_due, sorted((job_folder / DELIVERED).glob("[!.]*"))))


def deliver(job_folders: Sequence[Path], output: Path, command: str) -> None:
    """Copy the jobs' files into `output`.

    None takes its place until all are on the disk, so a full disk leaves the earlier ones whole.
    """
    claim(output, command)
    files.clear_scratch(output / WORK / "output.json")
    with ExitStack() as pending:
        for path in (path for folder in job_folders for path in outdated(folder, output)):
            files.clear_scratch(output / path.name)
            scratch = pending.enter_context(files.atomic(output / path.name))
            with path.open("rb") as source, scratch.open("wb") as target:
                shutil.copyfileobj(source, target)
                target.flush()
                os.fsync(target.fileno())
