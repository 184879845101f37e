"""Measures what each hand-written CPU kernel saves, in training at the presets' own settings.

    python tools/benchmarks/cpu_kernels.py [CASE...]

Updates with and without a kernel take turns, and are timed in CPU seconds on one thread.
"""

import argparse
import time
from collections import defaultdict
from contextlib import nullcontext
from itertools import count
from statistics import median
from typing import NamedTuple
from unittest.mock import patch

import torch
from speed import data_of
from tabulate import tabulate

from figureground.methods._base import build
from figureground.methods.drawings import _refinement, context_agnostic
from figureground.model.networks import resnets
from figureground.specs.config import Config
from figureground.studies.runs import Runs
from figureground.support.allocator import keep_freed_memory
from figureground.support.seeding import Streams
from figureground.training import devices

#: For each kernel, a context in which a method trains without it.
WITHOUT = {
    "winograd": lambda method: patch.object(_refinement, "suits_winograd", lambda layer: False),
    "banded": lambda method: patch.object(_refinement, "LONG", 2**62),
    "rebuilt network": lambda method: patch.object(
        context_agnostic, "for_refinement", lambda net: net
    ),
    "sparse": lambda method: patch.object(method, "parts", [], create=True),
    "small maps": lambda method: patch.object(
        resnets.Convolution, "forward", torch.nn.Conv2d.forward
    ),
}


class Case(NamedTuple):
    preset: str
    #: The study, setting and experiment.
    cell: tuple[str, str, str]
    kernels: tuple[str, ...]
    repeats: int
    overrides: dict | None = None


REFINING = ("winograd", "rebuilt network")
CASES = {
    "digits": Case("paper", ("digits", "default", "full"), (*REFINING, "banded"), 5),
    # An update is five rounds of the same work, and would take minutes.
    "signs": Case("paper", ("signs", "default", "full"), REFINING, 2, {"rounds": 1}),
    "quarter-signs": Case("paper", ("signs", "default", "full-quarter"), REFINING, 5),
    "laptop-signs": Case("laptop", ("signs", "default", "full"), REFINING[1:], 15),
    "irmcon": Case("paper", ("colored-mnist", "99.5", "irmcon-ipw"), ("sparse",), 9),
    "cifar": Case("paper", ("corrupted-cifar", "95", "erm"), ("small maps",), 5),
}


def run_seconds(case, device):
    """The CPU seconds of all updates of a run's stages: with every kernel, and without each."""
    data, totals = data_of(case.cell[0], device), defaultdict(float)
    for recipe in Runs(Config(preset=case.preset)).cells[case.cell].recipes.values():
        options = dict(recipe.options) | (case.overrides or {})
        method = build(recipe.method, options, data, Streams(0, device))
        steps, timings = count(method.steps * 2 // 3), defaultdict(list)
        method.step(next(steps))  # warms up
        for _ in range(case.repeats):
            for kernel in (None, *case.kernels):
                with WITHOUT[kernel](method) if kernel else nullcontext():
                    start = time.process_time()
                    method.step(next(steps))
                    timings[kernel].append(time.process_time() - start)
        for kernel, seconds in timings.items():
            totals[kernel] += method.steps * median(seconds)
    return totals


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    names = parser.parse_args().cases or CASES
    if unknown := set(names) - set(CASES):
        parser.error(f"no case {min(unknown)}; choose from {', '.join(CASES)}")
    keep_freed_memory()
    rows = []
    with devices.acquire("cpu", 1) as device:
        for name in names:
            totals = run_seconds(CASES[name], device)
            for kernel in CASES[name].kernels:
                saved = 100 * (1 - totals[None] / totals[kernel])
                rows.append((name, kernel, totals[None], totals[kernel], saved))
    print(tabulate(rows, ("run", "kernel", "CPU s with it", "without", "% saved"), floatfmt=".0f"))


if __name__ == "__main__":
    main()
