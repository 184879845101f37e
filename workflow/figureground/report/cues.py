"""Puts what the probes found into words.

The pictures of masks and of contexts, on the pages of audit and debias.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from figureground.data.layouts.names import listing, the
from figureground.data.parts import Part
from figureground.data.subsets import spread
from figureground.model import networks
from figureground.report.page import Gallery, Picture, percent
from figureground.shortcuts.probes import Odds
from figureground.shortcuts.rarity import kinds, sees
from figureground.synthesis.contexts.swaps import enlarged

#: With fewer in a class, reweighting has too little to stress.
FEWEST_COUNTER_EXAMPLES = 10


def task(probe: Mapping[str, Any], classes: Sequence[str]) -> str:
    if "sets" not in probe:
        return "gives the class"
    one, other = (listing([classes[label] for label in members], 3) for members in probe["sets"])
    return f"tells {one} from {other}"


def fact(probe: Mapping[str, Any], classes: Sequence[str]) -> str:
    return (
        f"{sees(probe['probe'])} alone {task(probe, classes)} in "
        f"{percent(probe['accuracy'], probe['low'], probe['high'])} of unseen images, where "
        f"guessing gives {probe['chance']:.0%}"
    )


def route(chosen: Mapping[str, Any], action: str) -> str:
    """Which way a study went, and why."""
    if chosen["transformer"]:
        way = f"the features of the pretrained {chosen['transformer']}"
    else:
        way = "the pixels, without a frozen transformer"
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


def masks(part: Part) -> list[Gallery]:
    if part.seen.masks is None:
        return []
    store, lines = part.store, []
    for label in spread(len(store.classes), CLASSES):
        own = np.flatnonzero(store.labels == label)
        rows = own[spread(len(own), MASKS)]
        images, found = (
            networks.to_unit(torch.tensor(a[rows])) for a in (store.images, part.seen.masks)
        )
        shown = networks.to_bytes(images * (DIMMED + (1 - DIMMED) * enlarged(found, images)))
        names = [part.entries[row].name for row in rows]
        lines.append((store.classes[label], [list(map(Picture, shown.numpy(), names, names))]))
    note = (
        "What is taken for the object is bright, and its surround dark. Masks are learned from "
        "where the backbone looks, without labels, so they take in whatever else stands out."
    )
    return [Gallery("Masks", note, lines, large=True)]


def contexts(part: Part, odds: Odds) -> tuple[Gallery, dict[str, list[dict[str, Any]]]]:
    """Each class's commonest kinds of context: as pictures, and as figures with file names."""
    store, (found, distances) = part.store, kinds(part.seen, odds)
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
