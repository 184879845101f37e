"""The frame around every script: arguments in, fingerprint checked, log kept, record out."""

import argparse
import json
import logging
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from figureground import files, layout, locks, manifest, messages, provenance
from figureground.allocator import exit_quickly, keep_freed_memory
from figureground.errors import FiguregroundError
from figureground.plan.code import code_hash
from figureground.plan.job import FAILURE, RECORD, SPARE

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
    arguments, folder = _parser().parse_args(), None
    keep_freed_memory()
    exit_quickly()
    # A scheduler's first warning. Leaving in order frees the lock for the next attempt.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    layout.use_fetched(arguments.results)
    try:
        is_inline = arguments.job.startswith("{")
        job = json.loads(arguments.job) if is_inline else read_record(Path(arguments.job))["job"]
        folder = arguments.results / job["folder"]
        _start_log(job, arguments.log)
        with locks.sole_writer(folder) as lock:
            files.guards.append(lambda: _require(lock))
            (folder / FAILURE).unlink(missing_ok=True)
            if not _adopt(job, arguments.results):
                _execute(script, job, arguments)
        return
    except (FiguregroundError, OSError) as error:
        log.error("Error: %s", cause := str(error))
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:
        log.exception("This is a bug in figureground; please report it.")
        cause = traceback.format_exc()
    if folder:
        with suppress(OSError):
            (folder / FAILURE).write_text(cause, encoding="utf-8")
    sys.exit(1)


def _require(lock: locks.Lock) -> None:
    if not lock.is_mine():
        raise FiguregroundError("Another attempt has taken this job over, and will finish it.")


def _adopt(job: dict[str, Any], root: Path) -> bool:
    """Whether the job has been finished since the workflow started, as by a surviving attempt.

    Snakemake deletes a job's record when it starts the job, so that takes a spare copy.
    """
    if job["stage"] in ("tables", "report"):  # which have more outputs
        return False
    spare, workflow = root / job["folder"] / SPARE, root / locks.NAME
    try:
        is_done = spare.stat().st_mtime_ns > workflow.stat().st_mtime_ns
    except FileNotFoundError:
        return False
    if is_done:
        files.write_bytes(spare.with_name(RECORD), spare.read_bytes())
        log.info("another attempt has finished it")
    return is_done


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
    upstream, records = _lineage(stage), (stage.folder / SPARE, stage.folder / RECORD)
    for path in records:
        path.unlink(missing_ok=True)
    manifest.tidy(stage.folder)
    script(stage)
    scratch = [stage.checkpoint, *stage.scratch]
    cost = stage.stopwatch.read() | {"peak_memory_mb": provenance.peak_memory_mb()}
    record = {
        "job": job,
        "results": stage.results,
        "provenance": environment | stage.machine | cost,
        "files": manifest.sizes(stage.folder, scratch),
        "upstream": upstream,
    }
    for path in records:
        files.write_document(path, "record", record)
    for path in scratch:
        path.unlink(missing_ok=True)
    log.info("done in %.0f s", cost["seconds"])


def _lineage(stage: Stage) -> dict[str, Any]:
    """Every job that led to this one, by folder and without its curves."""
    lineage: dict[str, Any] = {}
    for record in map(manifest.verified_record, stage.inputs.values()):
        job = record["job"]
        lineage |= record["upstream"]
        lineage[job["folder"]] = {
            **{key: job[key] for key in ("stage", "settings", "code")},
            "results": {k: v for k, v in record["results"].items() if not isinstance(v, list)},
            "provenance": record["provenance"],
        }
    return lineage
