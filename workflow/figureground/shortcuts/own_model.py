"""Tests whether the user's own model leans on the cues: on their exceptions, and by swapping."""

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
from figureground.model.published import PublishedClassifier
from figureground.shortcuts.cues import Cue, Labels, Probabilities
from figureground.shortcuts.findings import Findings
from figureground.support.intervals import Z, balanced_accuracy, difference, share
from figureground.support.jobs import JobContext
from figureground.support.messages import Progress
from figureground.synthesis.contexts.swaps import paste, swap
from figureground.training.folds import FEWEST, is_rare

#: The share of wrong labels that is allowed for. They look like counter-examples, and a model
#: that reads only the object gets them "wrong".
WRONG_LABELS = 0.03
#: The most usual images that a model is run on, those that choose its scaling, and those swapped.
USUAL, TRIED, SWAPPED = 2000, 200, 200
#: A JPEG is decoded at no less than this many pixels a side.
ENOUGH = 896

Picture = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Model = OnnxModel | PublishedClassifier


@dataclass(frozen=True)
class Checked:
    """The result of the test."""

    #: As audit.json keeps them.
    figures: dict[str, Any]
    #: None where only its answers were given.
    model: Model | None
    #: The images that it was checked on, and the name of that part.
    part: Part
    key: str
    #: Each as a row, the swapped picture, and the answers before and after.
    flipped: Sequence[tuple[int, Picture, str, str]]
    is_guessing: bool


def check(job: JobContext, parts: Mapping[str, Part], found: Findings) -> Checked:
    """On the validation and test images if there are any, as a model knows its training images."""
    key = "others" if "others" in parts and parts["others"].entries else "train"
    model, answers = None, {}
    if "predictions" in job.settings:
        answers = _given_answers(parts, Path(job.places["predictions"]))
        key = key if any(entry.name in answers for entry in parts[key].entries) else "train"
    part, cues = parts[key], found.clear
    places, labels = found.rows(entry.name for entry in part.entries), part.store.labels
    exceptions = {name: found.exceptions(cue)[places] for name, cue in cues.items()}
    rare = np.any([np.zeros(len(places), bool), *exceptions.values()], 0)
    if "model" in job.settings:
        model = _open(Path(job.places["model"]), part.store.classes, job.threads)
        answers = _answers(model, part.entries, rare)

    rows = np.flatnonzero([entry.name in answers for entry in part.entries])
    correct = np.array([answers[part.entries[r].name] == part.entries[r].label for r in rows], bool)
    usual = ~rare[rows]
    # A model that reads only the cue is at chance on balanced images, but not on the usual ones.
    least = balanced_accuracy(correct[usual], labels[rows][usual])[1] if usual.any() else 0
    is_guessing = least <= 1 / len(part.store.classes)
    figures: dict[str, Any] = {"usual": measured(correct[usual]), "rare": measured(correct[~usual])}
    figures["cues"] = []
    for name, cue in cues.items():
        wrong = _wrong_labels(found, cue, len(labels) if model else len(rows))
        tested = by_class(correct, labels[rows], exceptions[name][rows], part.store.classes, wrong)
        if is_guessing or (cue.question == "class" and tested["leans"]):
            tested["leans"] = None
        figures["cues"].append({"id": name} | tested)

    signs = {cues[each["id"]].name: each["leans"] for each in figures["cues"]}
    context = found.context
    flipped: Sequence[tuple[int, Picture, str, str]] = ()
    if model and len(np.unique(labels)) > 1 and context.operators and not context.fills_frame:
        probabilities = context.reading.probabilities[places]
        figures["flips"], flipped = flips(
            model.answer, part.store, part.seen.masks, probabilities, context.operators
        )
        signs[context.name] = bool(signs.get(context.name) or figures["flips"]["leans"])
    if isinstance(model, OnnxModel):
        figures["scaling"] = model.scaling
    figures["leans"] = None if is_guessing else _overall(list(signs.values()))
    return Checked(figures, model, part, key, flipped, is_guessing)


def _overall(signs: Sequence[bool | None]) -> bool | None:
    if any(signs):
        return True
    return None if None in signs or not signs else False


def _wrong_labels(found: Findings, cue: Cue, images: int) -> float:
    """How many of so many images may have a wrong label.

    Where the cue's exceptions are in question, all of those in the training images may.
    """
    if cue.question != "labels":
        return WRONG_LABELS * images
    expected = max(len(found.counter_examples(cue)) / found.searched, WRONG_LABELS) * images
    return float(expected + Z * expected**0.5)


def measured(hits: Flags) -> dict[str, Any]:
    """The number of images, and the share of hits with its interval."""
    ends = share(int(hits.sum()), len(hits)) if len(hits) else (None,) * 3
    return {"images": len(hits), **dict(zip(("share", "low", "high"), ends, strict=True))}


def by_class(
    correct: Flags, labels: Labels, rare: Flags, classes: Sequence[str], wrong_labels: float
) -> dict[str, Any]:
    """Whether a model errs more on a cue's exceptions than on the other images of the same class.

    Classes are compared one by one, since a hard class may have more of the exceptions. `leans` is
    true only for more errors than `wrong_labels` would cause. It is None where they might be the
    cause, and where there are too few exceptions.
    """
    figures, excess, variance, compared = {}, 0.0, 0.0, 0
    for label, name in enumerate(classes):
        usual, unusual = (correct[(labels == label) & side] for side in (~rare, rare))
        figures[name] = {"usual": measured(usual), "rare": measured(unusual)}
        if len(usual) and len(unusual):
            excess += len(unusual) * (usual.mean() - unusual.mean())
            smoothed = (usual.sum() + 1) / (len(usual) + 2)
            variance += len(unusual) * smoothed * (1 - smoothed) * (1 + len(unusual) / len(usual))
            compared += min(len(usual), len(unusual))
    least = excess - Z * variance**0.5
    leans = None
    if compared >= FEWEST and least > wrong_labels:
        leans = True
    elif compared >= FEWEST and least <= 0:
        leans = False
    totals = {"usual": measured(correct[~rare]), "rare": measured(correct[rare])}
    return {"leans": leans, "errs_more": bool(least > 0)} | totals | {"classes": figures}


def donors(probabilities: Probabilities, labels: Labels, rows: Sequence[int]) -> NDArray[np.int64]:
    """(len(rows), 2): an image whose context least suits the row's class, and one of that class."""
    rng, usual, found = np.random.default_rng(0), ~is_rare(probabilities, labels), []
    for row in rows:
        own = labels == labels[row]
        others = np.flatnonzero(~own)
        suits = probabilities[others, labels[row]]
        unsuited = others[suits <= np.median(suits)]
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


def _open(path: Path, classes: Sequence[str], threads: int) -> Model:
    return (
        PublishedClassifier(path, classes) if path.is_dir() else OnnxModel(path, classes, threads)
    )


def _given_answers(parts: Mapping[str, Part], path: Path) -> dict[str, str]:
    listed = [entry for part in parts.values() for entry in part.entries]
    unread = [Entry(name, Path(name), "") for part in parts.values() for name in part.broken]
    return read_predictions(listed + unread, path)


def choose_scaling(model: OnnxModel, entries: Sequence[Entry]) -> None:
    """Let the model find its scaling and its order of classes, on a few images of each class."""
    by_class = defaultdict(list)
    for entry in entries:
        by_class[entry.label].append(entry)
    each = max(TRIED // len(by_class), 1)
    tried = (own[row] for own in by_class.values() for row in spread(len(own), each))
    model.adapt((entry.pixels(ENOUGH), entry.label) for entry in tried)


def _answers(model: Model, entries: Sequence[Entry], rare: Flags) -> dict[str, str]:
    """By name, for all the rare images and a sample of the usual ones."""
    if isinstance(model, OnnxModel):
        choose_scaling(model, entries)
    usual = np.flatnonzero(~rare)
    rows = [*np.flatnonzero(rare), *usual[spread(len(usual), USUAL)]]
    answers, progress = {}, Progress(len(rows), interval=10, unit="image")
    for done, row in enumerate(rows, 1):
        answers[entries[row].name] = model.answer(entries[row].pixels(ENOUGH))
        progress.update(done)
    return answers
