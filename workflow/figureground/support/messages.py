"""How jobs report to the user: progress lines, and their relay to the command that ran them.

A relayed message is a line of JSON on standard output. Snakemake writes to standard error, so a
command can show the one and hide the other.
"""

import json
import logging
import os
import shlex
import time
from datetime import timedelta
from pathlib import Path
from typing import Any

#: The variable that turns the relay on. It holds the command's name: `run`, `learn` and so on.
VARIABLE, RUN = "FIGUREGROUND_RELAY", "run"
#: The variable with the folder where the user gave the command. The workflow runs in another.
CALLER = "FIGUREGROUND_CALLER"


def shell_path(path: Path) -> str:
    """A path as a word of a command that the user may type next, in the same folder.

    It is relative, or starts with `~`, because reports are passed on and paths name their owner.
    """
    start, home = Path(os.environ.get(CALLER, ".")).absolute(), Path.home()
    path = Path(os.path.normpath(path.absolute()))
    if path.is_relative_to(home) and not (start.is_relative_to(home) or path.is_relative_to(start)):
        return f"~/{shlex.quote(path.relative_to(home).as_posix())}"
    if path.drive != start.drive:  # Windows has no relative path to another drive
        return shlex.quote(path.as_posix())
    relative = Path(os.path.relpath(path, start)).as_posix()
    return shlex.quote(f"./{relative}" if relative.startswith("-") else relative)


def is_relayed() -> bool:
    return VARIABLE in os.environ


def is_for_command() -> bool:
    """Whether the user gave a command's options, and so has not seen the config's keys."""
    return os.environ.get(VARIABLE, RUN) != RUN


def send(level: str, text: str, **more: Any) -> None:
    with open(1, "wb", closefd=False) as output:
        output.write(json.dumps({"level": level, "text": text, **more}).encode() + b"\n")


class Relay(logging.Handler):
    """Sends a job's log to the command that started the workflow."""

    def __init__(self, job: dict[str, Any]) -> None:
        super().__init__()
        self.label, self.folder = job["label"], job["folder"]
        self.takes_gpu = "precision" in job
        if is_for_command():  # a command has only one study
            self.label = self.label.replace(f" {job['names'].get('study')}", "", 1)
        self.label = self.label.replace(" default", "")

    def emit(self, record: logging.LogRecord) -> None:
        text, level = self.format(record).removeprefix("Error: "), record.levelname.lower()
        if level == "info":
            share = getattr(record, "share", None)
            device = getattr(record, "device", None) if self.takes_gpu else None
            send(level, f"[{self.label}] {text}", folder=self.folder, share=share, device=device)
        elif level == "warning" or is_for_command():  # a run's errors come last, from every host
            send(level, text)


log = logging.getLogger("figureground")


class Progress:
    """Logs position and time left, at most once in `interval` seconds.

    It writes whole lines, which stay readable when jobs share a terminal or a log.
    """

    def __init__(self, total: int, done: int = 0, interval: float = 20, unit: str = "step") -> None:
        self.total, self.first, self.interval, self.unit = total, done, interval, unit
        self.started = self.shown = time.monotonic()

    def update(self, done: int, detail: str = "") -> None:
        now = time.monotonic()
        if now - self.shown < self.interval:
            return
        self.shown = now
        left = (now - self.started) / (done - self.first) * (self.total - done)
        position = f"{self.unit} {done}/{self.total} ({done / self.total:.0%})"
        text = f"{position}, {timedelta(seconds=round(left))} left  {detail}"
        log.info("%s", text, extra={"share": done / self.total})
