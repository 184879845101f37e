"""Puts a summary's tables into files and terminal text, and clears away an earlier job's."""

import json
import shutil
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from figureground.report import budgets, choices, comparisons
from figureground.report.latex import latex
from figureground.report.means import DIVERGED, SELECTIONS, over_seeds
from figureground.report.summary import Summary
from figureground.report.table import Table
from figureground.report.tables import (
    attack_table,
    prior_work_table,
    rejection_table,
    scenes_table,
    study_table,
    theory_table,
)
from figureground.support import files
from figureground.support.jobs import JobContext


def further_tables(summary: Summary, name: str) -> dict[str, Table]:
    """The tables that follow a study's main results, by the ending of their file names."""
    study = summary["studies"][name]
    makers = {"prior_work": prior_work_table, "attack": attack_table, "theory": theory_table}
    makers |= {"diagnostics": comparisons.diagnostics_table, "search": comparisons.search_table}
    makers |= {"scenes": scenes_table, "rejection": rejection_table, "auc": comparisons.auc_table}
    tables = {k.replace("_", "-"): f(summary, name) for k, f in makers.items() if study.get(k)}
    if study["auditions"]:
        tables["operators"] = choices.operators_table(summary, name)
        tables["trials"] = choices.trials_table(summary, name)
    if study.get("fallbacks"):
        tables["fallbacks"] = choices.fallbacks_table(summary, name)
    if study["selection"] == "rare-contexts":
        tables["recovery"] = choices.recovery_table(summary, name)
    if study["kind"] != "template":
        tables["groups"] = comparisons.groups_table(summary, name)
    return tables


def _brief(summary: Summary, name: str) -> Table:
    """A study's results, narrow enough for a terminal. Several settings get a column each."""
    table = study_table(summary, name, brief=True)
    means = over_seeds(summary, name)
    settings = list(dict.fromkeys(means["setting"]))
    if len(settings) < 2:
        return table
    rows = [
        comparisons.grid_row(own, settings, with_mean=False)[:-1]
        for _, own in means.groupby("experiment", sort=False)
    ]
    first = "Accuracy [oracle]"
    if means["published"].notna().any():
        first += " (published)"
    headings = (f"{s}% bias" if table.within == "Bias" else s for s in settings)
    return Table(table.title, table.note, dict.fromkeys([first, *headings, "Seeds"], ""), rows)


def _budgets(summary: Summary, name: str) -> str:
    """Lines on a study's budget, and on each experiment that has another."""
    means = over_seeds(summary, name)
    sentence, differences = budgets.compare(means)
    pairs = dict.fromkeys(zip(means["experiment"], differences, strict=False))
    lines = [sentence, *(f"  {row} differs: {own}." for row, own in pairs if own != budgets.SAME)]
    return "".join(f"{textwrap.fill(line, 100, subsequent_indent='    ')}\n" for line in lines)


def terminal_text(summary: Summary) -> str:
    """What a run prints at its end: each study's results, and what the figures mean."""
    parts = []
    if summary["preset"]:
        parts.append(textwrap.fill(f"Preset {summary['preset']}. {summary['about']}", 100) + "\n")
    parts += [_brief(summary, name).text() + _budgets(summary, name) for name in summary["studies"]]
    rules = {name: study["selection"] for name, study in summary["studies"].items()}
    others = [
        f" In {n}, at {SELECTIONS[r]}." for n, r in rules.items() if r != summary["selection"]
    ]
    oracle = "Oracle: at the checkpoint that test images pick"
    if any(study["citation"] for study in summary["studies"].values()):
        oracle += ", as in the published figures"
    parts += [
        f"Accuracy: per cent correct at {SELECTIONS[summary['selection']]}.{''.join(others)}\n"
        f"{oracle}.\n"
    ]
    if any(run["diverged"] for run in summary["runs"]):
        parts[-1] += f"{DIVERGED}\n"
    for name, study in summary["studies"].items():
        if found := choices.found_and_removed(summary, name):
            parts.append(textwrap.fill(f"{study['title']}: {found}", 100) + "\n")
    if count := len(summary["outdated"]):
        parts += [f"{count} earlier run(s) are out of date and left out; the report names them.\n"]
    return "\n" + "\n".join(parts)


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    files.write_text(path, frame.round(3).to_csv(index=False, lineterminator="\n"))


def write_tables(summary: Summary, folder: Path) -> list[Path]:
    """Write runs.csv and each study's tables in three formats; return what was written."""
    written = [folder / "runs.csv"]
    write_csv(pd.DataFrame(summary["runs"]), written[0])
    for name in summary["studies"]:
        tables = {name: (study_table(summary, name), over_seeds(summary, name))}
        for key, table in (
            comparisons.grids(summary, name) | further_tables(summary, name)
        ).items():
            tables[f"{name}-{key}"] = table, pd.DataFrame(table.rows, columns=list(table.legend))
        for stem, (table, frame) in tables.items():
            csv, markdown, tex = (folder / f"{stem}.{kind}" for kind in ("csv", "md", "tex"))
            write_csv(frame, csv)
            files.write_text(markdown, table.markdown())
            files.write_text(tex, latex(table, stem))
            written += [csv, markdown, tex]
    return written


@contextmanager
def replacing(job: JobContext) -> Iterator[list[Path]]:
    """Replace the files of fixed names, such as the tables, that an earlier job of a stage wrote.

    It yields a list for the paths that this job writes, and then removes the earlier job's others.
    Earlier jobs of the stage lose their records first. Otherwise undoing a change would find
    such a record, and take the newer files for that job's.
    """
    listing = job.folder.parent / "written.json"
    before = json.loads(listing.read_bytes()) if listing.exists() else []
    for earlier in job.folder.parent.glob("*"):
        if earlier.is_dir() and earlier != job.folder:
            shutil.rmtree(earlier)
    for pattern in (f"{job.folder.parent.name}/.*", f".*.{job.folder.parent.name}.html"):
        for left_by_a_kill in filter(files.is_scratch, job.root.glob(pattern)):
            left_by_a_kill.unlink()
    written: list[Path] = []
    yield written
    names = [path.relative_to(job.root).as_posix() for path in written]
    for name in set(before) - set(names):
        (job.root / name).unlink(missing_ok=True)
    files.write_text(listing, json.dumps(names))
