"""The frame around every script: arguments in, fingerprint checked, log kept, record out."""

import argparse
import json
import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from figureground import files, messages, provenance
from figureground.allocator import keep_freed_memory
from figureground.errors import FiguregroundError
from figureground.plan.code import code_hash
from figureground.plan.job import RECORD

log = logging.getLogger("figureground")


@dataclass
class Stage:
    """One job, as its script sees it. The script writes under `folder` and fills `results`."""

    settings: dict[str, Any]
    fingerprint: str
    root: Path
    folder: Path
    inputs: dict[str, Path]
    device: str
    threads: int
    checkpoint_seconds: float
    mirror: Path | None
    #: Where the user's own files are.
    places: dict[str, str] = field(default_factory=dict)
    results: dict[str, Any] = field(default_factory=dict)
    machine: dict[str, Any] = field(default_factory=dict)
    #: Files for resuming, besides the checkpoint, to remove once the record is written.
    scratch: list[Path] = field(default_factory=list)
    stopwatch: provenance.Stopwatch = field(default_factory=provenance.Stopwatch)

    @property
    def checkpoint(self) -> Path:
        """No rule declares this file, so Snakemake leaves it alone when the job is killed."""
        return self.folder / "checkpoint.safetensors"


def read_record(folder: Path) -> dict[str, Any]:
    return files.read_document(folder / RECORD, "record")


def run(script: Callable[[Stage], None]) -> None:
    """Run `script` on the job that the command line describes."""
    arguments = _parser().parse_args()
    keep_freed_memory()
    try:
        is_inline = arguments.job.startswith("{")
        job = json.loads(arguments.job) if is_inline else read_record(Path(arguments.job))["job"]
        _start_log(job, arguments.log)
        _execute(script, job, arguments)
    except (FiguregroundError, OSError) as error:
        log.error("Error: %s", error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:
        log.exception("This is a bug in figureground; please report it.")
        sys.exit(1)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("job", help="the job as JSON (see `snakemake -np`), or its finished folder")
    parser.add_argument("--results", type=Path, default=Path("results"))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--checkpoint-seconds", type=float, default=60)
    parser.add_argument("--mirror", type=Path)
    parser.add_argument("--log", type=Path, help="also write messages to this file")
    return parser


def _start_log(job: dict[str, Any], path: Path | None) -> None:
    terminal = logging.StreamHandler()
    terminal.setFormatter(logging.Formatter(f"[{job['label']}] %(message)s"))
    brief = job["label"].replace(f" {job['names'].get('study')}", "", 1).replace(" default", "")
    log.addHandler(messages.Relay(brief) if messages.is_relayed() else terminal)
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = logging.FileHandler(path, encoding="utf-8")
        file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        log.addHandler(file)
    log.setLevel(logging.INFO)


def _execute(
    script: Callable[[Stage], None], job: dict[str, Any], arguments: argparse.Namespace
) -> None:
    if code_hash(tuple(job["sources"])) != job["code"]:
        raise FiguregroundError(
            "The code changed after this job was planned, so its result would not match its "
            "fingerprint. Start the workflow again; finished jobs are kept."
        )
    environment = provenance.environment()
    root = arguments.results
    stage = Stage(
        settings=job["settings"],
        fingerprint=job["fingerprint"],
        root=root,
        folder=root / job["folder"],
        inputs={name: root / folder for name, folder in job["inputs"].items()},
        device=arguments.device,
        threads=arguments.threads,
        checkpoint_seconds=arguments.checkpoint_seconds,
        mirror=arguments.mirror,
        places=job.get("places", {}),
    )
    upstream = _lineage(stage)
    (stage.folder / RECORD).unlink(missing_ok=True)
    script(stage)
    cost = stage.stopwatch.read() | {"peak_memory_mb": provenance.peak_memory_mb()}
    record = {
        "job": job,
        "results": stage.results,
        "provenance": environment | stage.machine | cost,
        "upstream": upstream,
    }
    files.write_document(stage.folder / RECORD, "record", record)
    for path in (stage.checkpoint, *stage.scratch):
        path.unlink(missing_ok=True)
    log.info("done in %.0f s", cost["seconds"])


def _lineage(stage: Stage) -> dict[str, Any]:
    """Every job that led to this one, by folder and without its curves."""
    lineage: dict[str, Any] = {}
    for record in map(read_record, stage.inputs.values()):
        job = record["job"]
        lineage |= record["upstream"]
        lineage[job["folder"]] = {
            **{key: job[key] for key in ("stage", "settings", "code")},
            "results": {k: v for k, v in record["results"].items() if not isinstance(v, list)},
            "provenance": record["provenance"],
        }
    return lineage
