"""Runs local jobs through `stages._forkserver`, in place of their shell commands.

Importing torch takes longer than most small jobs. multiprocessing's own fork server does not fit:
it imports Snakemake again in every child, and has one thread count for all.
"""

import atexit
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

#: Bytes in a request: twice Linux's limit on one argument of a command.
LONGEST = 2**18
#: What Snakemake sets for a shell command. Libraries read them when they are imported.
THREADS = tuple(f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR"))


def has_gpu_driver() -> bool:
    """A library that asks for GPUs while it is imported leaves them unusable after a fork."""
    nodes = map(Path, ("/dev/nvidiactl", "/dev/kfd"))
    return any(node.exists() for node in nodes) or shutil.which("nvidia-smi") is not None


class _Server:
    def __init__(self, threads: int, temporary: str) -> None:
        self.channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        module, number = "figureground.engine._forkserver", theirs.fileno()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(number)],
                env=os.environ | dict.fromkeys(THREADS, str(threads)) | {"TMPDIR": temporary},
                pass_fds=[number],
            )
        atexit.register(self.close)

    def run(self, arguments: list[str]) -> int:
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb") as answer:
            with os.fdopen(writing, "wb"), suppress(ConnectionError):
                socket.send_fds(self.channel, [json.dumps(arguments).encode()], [writing])
            return int(answer.read() or 1)  # nothing comes if the server was killed

    def close(self) -> None:
        self.channel.close()
        self.process.wait()


class Servers:
    """One for each thread count, started when a job first needs it."""

    def __init__(self) -> None:
        self.started: dict[tuple[int, str], _Server] = {}
        self.lock = threading.Lock()

    def run(self, arguments: list[str], threads: int, temporary: str) -> int:
        """The exit status of `python -m figureground.stages ARGUMENTS`."""
        key = threads, temporary
        with self.lock:
            if key not in self.started or self.started[key].process.poll() is not None:
                self.started[key] = _Server(*key)
            server = self.started[key]
        return server.run(arguments)
