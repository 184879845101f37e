"""Runs one job: takes its lock, checks its fingerprint, calls its stage, and writes its record."""

import argparse
import logging
import os
import signal
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from figureground.engine.declarations import declaration
from figureground.engine.fingerprints import CodeCache, code_hash, module_hashes
from figureground.errors import FiguregroundError
from figureground.specs.settings import PRECISION
from figureground.support import files, jobs, layout, locks, messages, provenance, registry
from figureground.support.allocator import exit_quickly, importing, keep_freed_memory
from figureground.support.jobs import FAILURE, RECORD, SPARE, JobContext, log, read_record, unpack


def prepare() -> None:
    """Tune this process's allocators and threads. Call it before torch is imported."""
    keep_freed_memory()
    exit_quickly()
    # Beside any other busy program, threads that spin for as long as OpenMP lets them by default
    # make a step of a small network tens of times slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    # pandas imports pyarrow, whose allocator would start a thread in the fork server.
    os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")


def main() -> None:
    arguments, folder = parser().parse_args(), None
    # SIGTERM is a scheduler's first warning. A clean exit frees the lock for the next attempt.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    layout.use_fetched(arguments.results)
    try:
        spec = unpack(arguments.spec) if arguments.spec else read_record(arguments.folder)["job"]
        folder = arguments.results / spec["folder"]
        _start_log(spec, arguments.log)
        with locks.sole_writer(folder) as lock:
            files.guards.append(lambda: _require(lock))
            (folder / FAILURE).unlink(missing_ok=True)
            if not _adopt(spec, arguments.results):
                _execute(spec, arguments)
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


def _adopt(spec: dict[str, Any], root: Path) -> bool:
    """Restore the record if another attempt has finished the job since the workflow started.

    Returns whether it did. Snakemake deletes a job's record when it starts the job, so the record
    comes from a spare copy.
    """
    # Snakemake has deleted those files too
    if declaration(spec["stage"]).publishes:
        return False
    spare, workflow = root / spec["folder"] / SPARE, root / locks.NAME
    try:
        is_done = spare.stat().st_mtime_ns > workflow.stat().st_mtime_ns
    except FileNotFoundError:
        return False
    if is_done:
        files.write_bytes(spare.with_name(RECORD), spare.read_bytes())
        log.info("another attempt has finished it")
    return is_done


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m figureground.stages", description="Run one job.")
    parser.add_argument("folder", type=Path, help="the job's")
    parser.add_argument("--spec", help="as `snakemake -np` prints it; a finished job needs none")
    parser.add_argument("--results", type=Path, default=Path("results"))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--checkpoint-seconds", type=float, default=60)
    parser.add_argument("--mirror", type=Path)
    parser.add_argument("--tensorboard", action="store_true")
    parser.add_argument("--log", type=Path, help="also write messages to this file")
    return parser


def _start_log(spec: dict[str, Any], path: Path | None) -> None:
    terminal = logging.StreamHandler()
    terminal.setFormatter(logging.Formatter(f"[{spec['label']}] %(message)s"))
    log.addHandler(messages.Relay(spec) if messages.is_relayed() else terminal)
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = logging.FileHandler(path, encoding="utf-8")
        file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        log.addHandler(file)
    log.setLevel(logging.INFO)


def _execute(spec: dict[str, Any], arguments: argparse.Namespace) -> None:
    sources, root = tuple(spec["sources"]), arguments.results
    CodeCache(root)
    if code_hash(sources) != spec["code"]:
        raise FiguregroundError(
            "The code changed after this job was planned, so its result would not match its "
            "fingerprint. Start the workflow again; finished jobs are kept."
        )
    os.environ[PRECISION] = spec.get("precision", "full")
    with importing():
        stage = import_module(registry.source("stages", spec["stage"]))
    environment = provenance.environment()
    job: JobContext = JobContext(
        settings=spec["settings"],
        fingerprint=spec["fingerprint"],
        root=root,
        folder=root / spec["folder"],
        inputs={name: root / folder for name, folder in spec["inputs"].items()},
        device=arguments.device,
        threads=arguments.threads,
        checkpoint_seconds=arguments.checkpoint_seconds,
        mirror=arguments.mirror,
        places=spec.get("places", {}),
        tensorboard=arguments.tensorboard,
    )
    upstream, records = _lineage(job), (job.folder / SPARE, job.folder / RECORD)
    for path in records:
        path.unlink(missing_ok=True)
    jobs.tidy(job.folder)
    # It may also load the code of the jobs before it, which its fingerprint covers through theirs.
    with registry.limited_to([*sources, *(s for up in upstream.values() for s in up["sources"])]):
        stage.run(job)
    for name in () if "diverged" in job.results else stage.STAGE.outputs:
        assert (job.folder / name).exists(), f"the stage {spec['stage']} wrote no {name}"
    scratch = [job.checkpoint, *job.scratch]
    cost = job.stopwatch.read() | {"peak_memory_mb": provenance.peak_memory_mb()}
    record = {
        "job": spec,
        "modules": module_hashes(sources),
        "results": job.results,
        "provenance": environment | job.machine | cost,
        "files": jobs.sizes(job.folder, scratch, job.borrowed),
        "upstream": upstream,
    }
    for path in records:
        files.write_document(path, "record", record)
    for path in scratch:
        path.unlink(missing_ok=True)
    device = job.machine.get("gpu", job.machine.get("device"))
    log.info("done in %.0f s%s", cost["seconds"], f", on {device}" if device else "")


def _lineage(job: JobContext) -> dict[str, Any]:
    """Every job that led to this one, by folder and without its curves."""
    lineage: dict[str, Any] = {}
    for record in map(jobs.verified_record, job.inputs.values()):
        spec = record["job"]
        lineage |= record["upstream"]
        lineage[spec["folder"]] = {
            **{key: spec[key] for key in ("stage", "settings", "revisions", "sources", "code")},
            "results": {k: v for k, v in record["results"].items() if not isinstance(v, list)},
            "provenance": record["provenance"],
        }
    return lineage
