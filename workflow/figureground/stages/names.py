"""Name the strongest visible cues in words, with an image-text encoder on a small sample."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NotRequired, TypedDict

import numpy as np
import torch

from figureground.data.parts import Part
from figureground.errors import FiguregroundError
from figureground.model import networks
from figureground.model.encoders._base import Encoder
from figureground.model.encoders.siglip import image_text_encoder
from figureground.shortcuts import naming
from figureground.shortcuts.findings import Findings
from figureground.specs.stage import SEEDED, Stage
from figureground.support.jobs import JobContext, log, read_record
from figureground.support.linear import Floats
from figureground.training import devices

#: The most cues that are named, and the side of the images that the encoder is given.
MOST_NAMED, SIDE = 3, 224
#: The least correlation with a cue's sides at which a user's phrase is taken to describe it.
LEAST_MATCH = 0.5


class Settings(TypedDict):
    #: What fixes the encoder's content, and the checksum of the list of phrases.
    namer: dict[str, Any]
    phrases: str
    #: Whether its weights could be had when the job was planned. A later run thus tries again.
    available: bool
    seed: int
    #: The user's own phrases, each to be matched with the cue that it describes.
    asked: NotRequired[list[str]]


STAGE = Stage(
    f"cache/names/{SEEDED}",
    Settings,
    inputs=("*",),  # `cues`, each part by its name, and perhaps `removal`
    loads=("encoders",),
    threads="all",
    gpu=True,
)


def _wanted(job: JobContext[Settings], found: Findings) -> list[str]:
    """The ids of the cues to name: the clear ones, or else those that `debias` has aimed at."""
    ids = list(found.clear)
    if "removal" in job.inputs:
        targets = read_record(job.inputs["removal"])["results"]["targets"]
        ids = [target["name"] for target in targets if target["name"] in found.cues]
    return [name for name in ids if found.cues[name].visible][:MOST_NAMED]


def _embed(encoder: Encoder, phrases: Sequence[str]) -> Floats:
    return encoder.embed_phrases(naming.prompts(phrases)).cpu().numpy()


def run(job: JobContext[Settings]) -> None:
    found = Findings.open(job.inputs["cues"])
    wanted = _wanted(job, found)
    seed, asked = job.settings["seed"], job.settings.get("asked", [])
    fits: dict[str, dict[str, float]] = {phrase: {} for phrase in asked}
    job.results |= {"names": {}, "lacks_weights": bool(wanted) and not job.settings["available"]}
    if not (wanted and job.settings["available"]):
        return
    parts = Part.all(job).values()
    places = {e.name: (part.store, row) for part in parts for row, e in enumerate(part.entries)}
    with devices.acquire(job.device, job.threads) as device:
        log.info("naming %d cue(s); the encoder for that is downloaded only once", len(wanted))
        try:
            encoder = image_text_encoder(job.places["namer"]).to(device)
            phrases, embedded = naming.phrases(), naming.embedded(job.settings["namer"])
            if embedded is None:
                log.info("embedding %d phrases", len(phrases))
                embedded = _embed(encoder, phrases)
            own = list(_embed(encoder, asked)) if asked else []
        except FiguregroundError as error:
            advice = "To go without names for the cues, give --namer none."
            raise FiguregroundError(f"{error}\n{advice}") from None

        @cache  # cues share many of their images
        def embedding(row: int) -> Any:
            store, place = places[str(found.names[row])]
            image = networks.to_unit(torch.tensor(store.images[[place]]))
            image = networks.to_bytes(networks.resize(image, (SIDE, SIDE)))
            return encoder.embed_images(image.numpy())[0].cpu().numpy()

        for name in wanted:
            log.info("naming %s", name)
            cue, labels = found.cues[name], found.labels[: found.searched]
            side = found.telling_side(cue)
            has_it = found.sides(cue)[: found.searched] == side
            rows = naming.choose_sample(has_it, labels, found.items, seed)
            if not len(rows):
                continue
            images = np.stack([embedding(row) for row in rows.tolist()])
            named = naming.name_cue(images, embedded, phrases, has_it[rows], labels[rows], seed)
            for phrase, text in zip(asked, own, strict=True):
                fits[phrase][name] = abs(naming.phrase_match(images, embedded, text, has_it[rows]))
            # Only the side that has the cue is named: phrases for its absence are arbitrary.
            if named.is_positive or cue.reading.maps is not None:
                job.results["names"][name] = {"side": side, "names": named.positive}
            elif len(cue.sides) == 2:
                job.results["names"][name] = {"side": 1 - side, "names": named.negative}
        job.machine |= devices.describe(device)
    job.results["matches"] = {
        phrase: max(by_cue, key=by_cue.__getitem__)
        for phrase, by_cue in fits.items()
        if max(by_cue.values(), default=0) >= LEAST_MATCH
    }
