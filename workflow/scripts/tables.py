"""Tabulate every finished run of the preset."""

from figureground import files
from figureground.plan.config import Config
from figureground.plan.runs import Runs
from figureground.report.outputs import replacing
from figureground.report.summary import gather
from figureground.report.writing import terminal_text, write_tables
from figureground.stage import Stage, run


def tables(stage: Stage) -> None:
    summary = gather(Runs(Config(**stage.settings["config"])), stage.root)
    with replacing(stage) as written:
        written += write_tables(summary, stage.root / "tables")
    files.write_document(stage.folder / "summary.json", "summary", summary)
    files.write_text(stage.folder / "summary.txt", terminal_text(summary))


if __name__ == "__main__":
    run(tables)
