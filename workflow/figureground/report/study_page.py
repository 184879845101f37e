"""The report of a preset: a page with one chapter a study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from figureground.report.choices import found_and_removed
from figureground.report.comparisons import grids
from figureground.report.means import over_seeds
from figureground.report.page import Chapter, Folded, Page, Plot, Section, table
from figureground.report.summary import Summary
from figureground.report.tables import study_table
from figureground.report.writing import further_tables

#: A table with more rows than this is folded.
LONG = 30


def render(summary: Summary, figures: Sequence[Mapping[str, str]], root: Path) -> str:
    """The report as HTML. `figures` holds each one's study, caption and PNG path under `root`."""
    page = Page("Does the classifier read the object?", "", footer=_footer(summary))
    if summary["preset"]:
        page.finding = f"Results of the {summary['preset']} preset. {summary['about']}"
    if summary["outdated"]:
        page.sections.append(_outdated(summary))
    for name, study in summary["studies"].items():
        own = (figure for figure in figures if figure["study"] == name)
        plots = [Plot((root / figure["png"]).read_bytes(), figure["caption"]) for figure in own]
        page.sections.append(_chapter(summary, name, plots))
        page.credits += [credit for credit in study["credits"] if credit not in page.credits]
    return page.html()


def _chapter(summary: Summary, name: str, plots: Sequence[Plot]) -> Chapter:
    study = summary["studies"][name]
    # The chapter itself carries the study's title and note.
    results = replace(study_table(summary, name), title="", note="")
    sections: list[Section] = [
        replace(grid, note="") if grid.note == study["note"] else grid
        for grid in grids(summary, name).values()
    ]
    sections.append(Folded("One line a result, with its time", results) if sections else results)
    sections += plots
    for each in further_tables(summary, name).values():
        sections.append(Folded(f"{len(each.rows)} lines", each) if len(each.rows) > LONG else each)
    return Chapter(
        anchor=name,
        title=study["title"],
        about=study["about"],
        finding=f"{found_and_removed(summary, name)} {headline(summary, name)}".strip(),
        note=study["note"],
        glossary=study["experiments"],
        sections=sections,
    )


def _outdated(summary: Summary) -> Folded:
    rows = [
        [f"{run['study']}, {run['setting']}, {run['experiment']}, seed {run['seed']}"]
        for run in summary["outdated"]
    ]
    label = (
        f"{len(rows)} earlier run(s) are left out, because their settings, code or data have "
        "changed. Run them again to bring them back."
    )
    return Folded(label, table("", "", ["Run"], rows), is_warning=True)


def _footer(summary: Summary) -> str:
    devices = ", ".join(dict.fromkeys(run["device"] for run in summary["runs"]))
    return (
        f"It shows {len(summary['runs'])} run(s) on {devices}. Beside this page, tables/ has these "
        "tables as CSV, Markdown and LaTeX, and figures/ has the figures as PNG and PDF. "
        "tables/runs.csv names each run's folder, which holds its model, predictions and record."
    )


def headline(summary: Summary, study: str) -> str:
    """A sentence on the best and the worst experiment, in the hardest setting that was run."""
    means = over_seeds(summary, study)
    opening = "The"
    if (means["diverged"] == means["seeds"]).all():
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
    elif summary["studies"][study]["kind"] == "sets":
        setting = means["setting"].iloc[0]
        means, opening = means[means["setting"] == setting], f"On {setting}, the"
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
