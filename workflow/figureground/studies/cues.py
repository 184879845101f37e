"""Plans the search for cues in a user's folder or a benchmark, and their names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from figureground.engine.job import Job, digest
from figureground.errors import FiguregroundError
from figureground.specs import backbones
from figureground.specs.settings import CUE_ID
from figureground.specs.studies import ImagesStudy
from figureground.studies.data import Data, Removing, Run, Source
from figureground.studies.experiments import Experiment
from figureground.studies.folders import PhotoFolder
from figureground.studies.options import NONE
from figureground.support import files, hub, layout

#: The image-text encoder that names cues, unless the user gives another.
NAMER = "google/siglip2-base-patch16-224"


def search_in(
    stores: Mapping[str, Job], features: Mapping[str, Job], names: dict[str, Any], data: Data
) -> Job:
    """The job that lists the cues in some parts, given their images and any features by name.

    Its inputs are each part's images by the part's name, and with an encoder `features PART`.
    """
    inputs = dict(stores)
    for part, job in features.items():
        shards = [shard for name, shard in job.inputs.items() if name.startswith("tokens")]
        inputs[f"features {part}"] = job
        inputs |= {f"tokens {part} {number}": shard for number, shard in enumerate(shards)}
    settings, modules = data.probe_options(names["seed"])
    return Job("cues", names, settings, inputs, modules, after=data.after)


def search(folder: PhotoFolder, encoder: str | None) -> Job:
    """The job that lists the cues in a user's folder. It reads the images of all its splits."""
    workspace, stores = folder.workspace, folder.stores(encoder)
    others = {part: store for part, store in stores.items() if part != "train"}
    data = folder.encoded(Data(stores["train"], others), encoder)
    features = {"train": data.train, **data.scoring} if encoder else {}
    names = {"study": workspace.name, "setting": "all", "seed": folder.options.seed}
    job = search_in(stores, features, names, data)
    described = digest([(entry.split, entry.metadata) for entry in folder.entries])
    return replace(job, settings=job.settings | {"described": described}, places=workspace.places)


def removing(found: Job, names: Mapping[str, Job] = {}) -> Removing:
    """What the choice of cues to remove reads: the search, its images, and any `naming`."""
    inputs = {name: job for name, job in found.inputs.items() if job.stage != "tokens"}
    return Removing({**inputs, "cues": found, **names}, found.places)


def naming(
    folder: PhotoFolder, cues: Job, namer: str | None, phrases: Sequence[str] = ()
) -> dict[str, Job]:
    """The job that names the cues and matches the user's `phrases`, as the input `names`.

    There is none unless the images are photographs and a namer is wanted.
    """
    if namer == NONE or "features train" not in cues.inputs:
        return {}
    key, namer = f"{folder.workspace.where}namer", namer or NAMER
    found = backbones.locate(namer, key)
    if found.family not in ("siglip", None):
        raise FiguregroundError(f"{key}: {namer} reads no text. Use {NAMER}, or {NONE}.")
    identity = found.identity
    is_available = bool(found.folder) or hub.is_available(
        identity["repository"], backbones.WEIGHTS, identity["commit"]
    )
    settings = {
        "namer": identity,
        "phrases": files.sha256(layout.PACKAGE / "shortcuts" / "phrases.txt"),
        "seed": folder.options.seed,
        "available": is_available,
        **({"asked": list(phrases)} if phrases else {}),
    }
    inputs = {part: cues.inputs[part] for part in folder.workspace.parts} | {"cues": cues}
    places = folder.workspace.places | {"namer": str(found.folder or namer)}
    return {"names": Job("names", cues.names, settings, inputs, places=places)}


def naming_removed(folder: PhotoFolder, removal: Job, namer: str | None) -> dict[str, Job]:
    """The job that names cues for the report of `debias`: only those that it tries to remove."""
    if "names" in removal.inputs:
        return {"names": removal.inputs["names"]}
    jobs = naming(folder, removal.inputs["cues"], namer)
    return {
        key: replace(job, inputs=job.inputs | {"removal": removal}) for key, job in jobs.items()
    }


def source(folder: PhotoFolder, namer: str | None = None) -> Source:
    """The folder as the source of a study, which also gives its cues to the runs that ask."""

    def data(run: Run, experiment: Experiment, validates: bool) -> Data:
        study, plain = experiment.study, folder.data(run, experiment, validates)
        if not (isinstance(study, ImagesStudy) and study.remove_cues):
            return plain
        found = search(folder, study.backbone)
        columns = {key for entry in folder.entries for key in entry.metadata}
        words = [word for word in study.ignore if word not in {*columns, "context"}]
        phrases = [word for word in words if not re.fullmatch(CUE_ID, word)]
        names = naming(folder, found, namer, phrases) if phrases else {}
        return replace(plain, removing=removing(found, names))

    return data
