"""Plans a short training from an earlier model, when a few classes have been added to `learn`."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from figureground.data.layouts.entries import Entry, digest
from figureground.engine.job import Job
from figureground.support.jobs import RECORD, read_record

#: The greatest share of the classes that may be new. One always may.
MOST_NEW = 0.2
#: The share of a fresh run's updates that any addition takes, and the share of its learning rates.
LEAST, RATE = 0.04, 0.3


def planned(
    templates: Sequence[Entry], store: Job, fresh: Callable[[Job], Job], root: Path
) -> Job | None:
    """`fresh` gives the training from scratch for a store of drawings, such as today's `store`.

    The start is always such a training, with today's code and settings. So additions never pile
    up, and the same command plans the same job again.
    """
    whole, count = fresh(store), len(store.settings["classes"])
    if (root / whole.folder / RECORD).is_file():
        return None
    for classes in sorted(_earlier_classes(store, root), key=lambda each: (-len(each), each)):
        kept = [entry for entry in templates if entry.label in classes]
        settings = store.settings | {"content": digest(kept), "classes": classes}
        earlier = fresh(replace(store, settings=settings))
        if (root / earlier.folder / RECORD).is_file():
            return _shortened(whole, earlier, LEAST + (1 - len(classes) / count) / 2)
    return None


def _earlier_classes(store: Job, root: Path) -> Iterator[list[str]]:
    today = set(store.settings["classes"])
    for path in (root / store.folder).parent.glob(f"templates-*/{RECORD}"):
        classes = read_record(path.parent)["job"]["settings"]["classes"]
        if set(classes) < today and len(today) - len(classes) <= max(MOST_NEW * len(today), 1):
            yield classes


def _shortened(whole: Job, earlier: Job, share: float) -> Job:
    options = dict(whole.settings["options"])
    options["updates"] = math.ceil(share * options["updates"])
    options["optimiser"] = options["optimiser"] | {"lr": RATE * options["optimiser"]["lr"]}
    if "muon_lr" in options:
        options["muon_lr"] *= RATE
    settings, inputs = whole.settings | {"options": options}, whole.inputs | {"earlier": earlier}
    return replace(whole, settings=settings, inputs=inputs)
