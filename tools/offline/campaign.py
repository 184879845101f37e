"""Runs all that needs a GPU, in order of worth, until the time is up.

    make cuda MINUTES=25

Each step's record is written as soon as it ends. The same command later skips the steps that
passed, and an unfinished training continues from its checkpoint.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from figureground.errors import FiguregroundError
from figureground.support import files, layout, provenance
from tools.reference import records

STUDIES = ("signs", "digits", "omniglot")
STEPS = ("tests", "benchmark", "demo", "debias", *STUDIES)
OFFLINE = layout.ROOT / "offline"
#: The seconds that a step gets to end its jobs, and the lines of its log that its record holds.
GRACE, TAIL = 10, 40
PASSED, FAILED, OUT_OF_TIME = "passed", "failed", "out of time"


@dataclass(frozen=True)
class Step:
    name: str
    command: Sequence[object]
    #: Gives the figures of its record, once it has passed.
    results: Callable[[], Any] = lambda: None


def steps(work: Path, device: str, photos: Path | None) -> list[Step]:
    """Every step that has its inputs, in order. They write under `work`."""
    python, command = sys.executable, Path(sys.executable).with_name("figureground")

    def workflow(name: str, preset: str, *config: str) -> Step:
        def accuracies() -> list[str]:
            if device == "cuda":
                records.keep(work / name, preset)
            return (work / name / "tables" / "runs.csv").read_text("utf-8").splitlines()

        config = (f"preset={preset}", f"results={work / name}", f"device={device}", *config)
        limits = "--cores", 8, "--resources", "gpu=2"
        # With --verbose, the record of an unfinished training shows how far it got.
        words = [command, "run", "--verbose", *limits, "--config", *config]
        return Step(name, words, accuracies)

    timings, model = work / "benchmark.json", work / "debias"
    benchmark = ["tools/benchmarks/speed.py", "--device", device, "--profile", "--record", timings]
    found = [
        Step("tests", [python, "-m", "pytest", "-q", "tests/training/test_cuda.py"]),
        Step("benchmark", [python, *benchmark], lambda: _read(timings)),
        workflow("demo", "demo"),
    ]
    if photos:
        weights = ["--backbone", OFFLINE / "backbone"] if (OFFLINE / "backbone").is_dir() else []
        words = [command, "debias", photos, "-o", model, "--device", device, "--namer", "none"]
        found.append(Step("debias", [*words, *weights], lambda: _read(model / "report.json")))
    only = "experiments=full", "seeds=0"
    return found + [workflow(name, "paper", f"studies={name}", *only) for name in STUDIES]


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Ask a step to end its jobs, and then end any that are left."""
    family = psutil.Process(process.pid).children(recursive=True)
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(GRACE)
    process.kill()
    for each in family:
        with suppress(psutil.NoSuchProcess):
            each.kill()


def _attempt(step: Step, log: Path, seconds: float) -> dict[str, Any]:
    start, words = time.monotonic(), [str(word) for word in step.command]
    with (
        log.open("wb") as output,
        subprocess.Popen(words, cwd=layout.ROOT, stdout=output, stderr=output) as process,
    ):
        try:
            status = FAILED if process.wait(seconds) else PASSED
        except subprocess.TimeoutExpired:
            status = OUT_OF_TIME
        finally:
            said = log.read_text("utf-8", "replace")  # before any complaints of being stopped
            if process.poll() is None:
                _stop(process)
    record: dict[str, Any] = {"status": status, "seconds": round(time.monotonic() - start, 1)}
    record["output"] = said.splitlines()[-TAIL:]
    if status == PASSED:
        try:
            record["results"] = step.results()
        except FiguregroundError as error:
            record |= {"status": FAILED, "error": str(error)}
    return record


def run(
    chosen: Sequence[Step], work: Path, kept: Path, seconds: float, each: float | None = None
) -> dict[str, str]:
    """Give the steps `seconds` in all, and at most `each`. Returns how each one ended.

    A failure stops only its own step. Logs go to `work`, and records to `kept`.
    """
    deadline, commit, statuses = time.monotonic() + seconds, provenance.commit(), {}
    work.mkdir(parents=True, exist_ok=True)
    for step in chosen:
        path, left = kept / f"{step.name}.json", deadline - time.monotonic() - GRACE
        earlier = _read(path) if path.is_file() else {}
        if earlier.get("status") == PASSED and earlier["provenance"]["commit"] == commit:
            statuses[step.name] = f"{PASSED} earlier"
        elif left <= 0:
            statuses[step.name] = "not started"
        else:
            print(f"{step.name}: started, with {left / 60:.0f} minutes left", flush=True)
            log = work / f"{step.name}.log"
            record = _attempt(step, log, min(left, each or left))
            record["provenance"] = provenance.environment()
            text = json.dumps(record, indent=1).replace(f"{layout.ROOT}{os.sep}", "")
            files.write_text(path, text + "\n")
            statuses[step.name] = record["status"]
            print(f"{step.name}: {record['status']} after {record['seconds']:.0f} s; see {log}")
    return statuses


def main() -> None:
    is_bundle = (OFFLINE / "bundle.json").is_file()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--each", type=float, help="the most minutes that one step may take")
    parser.add_argument("--steps", nargs="+", choices=STEPS)
    parser.add_argument("--photos", type=Path, help="class folders for the step debias")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu rehearses")
    given = parser.parse_args()
    wanted, photos = given.steps or STEPS, given.photos and given.photos.absolute()
    if is_bundle:
        os.environ["FIGUREGROUND_MIRROR"] = str(OFFLINE / "mirror")
        os.environ["FIGUREGROUND_FONTS"] = str(OFFLINE / "fonts")
        os.environ["HF_HUB_OFFLINE"] = "1"
        wanted = given.steps or _read(OFFLINE / "bundle.json")["steps"]
        photos = photos or OFFLINE / "photos"
    if "debias" in (given.steps or ()) and not photos:
        parser.error("the step debias needs --photos, or a bundle")
    if given.device == "cuda":
        import torch

        if not torch.cuda.is_available():
            parser.error('torch sees no CUDA GPU here. To rehearse: make cuda ARGS="--device cpu"')

    work = layout.ROOT / "results" / f"campaign-{given.device}"
    kept = layout.PUBLISHED.with_name("cuda") if given.device == "cuda" else work / "records"
    chosen = [step for step in steps(work, given.device, photos) if step.name in wanted]
    statuses = run(chosen, work, kept, 60 * given.minutes, given.each and 60 * given.each)
    print("\n" + "\n".join(f"{name:10} {status}" for name, status in statuses.items()))
    print(f"\nThe records are in {kept}.")
    if not all(status.startswith(PASSED) for status in statuses.values()):
        print("Run the same command again to go on.")
    if FAILED in statuses.values():
        sys.exit(1)


if __name__ == "__main__":
    main()
