"""Try to tell each image's class from its context alone, in several ways, and keep the best."""

import numpy as np
import torch

from figureground.analysis import probes
from figureground.analysis.descriptors import PLAIN, describe
from figureground.data.store import Store, write_array
from figureground.journeys.parts import Part
from figureground.stage import Stage, log, run
from figureground.training.folds import Folds


def probe(stage: Stage) -> None:
    torch.set_num_threads(stage.threads)
    settings, store = stage.settings, Store.open(stage.inputs["data"])
    groups = list(range(len(store)))
    if "part" in stage.places:  # a user's own images, of which several may show one item
        part = Part.of(stage, "data", stage.places["part"])
        part.require_every_class()
        groups = part.groups()
    forest = probes.Forest(len(store.classes), settings["forest"], settings["seed"], stage.threads)
    features, evidence = {}, []
    odds: dict[str, probes.Odds] = {}

    def attempt(kind: str, described: probes.Features) -> None:
        features[kind] = described
        odds[kind] = forest.cross_fit(described, store.labels, groups, kind in probes.SHARPENED)
        evidence.append(probes.judge(kind, odds[kind], store.labels, groups))
        log.info("the %s probe gets %.1f%% right", kind, 100 * evidence[-1]["accuracy"])
        for weaker in odds.keys() - {probes.strongest(evidence)["probe"]}:
            del odds[weaker]  # each has a number for every image and class

    for kind in [*PLAIN] + ["scene"] * bool(settings["backbone"]):
        attempt(kind, describe(kind, store.images, settings["backbone"]))
    # Together they read more of the object too, so they only sharpen what one of them has found.
    if probes.strongest(evidence)["verdict"] == "yes":
        attempt("combined", np.concatenate([features.pop(kind) for kind in PLAIN], 1))

    best = probes.strongest(evidence)
    write_array(stage.folder / "odds.npy", odds[best["probe"]])
    found = None if best["verdict"] == "no" else odds[best["probe"]]
    Folds.draw(found, store.labels, groups, settings["seed"]).save(stage.folder)
    stage.results["evidence"] = evidence


if __name__ == "__main__":
    run(probe)
