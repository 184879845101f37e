"""How many jobs are left, and how long the trainings among them will take."""

import csv
import textwrap
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

from tabulate import tabulate

from figureground.engine.graph import Graph
from figureground.engine.job import Job
from figureground.errors import FiguregroundError
from figureground.support import files, layout
from figureground.support.jobs import RECORD

#: The stages that take nearly all the time, unless a backbone is frozen.
FITTED = ("score", "context", "probe", "audition", "fallback", "need", "train")

#: Seconds for any job to start.
START = 4

Kind = tuple[str, str, str]  # study, stage, experiment


def kind(stage: str, names: dict[str, str]) -> Kind:
    return names["study"], stage, names.get("experiment", "")


def _is_pass(job: Job) -> bool:
    """Whether the job runs a frozen backbone, which takes a time that depends on the cache."""
    return job.stage in ("tokens", "features") and job.takes_gpu


def _costs(plan: Graph) -> dict[Kind, float]:
    """The seconds that each kind of job takes.

    They come from the plan's finished jobs, or else from the times that come with the preset.
    """
    costs, changed = {}, plan.config.overrides or {}
    with layout.COSTS.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["preset"] == plan.config.preset and row["study"] not in changed:
                costs[kind(row["stage"], row)] = float(row["seconds"])
    own = defaultdict(list)
    for job in plan.jobs:
        if job.stage in FITTED and (path := plan.root / job.folder / RECORD).is_file():
            try:
                seconds = files.read_document(path, "record")["provenance"]["seconds"]
            except FiguregroundError:
                continue
            own[kind(job.stage, job.names)].append(seconds)
    return costs | {key: fmean(seconds) for key, seconds in own.items()}


def expected_seconds(plan: Graph) -> dict[str, float | str]:
    """The expected time of each unfinished job, by the path of its record.

    Where the time is unknown, the value is the kind of work: "training", or a backbone's "pass".
    """
    costs, last = _costs(plan), [job for name, job in plan.singles.items() if name != "fetch"]
    expected: dict[str, float | str] = {}
    for job in (*plan.pending, *last):
        if not plan.is_done(job):
            record = str(Path(plan.record(job)).absolute())
            cost = costs.get(kind(job.stage, job.names)) if job.stage in FITTED else 0
            if _is_pass(job):
                expected[record] = "pass"
            else:
                expected[record] = "training" if cost is None else START + cost
    return expected


def estimate(plan: Graph) -> str:
    costs, studies = _costs(plan), defaultdict[str, Counter[str]](Counter)
    for job in plan.pending:
        figures = Counter(jobs=1)
        if job.stage in FITTED:
            seconds = costs.get(kind(job.stage, job.names))
            figures["untimed" if seconds is None else "seconds"] = round(seconds or 1)
        studies[job.names.get("study", "shared data")].update(figures)
    total = sum(studies.values(), Counter[str]())
    rows = [
        (name, each["jobs"], each["seconds"] / 3600, each["untimed"])
        for name, each in [*sorted(studies.items()), ("all", total)]
    ]
    table = tabulate(rows, ("Study", "Jobs left", "Hours", "Untimed"), floatfmt=".2f")
    advice = (
        " Untimed trainings add to that: run one of each, as with `seeds=0` and one setting, and "
        "ask again."
    )
    note = (
        "Hours are of one job at a time, going by your finished jobs of the same kind, or else by "
        "our measured or calculated times for one CPU core. They leave out downloads, decoding and "
        "passes through a frozen backbone."
    )
    if total["untimed"]:
        note += advice
    return f"{table}\n\n{textwrap.fill(note, 100)}"
