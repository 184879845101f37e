"""Broken files, duplicates, and leaks between splits."""

from collections.abc import Mapping
from typing import Any

from figureground.data.duplicates import duplicates
from figureground.data.layouts.splits import straddling
from figureground.data.parts import Part, all_broken


def inspect(parts: Mapping[str, Part]) -> dict[str, Any]:
    entries = [entry for part in parts.values() for entry in part.entries]
    splits = [name if name != "others" else e.split for name, p in parts.items() for e in p.entries]
    sets = duplicates(*(part.store.images for part in parts.values() if part.entries))

    def where(differing: list[str]) -> list[list[str]]:
        mixed = (rows for rows in sets if len({differing[row] for row in rows}) > 1)
        return [[entries[row].name for row in rows] for rows in mixed]

    return {
        "broken": [{"path": name, "reason": why} for name, why in all_broken(parts).items()],
        "duplicates": [[entries[row].name for row in rows] for rows in sets],
        "contradictions": where([entry.label for entry in entries]),
        "leaks": where(splits),
        "straddling_items": straddling(entries),
    }
