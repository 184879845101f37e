"""Which jobs will run, and how each differs from the nearest one that has already run."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from figureground.engine.declarations import declaration
from figureground.engine.fingerprints import module_hashes
from figureground.engine.graph import Graph
from figureground.engine.job import Job
from figureground.errors import FiguregroundError
from figureground.support import files
from figureground.support.jobs import RECORD

NEW = "they have not run here yet"
#: Limits: the differences named for a job, the jobs named for a reason, and the old records read.
DIFFERENCES, JOBS, EARLIER = 3, 3, 20
#: Settings that are digests, and what they stand for.
DIGESTS = {
    "boxes": "the photos or their boxes",
    "content": "its images",
    "contexts": "the context labels",
    "described": "the metadata",
    "items": "which images show one item",
    "pages": "the page templates",
}


def explanation(plan: Graph) -> list[str]:
    """Lines that say why jobs will run, one for each reason. A first run gets none."""
    reasons = defaultdict(list)
    for job in reversed(plan.pending):
        if job.stage != "deliver":
            reasons[_reason(plan, job)].append(job.label)
    if not reasons or (set(reasons) == {NEW} and not any(map(plan.is_done, plan.jobs))):
        return []
    lines = [f"{sum(map(len, reasons.values())):,} job(s) will run:"]
    for reason in sorted(reasons, key=lambda text: text.startswith("a new input")):
        labels = reasons[reason]
        more = f" and {len(labels) - JOBS:,} more" if len(labels) > JOBS else ""
        reason = "it has not run here yet" if reason == NEW and len(labels) == 1 else reason
        lines.append(f"  {', '.join(labels[:JOBS])}{more}: {reason}")
    return lines


def _reason(plan: Graph, job: Job) -> str:
    pattern = declaration(job.stage).folder.format(**job.names | dict.fromkeys(("key", "run"), "*"))
    paths = sorted(plan.root.glob(f"{pattern}/{RECORD}"), key=lambda path: -path.stat().st_mtime)
    found = []
    for path in paths[:EARLIER]:
        with suppress(FiguregroundError, KeyError):  # a damaged record explains nothing
            found.append(list(_differences(job, files.read_document(path, "record"))))
    if not (nearest := min(filter(None, found), key=len, default=None)):
        return NEW
    more = f"; {len(nearest) - DIFFERENCES} more changes" if len(nearest) > DIFFERENCES else ""
    return "; ".join(nearest[:DIFFERENCES]) + more


def _differences(job: Job, record: dict[str, Any]) -> Iterator[str]:
    now, before = json.loads(json.dumps(job.spec())), record["job"]
    if record["version"] < files.FORMATS["record"]:
        yield "it was run by an earlier release"
        return
    settings = [_flat(s["settings"] | {"precision": s.get("precision")}) for s in (before, now)]
    for key in _changed(*settings):
        old, new = (json.dumps(each.get(key)) for each in settings)
        name = key.removeprefix("options.")
        yield f"{DIGESTS[key]} changed" if key in DIGESTS else f"{name} is {new}, and was {old}"
    if modules := _changed(record["modules"], module_hashes(job.sources)):
        names = [name.removeprefix("figureground.") for name in modules]
        more = " and more" if len(names) > DIFFERENCES else ""
        yield f"{', '.join(names[:DIFFERENCES])}{more} changed"
    if inputs := _changed(before["inputs"], now["inputs"]):
        stages = {job.inputs[name].stage for name in inputs if name in job.inputs}
        yield (
            f"a new input from {' and '.join(sorted(stages))}" if stages else "it has fewer inputs"
        )


def _changed(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [key for key in before | now if before.get(key) != now.get(key)]


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat
