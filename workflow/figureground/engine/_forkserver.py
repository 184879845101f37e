"""Starts jobs by forking, so that torch is imported once and not by each. See `plan.forkserver`.

It only ever imports. A fork can use no thread pool that its parent has started, and no job should
see what another has left in memory.
"""

import json
import os
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module

from figureground.engine import runner
from figureground.engine.forkserver import LONGEST
from figureground.support import registry
from figureground.support.allocator import importing
from figureground.support.jobs import unpack


def serve(channel: socket.socket) -> list[str]:
    """Returns in each job's own process, with its arguments. The server ends with the channel."""
    while (request := socket.recv_fds(channel, LONGEST, 1))[0]:
        arguments, (answer,) = json.loads(request[0]), request[1]
        _preload(unpack(runner.parser().parse_args(arguments).spec)["sources"])
        _collect(os.WNOHANG)
        if not os.fork():
            channel.close()
            _fork_job(answer)
            return list(arguments)
        os.close(answer)
    _collect(0)
    sys.exit()


def _preload(sources: list[str]) -> None:
    modules = [source.partition("::")[0] for source in sources]
    if any(name.startswith("figureground.methods.") for name in modules):
        modules.append("torch._dynamo")  # which every optimiser imports
    with importing(), suppress(Exception):  # the job will meet it again, and report it
        for name in modules:
            if not registry.is_file(name):
                import_module(name)


def _collect(options: int) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


def _fork_job(answer: int) -> None:
    """This process stays behind to send the job's exit status, however that ends."""
    if job := os.fork():
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        status = os.waitstatus_to_exitcode(os.waitpid(job, 0)[1])
        with suppress(BrokenPipeError):
            os.write(answer, str(status).encode())
        os._exit(0)
    os.close(answer)


if __name__ == "__main__":
    runner.prepare()
    try:
        sys.argv[1:] = serve(socket.socket(fileno=int(sys.argv[1])))
    except KeyboardInterrupt:
        sys.exit(130)
    runner.main()
