"""Try to tell each image's class from its context alone, in several ways, and keep the best."""

from typing import Any, TypedDict

import torch

from figureground.data.store import open_data, write_array
from figureground.shortcuts import background, probes
from figureground.shortcuts.descriptors import PLAIN, describe
from figureground.specs.stage import SEEDED, Stage
from figureground.support.jobs import JobContext, log
from figureground.training import devices
from figureground.training.folds import Folds


class Settings(TypedDict):
    #: The most images that a forest is grown on.
    forest: int
    #: A network of timm for the scene probe.
    backbone: str | None
    seed: int


STAGE = Stage(
    f"cache/probe/{SEEDED}",
    Settings,
    inputs=("data*",),
    outputs=("odds.npy", "fold.npy", "folds.json"),
    threads="configured",
    gpu="backbone",
)


def run(job: JobContext[Settings]) -> None:
    torch.set_num_threads(job.threads)
    settings, store = job.settings, open_data(job.inputs)
    groups = store.groups()
    forest = probes.Forest(len(store.classes), settings["forest"], settings["seed"], job.threads)
    evidence: list[dict[str, Any]] = []
    odds: dict[str, probes.Odds] = {}

    def note(found: dict[str, Any], its_odds: probes.Odds) -> None:
        evidence.append(found)
        odds[found["probe"]] = its_odds
        log.info("the %s probe gets %.1f%% right", found["probe"], 100 * found["accuracy"])
        for weaker in odds.keys() - {probes.strongest(evidence)["probe"]}:
            del odds[weaker]  # each has a number for every image and class

    def attempt(kind: str) -> None:
        with devices.acquire(job.device if kind == "scene" else "cpu", job.threads) as device:
            described = describe(kind, store.images, settings["backbone"], device)
        found = forest.cross_fit(described, store.labels, groups, kind in probes.SHARPENED)
        judge = probes.judge_in_sets if kind == "surround" else probes.judge
        note(judge(kind, found, store.labels, groups), found)

    if store.crops is not None:  # in a photograph, colour and texture are mostly the object's
        note(
            background.evidence(store, groups, forest), background.cross_fit(store, groups, forest)
        )
        if not evidence[0]["filled"]:
            attempt("surround")
    else:
        for kind in [*PLAIN] + ["scene"] * bool(settings["backbone"]):
            attempt(kind)
        # Together they read more of the object too, so they only sharpen what one has found.
        if probes.strongest(evidence)["verdict"] == "yes":
            attempt("combined")

    best = probes.strongest(evidence)
    write_array(job.folder / "odds.npy", odds[best["probe"]])
    write_array(job.folder / "fold.npy", forest.folds(store.labels, groups))
    found = None if best["verdict"] == "no" else odds[best["probe"]]
    Folds.draw(found, store.labels, groups, settings["seed"]).save(job.folder)
    job.results["evidence"] = evidence
