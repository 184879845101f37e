"""Copy pretrained weights and fonts into the results folder, for nodes that have neither."""

import shutil
from typing import TypedDict

from figureground.data.benchmarks import sources
from figureground.specs import backbones
from figureground.specs.stage import Stage
from figureground.support import files
from figureground.support.jobs import JobContext, log


class Settings(TypedDict):
    fonts: list[str]
    weights: list[str]


STAGE = Stage("downloads/fetched-{key}", Settings, inputs=("downloads/*",), local=True)


def run(job: JobContext[Settings]) -> None:
    downloads = job.root / "downloads"
    for name in job.settings["fonts"]:
        files.write_bytes(downloads / "fonts" / name, sources.installed_fonts()[name].read_bytes())
    for name in job.settings["weights"]:
        source = backbones.timm_weights(name)
        target = f"{name.removeprefix('timm/')}.safetensors"
        with files.atomic(downloads / "weights" / target) as scratch:
            shutil.copyfile(source, scratch)
    log.info("all that the jobs need is in %s", downloads)
