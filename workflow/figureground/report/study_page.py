"""The report: one HTML file that loads nothing from elsewhere."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path

from figureground.report.comparisons import grids
from figureground.report.means import over_seeds
from figureground.report.page import render_template
from figureground.report.summary import Summary
from figureground.report.tables import study_table
from figureground.report.writing import further_tables


def headline(summary: Summary, study: str) -> str:
    """The best and worst experiment, in the hardest setting that was run."""
    means = over_seeds(summary, study).dropna(subset="accuracy")
    opening = "The"
    if means.empty:
        return "Every run diverged."
    if summary["studies"][study].get("scenes"):
        top = means.nlargest(1, "accuracy").iloc[0]
        return f"The best mAP is that of {top['experiment']}, {top['accuracy']:.1f}%."
    if summary["studies"][study]["kind"] == "domain":
        accuracies = means.pivot_table("accuracy", "experiment", "setting")
        if accuracies.dropna().empty:  # no experiment has every domain
            accuracies = accuracies.iloc[:, :1]
        means = accuracies.dropna().mean(axis=1).rename("accuracy").reset_index()
        opening = f"With {', '.join(accuracies.columns)} held out in turn, the"
    elif summary["studies"][study]["kind"] == "bias":
        setting = max(means["setting"], key=float)
        means, opening = means[means["setting"] == setting], f"At a bias of {setting}%, the"
    elif means["episodes"].any():
        setting = max(means["setting"], key=lambda name: int(name.partition("-")[0]))
        means, opening = means[means["setting"] == setting], f"In {setting} episodes, the"
    best, *others = means.sort_values("accuracy", ascending=False).to_dict("records")
    if not others:
        return (
            f"{opening} one experiment, {best['experiment']}, gets {best['accuracy']:.1f}% right."
        )
    return (
        f"{opening} most accurate experiment is {best['experiment']}, with {best['accuracy']:.1f}% "
        f"right. The least is {others[-1]['experiment']}, with {others[-1]['accuracy']:.1f}%."
    )


def render(summary: Summary, figures: Sequence[Mapping[str, str]], root: Path) -> str:
    """`figures` holds each picture's study, caption and PNG path under `root`."""
    studies = []
    for name, study in summary["studies"].items():
        pictures = [
            {**figure, "data": base64.b64encode((root / figure["png"]).read_bytes()).decode()}
            for figure in figures
            if figure["study"] == name
        ]
        studies.append(
            {
                **study,
                "name": name,
                "headline": headline(summary, name),
                "grids": grids(summary, name).values(),
                "table": study_table(summary, name),
                "further": further_tables(summary, name).values(),
                "figures": pictures,
            }
        )
    return render_template("page.html", summary=summary, studies=studies)
