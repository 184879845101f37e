"""Decide whether to remove cues, by cross-validation on the training images, and which.

The head that removes them takes a method's place only if it beats that method and ordinary
training on the groups that the cues make.
"""

from dataclasses import astuple
from typing import Any

import numpy as np
import torch

from figureground.data.parts import Part
from figureground.data.store import Store, open_data, write_array
from figureground.engine.declarations import settings_class
from figureground.errors import FiguregroundError
from figureground.methods.debiasing.cue_removal import Shifts, fit_head
from figureground.model.frozen import Frozen
from figureground.shortcuts import marks, targets
from figureground.shortcuts.findings import Findings
from figureground.shortcuts.groups import Groups
from figureground.specs.settings import REMOVAL
from figureground.specs.stage import SEEDED, Fitting, Stage
from figureground.support.intervals import Correct
from figureground.support.jobs import JobContext, log, read_record
from figureground.support.linear import Integers
from figureground.training import devices
from figureground.training.choices import CrossValidation
from figureground.training.jobs import choice


class Settings(Fitting):
    #: Ids of cues, columns and phrases.
    ignore: list[str]


STAGE = Stage(
    f"cache/removal/{SEEDED}",
    Settings,
    # The training's `data`, `backbone`, `probe` and `fallback`; `cues` and its inputs; `names`.
    inputs=("*",),
    threads="configured",
    gpu=True,
    revision=2,
)


def run(job: JobContext[Settings]) -> None:
    found, store = Findings.open(job.inputs["cues"]), open_data(job.inputs)
    rows, items = found.rows(np.asarray(store.names)), np.array(store.groups())
    columns, shifts, job.results["targets"] = list[Integers](), list[Shifts](), []
    rare = np.zeros(len(found.names), bool)
    with devices.acquire(job.device, job.threads) as device:
        for target in _targets(job, found, rows):
            means = None
            if targets.has_counter_examples(target, found):
                means = "counter-examples"
            elif target.is_asked and _is_visible(target, found):
                column = sum(each.shape[1] for each in columns)
                if measured := _hidden_mark(job, store, target.sides[rows, 0], column, device):
                    means = "hiding"
                    shifts.append(measured)
            if means:
                columns.append(target.sides)
                rare |= targets.exceptions(target, found)
            job.results["targets"].append({"name": target.name, "words": target.words, "by": means})
        if not columns:
            return
        sides = np.hstack(columns)
        groups = Groups(np.array(store.labels), sides[rows], items)
        joined = (
            Shifts(*map(np.concatenate, zip(*map(astuple, shifts), strict=True)))
            if shifts
            else None
        )
        candidates, correct = _cross_validated(job, store, groups, joined, device)
        job.machine |= devices.describe(device)

    merits = {}
    for name, answers in correct.items():
        write_array(job.folder / f"correct-{name}.npy", answers)
        accuracy = groups.accuracy(answers)
        merits[name] = accuracy.merit if accuracy else 0
    if "fallback" not in job.inputs:  # the user has forbidden the method to give way
        del merits["ordinary"]
    # No image can show what hiding a mark gains, and the user has asked for it.
    best = "removal" if joined else max(merits, key=merits.__getitem__)  # of equals, the mildest
    log.info("chose %s", {"method": job.settings["method"]}.get(best, best))
    job.results |= {"best": best, "choice": candidates[best], "merits": merits}
    arrays = {"names": found.names, "sides": sides, "rare": rare}
    if joined:
        arrays |= {"shifts": joined.differences, "shifted-cues": joined.cues}
        arrays["shifted-rows"] = rows[joined.rows]
    for name, array in arrays.items():
        write_array(job.folder / f"{name}.npy", array)


def _is_visible(target: targets.Target, found: Findings) -> bool:
    """Whether it is a cue with two sides that show. What parts a column's may be the object."""
    cue = found.cues.get(target.name)
    return bool(cue and cue.visible) and target.sides.shape[1] == 1


def _hidden_mark(
    job: JobContext[Settings], store: Store, side: Integers, column: int, device: torch.device
) -> Shifts | None:
    """What a mark adds to the features, measured by hiding it in some training images."""
    log.info("looking for a mark to hide in a sample")
    extractor = Frozen.of(job.inputs["data"], job.inputs["backbone"]).build().to(device)
    photos, features = Store.open(job.inputs["train"]).images, store.inputs[:, :, 0, 0]
    items, seed = np.array(store.groups()), job.settings["seed"]
    if measured := marks.measure_shifts(photos, features, side == 1, items, extractor, seed):
        marked, differences = measured
        return Shifts(differences, marked, np.full(len(marked), column))
    return None


def _targets(job: JobContext[Settings], found: Findings, trained: Integers) -> list[targets.Target]:
    parts = [part for part in Part.all(job).values() if part.entries]
    entries = [entry for part in parts for entry in part.entries]
    order = np.argsort(found.rows(entry.name for entry in entries))
    features = np.concatenate([part.seen.inputs for part in parts])[order, :, 0, 0]
    named = read_record(job.inputs["names"])["results"] if "names" in job.inputs else {}
    if named.get("lacks_weights"):
        raise FiguregroundError(
            "ignore: a phrase needs the weights of an image-text encoder, which could not be had. "
            "Run this again with a network, give a folder of a SigLIP as namer, or give a cue's id."
        )
    chooser = targets.Chooser(
        found, features, [entries[row] for row in order], job.settings["seed"]
    )
    return chooser.targets(job.settings["ignore"], named.get("matches", {}), trained)


def _cross_validated(
    job: JobContext[Settings],
    store: Store,
    groups: Groups,
    shifts: Shifts | None,
    device: torch.device,
) -> tuple[dict[str, dict[str, Any]], dict[str, Correct]]:
    """Each candidate as a training reads its choice, and its answers for held-out images."""
    *_, ordinary = settings_class(job.settings["method"]).fallbacks.values()
    candidates: dict[str, dict[str, Any]] = {"ordinary": {"chosen": ordinary, "ordinary": True}}
    if not (own := choice(job.inputs)).get("ordinary"):
        candidates["method"] = own
    validation = CrossValidation(job, store, device)
    correct = {name: validation.run(each.get("chosen", {})) for name, each in candidates.items()}

    features = store.inputs[:, :, 0, 0].astype(np.float32)
    features -= features.mean(0)
    fitted = fit_head(
        features, groups.labels, groups.sides, groups.items, job.settings["seed"], shifts
    )
    candidates["removal"] = {"method": REMOVAL, "ordinary": False}
    return candidates, correct | {"removal": fitted.held_out.argmax(1) == groups.labels}
