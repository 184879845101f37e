"""Read downloaded files into an image store."""

from typing import Any, TypedDict

from figureground.data.subsets import slice_classes
from figureground.specs.stage import STORE, Stage
from figureground.support import registry
from figureground.support.jobs import JobContext


class Settings(TypedDict):
    reader: str
    options: dict[str, Any]
    span: tuple[float, float]
    files: list[str]


STAGE = Stage(
    "cache/decode/{source}/{part}-{key}", Settings, inputs=("download",), outputs=(STORE,)
)


def run(job: JobContext[Settings]) -> None:
    settings = job.settings
    paths = [job.inputs["download"] / name for name in settings["files"]]
    store = registry.load("readers", settings["reader"])(paths, **settings["options"])
    job.results |= slice_classes(store, settings["span"]).save(job.folder)
