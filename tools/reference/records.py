"""The measured runs under `results/reference/`, and which of them today's code would repeat."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from figureground.data.benchmarks.sources import shipped
from figureground.engine.job import Job
from figureground.errors import FiguregroundError
from figureground.report.means import runs_of
from figureground.report.summary import Summary, summarise
from figureground.specs.config import Config
from figureground.studies.data import Run
from figureground.studies.runs import Runs
from figureground.support import files, layout
from figureground.support.jobs import RECORD, read_record

PRESET = "laptop"
#: All whose records are kept.
PRESETS = ("demo", PRESET, "paper")
#: What follows the name of an experiment with a stale record.
MARK = "†"


def record_path(run: Run, preset: str = PRESET) -> Path:
    name = f"{run.experiment}-seed{run.seed}.json"
    return layout.PUBLISHED.parent / preset / run.study / run.setting / name


def keep(root: Path, preset: str = PRESET) -> int:
    """Copy the preset's up-to-date records from the results folder `root`, and count them."""
    repacked = {
        name: source.stand_in
        for name, source in shipped().items()
        if source.stand_in and shipped()[source.stand_in].repacked
    }
    finished: dict[Run, Path] = {}
    for sources in (repacked, None):
        runs = Runs(Config(preset=preset, sources=sources))
        planned = {run: root / runs.job(run).folder for run in runs.requested()}
        finished |= {run: folder for run, folder in planned.items() if (folder / RECORD).is_file()}
    for folder in finished.values():
        record = read_record(folder)
        commits = {job["provenance"]["commit"] for job in (record, *record["upstream"].values())}
        if any(commit is None or commit.endswith("-dirty") for commit in commits):
            raise FiguregroundError(
                f"{folder} was not measured at a commit. Commit, and run into a new results folder."
            )
    for run, folder in finished.items():
        files.write_bytes(record_path(run, preset), (folder / RECORD).read_bytes())
    return len(finished)


def is_stale(record: dict[str, Any], job: Job) -> bool:
    """Whether any job behind it has other settings or another declared revision today.

    Code does not count, so that moving or renaming it leaves a published figure standing.
    `tools/same_results.py` checks that no result moves while the revisions stay.
    """
    then, now = [record["job"], *record["upstream"].values()], list(_lineage(job))
    # A stage that the record does not name, as it was renamed or split off, counts as revision 1.
    measured = _revisions(then)
    is_revised = any(measured.get(name, {1}) != now_at for name, now_at in _revisions(now).items())
    return is_revised or _settings(then) != _settings(now)


def _lineage(job: Job) -> Iterator[dict[str, Any]]:
    """Without the jobs that it only waits for, as in a record."""
    yield job.spec()
    for earlier in job.inputs.values():
        yield from _lineage(earlier)


def _revisions(jobs: Iterable[dict[str, Any]]) -> dict[str, set[int]]:
    found = defaultdict(set)
    for job in jobs:
        for name, revision in job["revisions"].items():
            found[name].add(revision)
    return dict(found)


def _settings(jobs: Iterable[dict[str, Any]]) -> set[str]:
    """Downloads are left out, as the editions of data sets and fonts differ between machines."""
    return {
        json.dumps(job["settings"], sort_keys=True)
        for job in jobs
        if job["settings"] and job["stage"] != "download"
    }


def kept(preset: str = PRESET) -> Summary:
    """Each of its runs says whether it is `stale`."""
    runs = Runs(Config(preset=preset))
    paths = {run: record_path(run, preset) for run in runs.requested()}
    records = {run: files.read_document(p, "record") for run, p in paths.items() if p.is_file()}
    summary = summarise(runs, records)
    for row, (run, record) in zip(summary["runs"], records.items(), strict=True):
        row["stale"] = is_stale(record, runs.job(run))
    return summary


def marks(summary: Summary, study: str) -> dict[tuple[str | None, str], str]:
    """The marked name of each experiment with a stale record, by setting and name.

    The setting None is for a row that spans them all. Its mark names those that are current.
    """
    marked: dict[tuple[str | None, str], str] = {}
    for name, runs in runs_of(summary, study).groupby("experiment"):
        stale = runs.groupby("setting", sort=False)["stale"].any()
        if stale.any():
            current, text = ", ".join(stale.index[~stale]), f"{name} {MARK}"
            marked[None, str(name)] = text + f" (not at {current})" * bool(current)
            marked |= {(setting, str(name)): text for setting in stale.index[stale]}
    return marked
