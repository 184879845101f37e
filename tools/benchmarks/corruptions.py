"""How far the choices that Qi et al. leave open move plain training on Corrupted CIFAR-10.

    python tools/benchmarks/corruptions.py CIFAR_ZIP FROST_PHOTO...

CIFAR_ZIP is the file of the source `cifar10-png`, and the photos of frost are the first five of
Hendrycks and Dietterich. Each case is one training of the `laptop` preset's `erm` at 95% bias.
"""

import argparse
import json
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from PIL import Image

from figureground.data.benchmarks.sources import shipped
from figureground.methods._base import TrainingData, build
from figureground.specs.config import Config
from figureground.studies.runs import Runs
from figureground.support import files, layout, provenance, registry
from figureground.support.allocator import keep_freed_memory
from figureground.support.seeding import Streams
from figureground.synthesis.contexts import corruption
from figureground.synthesis.contexts.planting import plant

RECORD = layout.PUBLISHED.with_name("corruptions.json")


def photographed_frost(paths):
    """The corruption `frost`, with random crops of photographs at a fifth of their size."""
    photos = [Image.open(path).convert("RGB") for path in paths]
    layers = [np.asarray(p.resize((p.width // 5, p.height // 5))) / 255 for p in photos]

    def frost(image, level, rng):
        layer = layers[rng.integers(len(layers))]
        top, left = rng.integers(np.subtract(layer.shape[:2], 32))
        return level[0] * image + level[1] * layer[top : top + 32, left : left + 32]

    return frost


def round_to_bfloat16(network):
    """Round each layer's output, and the gradient that reaches it, as bfloat16 would."""
    for layer in network.modules():
        if not list(layer.children()):
            layer.register_forward_hook(lambda _, inputs, output: output.bfloat16().float())


def accuracy(stores, operators, severity=5, rounds=False):
    with mock.patch.object(corruption, "CORRUPTIONS", dict(operators)):
        train = plant(stores["train"], "corruption", severity, 95, seed=0)
        test = plant(stores["test"], "corruption", severity, None, seed=1)
    recipe = Runs(Config(preset="laptop")).cells["corrupted-cifar", "95", "erm"].recipes["train"]
    data = TrainingData(torch.tensor(train.images), torch.tensor(train.labels), train.classes)
    method = build(recipe.method, recipe.options, data, Streams(0, torch.device("cpu")))
    if rounds:
        round_to_bfloat16(method.classifier)
    for step in range(method.steps):
        method.step(step)
    return round(100 * np.mean(method.classifier.predict(test.images).argmax(1) == test.labels), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cifar", type=Path)
    parser.add_argument("frost", type=Path, nargs="+")
    given, source = parser.parse_args(), shipped()["cifar10-png"]
    keep_freed_memory()
    read = registry.load("readers", source.reader)
    stores = {
        name: read([given.cifar], **source.options, **part.options)
        for name, part in source.parts.items()
    }
    ours = list(corruption.CORRUPTIONS.items())
    with_photos = [*ours[:-1], (photographed_frost(given.frost), ours[-1][1])]
    cases = {
        "as in the presets": {"operators": ours},
        "severity 4": {"operators": ours, "severity": 4},
        "photographs of frost": {"operators": with_photos},
        "rounded to bfloat16": {"operators": ours, "rounds": True},
    }
    for seed in (1, 2):
        order = np.random.default_rng(seed).permutation(len(ours))
        cases[f"random pairing {seed}"] = {"operators": [ours[place] for place in order]}
    record = {"results": {}, "provenance": provenance.environment()}
    for name, case in cases.items():
        record["results"][name] = accuracy(stores, **case)
        print(name, record["results"][name], flush=True)
        files.write_text(RECORD, json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    main()
