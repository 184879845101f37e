"""Checks a user's decoded images for broken files, duplicates, and leaks between splits."""

from collections.abc import Mapping
from typing import Any

from figureground.data.layouts.splits import copies, straddling
from figureground.data.parts import Part, all_broken


def inspect(parts: Mapping[str, Part]) -> dict[str, Any]:
    """The flaws by kind, as `audit.json` lists them. Each duplicate is a list of names."""
    entries = [entry for part in parts.values() for entry in part.entries]
    splits = [name if name != "others" else e.split for name, p in parts.items() for e in p.entries]
    sets = copies(entries)

    def differing_in(values: list[str]) -> list[list[str]]:
        mixed = (rows for rows in sets if len({values[row] for row in rows}) > 1)
        return [[entries[row].name for row in rows] for rows in mixed]

    return {
        "broken": [{"path": name, "reason": why} for name, why in all_broken(parts).items()],
        "duplicates": [[entries[row].name for row in rows] for rows in sets],
        "contradictions": differing_in([entry.label for entry in entries]),
        "leaks": differing_in(splits),
        "straddling_items": straddling(entries),
    }
