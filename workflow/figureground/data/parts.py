"""A decoded part of a user's images, with the name and columns of each row."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from figureground.data.layouts.entries import Entry, read_listing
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
        broken = dict(record["results"]["broken"])
        entries = read_listing(Path(job.places["listing"]), key)
        readable = [entry for entry in entries if entry.name not in broken]
        store, features = Store.open(job.inputs[key]), job.inputs.get(f"features {key}")
        seen = Store.open(features) if features else store
        return cls(store, readable, broken, record["job"]["settings"], seen)

    @classmethod
    def all(cls, job: JobContext) -> dict[str, Self]:
        keys = (k for k, folder in job.inputs.items() if folder.parts[-3] == "ingest")
        return {key: cls.of(job, key) for key in keys}

    def groups(self) -> list[int]:
        return self.store.groups()


def all_broken(parts: Mapping[str, Part]) -> dict[str, str]:
    return {name: reason for part in parts.values() for name, reason in part.broken.items()}
