"""A hyperparameter search: random trials, and as many for every experiment of a study."""

import math
import random
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from figureground.specs.settings import Section


def _range(values: Any) -> Any:
    if isinstance(values, list) and values:
        return values
    try:
        low, high = map(float, values["log"])
        if len(values) == 1 and 0 < low < high < math.inf:
            return {"log": [low, high]}
    except (TypeError, KeyError, ValueError):
        pass
    raise ValueError("expected a list of choices, or {log: [LOW, HIGH]} with 0 < LOW < HIGH")


#: A setting, with dots for groups (`optimiser.lr`) -> the values that it may take.
Space = dict[str, Annotated[Any, AfterValidator(_range)]]


class Search(Section):
    #: How many trials each experiment gets. The first has the experiment's own settings.
    trials: int = Field(ge=2)
    #: What every experiment varies, so that none is left without trials.
    space: Space = Field(min_length=1)


def trial(space: Space, number: int) -> dict[str, Any]:
    """The settings that a trial changes.

    A draw depends only on its key and the trial's number, so all methods get the same ones.
    """
    changes: dict[str, Any] = {}
    for key, values in space.items():
        *groups, name = key.split(".")
        place = changes
        for group in groups:
            place = place.setdefault(group, {})
        if isinstance(values, list):
            # Each choice comes up once before any comes up again.
            lap, turn = divmod(number - 1, len(values))
            place[name] = random.Random(f"{key} {lap}").sample(values, len(values))[turn]
        else:
            low, high = values["log"]
            draw = random.Random(f"{key} {number}").random()
            place[name] = float(f"{low * (high / low) ** draw:.3g}")
    return changes
