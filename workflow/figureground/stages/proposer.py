"""Prepare the pretrained detector that proposes boxes of logos or of products in whole photos."""

import json
from typing import TypedDict

import torch

from figureground.errors import FiguregroundError
from figureground.model.box_proposer import DESCRIPTION, WEIGHTS, BoxProposer
from figureground.model.classifier import save_weights
from figureground.specs import backbones
from figureground.specs.stage import Stage
from figureground.support import files, hub
from figureground.support.jobs import JobContext, log

PUBLISHED = (backbones.CONFIG, backbones.WEIGHTS, "vocab.json", "merges.txt")


class Settings(TypedDict):
    repository: str
    commit: str
    #: The kinds of thing that it looks for.
    kinds: list[str]


STAGE = Stage(
    "downloads/proposer-{key}",
    Settings,
    outputs=("proposer.json", "proposer.safetensors"),
    local=True,
    downloads=True,
)


def run(job: JobContext[Settings]) -> None:
    torch.set_num_threads(job.threads)
    repository, commit = job.settings["repository"], job.settings["commit"]
    log.info("getting %s, which is downloaded only once", repository)
    try:
        paths = [hub.download(repository, name, commit) for name in PUBLISHED]
    except hub.Unreachable:
        raise FiguregroundError(
            f"scenes: searching whole photos needs {repository}, and huggingface.co did not give "
            "it. Run this again with a network, or copy the folder that HF_HOME names from a "
            f"machine that has run: hf download {repository} --revision {commit}"
        ) from None
    phrases = [f"a photo of a {kind}" for kind in job.settings["kinds"]]
    proposer = BoxProposer.from_published(paths[0].parent, f"{repository}@{commit}", phrases)
    save_weights(job.folder / WEIGHTS, proposer)
    files.write_text(job.folder / DESCRIPTION, json.dumps(proposer.description))
