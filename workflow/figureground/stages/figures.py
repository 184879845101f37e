"""Draw each study's plots and sheets."""

from figureground.report.figures import study_figures
from figureground.report.writing import replacing
from figureground.specs.stage import Stage
from figureground.support import files
from figureground.support.jobs import JobContext

STAGE = Stage("cache/figures/{key}", inputs=("tables",), follows=("tables",), local=True)


def run(job: JobContext) -> None:
    summary = files.read_document(job.inputs["tables"] / "summary.json", "summary")
    drawn = job.results["figures"] = []
    with replacing(job) as written:
        for study in summary["studies"]:
            for figure in study_figures(summary, study, job.root):
                png, pdf = figure.save(job.root / "figures", study)
                written += [png, pdf]
                drawn += [{"study": study, "caption": figure.caption, "png": f"figures/{png.name}"}]
