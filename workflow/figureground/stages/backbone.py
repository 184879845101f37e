"""Put a pretrained encoder into the results folder, from the model hub, a folder or timm.

The job's folder has the layout of the hub, with one file of the weights that images need.
"""

import json
import shutil
from pathlib import Path
from typing import TypedDict

import safetensors

from figureground.errors import FiguregroundError
from figureground.specs import backbones
from figureground.specs.network import EncoderSpec
from figureground.specs.stage import Stage
from figureground.support import extras, files
from figureground.support.jobs import JobContext, log


class Settings(TypedDict, total=False):
    #: The repository and commit of a model on the hub.
    repository: str
    commit: str
    #: Or the checksums of a folder's files.
    files: dict[str, str]
    #: Or a network of timm, and the checksum of its weights.
    timm: str
    sha256: str


STAGE = Stage(
    "downloads/backbone-{key}",
    Settings,
    outputs=(backbones.CONFIG, backbones.WEIGHTS),
    local=True,
    downloads=True,
)


def _copy(source: Path, target: Path) -> None:
    with files.atomic(target) as scratch:
        shutil.copyfile(source, scratch)


def _tensor_names(path: Path) -> list[str]:
    try:
        with safetensors.safe_open(path, "numpy") as weights:
            return list(weights.keys())
    except safetensors.SafetensorError as error:
        raise FiguregroundError(f"{path} is damaged ({error}). Download it again.") from None


def _copy_weights(sources: list[Path], target: Path, unused: tuple[str, ...]) -> None:
    """Copy the weights into one file, without the tensors that have a prefix in `unused`."""
    names = [name for source in sources for name in _tensor_names(source)]
    if len(sources) == 1 and not any(name.startswith(unused) for name in names):
        _copy(sources[0], target)
        return
    from safetensors.torch import load_file, save  # NumPy has no bfloat16

    tensors = {name: tensor for source in sources for name, tensor in load_file(source).items()}
    files.write_bytes(target, save({n: t for n, t in tensors.items() if not n.startswith(unused)}))


def run(job: JobContext[Settings]) -> None:
    settings, target = job.settings, job.folder / backbones.WEIGHTS
    if "timm" in settings:
        extras.require("pretrained")
        config = {"architecture": settings["timm"].removeprefix("timm/")}
        files.write_text(job.folder / backbones.CONFIG, json.dumps(config))
        _copy_weights([backbones.timm_weights(settings["timm"])], target, ())
        return
    if "repository" in settings:
        log.info("getting %s, which is downloaded only once", settings["repository"])
        source = backbones.download(settings["repository"], settings["commit"])
    else:
        source = Path(job.places["folder"])
    family = backbones.families()[EncoderSpec.read(source).family]
    _copy(source / backbones.CONFIG, job.folder / backbones.CONFIG)
    if (source / backbones.PREPROCESSING).is_file():
        _copy(source / backbones.PREPROCESSING, job.folder / backbones.PREPROCESSING)
    _copy_weights(backbones.weight_files(source), target, family.unused)
