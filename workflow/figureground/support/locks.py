"""Locks on a results folder and on each job's folder, which hold on shared file systems.

They are filelock's soft locks: files that name their host and process. So they need neither
`flock` nor clocks that agree. docs/clusters.md states what they promise.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import psutil

from figureground.errors import FiguregroundError

if TYPE_CHECKING:
    from filelock import MarkerSoftFileLock

log = logging.getLogger("figureground")

#: The lock's file, in a results folder and in a job's folder.
NAME = ".lock"
#: Seconds between a job's heartbeats, and seconds without one before another job takes over.
BEAT, SILENCE = 10.0, 150.0
#: Seconds that one attempt to take a lock lasts. filelock clears a garbled file after 2.
PATIENCE = 2.5


@dataclass(frozen=True)
class Lock:
    """A lock that this process has taken."""

    held: "MarkerSoftFileLock"

    @property
    def path(self) -> Path:
        return Path(self.held.lock_file)

    def is_mine(self) -> bool:
        """False once another process has taken it over."""
        return self.held.is_lock_held_by_us

    def release(self) -> None:
        self.held.release()


def claim(folder: Path, age: float = 0) -> Lock:
    """Lock `folder` for a whole run, or raise if another run has it.

    The lock of a dead process on this host is cleared, but never one from another host. The file's
    time is set to when the run began, `age` seconds ago by the file system's clock.
    """
    from filelock import MarkerSoftFileLock

    lock = Lock(MarkerSoftFileLock(folder / NAME, thread_local=False))
    if not _take(lock):
        raise FiguregroundError(
            f"Another run ({_owner(lock)}) is using {folder}. Wait for it to end. "
            f"If it has ended, delete {lock.path}."
        )
    began = lock.path.stat().st_mtime - age
    os.utime(lock.path, (began, began))
    return lock


@contextmanager
def sole_writer(folder: Path) -> Iterator[Lock]:
    """Lock `folder` for one job, waiting for any other job that has the lock and still lives."""
    from filelock import SoftFileLease

    lock = Lock(SoftFileLease(folder / NAME, lease_duration=SILENCE, heartbeat_interval=BEAT))
    if not _take(lock):
        log.info("%s is at work on this job; waiting for it", _owner(lock))
        while not _take(lock):
            pass
    try:
        yield lock
    finally:
        lock.release()


def _take(lock: Lock) -> bool:
    """Try to take a lock for `PATIENCE` seconds, and clear dead locks that filelock would leave."""
    was_empty = _is_empty(lock.path)
    with suppress(TimeoutError):
        return bool(lock.held.acquire(timeout=PATIENCE))
    if (was_empty and _is_empty(lock.path)) or _owner_is_zombie(lock):
        lock.held.force_break()
        return _take(lock)
    return False


def _is_empty(path: Path) -> bool:
    """Whether the lock file has no content, as after a power cut."""
    with suppress(FileNotFoundError):
        return path.stat().st_size == 0
    return False


def _owner_is_zombie(lock: Lock) -> bool:
    """Whether the lock's owner is dead but still listed, as in a container without an init."""
    owner = lock.held.owner
    with suppress(psutil.Error):
        if owner and psutil.Process(owner.pid).status() == psutil.STATUS_ZOMBIE:
            return owner.hostname == _this_host()
    return False


def _this_host() -> str | None:
    """This host's name as filelock records it, which tells containers of one name apart."""
    from filelock import MarkerSoftFileLock

    with TemporaryDirectory() as folder, (lock := MarkerSoftFileLock(Path(folder, NAME))):
        return lock.owner.hostname if lock.owner else None


def _owner(lock: Lock) -> str:
    if owner := lock.held.owner:
        return f"process {owner.pid} on {owner.hostname.partition('?')[0]}"
    return "an unknown process"
