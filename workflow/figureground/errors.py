"""The one exception that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class FiguregroundError(Exception):
    """Bad input or a missing file. The message names the culprit and the fix."""


def suggest(name: object, valid: Iterable[str]) -> str:
    """Point from a mistyped name to the nearest valid one, then list them all."""
    choices = list(valid)
    nearest = get_close_matches(str(name).lower(), choices, n=1, cutoff=0)
    if not nearest:
        return "None is defined."
    return f"Did you mean '{nearest[0]}'? Valid: {', '.join(choices)}."
