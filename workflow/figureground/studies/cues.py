"""Plans the search for cues in a user's folder, and their names."""

import re
from collections.abc import Sequence
from dataclasses import replace

from figureground.engine.job import Job, digest
from figureground.errors import FiguregroundError
from figureground.specs import backbones
from figureground.specs.studies import ImagesStudy
from figureground.studies.data import Data, Removing, Run, Source
from figureground.studies.experiments import Experiment
from figureground.studies.folders import PhotoFolder
from figureground.studies.needs import network_sources
from figureground.studies.options import NONE
from figureground.support import files, hub, layout

#: The image-text encoder that names cues, unless the user gives another.
NAMER = "google/siglip2-base-patch16-224"


def search(folder: PhotoFolder, encoder: str | None) -> Job:
    """The job that lists the cues, whichever parts the folder has been split into.

    Its inputs are each part's images by the part's name, and with an encoder `features PART`.
    """
    workspace, options = folder.workspace, folder.options
    stores = folder.stores(encoder)
    others = {part: store for part, store in stores.items() if part != "train"}
    data, inputs = folder.encoded(Data(stores["train"], others), encoder), dict(stores)
    for part, job in {"train": data.train, **data.scoring}.items() if encoder else ():
        shards = [shard for name, shard in job.inputs.items() if name.startswith("tokens")]
        inputs[f"features {part}"] = job
        inputs |= {f"tokens {part} {number}": shard for number, shard in enumerate(shards)}
    described = digest([(entry.split, entry.metadata) for entry in folder.entries])
    names = {"study": workspace.name, "setting": "all", "seed": options.seed}
    modules = network_sources({"network": f"timm/{options.timm}"} if options.timm else {})
    settings = data.probing | {"described": described}
    return Job("cues", names, settings, inputs, modules, workspace.places, folder.after)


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


def source(folder: PhotoFolder, namer: str | None = None) -> Source:
    """The folder as the source of a study, which also gives its cues to the runs that ask."""

    def data(run: Run, experiment: Experiment, validates: bool) -> Data:
        study, plain = experiment.study, folder.data(run, experiment, validates)
        if not (isinstance(study, ImagesStudy) and study.remove_cues):
            return plain
        found = search(folder, study.backbone)
        inputs = {name: job for name, job in found.inputs.items() if job.stage != "tokens"}
        inputs["cues"] = found
        columns = {key for entry in folder.entries for key in entry.metadata}
        words = [word for word in study.ignore if word not in {*columns, "context"}]
        if phrases := [word for word in words if not re.fullmatch(r"cue-\d+", word)]:
            inputs |= naming(folder, found, namer, phrases)
        return replace(plain, removing=Removing(inputs, folder.workspace.places))

    return data
