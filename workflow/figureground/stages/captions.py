"""Embed a caption of each class with the text tower of an image-text encoder.

The tower is needed only here, so no saved model holds it.
"""

from typing import Any, TypedDict

import torch

from figureground.data.store import Store, write_array
from figureground.model.encoders.siglip import image_text_encoder
from figureground.specs.stage import Stage
from figureground.support.jobs import JobContext, log
from figureground.synthesis.products.captions import FILE, captions


class Settings(TypedDict):
    #: What fixes the encoder's content.
    encoder: dict[str, Any]
    artwork: str
    #: Whether the classes' own names are used, or else product codes in their place.
    own: bool


# It reads the whole published model, which a cluster's nodes may be unable to download.
STAGE = Stage(
    "cache/captions/{key}", Settings, ("data",), (FILE,), threads="configured", local=True
)


def run(job: JobContext[Settings]) -> None:
    torch.set_num_threads(job.threads)
    classes, settings = Store.open(job.inputs["data"]).classes, job.settings
    names = classes if settings["own"] else [f"sku-{2001 + row}" for row in range(len(classes))]
    log.info("reading the names of %d classes", len(classes))
    encoder = image_text_encoder(job.places["encoder"])
    embedded = encoder.embed_phrases(captions(names, settings["artwork"]))
    write_array(job.folder / FILE, embedded.numpy())
    job.results["classes"] = classes
