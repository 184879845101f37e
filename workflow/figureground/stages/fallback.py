"""Choose the form of a method, by cross-validation on the training images."""

from figureground.data.store import open_data
from figureground.engine.declarations import settings_class
from figureground.shortcuts.search import Probed
from figureground.specs.stage import SEEDED, Fitting, Stage
from figureground.support.jobs import JobContext, log
from figureground.training import choices, devices
from figureground.training.folds import is_rare

STAGE = Stage(
    f"cache/fallback/{SEEDED}", Fitting, inputs=("data*", "probe"), threads="configured", gpu=True
)


def run(job: JobContext[Fitting]) -> None:
    settings, probed, store = job.settings, Probed.of(job), open_data(job.inputs)
    with devices.acquire(job.device, job.threads) as device:
        trial = choices.CrossValidation(job, store, device).run
        weights = choices.image_weights(store.labels, is_rare(probed.probabilities, store.labels))
        forms = settings_class(settings["method"]).fallbacks
        cue = probed.best
        job.results |= choices.choose_form(forms, cue.verdict, cue.fills_frame, weights, trial)
        job.results["verdict"] = cue.verdict
        job.machine |= devices.describe(device)
    log.info("chose %s", job.results["form"])
