"""Look for cues of every kind in a user's images or a benchmark's, with every detector.

The images are taken in the order of their names, and their masks are learned anew. So the cues and
their ids are the same however a command has split the images.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NotRequired, TypedDict

import numpy as np
import torch

from figureground.data.parts import Part
from figureground.data.store import Store, write_array
from figureground.data.tokens import Tokens
from figureground.model.pooling import fit_pooling
from figureground.shortcuts import findings, search
from figureground.shortcuts.cues import Images
from figureground.shortcuts.detectors._base import Search
from figureground.shortcuts.forests import Forest
from figureground.specs.stage import SEEDED, Stage
from figureground.stages.features import background_arrays
from figureground.stages.tokens import way_of_passing
from figureground.support.jobs import JobContext
from figureground.training import devices


class Settings(TypedDict):
    #: As for the stage `probe`.
    forest: int
    backbone: str | None
    seed: int
    #: A digest of the metadata and of the user's own splits.
    described: NotRequired[str]


STAGE = Stage(
    f"cache/cues/{SEEDED}",
    Settings,
    # Each part by its name. With an encoder, also `features PART` and any shards `tokens PART N`.
    inputs=("*",),
    outputs=("names.npy", "labels.npy", "items.npy"),
    loads=("detectors",),
    threads="configured",
    gpu="backbone",
    revision=2,
)


def run(job: JobContext[Settings]) -> None:
    settings, (searched, others) = job.settings, _images(job)
    store, backbone = searched.store, settings["backbone"]
    forest = Forest(len(store.classes), settings["forest"], settings["seed"], job.threads)
    with devices.acquire(job.device if backbone else "cpu", job.threads) as device:
        sought = Search(searched, store.groups(), forest, backbone, device)
        found, context, listed = findings.seek(sought, job.folder)
        for cue in found:
            if others and (cue in listed or cue is context):
                both = cue.reading.followed_by(search.reader(cue, sought)(others))
                both.save(search.place(job.folder, cue.name))

    everything = [searched, others] if others else [searched]
    names = [entry.name for images in everything for entry in images.entries]
    write_array(job.folder / "names.npy", np.array(names))
    write_array(job.folder / "labels.npy", np.concatenate([i.store.labels for i in everything]))
    write_array(job.folder / "items.npy", np.array(store.groups()))
    job.results |= {
        "cues": [cue.description() for cue in found],
        "listed": [cue.name for cue in listed],
        "context": context.name,
        "classes": store.classes,
    }


def _images(job: JobContext) -> tuple[Images, Images | None]:
    """The images to search, and any that the user has set aside for validation or testing.

    A test set is often unbiased on purpose, and would water the evidence down.
    """
    parts = {name: part for name, part in Part.all(job).items() if part.entries}
    whole = Images(
        _joined([part.seen for part in parts.values()]),
        [entry for part in parts.values() for entry in part.entries],
        [(part.store.images, row) for part in parts.values() for row in range(len(part.store))],
        _tokens(job, parts),
    )
    order = np.argsort([entry.name for entry in whole.entries], kind="stable")
    is_aside = np.array([whole.entries[row].split not in ("", "train") for row in order])
    if is_aside.all() or not is_aside.any():
        return _with_own_masks([whole.take(order)])[0], None
    searched, others = _with_own_masks([whole.take(order[~is_aside]), whole.take(order[is_aside])])
    return searched, others


def _joined(stores: Sequence[Store]) -> Store:
    return stores[0] if len(stores) == 1 else Store.joined(stores)


def _tokens(job: JobContext, parts: dict[str, Part]) -> Tokens | None:
    if not any(name.startswith("features ") for name in job.inputs):
        return None
    each = []
    for name in parts:
        shards = [folder for key, folder in job.inputs.items() if key.startswith(f"tokens {name} ")]
        each.append(Tokens(shards or [job.inputs[f"features {name}"]], way_of_passing({})))
    return Tokens.joined(each)


@torch.no_grad()
def _with_own_masks(sets: list[Images]) -> list[Images]:
    """The same images, with masks and backgrounds that are learned on the first set."""
    if sets[0].tokens is None:
        return sets
    pooling = fit_pooling(sets[0].tokens, np.arange(len(sets[0].store)))

    def pooled(images: Images) -> Images:
        batches = [background_arrays(pooling, batch) for batch in images.batches()]
        arrays: dict[str, Any] = {
            name: torch.cat([batch[name] for batch in batches]).numpy() for name in batches[0]
        }
        return replace(images, store=replace(images.store, **arrays))

    return [pooled(images) for images in sets]
