"""Runs local jobs as forks of a process that has already imported their modules.

Importing torch takes longer than most small jobs. multiprocessing's own fork server does not fit:
it imports Snakemake again in every child, and has one thread count for all.
"""

import atexit
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from figureground.support.allocator import importing

#: The most bytes in a request: twice Linux's limit on one argument of a command.
LONGEST = 2**18
#: The variables that Snakemake sets for a shell command. Libraries read them on import.
THREADS = tuple(f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR"))

#: A server for each thread count, as libraries read that only once.
_clients: dict[int, "_Client"] = {}
_starting = threading.Lock()


def start(threads: int, modules: Sequence[str] = ()) -> "_Client":
    """The server for jobs with that many threads. A new one imports `modules` while it is idle."""
    with _starting:
        if threads not in _clients or _clients[threads].process.poll() is not None:
            _clients[threads] = _Client(threads, modules)
        return _clients[threads]


def has_gpu_driver() -> bool:
    """Whether this machine has a GPU driver.

    A library that asks for GPUs while it is imported leaves them unusable after a fork.
    """
    nodes = map(Path, ("/dev/nvidiactl", "/dev/kfd"))
    return any(node.exists() for node in nodes) or shutil.which("nvidia-smi") is not None


class _Client:
    """Starts a server, and sends it jobs."""

    def __init__(self, threads: int, modules: Sequence[str]) -> None:
        self.channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.is_used = False
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), *modules],
                env=os.environ | dict.fromkeys(THREADS, str(threads)),
                pass_fds=[theirs.fileno()],
            )
        atexit.register(self.close)

    def run(self, arguments: list[str], temporary: str) -> int:
        """Run `python -m figureground.stages ARGUMENTS` as a fork, and return its exit status."""
        self.is_used = True
        # The workflow may have set these since the server started.
        variables = {k: v for k, v in os.environ.items() if k.startswith("FIGUREGROUND_")}
        request = json.dumps([arguments, variables | {"TMPDIR": temporary}]).encode()
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb") as answer:
            with os.fdopen(writing, "wb"), suppress(ConnectionError):
                socket.send_fds(self.channel, [request], [writing])
            return int(answer.read() or 1)  # nothing comes if the server was killed

    def close(self) -> None:
        self.channel.close()
        if not self.is_used:
            self.process.kill()
        self.process.wait()


class _Server:
    """Forks a process for each request, and answers with its exit status.

    It only ever imports. A fork can use no thread pool that its parent has started, and no job
    should see what another has left in memory.
    """

    def __init__(self, channel: socket.socket) -> None:
        self.channel, self.is_stopping = channel, False
        #: A running job's process id -> the pipe that waits for its status.
        self.answers: dict[int, int] = {}

    def serve(self, expected: list[str]) -> list[str]:
        """Serve requests until the channel closes. Only a fork returns, with its job's arguments.

        Between requests, it imports the `expected` modules.
        """
        from figureground.engine import runner
        from figureground.support.jobs import unpack

        handlers = dict.fromkeys((signal.SIGINT, signal.SIGTERM), self._stop)
        handlers[signal.SIGCHLD] = lambda *_: self._answer(os.WNOHANG)
        earlier = {number: signal.signal(number, handler) for number, handler in handlers.items()}
        while True:
            while expected and not select.select([self.channel], [], [], 0)[0]:
                _preload([expected.pop(0)])
            request, pipes, *_ = socket.recv_fds(self.channel, LONGEST, 1)
            if not request:
                break
            (arguments, variables), (answer,) = json.loads(request), pipes
            _preload(unpack(runner.parser().parse_args(arguments).spec)["sources"])
            signal.pthread_sigmask(signal.SIG_BLOCK, handlers)  # until both sides are set up
            if self.is_stopping:
                os.close(answer)
            elif process := os.fork():
                self.answers[process] = answer
            else:
                for pipe in (answer, *self.answers.values(), self.channel.detach()):
                    os.close(pipe)
                for number, handler in earlier.items():
                    signal.signal(number, handler)
                signal.pthread_sigmask(signal.SIG_UNBLOCK, handlers)
                os.environ.update(variables)
                tempfile.tempdir = None  # so that TMPDIR is read again
                return list(arguments)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, handlers)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        self._answer(0)
        os._exit(0)  # unloading torch would keep the user waiting

    def _stop(self, *_: object) -> None:
        """Start no more jobs. The running ones got the signal too, and are still answered for."""
        self.is_stopping = True

    def _answer(self, options: int) -> None:
        for process in list(self.answers):
            with suppress(ChildProcessError):  # a nested call of this handler has seen to it
                ended, status = os.waitpid(process, options)
                if ended:
                    answer = self.answers.pop(process)
                    with suppress(BrokenPipeError):
                        os.write(answer, str(os.waitstatus_to_exitcode(status)).encode())
                    os.close(answer)


def _preload(sources: Iterable[str]) -> None:
    modules = (source.partition("::")[0] for source in sources)
    with importing(), suppress(Exception):  # the job will meet it again, and report it
        for name in modules:
            if name.startswith("figureground."):
                import_module(name)


def _run_and_exit(job: Callable[[], None]) -> NoReturn:
    """Run the job, and exit without cleaning up, as multiprocessing's children do.

    Unloading torch would cost each job half a second.
    """
    status = 0
    try:
        job()
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else 1
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)


if __name__ == "__main__":
    from figureground.engine.runner import main, prepare

    prepare()
    sys.argv[1:] = _Server(socket.socket(fileno=int(sys.argv[1]))).serve(sys.argv[2:])
    _run_and_exit(main)
