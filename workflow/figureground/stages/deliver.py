"""Copy a finished command's files into its output folder again, where that lacks them."""

import shutil
from pathlib import Path
from typing import TypedDict

from figureground.engine.delivery import deliver
from figureground.specs.stage import Stage
from figureground.support.jobs import JobContext


class Settings(TypedDict):
    command: str
    #: When the copy was asked for. That makes each request a new job, which is never cached.
    asked: int


STAGE = Stage("cache/deliver/{study}/{key}", Settings, inputs=("preview", "page"), local=True)


def run(job: JobContext[Settings]) -> None:
    deliver(list(job.inputs.values()), Path(job.places["output"]), job.settings["command"])
    for earlier in set(job.folder.parent.glob("*")) - {job.folder}:
        shutil.rmtree(earlier)
