"""Episodes: small tasks drawn from a data set with many classes, each for a fresh model."""

from collections.abc import Sequence

import numpy as np

from figureground.errors import FiguregroundError


def draw_episodes(
    classes: Sequence[str], seed: int, ways: int, count: int, groups: Sequence[str], inside: bool
) -> list[list[str]]:
    """`count` sets of `ways` classes, named `group/class`, from `inside` or outside `groups`.

    Episode n is the same whatever the count, so experiments meet the same tasks.
    """
    pool = [name for name in classes if (name.partition("/")[0] in groups) == inside]
    if len(pool) < ways:
        raise FiguregroundError(f"ways: {ways} is more than the {len(pool)} classes. Lower it.")
    rngs = (np.random.default_rng([seed, ways, episode]) for episode in range(count))
    return [[pool[index] for index in rng.permutation(len(pool))[:ways]] for rng in rngs]
