"""Names for a cue, from an image-text encoder and a small sample of images.

Phrases are ranked by how much better they fit one side than the other *within* classes, which
cancels the class. The caller embeds the images and the phrases, each to length 1.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from figureground.support.linear import TINY, Flags, Floats, Integers, combined, means_by

TEMPLATE = "a photo with {}."
#: The images to embed for one cue, and the most names that a side gets.
SAMPLE, MOST_NAMES = 48, 3
#: The chance that any phrase stands out when the sides do not differ.
SIGNIFICANCE, SHUFFLES = 0.05, 400
#: The phrases as the default namer embeds them, which would take it minutes on a CPU.
#: `tools/embed_phrases.py` writes it.
EMBEDDED = Path(__file__).with_name("phrases.safetensors")


def phrases() -> list[str]:
    lines = Path(__file__).with_name("phrases.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def prompts(words: Sequence[str]) -> list[str]:
    return [TEMPLATE.format(each) for each in words]


def origin(namer: Mapping[str, Any]) -> dict[str, str]:
    """All that the phrases' embeddings depend on. `namer` is what fixes the encoder's content."""
    text = json.dumps([namer, prompts(phrases())], sort_keys=True)
    return {"sha256": hashlib.sha256(text.encode()).hexdigest()}


def embedded(namer: Mapping[str, Any]) -> Floats | None:
    """The embeddings of `phrases` that come with the package, if they are this namer's."""
    with safe_open(EMBEDDED, "numpy") as file:
        is_current = file.metadata() == origin(namer)
        return file.get_tensor("phrases").astype(np.float32) if is_current else None


@dataclass(frozen=True)
class Names:
    """The phrases that stand out on each side, best first. Either list may be empty."""

    positive: list[str]
    negative: list[str]
    #: Whether the best phrase of all is on the positive side, which then is the one with the cue.
    is_positive: bool
    #: False where no class lies on both sides. The phrases may then describe the class itself.
    is_within_classes: bool


def choose_sample(
    sides: Flags, labels: Integers, items: Integers, seed: int = 0, count: int = SAMPLE
) -> Integers:
    """The rows to embed: pairs of one class on opposite sides, and no item twice on a side.

    Where pairs run out, other images fill both sides evenly.
    """
    rows = np.random.default_rng(seed).permutation(len(sides))
    rows = rows[np.sort(np.unique(combined(items, sides)[rows], return_index=True)[1])]
    left = [rows[~sides[rows]].tolist(), rows[sides[rows]].tolist()]
    pairs: list[tuple[int, int, int]] = []
    for label in np.unique(labels):
        low, high = (rows[(labels[rows] == label) & (sides[rows] == side)] for side in (0, 1))
        pairs += zip(range(count), low, high, strict=False)
    paired = [row for _, *pair in sorted(pairs) for row in pair]
    spare = [row for pair in zip(*left, strict=False) for row in pair]
    return np.array(list(dict.fromkeys(map(int, paired + spare)))[:count])


def _compare(fits: Floats, sides: Floats, strata: Integers) -> tuple[Floats, Floats]:
    """(S, phrases) for S columns of sides: the difference within strata, and its correlation."""
    fits, sides = (each - means_by(strata, each)[strata] for each in (fits, sides))
    products, squares = sides.T @ fits, np.square(sides).sum(0)[:, None] + TINY
    return products / squares, products / np.sqrt(squares * np.square(fits).sum(0) + TINY)


def name_cue(
    images: Floats,
    texts: Floats,
    words: Sequence[str],
    sides: Flags,
    labels: Integers,
    seed: int = 0,
) -> Names:
    """Names both sides of a cue. `images`, `sides` and `labels` are those of the sample.

    A phrase stands out if it follows the sides more closely than the best of all phrases does
    when the sides are shuffled.
    """
    fits = images @ texts.T
    fits = fits - fits.mean(1, keepdims=True)  # some images fit every phrase a little better
    both = np.bincount(labels, sides), np.bincount(labels, ~sides)
    is_within = bool(np.minimum(*both).sum() >= 5)
    strata = labels if is_within else np.zeros_like(labels)
    rng, shuffled = np.random.default_rng(seed), np.tile(sides[:, None], SHUFFLES).astype(float)
    for stratum in np.unique(strata):
        shuffled[strata == stratum] = rng.permuted(shuffled[strata == stratum], axis=0)
    by_chance = np.abs(_compare(fits, shuffled, strata)[1]).max(1)
    (differences,), (correlations,) = _compare(fits, sides[:, None].astype(float), strata)
    stands_out = np.abs(correlations) > np.quantile(by_chance, 1 - SIGNIFICANCE)
    ranked = [each for each in np.argsort(-np.abs(differences), kind="stable") if stands_out[each]]
    positive = [words[each] for each in ranked if differences[each] > 0]
    negative = [words[each] for each in ranked if differences[each] < 0]
    is_positive = not ranked or bool(differences[ranked[0]] > 0)
    return Names(positive[:MOST_NAMES], negative[:MOST_NAMES], is_positive, is_within)


def phrase_match(images: Floats, texts: Floats, text: Floats, sides: Flags) -> float:
    """The correlation of a user's phrase with a cue's sides, to tell which cue the user means.

    `texts` are the usual phrases, which serve as the baseline.
    """
    fits = images @ (text - texts.mean(0))
    everyone = np.zeros(len(sides), int)
    return float(_compare(fits[:, None], sides[:, None].astype(float), everyone)[1][0, 0])
