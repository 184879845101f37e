"""Pick each trial's checkpoint and rank the trials, on held-out training images."""

from dataclasses import asdict
from typing import TypedDict

from figureground.data.store import Store
from figureground.shortcuts.search import Probed
from figureground.specs.stage import SEEDED, Stage
from figureground.support.jobs import JobContext
from figureground.training import devices, selection
from figureground.training.folds import Folds


class Settings(TypedDict):
    rule: str
    #: The inputs that are trainings to choose among.
    trials: list[str]


STAGE = Stage(
    f"cache/select/{SEEDED}",
    Settings,
    inputs=("train*", "trial*", "validation", "data", "probe"),
    loads=("probes",),
    follows=("train",),
    threads="configured",
    gpu=True,
)


def run(job: JobContext[Settings]) -> None:
    inputs, rule = job.inputs, job.settings["rule"]
    with devices.acquire(job.device, job.threads) as device:
        if rule == "rare-contexts":
            held = selection.cross_fitted(inputs, device)
        elif rule == "rare-validation":
            probed, images = Probed.of(job), Store.open(inputs["validation"])
            probabilities = None
            if probed.best.verdict != "no":
                probabilities = probed.predictor(Store.open(inputs["data"]), device)(images)
            folds = Folds.draw(probabilities, images.labels, range(len(images)), seed=0)
            held = selection.rare_validation(inputs, folds, device)
        elif rule == "worst-group":
            held = selection.worst_group(inputs, device)
        else:
            held = selection.validation(inputs, device)
        choices = selection.select({k: inputs[k] for k in job.settings["trials"]}, rule, held)
        job.machine |= devices.describe(device)
    job.results["choices"] = [asdict(choice) for choice in choices]
