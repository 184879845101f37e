"""Try to tell each image's class from its context alone, with every probe.

The strongest probe says which images are rare, for the methods and selection rules that ask.
"""

from typing import TypedDict

from figureground.data.store import open_data, write_array
from figureground.shortcuts import search
from figureground.shortcuts.cues import Images
from figureground.shortcuts.detectors._base import Search
from figureground.shortcuts.forests import Forest
from figureground.shortcuts.verdict import strongest
from figureground.specs.stage import SEEDED, Stage
from figureground.support import registry
from figureground.support.jobs import JobContext
from figureground.training import devices
from figureground.training.folds import Folds


class Settings(TypedDict):
    #: The most images that a forest is fitted on.
    forest: int
    #: A network of timm, for the probes that use one.
    backbone: str | None
    seed: int


STAGE = Stage(
    f"cache/probe/{SEEDED}",
    Settings,
    inputs=("data*",),
    # The first is what a method gets as `self.data.odds`: the strongest probe's probabilities.
    outputs=("odds.npy", "fold.npy", "folds.json"),
    loads=("probes",),
    threads="configured",
    gpu="backbone",
)


def run(job: JobContext[Settings]) -> None:
    settings, store = job.settings, open_data(job.inputs)
    groups, backbone = store.groups(), settings["backbone"]
    forest = Forest(len(store.classes), settings["forest"], settings["seed"], job.threads)
    with devices.acquire(job.device if backbone else "cpu", job.threads) as device:
        sought = Search(Images(store), groups, forest, backbone, device)
        cues = search.find(registry.names("probes"), sought, job.folder)

    best = strongest(cues)
    write_array(job.folder / "odds.npy", best.reading.probabilities)
    write_array(job.folder / "fold.npy", forest.folds(store.labels, groups))
    ranking = None if best.verdict == "no" else best.reading.probabilities
    Folds.draw(ranking, store.labels, groups, settings["seed"]).save(job.folder)
    job.results["cues"] = [cue.description() for cue in cues]
