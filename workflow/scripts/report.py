"""Write report.html."""

from figureground import files
from figureground.report.outputs import replacing
from figureground.report.page import render
from figureground.stage import Stage, read_record, run


def report(stage: Stage) -> None:
    summary = files.read_document(stage.inputs["tables"] / "summary.json", "summary")
    figures = read_record(stage.inputs["figures"])["results"]["figures"]
    with replacing(stage):
        files.write_text(stage.root / "report.html", render(summary, figures, stage.root))


if __name__ == "__main__":
    run(report)
