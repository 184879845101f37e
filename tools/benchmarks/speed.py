"""Times the published steps: ours, a plain version, and the machine's matrix products.

    make bench ARGS="--device cuda"

The three take turns, so that a busy machine slows them alike. It needs no download.
"""

import argparse
import json
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import median

import launches
import numpy as np
import plain
import torch
from tabulate import tabulate
from torch.utils.flop_counter import FlopCounterMode

from figureground.data.benchmarks.glyphs import read_digit_rows
from figureground.data.benchmarks.sources import catalogue
from figureground.methods._base import TrainingData, build
from figureground.model.precision import fastest_type
from figureground.specs.config import Config
from figureground.studies.runs import Runs
from figureground.support import files, provenance
from figureground.support.allocator import keep_freed_memory
from figureground.support.seeding import Streams
from figureground.synthesis.contexts.planting import plant
from figureground.training import devices


@dataclass
class Case:
    #: The study, setting and experiment of the `paper` preset, and which of its stages.
    cell: tuple[str, str, str]
    stage: str
    #: The steps in one timing.
    steps: int


IRMCON = ("colored-mnist", "99.5", "irmcon-ipw")
CASES = {
    "digits": Case(("digits", "default", "full"), "train", 2),
    "signs": Case(("signs", "default", "full"), "train", 1),
    "scores": Case(IRMCON, "score", 2),
    "context": Case(IRMCON, "context", 10),
    "weighted": Case(IRMCON, "train", 200),
}


def data_of(study, device):
    """Noise to train on, or real digits for Colored MNIST, where black pixels are skipped."""
    rng = np.random.default_rng(0)
    if study == "colored-mnist":
        digits = read_digit_rows([catalogue()["mnist-5k"].parts["train"].files[0].installed()])
        store = plant(digits.take(np.arange(60_000) % len(digits)), "colour", 4, 95, seed=0)
        scores, embeddings = store.contexts != store.labels, rng.normal(size=(len(store), 12))
        arrays = {"images": store.images, "labels": store.labels}
        arrays |= {"scores": scores.astype("f4"), "embeddings": embeddings.astype("f4")}
    elif study == "corrupted-cifar":
        images = rng.integers(256, size=(5000, 3, 32, 32), dtype="u1")
        arrays = {"images": images, "labels": np.arange(len(images)) % 10}
    else:
        shape = {"digits": (10, 1, 28, 28), "signs": (43, 4, 64, 64)}[study]
        arrays = {
            "images": rng.integers(256, size=shape, dtype="u1"),
            "labels": np.arange(shape[0]),
        }
    tensors = {key: torch.tensor(value, device=device) for key, value in arrays.items()}
    classes = tuple(map(str, np.unique(arrays["labels"])))
    return TrainingData(classes=classes, encoder=torch.nn.Identity(), **tensors)


def operations(settings, data):
    """The floating-point operations of one step, counted as dense, direct products.

    Refinement needs no gradient of a weight.
    """
    shape = (min(data.images.shape[1], 3), *data.images.shape[2:])
    network = plain.network(settings.network, shape, len(data.classes), "cpu").eval()

    def each(refining):
        image = torch.rand(1, *shape, requires_grad=refining)
        with FlopCounterMode(display=False) as counter:
            network.requires_grad_(not refining)(image).sum().backward()
        return counter.get_total_flops()

    if hasattr(settings, "rounds"):
        return settings.rounds * len(data.labels) * (settings.pgd_steps * each(True) + each(False))
    if hasattr(settings, "rare"):
        return 2 * len(data.classes) * (settings.rare + settings.common) * each(False)
    return (settings.batch_size or len(data.labels)) * each(False)


def seconds(step, steps, device):
    """The mean time of one of `steps` calls of `step`."""
    finish = torch.cuda.synchronize if device.type == "cuda" else lambda: None
    finish()
    start = time.perf_counter()
    for _ in range(steps):
        step()
    finish()
    return (time.perf_counter() - start) / steps


def product_rate(device):
    """The operations a second of a large matrix product, in the type that training uses."""
    side, kind = (8192, fastest_type(device)) if device.type == "cuda" else (1024, torch.float32)
    matrix = torch.randn(side, side, device=device, dtype=kind)
    matrix @ matrix
    return 2 * side**3 / seconds(lambda: matrix @ matrix, 20, device)


def measure(case, device, repeats, profile):
    recipe = Runs(Config(preset="paper")).cells[case.cell].recipes[case.stage]
    data = data_of(case.cell[0], device)
    method = build(recipe.method, recipe.options, data, Streams(0, device))
    simple = getattr(plain, recipe.method.replace("-", "_"))(method.settings, data)
    numbers = count(method.steps * 2 // 3)  # past the ramp of the augmentation
    steps = {"ours": lambda: method.step(next(numbers)), "plain": simple}
    if device.type == "cuda" or case.steps > 1:  # warm up, where it would show
        for step in steps.values():
            step()
    timings = [
        {name: seconds(step, case.steps, device) for name, step in steps.items()}
        | {"rate": product_rate(device)}
        for _ in range(1 if case.steps == 1 and device.type == "cpu" else repeats)
    ]
    ours, simple, rate = (median(each[key] for each in timings) for key in timings[0])
    found = {
        "seconds": ours,
        "plain seconds": simple,
        "times as fast": simple / ours,
        "machine's GFLOPS": rate / 1e9,
        "% of that": 100 * operations(method.settings, data) / ours / rate,
    }
    if profile and hasattr(method.settings, "rounds"):
        found |= launches.count(steps["ours"], ours, device)
        if device.type == "cuda":
            found |= launches.try_graph(method, seconds)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--profile", action="store_true", help="count launches; try a CUDA graph")
    parser.add_argument("--record", type=Path, help="such as results/reference/speed.json")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no case {min(unknown)}; choose from {', '.join(CASES)}")
    if arguments.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch sees no CUDA GPU here")
    keep_freed_memory()
    with devices.acquire(arguments.device, arguments.threads) as device:
        machine, results = provenance.environment() | devices.describe(device), {}
        for name in arguments.cases or CASES:
            print(f"timing {name} on {device}", flush=True)
            found = measure(CASES[name], device, arguments.repeats, arguments.profile)
            results[name] = {key: float(f"{value:.3g}") for key, value in found.items()}
            if arguments.record:  # after each, in case the time runs out
                record = {"results": results, "provenance": machine}
                files.write_text(arguments.record, json.dumps(record, indent=1))
    print(tabulate([{"step": name, **row} for name, row in results.items()], "keys"))


if __name__ == "__main__":
    main()
