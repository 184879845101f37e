"""Gathers finished runs into one document, from which every table and figure is made."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from figureground.data.sources import catalogue
from figureground.plan.graph import Run
from figureground.plan.method_settings import settings_class
from figureground.plan.presets import Study, TemplateStudy
from figureground.plan.runs import Runs
from figureground.report.published import published
from figureground.stage import read_record

Summary = dict[str, Any]


def gather(runs: Runs, root: Path) -> Summary:
    """Every run under `root` that today's config, code and data would produce."""
    found = dict(runs.on_disk(root))
    records = {run: read_record(root / job.folder) for run, job in found.items() if job}
    summary = summarise(runs, records)
    summary["outdated"] = [vars(run) for run, job in found.items() if not job]
    return summary


def summarise(runs: Runs, records: Mapping[Run, dict[str, Any]]) -> Summary:
    preset, present = runs.preset, {run.study for run in records}
    return {
        "preset": preset.name,
        "about": preset.about,
        "selection": runs.config.selection,
        "studies": {
            name: _describe(study, name in (runs.config.overrides or {}))
            for name, study in preset.studies.items()
            if name in present
        },
        "runs": [_row(run, preset.studies[run.study], record) for run, record in records.items()],
    }


def _describe(study: Study, overridden: bool) -> dict[str, Any]:
    data = catalogue()[study.data]
    sources, notes = [data], [f"Data: {data.title}."]
    if isinstance(study, TemplateStudy):
        sources.append(catalogue()[study.templates])
        notes.append(f"Templates: {sources[1].title}.")
    notes.append(study.note)
    if overridden:
        notes.append(
            "The config's overrides change this study; each run's record has its settings."
        )
    if study.scored_on == "development":
        notes.append("Scored on development images, not on the test set.")
    return {
        "kind": study.kind,
        "title": study.title,
        "about": study.about,
        "note": " ".join(filter(None, notes)),
        "citation": study.published.citation if study.published else None,
        "oracle_holdout": study.oracle_holdout,
        "credits": [f"{source.title}: {source.credit}" for source in sources],
    }


def _row(run: Run, study: Study, record: dict[str, Any]) -> dict[str, Any]:
    job, results = record["job"], record["results"]
    train = record["upstream"][job["inputs"]["train"]]
    method, machine = train["settings"]["method"], train["provenance"]
    fitted = [up["provenance"] for up in record["upstream"].values() if "method" in up["settings"]]
    mean, spread = published(study, run.setting, run.experiment)
    return {
        **vars(run),
        "selection": job["settings"]["selection"],
        "accuracy": results["accuracy"],
        "oracle_accuracy": results["oracle_accuracy"],
        "aligned_accuracy": results.get("aligned_accuracy"),
        "conflicting_accuracy": results.get("conflicting_accuracy"),
        "published": mean,
        "published_spread": spread,
        "step": results["step"],
        "oracle_step": results["oracle_step"],
        "method": method,
        "given": settings_class(method).given,
        "data": catalogue()[study.data].title,
        "scored_on": study.scored_on,
        "test_images": results["test_images"],
        "device": machine.get("gpu", machine["device"]),
        "seconds": round(sum(cost["seconds"] for cost in fitted), 1),
        "cpu_seconds": round(sum(cost["cpu_seconds"] for cost in fitted), 1),
        "peak_memory_mb": max(cost["peak_memory_mb"] for cost in fitted),
        "commit": machine["commit"],
        "folder": job["folder"],
    }
