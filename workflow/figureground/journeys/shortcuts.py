"""Puts what the probes found into words."""

import numpy as np

from figureground.analysis import probes
from figureground.data.own.names import the
from figureground.data.store import Store

#: With fewer in a class, reweighting has too little to stress.
FEWEST_COUNTER_EXAMPLES = 10
SEES = {
    "surround": "the outer edge of the image",
    "colour": "the colouring of the image",
    "texture": "the fine texture of the image",
    "scene": "the scene around the middle of the image",
    "combined": "the edge, colouring and texture of the image",
}


def sees(probe: str) -> str:
    return SEES.get(probe) or f"the column '{probe.removeprefix('column:')}'"


def counter_examples(odds: probes.Odds, store: Store) -> dict[str, int]:
    """For each class, the images whose context is more usual of another."""
    counts = np.bincount(store.labels[odds.argmax(1) != store.labels], minlength=len(store.classes))
    return dict(zip(store.classes, counts.tolist(), strict=True))


def scarcity(counts: dict[str, int]) -> list[str]:
    few = [name for name, count in counts.items() if count < FEWEST_COUNTER_EXAMPLES]
    warning = (
        f"There are fewer than {FEWEST_COUNTER_EXAMPLES} counter-examples in {the('class', few)}: "
        "too few for reweighting, which can only stress those that exist. Add images in the "
        "contexts of other classes."
    )
    return [warning] if few else []
