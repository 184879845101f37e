"""The folder that a study delivers into. It is never one that holds someone else's files."""

import filecmp
import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import count
from pathlib import Path

from figureground.data.layouts.names import WORK, is_junk, listing
from figureground.errors import FiguregroundError
from figureground.support import files
from figureground.support.messages import log

#: What a job hands to the user is in this folder of its own.
DELIVERED = "delivered"
#: For the user to fill in, and never replaced once they have begun.
FORM = "to-label.csv"
#: For the user to edit, and never replaced once they have.
CARD = "model-card.md"
#: The checksum of each card that an output folder was given, one a line, the newest last.
GIVEN_CARDS = Path(WORK, "cards.txt")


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


def _given_cards(output: Path) -> list[str]:
    path = output / GIVEN_CARDS
    return path.read_text("ascii", "replace").split() if path.is_file() else []


def _place_for_card(card: Path, output: Path) -> Path | None:
    """The first name that holds no edited card. None if the user has edited this very card."""
    given, checksum = _given_cards(output), files.sha256(card)
    place, numbers = output / CARD, count(2)
    while place.exists():
        if files.sha256(place) in (*given, checksum):
            return place
        place = output / f"model-card-{next(numbers)}.md"
    return None if place.name != CARD and given[-1:] == [checksum] else place


def outdated(job_folder: Path, output: Path) -> dict[Path, Path]:
    """A finished job's files that `output` lacks or holds in another version, and their places."""
    due = {}
    for path in sorted((job_folder / DELIVERED).glob("[!.]*")):
        target = _place_for_card(path, output) if path.name == CARD else output / path.name
        if target is None or (path.name == FORM and target.exists() and not _is_untouched(target)):
            continue
        if not target.exists() or not filecmp.cmp(path, target, shallow=False):
            due[path] = target
    return due


def deliver(job_folders: Sequence[Path], output: Path, command: str) -> None:
    """Copy the jobs' files into `output`.

    None takes its place until all are on the disk, so a full disk leaves the earlier ones whole.
    """
    claim(output, command)
    files.clear_scratch(output / WORK / "output.json")
    files.clear_scratch(output / GIVEN_CARDS)
    due = {path: to for folder in job_folders for path, to in outdated(folder, output).items()}
    card = next((path for path in due if path.name == CARD), None)
    with ExitStack() as pending:
        if card:
            given = "\n".join([*_given_cards(output), files.sha256(card)])
            pending.enter_context(files.atomic(output / GIVEN_CARDS)).write_text(given, "ascii")
        for path, place in due.items():
            files.clear_scratch(place)
            scratch = pending.enter_context(files.atomic(place))
            with path.open("rb") as source, scratch.open("wb") as target:
                shutil.copyfileobj(source, target)
                target.flush()
                os.fsync(target.fileno())
    if card and due[card].name != CARD:
        log.warning("You have edited %s, so it is kept. This model's is %s.", CARD, due[card].name)
