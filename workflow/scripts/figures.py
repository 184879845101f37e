"""Draw each study's plots and sheets."""

from figureground import files
from figureground.report.figures import study_figures
from figureground.report.outputs import replacing
from figureground.stage import Stage, run


def figures(stage: Stage) -> None:
    summary = files.read_document(stage.inputs["tables"] / "summary.json", "summary")
    drawn = stage.results["figures"] = []
    with replacing(stage) as written:
        for study in summary["studies"]:
            for figure in study_figures(summary, study, stage.root):
                png, pdf = figure.save(stage.root / "figures", study)
                written += [png, pdf]
                drawn += [{"study": study, "caption": figure.caption, "png": f"figures/{png.name}"}]


if __name__ == "__main__":
    run(figures)
