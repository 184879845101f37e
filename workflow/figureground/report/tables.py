"""Results over seeds, as plain text, Markdown, LaTeX and CSV."""

import textwrap
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from figureground import files
from figureground.report.summary import Summary

SELECTIONS = {
    "last": "the last checkpoint",
    "train-accuracy": "the checkpoint with the best training accuracy",
}
_LATEX = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$"}
)


def over_seeds(summary: Summary) -> pd.DataFrame:
    """One row for each study, setting and experiment. Spreads are sample standard deviations."""
    groups = pd.DataFrame(summary["runs"]).groupby(["study", "setting", "experiment"], sort=False)
    return groups.agg(
        seeds=("seed", "count"),
        selection=("selection", "first"),
        accuracy=("accuracy", "mean"),
        spread=("accuracy", "std"),
        oracle_accuracy=("oracle_accuracy", "mean"),
        oracle_spread=("oracle_accuracy", "std"),
        published=("published", "first"),
        published_spread=("published_spread", "first"),
        cpu_seconds=("cpu_seconds", "mean"),
        given=("given", "first"),
        data=("data", "first"),
        scored_on=("scored_on", "first"),
    ).reset_index()


def plus_minus(mean: float | None, spread: float | None) -> str:
    if pd.isna(mean):
        return "-"
    return f"{mean:.1f}" if pd.isna(spread) else f"{mean:.1f} ± {spread:.1f}"


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    #: What each column means.
    legend: dict[str, str]
    rows: list[list[str]]

    def _body(self, style: str) -> str:
        return tabulate(self.rows, list(self.legend), style, disable_numparse=True)

    def text(self) -> str:
        return f"{self.title}\n{textwrap.fill(self.note, 100)}\n\n{self._body('simple')}\n"

    def markdown(self) -> str:
        legend = "".join(f"- **{name}**: {text}\n" for name, text in self.legend.items() if text)
        return f"## {self.title}\n\n{self.note}\n\n{self._body('github')}\n\n{legend}"

    def latex(self) -> str:
        """A float that needs the booktabs package."""
        head, *rows = (
            " & ".join(cell.translate(_LATEX) for cell in row) + r" \\"
            for row in [list(self.legend), *self.rows]
        )
        legend = " ".join(f"{name}: {text}" for name, text in self.legend.items() if text)
        caption = f"{self.title}. {self.note} {legend}".translate(_LATEX)
        columns = "".join("p{0.2\\linewidth}" if name == "Given" else "l" for name in self.legend)
        lines = [r"\begin{table}", r"\centering\scriptsize", rf"\caption{{{caption}}}"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *rows]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


def study_table(summary: Summary, name: str, brief: bool = False) -> Table:
    study, means = summary["studies"][name], over_seeds(summary)
    holdout = study["oracle_holdout"]
    picker = (
        f"{holdout:.0%} of the test images, scored on the rest" if holdout else "the test images"
    )
    legend = {
        "Bias": "per cent of training images that have the usual context of their class.",
        "Experiment": "",
        "Accuracy": f"per cent correct at {SELECTIONS[summary['selection']]}; test images have no "
        "say in that choice. Mean ± sample standard deviation over seeds.",
        "Oracle": f"the same for the best checkpoint on {picker}. It is optimistic; the "
        "published checkpoints were also chosen on test images.",
        "Published": f"from {study['citation']}, at the full size." if study["citation"] else "",
        "Seeds": "",
        "CPU s": "CPU time of one run, with the stages that it builds on.",
        "Given": "what the method had beyond class labels.",
    }
    rows = [
        {
            "Bias": row["setting"],
            "Experiment": row["experiment"],
            "Accuracy": plus_minus(row["accuracy"], row["spread"]),
            "Oracle": plus_minus(row["oracle_accuracy"], row["oracle_spread"]),
            "Published": plus_minus(row["published"], row["published_spread"]),
            "Seeds": str(row["seeds"]),
            "CPU s": f"{row['cpu_seconds']:.0f}",
            "Given": row["given"],
        }
        for row in means[means["study"] == name].to_dict("records")
    ]
    for column in ["Bias"] * (study["kind"] != "bias") + ["CPU s", "Given"] * brief:
        del legend[column]
    cells = [[row[column] for column in legend] for row in rows]
    return Table(study["title"], study["note"], legend, cells)


def terminal_text(summary: Summary) -> str:
    parts = [textwrap.fill(f"Preset {summary['preset']}. {summary['about']}", 100) + "\n"]
    parts += [study_table(summary, name, brief=True).text() for name in summary["studies"]]
    parts += [
        f"Accuracy: per cent correct at {SELECTIONS[summary['selection']]}.\n"
        "Oracle: at the checkpoint that test images pick, as in the published figures.\n"
    ]
    if count := len(summary["outdated"]):
        parts += [f"{count} earlier run(s) are out of date and left out; the report names them.\n"]
    return "\n" + "\n".join(parts)


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    files.write_text(path, frame.round(3).to_csv(index=False, lineterminator="\n"))


def write_tables(summary: Summary, folder: Path) -> list[Path]:
    """Write runs.csv and each study's table in three formats; return what was written."""
    written = [folder / "runs.csv"]
    write_csv(pd.DataFrame(summary["runs"]), written[0])
    means = over_seeds(summary)
    for name in summary["studies"]:
        table = study_table(summary, name)
        csv, markdown, latex = (folder / f"{name}.{kind}" for kind in ("csv", "md", "tex"))
        write_csv(means[means["study"] == name], csv)
        files.write_text(markdown, table.markdown())
        files.write_text(latex, table.latex())
        written += [csv, markdown, latex]
    return written
