"""Write the report of `learn`, `audit` or `debias`, and hand its files to the user."""

from pathlib import Path
from typing import Any, NotRequired, TypedDict

from figureground.engine.delivery import deliver
from figureground.specs.stage import Stage
from figureground.support import registry
from figureground.support.jobs import JobContext
from figureground.training import devices


class Settings(TypedDict):
    command: str
    #: Digests of the metadata and of the page templates, which the page depends on.
    described: str
    pages: list[str]
    #: The encoder that the images went through, if any, and why.
    route: NotRequired[dict[str, Any]]
    #: For `debias`, the experiments that it compares, the delivered one first, and their seeds.
    methods: NotRequired[list[str]]
    seeds: NotRequired[list[int]]
    #: For `learn`, a digest of the photos with boxes that score its detector.
    boxes: NotRequired[str]
    skip_broken: NotRequired[bool]
    #: For `audit`, the command that it suggests, and checksums of the user's model or answers.
    next: NotRequired[str]
    model: NotRequired[str]
    predictions: NotRequired[str]


STAGE = Stage(
    "cache/page/{study}/{key}",
    Settings,
    inputs=("*",),
    outputs=("delivered/report.html",),
    loads=("detectors",),
    threads="configured",
    gpu=True,
    revision=3,
)


def run(job: JobContext[Settings]) -> None:
    command = job.settings["command"]
    with devices.acquire(job.device, job.threads) as device:
        registry.imported(f"figureground.report.{command}::write")(job, device)
    previews = [folder for name, folder in job.inputs.items() if name == "preview"]
    deliver([*previews, job.folder], Path(job.places["output"]), command)
