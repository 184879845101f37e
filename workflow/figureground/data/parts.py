"""The decoded parts of a user's images, and their flaws: broken files, duplicates and leaks."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from figureground.data.layouts.entries import Entry, read_listing
from figureground.data.layouts.splits import copies, straddling
from figureground.data.store import Store
from figureground.support.jobs import JobContext, read_record


@dataclass(frozen=True)
class Part:
    store: Store
    entries: list[Entry]
    #: Name -> why it cannot be read. These have no row.
    broken: dict[str, str]
    #: How it was decoded.
    settings: dict[str, Any]
    #: What networks and probes are given of it: the store, or an encoder's features.
    seen: Store

    @classmethod
    def of(cls, job: JobContext, key: str) -> Self:
        record = read_record(job.inputs[key])
        broken = dict(record["results"].get("broken", ()))
        store, features = Store.open(job.inputs[key]), job.inputs.get(f"features {key}")
        if "listing" in job.places:
            entries = read_listing(Path(job.places["listing"]), key)
            readable = [entry for entry in entries if entry.name not in broken]
        else:
            readable = _without_files(store)
        seen = Store.open(features) if features else store
        return cls(store, readable, broken, record["job"]["settings"], seen)

    @classmethod
    def all(cls, job: JobContext) -> dict[str, Self]:
        keys = (k for k, folder in job.inputs.items() if folder.parts[-3] in ("ingest", "decode"))
        return {key: cls.of(job, key) for key in keys}

    def groups(self) -> list[int]:
        return self.store.groups()


def _without_files(store: Store) -> list[Entry]:
    """The entries of a benchmark's images. They hold no context, which methods may not see."""
    rows = enumerate(zip(np.asarray(store.names).tolist(), store.labels, strict=True))
    return [Entry(name, Path(), store.classes[label], index=row) for row, (name, label) in rows]


def all_broken(parts: Mapping[str, Part]) -> dict[str, str]:
    return {name: reason for part in parts.values() for name, reason in part.broken.items()}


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
