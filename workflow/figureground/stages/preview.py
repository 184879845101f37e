"""Show what a study of the user's images will train on. Training waits for it."""

from pathlib import Path
from typing import Any, NotRequired, TypedDict

from figureground.engine.delivery import deliver
from figureground.specs.stage import Stage
from figureground.support import registry
from figureground.support.jobs import JobContext, log


class Settings(TypedDict):
    command: str
    described: str
    pages: list[str]
    skip_broken: bool
    method: NotRequired[str]
    options: NotRequired[dict[str, Any]]
    route: NotRequired[dict[str, Any]]


STAGE = Stage(
    "cache/preview/{study}/{key}",
    Settings,
    inputs=("*",),
    outputs=("delivered/preview.html",),
    local=True,
)


def run(job: JobContext[Settings]) -> None:
    command, output = job.settings["command"], Path(job.places["output"])
    registry.imported(f"figureground.report.previews::{command}")(job)
    deliver([job.folder], output, command)
    log.info("see %s", output / "preview.html")
