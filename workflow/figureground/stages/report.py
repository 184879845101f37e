"""Write report.html."""

from typing import TypedDict

from figureground.report.study_page import render
from figureground.report.writing import replacing
from figureground.specs.stage import Stage
from figureground.support import files
from figureground.support.jobs import JobContext, read_record


class Settings(TypedDict):
    #: Checksums of the templates.
    page: list[str]


STAGE = Stage(
    "cache/report/{key}",
    Settings,
    inputs=("tables", "figures"),
    publishes=("report.html",),
    follows=("tables", "figures"),
    local=True,
)


def run(job: JobContext[Settings]) -> None:
    summary = files.read_document(job.inputs["tables"] / "summary.json", "summary")
    figures = read_record(job.inputs["figures"])["results"]["figures"]
    with replacing(job):
        files.write_text(job.root / "report.html", render(summary, figures, job.root))
