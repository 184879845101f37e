"""One progress display for a whole workflow, with the time that is left."""

import threading
import time
from datetime import timedelta
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from figureground.engine.launch import Message

#: Without a terminal, a line is printed at first, as the estimate firms, and at each such share.
STEP = 0.34
#: After this many seconds, the pace so far counts as much as the plan's estimate.
TRUSTED = 30
#: The seconds assumed for a kind of untimed job when one has ended before it could show a rate.
#: Until one has done either, the time left is unknown.
UNTIMED = 30
#: The words before the time left, from least to most certain. With none, it is unknown.
CERTAINTIES = ("", "at least", "about")


class Position(NamedTuple):
    #: Of the work that is done, from 0 to 1.
    share: float
    text: str
    certainty: str


class Display:
    """Shows a workflow's messages, and a bar or else occasional lines for its progress.

    The plan gives the seconds of most jobs. For the others, which are untimed, it gives only a
    kind, and their time is taken from the progress of running jobs of that kind.
    """

    def __init__(self) -> None:
        self.console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
        columns = BarColumn(20), TextColumn("{task.description}", markup=False)
        self.bar = Progress(*columns, console=self.console, transient=True, redirect_stdout=False)
        self.task = self.bar.add_task("", total=1)
        #: By the path of each job's record: the seconds expected, or the kind of an untimed job.
        self.seconds: dict[str, float | str] = {}
        #: The share of each job that is done.
        self.shares: dict[str, float] = {}
        #: The time and the share of each job's first report.
        self.first: dict[str, tuple[float, float]] = {}
        #: The seconds that each untimed job takes in all, at the rate that it has shown.
        self.measured: dict[str, float] = {}
        self.cores, self.began = 1, time.monotonic()
        self.said: set[str] = set()
        self.finished = threading.Event()
        self.watcher = threading.Thread(target=self._watch, daemon=True)

    def show(self, message: Message) -> None:
        level, text = message["level"], message["text"]
        if level == "plan":
            if text:
                self.console.print(text)
            self.seconds, self.cores = message["seconds"], message["cores"] or 1
            self.shares, self.began = dict.fromkeys(self.seconds, 0), time.monotonic()
            self.watcher.start()
        elif level == "print":
            self.close()
            print(text)
        elif level == "warning":
            self._once(f"Warning: {text}")
        elif device := message.get("device"):
            self._once(f"Device: {device}")
        elif share := message.get("share"):
            for record in self.shares:
                if record.endswith(f"{message['folder']}/record.json"):
                    self.advance(record, share, time.monotonic())

    def advance(self, record: str, share: float, now: float) -> None:
        self.shares[record] = min(share, 0.99)
        then, earlier = self.first.setdefault(record, (now, share))
        if isinstance(self.seconds[record], str) and share > earlier:
            self.measured[record] = (now - then) / (share - earlier)

    def _once(self, text: str) -> None:
        if text not in self.said:
            self.said.add(text)
            self.console.print(text)

    def _seconds_by_kind(self) -> dict[str, float]:
        """The seconds of each kind of untimed job, once one of them has shown a rate or ended."""
        rates: dict[str, list[float]] = {}
        for record, kind in self.seconds.items():
            if isinstance(kind, str) and record in self.measured:
                rates.setdefault(kind, []).append(self.measured[record])
            elif isinstance(kind, str) and self.shares[record] == 1:
                rates.setdefault(kind, [])
        return {kind: fmean(each) if each else UNTIMED for kind, each in rates.items()}

    def position(self, elapsed: float) -> Position:
        by_kind, seconds, is_known = self._seconds_by_kind(), {}, []
        for record, planned in self.seconds.items():
            if isinstance(planned, str):
                seconds[record] = self.measured.get(record, by_kind.get(planned, 1))
                if self.shares[record] < 1:
                    is_known.append(planned in by_kind)
            else:
                seconds[record] = planned
        total = sum(seconds.values())
        done = sum(seconds[record] * share for record, share in self.shares.items())
        pace = (elapsed + TRUSTED) / (done + TRUSTED * self.cores)
        left = timedelta(seconds=round((total - done) * pace))
        if all(is_known):
            certainty = "about"
        elif any(is_known):
            certainty = "at least"
        else:
            certainty = ""
        rest = f"{certainty} {left} left" if certainty else "time left unknown"
        ended = list(self.shares.values()).count(1)
        return Position(done / total, f"{ended:,} of {len(self.shares):,} jobs, {rest}", certainty)

    def _watch(self) -> None:
        """Update the display until it is closed. A job has ended once its record exists."""
        if self.seconds and self.console.is_terminal:
            self.bar.start()
        printed = (0, -1)
        while self.seconds:
            for record, share in self.shares.items():
                if share < 1 and Path(record).is_file():
                    self.shares[record] = 1
            share, text, certainty = self.position(time.monotonic() - self.began)
            self.bar.update(self.task, completed=share, description=text)
            reached = CERTAINTIES.index(certainty), int(share // STEP) if certainty else 0
            if not self.console.is_terminal and reached > printed:
                printed = reached
                self.console.print(text)
            if self.finished.wait(1 + len(self.seconds) / 1000):
                break

    def close(self) -> None:
        self.finished.set()
        if self.watcher.is_alive():
            self.watcher.join()
        if self.bar.live.is_started:
            self.bar.stop()
