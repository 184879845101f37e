"""Runs Snakemake as a child process, relays the jobs' messages, and logs all other output."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from figureground.errors import FiguregroundError
from figureground.support import files, layout, messages

Message = dict[str, Any]
#: How many lines of the log are shown when no job has said why the workflow stopped.
TAIL = 8
#: Runs Snakemake with rare garbage collection, which would otherwise take a fifth of its import.
START = "import gc; gc.set_threshold(100_000); {}from snakemake.cli import main; main()"
#: Starts a fork server first, which then imports torch while Snakemake starts and plans.
SERVER = "from figureground.engine import forkserver; forkserver.start({}, {!r}); "


def writable_cache(folder: Path) -> dict[str, str]:
    """Environment variables that move caches into `folder`, if the usual cache is read-only."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    with suppress(OSError):
        (cache / "snakemake").mkdir(parents=True, exist_ok=True)
        if os.access(cache / "snakemake", os.W_OK):
            return {}
    moved = str(folder.absolute() / ".snakemake" / "home")
    found = {"XDG_CACHE_HOME": moved, "MPLCONFIGDIR": os.environ.get("MPLCONFIGDIR", moved)}
    if os.path.isdir(weights := cache / "huggingface"):  # noqa: PTH112 (which never raises)
        found["HF_HOME"] = os.environ.get("HF_HOME", str(weights))
    return found


@contextmanager
def _ending_with_us(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """Terminate `process` if we are interrupted or terminated inside the block.

    Snakemake then ends its jobs; see `engine.scheduling`.
    """
    earlier = None
    with suppress(ValueError):  # outside the main thread
        earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except BaseException:
        process.terminate()
        process.communicate()
        raise
    finally:
        if earlier is not None:
            signal.signal(signal.SIGTERM, earlier)


def snakemake(
    arguments: Sequence[str],
    folder: Path,
    log: Path,
    command: str,
    show: Callable[[Message], None],
    expected: tuple[int, list[str]] | None = None,
) -> None:
    """Run Snakemake in `folder`. Errors are raised, and all other messages go to `show`.

    `expected` gives the thread count and the modules of the jobs that will probably run.
    """
    environment = os.environ | writable_cache(folder) | {messages.VARIABLE: command}
    environment[messages.CALLER] = str(Path.cwd())
    # NumPy's threads would spin while Snakemake starts. Each job is given its own number.
    environment["OPENBLAS_NUM_THREADS"] = "1"
    if command != messages.RUN:  # the user of a command knows nothing of Snakemake
        environment = {k: v for k, v in environment.items() if not k.startswith("SNAKEMAKE_")}
    server = SERVER.format(*expected) if expected and sys.platform == "linux" else ""
    if server and layout.IS_CHECKOUT:
        environment["PYTHONPATH"] = layout.python_path()
    words, errors = [sys.executable, "-P", "-c", START.format(server), *arguments], []
    with files.writing(log):
        log.write_bytes(b"")
    with (
        log.open("ab", buffering=0) as talk,
        subprocess.Popen(
            words, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=talk
        ) as process,
        _ending_with_us(process),
    ):
        for line in process.stdout or ():
            message = _parsed(line)
            with suppress(OSError):  # a full disk is for the jobs to report
                talk.write(f"{message['text']}\n".encode(errors="replace"))
            if message["level"] == "error":
                errors.append(message["text"])
            else:
                show(message)
    if process.returncode and not errors:
        files.require_room(log)
        last = log.read_text("utf-8", "replace").splitlines()[-TAIL:]
        errors = ["The workflow stopped:", *last, f"See {log}. Run it again to resume."]
    if process.returncode:
        raise FiguregroundError("\n".join(dict.fromkeys(errors)))


def _parsed(line: bytes) -> Message:
    with suppress(ValueError, KeyError, TypeError):
        message = json.loads(line)
        return message | {"level": message["level"], "text": message["text"]}
    return {"level": "print", "text": line.decode(errors="replace").rstrip("\r\n")}
