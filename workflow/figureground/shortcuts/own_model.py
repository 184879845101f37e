"""Tests whether the user's own model leans on a cue: on counter-examples, and by swapping it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from figureground.data.layouts.entries import Entry
from figureground.data.layouts.predictions import read_predictions
from figureground.data.onnx_models import OnnxModel
from figureground.data.parts import Part
from figureground.data.store import Store
from figureground.data.subsets import spread
from figureground.model import networks
from figureground.shortcuts.cues import Cue, Labels, Probabilities
from figureground.support.intervals import balanced_accuracy, difference, gap, share
from figureground.support.jobs import JobContext
from figureground.support.messages import Progress
from figureground.synthesis.contexts.swaps import paste, swap
from figureground.training.folds import FEWEST, is_rare

SWAPPED = 200

Picture = NDArray[np.uint8]


def measured(hits: NDArray[np.bool_]) -> dict[str, Any]:
    ends = share(int(hits.sum()), len(hits)) if len(hits) else (None,) * 3
    return {"images": len(hits), **dict(zip(("share", "low", "high"), ends, strict=True))}


def by_context(correct: NDArray[np.bool_], rare: NDArray[np.bool_]) -> dict[str, Any]:
    """`leans` is None where there are too few images of either kind."""
    found: dict[str, Any] = {"usual": measured(correct[~rare]), "rare": measured(correct[rare])}
    is_enough = min(rare.sum(), (~rare).sum()) >= FEWEST
    return found | {"leans": gap(correct[~rare], correct[rare])[1] > 0 if is_enough else None}


def donors(probabilities: Probabilities, labels: Labels, rows: Sequence[int]) -> NDArray[np.int64]:
    """(len(rows), 2): an image whose context least suits the row's class, and one of that class."""
    rng, usual, found = np.random.default_rng(0), ~is_rare(probabilities, labels), []
    for row in rows:
        own = labels == labels[row]
        others = np.flatnonzero(~own)
        unsuited = others[
            probabilities[others, labels[row]] <= np.median(probabilities[others, labels[row]])
        ]
        alike = np.flatnonzero(own & usual & (np.arange(len(labels)) != row))
        found.append((rng.choice(unsuited), rng.choice(alike) if len(alike) else row))
    return np.array(found)


def swapped(
    store: Store, masks: NDArray[np.uint8] | None, row: int, donor: int, operators: Sequence[str]
) -> Picture:
    image, given = (networks.to_unit(torch.tensor(store.images[[r]])) for r in (row, donor))
    if masks is None:
        return networks.to_bytes(swap(image, given, operators))[0].numpy()
    mask, its = (networks.to_unit(torch.tensor(masks[[r]])) for r in (row, donor))
    return networks.to_bytes(paste(image, mask, given, its))[0].numpy()


def flips(
    answer: Callable[[Picture], str],
    store: Store,
    masks: NDArray[np.uint8] | None,
    probabilities: Probabilities,
    operators: Sequence[str],
) -> tuple[dict[str, Any], list[tuple[int, Picture, str, str]]]:
    """How many answers change, and those that do: row, swapped image, answers before and after.

    Swapping also damages an image, so surrounds from the image's own class are the control.
    """
    rows = np.random.default_rng(0).permutation(len(store))[:SWAPPED].tolist()
    changed, examples, progress = [], [], Progress(len(rows), interval=10, unit="swap")
    for row, pair in zip(rows, donors(probabilities, store.labels, rows), strict=True):
        pictures = [swapped(store, masks, row, donor, operators) for donor in pair]
        before, after, control = map(answer, (store.images[row], *pictures))
        changed.append((after != before, control != before))
        if after != before and control == before:
            examples.append((row, pictures[0], before, after))
        progress.update(len(changed))
    other, own = np.array(changed).T
    _, least, _ = difference((other.astype(float) - own)[None], np.zeros(len(own), np.int64))
    return {"other": measured(other), "own": measured(own), "leans": least > 0}, examples


#: The most usual images that a model is run on, and those that choose its scaling.
USUAL, TRIED = 2000, 200
#: A JPEG is decoded at no less than this many pixels a side.
ENOUGH = 896


@dataclass(frozen=True)
class Checked:
    figures: dict[str, Any]
    model: OnnxModel | None
    #: The images that it was checked on, and their name.
    part: Part
    key: str
    #: Each as a row, the swapped picture, and the answers before and after.
    flipped: Sequence[tuple[int, Any, str, str]]
    is_shortcut: bool
    is_guessing: bool


def check(
    job: JobContext, parts: Mapping[str, Part], probabilities: Mapping[str, Probabilities], cue: Cue
) -> Checked:
    """On the validation and test images if there are any, as a model knows its training images."""
    model, key = None, "others" if "others" in probabilities else "train"
    if "model" in job.settings:
        model = OnnxModel(Path(job.places["model"]), parts[key].store.classes, job.threads)
        answers = _answers(
            model, parts[key].entries, is_rare(probabilities[key], parts[key].store.labels)
        )
    else:
        listed = [e for part in parts.values() for e in part.entries]
        unread = [Entry(name, Path(name), "") for part in parts.values() for name in part.broken]
        answers = read_predictions(listed + unread, Path(job.places["predictions"]))
        key = key if any(entry.name in answers for entry in parts[key].entries) else "train"
    part = parts[key]
    rows = np.flatnonzero([entry.name in answers for entry in part.entries])
    correct = np.array([answers[part.entries[r].name] == part.entries[r].label for r in rows], bool)
    labels, is_shortcut = part.store.labels[rows], cue.verdict == "yes"
    figures = by_context(
        correct, is_rare(probabilities[key], part.store.labels)[rows] & is_shortcut
    )
    flipped: Sequence[tuple[int, Any, str, str]] = ()
    if model and len(np.unique(part.store.labels)) > 1 and not cue.fills_frame:
        figures["flips"], flipped = flips(
            model.answer,
            part.store,
            part.seen.masks,
            probabilities[key],
            cue.operators or ("surround",),
        )
    if model:
        figures["scaling"] = model.scaling
    signs = [figures["leans"], figures.get("flips", {}).get("leans")]
    is_guessing = not len(rows) or balanced_accuracy(correct, labels)[1] <= 1 / len(
        part.store.classes
    )
    figures["leans"] = None if is_guessing or signs == [None, None] else any(signs)
    return Checked(figures, model, part, key, flipped, is_shortcut, is_guessing)


def choose_scaling(model: OnnxModel, entries: Sequence[Entry]) -> None:
    """Let the model find its scaling and its order of classes, on a few images of each class."""
    by_class = defaultdict(list)
    for entry in entries:
        by_class[entry.label].append(entry)
    each = max(TRIED // len(by_class), 1)
    tried = (own[row] for own in by_class.values() for row in spread(len(own), each))
    model.adapt((entry.pixels(ENOUGH), entry.label) for entry in tried)


def _answers(model: OnnxModel, entries: Sequence[Entry], rare: Any) -> dict[str, str]:
    choose_scaling(model, entries)
    usual = np.flatnonzero(~rare)
    rows = [*np.flatnonzero(rare), *usual[spread(len(usual), USUAL)]]
    answers, progress = {}, Progress(len(rows), interval=10, unit="image")
    for done, row in enumerate(rows, 1):
        answers[entries[row].name] = model.answer(entries[row].pixels(ENOUGH))
        progress.update(done)
    return answers
