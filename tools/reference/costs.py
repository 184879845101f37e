"""The CPU time of each kind of job, from which `engine.estimate` tells a user the hours left.

A kind that has kept records gets their mean. Any other of the `paper` preset is calculated, from
the images that it passes through its network and that network's arithmetic.
"""

from collections import defaultdict
from functools import cache
from statistics import fmean
from typing import Any

import pandas as pd

from figureground.engine.estimate import FITTED, kind
from figureground.engine.job import Job, needed
from figureground.specs.config import Config
from figureground.studies.data import Run
from figureground.studies.runs import Runs
from figureground.support import files, layout

KEYS = ["preset", "study", "stage", "experiment"]
#: One core's operations a second in training, and what a step costs beside its arithmetic.
RATE, STEP_SECONDS = 60e9, 0.002
#: For each data set: its training images, their channels and side, and its classes.
DATA = {
    "mnist": (60_000, 3, 28, 10),
    "gtsrb": (39_209, 3, 64, 43),
    "omniglot": (0, 1, 28, 0),
    "cifar10": (50_000, 3, 32, 10),
    "bar": (1941, 3, 224, 6),
    "pacs": (6000, 3, 224, 7),
    "waterbirds": (4795, 3, 224, 2),
    "celeba": (162_770, 3, 224, 2),
    "shortcuts": (680, 3, 224, 2),
}
#: The methods that train two networks, or pass each batch twice.
TWICE = ("lff", "feat-aug", "rebias", "xrm-twins", "mldg", "rsc")
#: What the stages that choose a method's form cost, as a share of one training.
TRIALS = {"audition": 0.6, "fallback": 6}
#: The features of a frozen DINOv2-small, and the seconds of a probe, which fits on a sample.
FEATURES, PROBE_SECONDS = 768, 30


def measured() -> "pd.Series[float]":
    """The mean CPU seconds of each kind of job in the kept records, by `KEYS`."""
    jobs = {}
    for path in sorted(layout.PUBLISHED.parent.glob("*/*/*/*-seed*.json")):
        record = files.read_document(path, "record")
        study, experiment = path.parts[-3], path.stem.rpartition("-seed")[0]
        for folder, job in record["upstream"].items():
            if job["stage"] in FITTED:
                named = experiment if job["stage"] == "train" else ""
                seconds = job["provenance"]["cpu_seconds"]
                jobs[folder] = path.parts[-4], study, job["stage"], named, seconds
    return pd.DataFrame(jobs.values(), columns=[*KEYS, "seconds"]).groupby(KEYS)["seconds"].mean()


@cache
def _operations(network: str, shape: tuple[int, ...], classes: int) -> int:
    """The floating-point operations of one image's forward pass."""
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    from figureground.model import networks

    if network.endswith("-head"):
        return 2 * FEATURES * classes
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        networks.build(network, shape, classes).eval()(torch.zeros(1, *shape))
    return int(counter.get_total_flops())


def _work(method: str, options: dict[str, Any], images: int, classes: int) -> tuple[float, float]:
    """The steps of a training, and its forward passes of one image. A backward pass counts two."""
    if method == "context-agnostic":  # refinement needs no gradient of a weight
        shown = options["updates"] * options["rounds"] * classes
        return options["updates"], shown * (3 + 2 * options["pgd_steps"])
    if method == "context-encoder":
        views = 2 * (classes * (options["rare"] + options["common"]) + options["mixed"])
        return options["steps"], 3 * options["steps"] * views
    batch = options["batch_size"] or images
    steps = max(options["epochs"] * images / batch, options["fewest_steps"])
    return steps, 3 * steps * batch * (2 if method in TWICE else 1)


def calculated(job: Job, run: Run, runs: Runs, known: "pd.Series[float]") -> float:
    """The seconds of a job of `run`. `known` are the measured times."""
    if job.stage == "probe":
        return PROBE_SECONDS
    study, method, options = (
        runs.experiment(run).study,
        *map(job.settings.get, ("method", "options")),
    )
    assert method and options
    if method == "product":  # it is solved in one step
        return 1
    if method.startswith("sign"):  # drawing its images takes much of the time
        alike = "decoys" if run.experiment == "shipped" else run.experiment
        smaller = Runs(Config(preset="laptop")).cells[run.study, run.setting, alike]
        share = options["updates"] / smaller.recipes["train"].options["updates"]
        return float(share * known["laptop", run.study, "train", alike])
    images, channels, side, classes = DATA[study.data]
    episodes = job.settings.get("episodes", {"count": 1, "ways": classes})
    if study.kind == "template" and study.data == "mnist":
        channels = 1
    side, classes = options.get("size") or options.get("drawn_at") or side, episodes["ways"]
    steps, passes = _work(method, options, images, classes)
    operations = passes * _operations(options["network"], (channels, side, side), classes)
    seconds = steps * STEP_SECONDS + operations / RATE
    return float(seconds * episodes["count"] * TRIALS.get(job.stage, 1))


def paper(known: "pd.Series[float]") -> "pd.Series[float]":
    """The calculated seconds of every kind of job in the `paper` preset, by `KEYS`."""
    runs, found = Runs(Config(preset="paper", seeds=(0,))), defaultdict(list)
    for run in runs.requested():
        for job in needed([runs.job(run)]).values():
            if job.stage in FITTED:
                found["paper", *kind(job.stage, job.names)].append(
                    calculated(job, run, runs, known)
                )
    return pd.Series({key: fmean(each) for key, each in found.items()}).rename_axis(KEYS)


def text() -> str:
    """The content of costs.csv."""
    known = measured()
    others = paper(known).drop(known.index, errors="ignore")
    table = pd.concat(
        each.to_frame("seconds").assign(basis=basis)
        for basis, each in (("measured", known), ("calculated", others))
    )
    return table.sort_index().to_csv(float_format="%.0f", lineterminator="\n")
