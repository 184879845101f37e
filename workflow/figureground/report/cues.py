"""Cues in words and pictures, for the pages of audit and debias."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from figureground.data.layouts.names import listing, the
from figureground.data.parts import Part
from figureground.data.subsets import spread
from figureground.model import networks
from figureground.report.page import Gallery, Picture, percent
from figureground.shortcuts.cues import Cue, Probabilities
from figureground.shortcuts.rarity import kinds
from figureground.synthesis.contexts.swaps import enlarged

#: With fewer in a class, reweighting has too little to stress.
FEWEST_COUNTER_EXAMPLES = 10


def task(cue: Cue, classes: Sequence[str]) -> str:
    """What the cue's accuracy is of, as the predicate of a sentence."""
    if not cue.evidence.sets:
        return "gives the class"
    one, other = (listing([classes[k] for k in members], 3) for members in cue.evidence.sets)
    return f"tells {one} from {other}"


def fact(cue: Cue, classes: Sequence[str]) -> str:
    """The cue's evidence, as a clause."""
    evidence = cue.evidence
    return (
        f"{cue.sees} alone {task(cue, classes)} in "
        f"{percent(evidence.accuracy, evidence.low, evidence.high)} of unseen images, where "
        f"guessing gives {evidence.chance:.0%}"
    )


def backbone_name(chosen: Mapping[str, Any]) -> str | None:
    """The route's transformer. A folder goes by its last part, as its path may name the user."""
    name = chosen["transformer"]
    return Path(name).name if name and Path(name).is_absolute() else name


def route(chosen: Mapping[str, Any], action: str) -> str:
    """A sentence on whether a study used an encoder's features or the pixels, and why."""
    if chosen["transformer"]:
        way = f"the features of the pretrained {backbone_name(chosen)}"
    else:
        way = "the pixels, without a frozen encoder"
    return f"{action} {way}: {chosen['reason']}."


def scarcity(counts: dict[str, int]) -> list[str]:
    few = [name for name, count in counts.items() if count < FEWEST_COUNTER_EXAMPLES]
    warning = (
        f"There are fewer than {FEWEST_COUNTER_EXAMPLES} counter-examples in {the('class', few)}: "
        "too few to learn much from, or to check a correction on. Add images in the contexts of "
        "other classes."
    )
    return [warning] if few else []


#: The most classes that are shown, masks of a class, kinds of a class, and images of a kind.
CLASSES, MASKS, KINDS, EXAMPLES = 30, 7, 4, 10
#: How bright the ground stays.
DIMMED = 0.2


def highlighted(images: NDArray[np.uint8], maps: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The images (N, C, H, W), dimmed where their maps (N, G, G) are low."""
    pixels, levels = (networks.to_unit(torch.tensor(each)) for each in (images, maps))
    return networks.to_bytes(pixels * (DIMMED + (1 - DIMMED) * enlarged(levels, pixels))).numpy()


def masks(part: Part) -> list[Gallery]:
    if part.seen.masks is None:
        return []
    store, lines = part.store, []
    for label in spread(len(store.classes), CLASSES):
        own = np.flatnonzero(store.labels == label)
        rows = own[spread(len(own), MASKS)]
        shown = highlighted(store.images[rows], part.seen.masks[rows])
        names = [part.entries[row].name for row in rows]
        lines.append((store.classes[label], [list(map(Picture, shown, names, names))]))
    note = (
        "What is taken for the object is bright, and its surround dark. Masks are learned from "
        "where the backbone looks, without labels, so they take in whatever else stands out."
    )
    return [Gallery("Masks", note, lines, large=True)]


def contexts(
    part: Part, probabilities: Probabilities
) -> tuple[Gallery, dict[str, list[dict[str, Any]]]]:
    """Each class's commonest kinds of context: as pictures, and as figures with file names."""
    store, (found, distances) = part.store, kinds(part.seen, probabilities)
    order, lines = np.argsort(distances, kind="stable"), []
    figures: dict[str, list[dict[str, Any]]] = {}
    shown = spread(len(store.classes), CLASSES)
    for label, name in enumerate(store.classes):
        own = order[store.labels[order] == label]
        sizes, figures[name] = np.bincount(found[own]), []
        for kind in np.argsort(-sizes, kind="stable")[: min(KINDS, np.count_nonzero(sizes))]:
            rows = own[found[own] == kind][:EXAMPLES]
            names = [part.entries[row].name for row in rows]
            figures[name] += [
                {"context": int(kind) + 1, "images": int(sizes[kind]), "examples": names}
            ]
            if label in shown:
                heading = f"{name}: context {kind + 1}, {sizes[kind] / len(own):.0%}"
                pictures = [
                    Picture(store.images[r], "", n) for r, n in zip(rows, names, strict=True)
                ]
                lines.append((heading, [pictures]))
    note = (
        "Each class's commonest kinds of context, with their share of its images. A number means "
        "the same in every class: a shortcut shows as classes that have different numbers."
    )
    return Gallery("Contexts found", note, lines), figures
