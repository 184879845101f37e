"""Search for the operators that context-swap should use, and keep a picture of what they do."""

import numpy as np
import torch
from numpy.typing import NDArray

from figureground.data.store import Store, open_data
from figureground.model import networks
from figureground.shortcuts.search import Probed
from figureground.specs.stage import SEEDED, Fitting, Stage
from figureground.support.intervals import Correct, percent
from figureground.support.jobs import JobContext, log
from figureground.synthesis.contexts.swaps import swap
from figureground.training import devices
from figureground.training.choices import Chain, Effect, OperatorSearch, Trials
from figureground.training.folds import Folds
from figureground.training.loading import load_data

#: The pairs of images that each chain of operators is tried on, and how many are shown.
PAIRS, SHOWN = 400, 10

STAGE = Stage(
    f"cache/audition/{SEEDED}",
    Fitting,
    inputs=("data*", "probe"),
    loads=("probes",),
    threads="configured",
    gpu=True,
)


def likeness(images: NDArray[np.uint8], originals: NDArray[np.uint8]) -> float:
    """The mean correlation of each image's lightness with its original's, in per cent."""
    one, other = (torch.tensor(each).float().mean(1).flatten(1) for each in (images, originals))
    one, other = (each - each.mean(1, keepdim=True) for each in (one, other))
    return round(100 * float(torch.cosine_similarity(one, other).mean()), 1)


def run(job: JobContext[Fitting]) -> None:
    store, folds = open_data(job.inputs), Folds.open(job.inputs["probe"])
    probed, options = Probed.of(job), job.settings["options"]
    job.results |= {
        "probe": probed.best.figures(),
        "rare_images": int(folds.rare.sum()),
        "chosen": {"operators": [], "adjust": False},
        "ordinary": True,
        "candidates": [],
    }
    contexts = probed.probabilities.argmax(1)
    rows, donors = np.random.default_rng(job.settings["seed"]).choice(len(store), (2, PAIRS))
    differ = contexts[rows] != contexts[donors]
    if not (folds.rare.any() and differ.any()):  # nothing could tell a context from the class
        return
    rows, donors = rows[differ], donors[differ]
    originals, given = store.images[rows], store.images[donors]
    before, offered = (networks.to_unit(torch.tensor(each)) for each in (originals, given))

    def swapped(chain: Chain) -> NDArray[np.uint8]:
        return networks.to_bytes(swap(before, offered, chain)).numpy()

    with devices.acquire(job.device, job.threads) as device:
        predict = probed.predictor(store, device)
        trials = Trials(job, load_data(store, job.inputs, job.settings, device), folds)

        def effect(chain: Chain) -> Effect:
            images = swapped(chain)
            answers = predict(Store(images, store.labels[rows], store.classes)).argmax(1)
            moved = percent(answers == contexts[donors])
            return Effect(moved or 0, likeness(images, originals))

        def trial(chain: Chain, adjust: bool) -> Correct:
            correct = trials.run({"operators": chain, "adjust": adjust})
            name = " + ".join(chain) or ("logit adjustment" if adjust else "ordinary training")
            log.info("%s scores %.1f on held-out images", name, folds.score(correct))
            return correct

        search = OperatorSearch(folds, effect, trial)
        chosen = search.choose(options["operators"], options["adjust"])
        job.machine |= devices.describe(device)
    job.results["chosen"] = {"operators": chosen.operators, "adjust": chosen.adjust}
    job.results["ordinary"] = not (chosen.operators or chosen.adjust)
    job.results["candidates"] = search.rows
    if chosen.operators:
        lines = [originals, given, swapped(chosen.operators)]
        names = [store.classes[label] for label in store.labels[rows[:SHOWN]]]
        columns = np.tile(np.arange(len(names)), len(lines))
        images = np.concatenate([line[:SHOWN] for line in lines])
        Store(images, columns, tuple(names)).save(job.folder / "swaps")
