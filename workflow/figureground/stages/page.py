"""Finish a study of the user's images: its model or verdict, and its report."""

from typing import Any, NotRequired, TypedDict

from figureground.specs.stage import Stage
from figureground.support import registry
from figureground.support.jobs import JobContext
from figureground.training import devices


class Settings(TypedDict):
    command: str
    #: Digests of the metadata and of the page templates, which the page depends on.
    described: str
    pages: list[str]
    #: As the command needs them.
    method: NotRequired[str]
    options: NotRequired[dict[str, Any]]
    reject: NotRequired[bool]
    trained: NotRequired[bool]
    methods: NotRequired[list[str]]
    seeds: NotRequired[list[int]]
    route: NotRequired[dict[str, Any]]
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
)


def run(job: JobContext[Settings]) -> None:
    with devices.acquire(job.device, job.threads) as device:
        command = job.settings["command"]
        write = "report.audit::write" if command == "audit" else f"stages._{command}::assess"
        registry.imported(f"figureground.{write}")(job, device)
