"""Try to tell each image's class from its context alone, in several ways, and keep the best."""

import numpy as np
import torch

from figureground import files
from figureground.analysis import probes
from figureground.analysis.descriptors import describe
from figureground.journeys.parts import Part
from figureground.stage import Stage, log, run


def probe(stage: Stage) -> None:
    torch.set_num_threads(stage.threads)
    settings, part = stage.settings, Part.of(stage, "data", stage.places["part"])
    part.require_every_class()
    store, groups = part.store, part.groups()
    forest = probes.Forest(len(store.classes), settings["forest"], settings["seed"], stage.threads)
    odds, evidence = {}, []
    for kind in ["surround", "colour", "texture"] + ["scene"] * bool(settings["backbone"]):
        features = describe(kind, store.images, settings["backbone"])
        odds[kind] = forest.cross_fit(
            features, store.labels, groups, sharpen=kind in probes.SHARPENED
        )
        evidence.append(probes.judge(kind, odds[kind], store.labels, groups))
        log.info("%s alone gets %.1f%% right", kind, 100 * evidence[-1]["accuracy"])
    with files.atomic(stage.folder / "odds.npy") as scratch:
        np.save(scratch, odds[probes.strongest(evidence)["probe"]], allow_pickle=False)
    stage.results["evidence"] = evidence


if __name__ == "__main__":
    run(probe)
