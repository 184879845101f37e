"""One progress display for a whole workflow, with the time that is left."""

import threading
import time
from collections import defaultdict
from datetime import timedelta
from pathlib import Path
from statistics import fmean

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from figureground.engine.launch import Message

#: Without a terminal, a line is printed at first, as the estimate firms, and at each such share.
STEP = 0.34
#: Seconds of the clock after which it counts as much as the plan's estimate.
TRUSTED = 30
#: Seconds that stand for an untimed job until one of its kind shows a rate. The clock corrects.
UNTIMED = 30
CERTAINTIES = ("", "at least", "about")


class Display:
    def __init__(self) -> None:
        self.console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
        columns = BarColumn(20), TextColumn("{task.description}", markup=False)
        self.bar = Progress(*columns, console=self.console, transient=True, redirect_stdout=False)
        self.task = self.bar.add_task("", total=1)
        #: For each record that is to come, the seconds expected or else its kind; the share done.
        self.seconds: dict[str, float | str] = {}
        self.shares: dict[str, float] = {}
        #: For the untimed, the time and share of their first report, and the seconds at their rate.
        self.first: dict[str, tuple[float, float]] = {}
        self.measured: dict[str, float] = {}
        self.cores, self.began, self.printed = 1, time.monotonic(), (0, -1)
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
            for record in (
                r for r in self.shares if r.endswith(f"{message['folder']}/record.json")
            ):
                self.advance(record, share, time.monotonic())

    def advance(self, record: str, share: float, now: float) -> None:
        self.shares[record] = min(share, 0.99)
        then, earlier = self.first.setdefault(record, (now, share))
        if isinstance(self.seconds[record], str) and share > earlier:
            self.measured = self.measured | {record: (now - then) / (share - earlier)}

    def _usual(self) -> dict[str, float]:
        """Seconds for each kind of untimed job, once one of them has shown a rate or ended."""
        measured, rates = self.measured, defaultdict[str, list[float]](list)
        for record, kind in self.seconds.items():
            if isinstance(kind, str) and (record in measured or self.shares[record] == 1):
                rates[kind] += [measured[record]] if record in measured else []
        return {kind: fmean(each or [UNTIMED]) for kind, each in rates.items()}

    @property
    def certainty(self) -> str:
        """The words before the time left, or none while it is unknown."""
        usual = self._usual()
        known = [
            kind in usual
            for record, kind in self.seconds.items()
            if isinstance(kind, str) and self.shares[record] < 1
        ]
        return "about" if all(known) else "at least" if any(known) else ""

    def _once(self, text: str) -> None:
        if text not in self.said:
            self.said.add(text)
            self.console.print(text)

    def position(self, elapsed: float) -> tuple[float, str]:
        """The share of the work that is done, and that in words."""
        usual, certainty = self._usual(), self.certainty
        seconds = {
            record: self.measured.get(record, usual.get(s, 1)) if isinstance(s, str) else s
            for record, s in self.seconds.items()
        }
        total = sum(seconds.values())
        done = sum(seconds[record] * share for record, share in self.shares.items())
        pace = (elapsed + TRUSTED) / (done + TRUSTED * self.cores)
        left, count = round((total - done) * pace), sum(s == 1 for s in self.shares.values())
        rest = f"{certainty} {timedelta(seconds=left)} left" if certainty else "time left unknown"
        return done / total, f"{count:,} of {len(self.shares):,} jobs, {rest}"

    def _watch(self) -> None:
        """Records tell of a job's end even from a cluster's nodes."""
        if self.seconds and self.console.is_terminal:
            self.bar.start()
        while self.seconds:
            for record, share in self.shares.items():
                if share < 1 and Path(record).is_file():
                    self.shares[record] = 1
            share, text = self.position(time.monotonic() - self.began)
            self.bar.update(self.task, completed=share, description=text)
            certainty = self.certainty
            reached = CERTAINTIES.index(certainty), int(share // STEP) * bool(certainty)
            if not self.console.is_terminal and reached > self.printed:
                self.printed = reached
                self.console.print(text)
            if self.finished.wait(1 + len(self.seconds) / 1000):
                break

    def close(self) -> None:
        self.finished.set()
        if self.watcher.is_alive():
            self.watcher.join()
        if self.bar.live.is_started:
            self.bar.stop()
