"""Choose the form of a method, by cross-validation on the training images."""

from typing import Any

import numpy as np
import torch

from figureground.data.store import open_data
from figureground.engine.declarations import settings_class
from figureground.methods._base import build
from figureground.model import networks
from figureground.shortcuts.forests import FOLDS
from figureground.shortcuts.search import Probed
from figureground.specs.stage import SEEDED, Fitting, Stage
from figureground.support.intervals import Correct
from figureground.support.jobs import JobContext, log
from figureground.support.seeding import Streams, derive
from figureground.training import choices, devices
from figureground.training.folds import is_rare
from figureground.training.loading import load_data

STAGE = Stage(
    f"cache/fallback/{SEEDED}", Fitting, inputs=("data*", "probe"), threads="configured", gpu=True
)


def run(job: JobContext[Fitting]) -> None:
    settings, probed, store = job.settings, Probed.of(job), open_data(job.inputs)
    folds = np.load(job.inputs["probe"] / "fold.npy")
    with devices.acquire(job.device, job.threads) as device:
        data = load_data(store, job.inputs, settings, device)

        def trial(changes: dict[str, Any]) -> Correct:
            correct = np.zeros(len(store), bool)
            for fold in range(FOLDS):
                held, streams = folds == fold, Streams(derive(settings["seed"], fold), device)
                if held.any() and not held.all():
                    kept = data.take(torch.tensor(np.flatnonzero(~held), device=device))
                    method = build(settings["method"], settings["options"] | changes, kept, streams)
                    for step in range(method.steps):
                        method.step(step)
                    answers = networks.apply(method.classifier, store.inputs[held]).argmax(1)
                    correct[held] = answers.cpu().numpy() == store.labels[held]
            log.info("a trial gets %.1f%% of the held-out images right", 100 * correct.mean())
            return correct

        weights = choices.image_weights(store.labels, is_rare(probed.probabilities, store.labels))
        forms = settings_class(settings["method"]).fallbacks
        cue = probed.best
        job.results |= choices.choose_form(forms, cue.verdict, cue.fills_frame, weights, trial)
        job.results["verdict"] = cue.verdict
        job.machine |= devices.describe(device)
    log.info("chose %s", job.results["form"])
