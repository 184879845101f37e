"""Tabulate every finished run of the preset."""

from typing import Any, TypedDict

from figureground.report.summary import gather
from figureground.report.writing import replacing, terminal_text, write_tables
from figureground.specs.config import Config
from figureground.specs.stage import Stage
from figureground.studies.runs import Runs
from figureground.support import files
from figureground.support.jobs import JobContext, read_record
from figureground.training import tensorboard


class Settings(TypedDict):
    #: The keys that define the runs, and a digest of all that is shown of them.
    config: dict[str, Any]
    content: str


STAGE = Stage(
    "cache/tables/{key}",
    Settings,
    outputs=("summary.json", "summary.txt"),
    publishes=("tables/runs.csv",),
    follows=("evaluate",),
    local=True,
)


def run(job: JobContext[Settings]) -> None:
    summary = gather(Runs(Config(**job.settings["config"], results=str(job.root))), job.root)
    with replacing(job) as written:
        written += write_tables(summary, job.root / "tables")
    for run in summary["runs"] if job.tensorboard else ():  # those that were trained without it
        trained = (job.root / run["folder"]).parent
        if not (events := tensorboard.place(job.root, trained)).exists():
            with tensorboard.writer(events) as write:
                write(read_record(trained)["results"].get("curves", []))
    files.write_document(job.folder / "summary.json", "summary", summary)
    files.write_text(job.folder / "summary.txt", terminal_text(summary))
