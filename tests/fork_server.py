"""Starts `foldline` commands by forking a process that has already imported Foldline.

A new API or worker spends over two seconds of CPU on imports and vocabularies, and the suite starts about a hundred.
A forked one is still a real process, with its own environment, log and process group, and it runs the same `main`.
It shares its hash seed and its imports with its siblings: a test to which that matters passes `forked=False`.

pytest sends requests over a socket, one JSON line each. When the socket closes, the server kills all that it started.
"""

import gc
import json
import os
import pkgutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from foldline_cli.stack.parts import FOLDLINE
from foldline_cli.stack.process import Process

# Thread pools do not survive a fork. `foldline worker` sets the same variables, but too late for what is preloaded.
SINGLE_THREADED = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}
PRELOADED_PACKAGES = ("foldline_core", "foldline_api", "foldline_worker")
# This module reads the settings as it is imported, so each child must import it for itself.
NOT_PRELOADED = {"foldline_worker.app"}
# Modules that Foldline and its libraries import on first use. Leaving one out costs only time.
PRELOADED_MODULES = (
    "foldline_cli.main",
    "alembic.script",
    "celery.app.amqp",
    "celery.app.control",
    "celery.apps.beat",
    "celery.apps.worker",
    "celery.bin.celery",
    "celery.concurrency.prefork",
    "celery.worker.components",
    "celery.worker.consumer",
    "kombu.transport.redis",
    "openai.resources.chat",
    "sqlalchemy.dialects.postgresql",
    "uvicorn.protocols.http.auto",
    "uvloop",
)
POLL_SECONDS = 0.005


class ForkServer:
    """pytest's handle on the server process. Its methods may be called from any thread."""

    def __init__(self, env):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self._server = subprocess.Popen(
                [sys.executable, "-m", __name__, str(theirs.fileno())],
                cwd=Path(__file__).parents[1],
                env=env | SINGLE_THREADED,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
            self._channel = ours.makefile("rw")
        self._lock = threading.Lock()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._channel.close()
        self._server.wait()

    def request(self, **fields):
        with self._lock:
            print(json.dumps(fields), file=self._channel, flush=True)
            reply = self._channel.readline()
        assert reply, "The fork server has exited. Its traceback is in the captured stderr."
        return json.loads(reply)


class ForkedProcess(Process):
    """A copy of a `Process` for a `foldline` command, which the fork server starts in place of a new interpreter."""

    def __init__(self, process, server):
        vars(self).update(vars(process))
        self._server = server

    def start(self):
        self.kill()
        self.prepare()
        arguments = list(self.command[len(FOLDLINE) :])
        pid = self._server.request(arguments=arguments, env=self.env | SINGLE_THREADED, log=str(self.log))
        self._child = _ForkedChild(pid, self._server)


class _ForkedChild:
    """The part of `subprocess.Popen` that `Process` uses. Only the fork server, as the parent, can see the exit."""

    def __init__(self, pid, server):
        self.pid, self._server, self._status = pid, server, None

    def poll(self):
        if self._status is None:
            self._status = self._server.request(poll=self.pid)
        return self._status

    def wait(self):
        while self.poll() is None:
            time.sleep(POLL_SECONDS)
        return self._status

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)


def _preload():
    gc.disable()
    for name in PRELOADED_MODULES:
        import_module(name)
    for package in PRELOADED_PACKAGES:
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            if module.name not in NOT_PRELOADED:
                import_module(module.name)

    from foldline_core.language.tokens import counter
    from foldline_core.search.embedding import embed

    counter()
    embed([""])
    # Otherwise each child's garbage collector would visit all of these objects, and so copy their pages.
    gc.freeze()
    gc.enable()


def _serve(channel):
    """Answer requests until pytest closes the socket. In each forked child, return the request that it is to run."""
    running = set()
    with suppress(ConnectionError):
        while line := channel.readline():
            request = json.loads(line)
            if "poll" in request:
                reply = _exit_status(request["poll"])
                if reply is not None:
                    running.remove(request["poll"])
            else:
                reply = _fork_into_own_session(request["log"])
                if reply == 0:
                    return request
                running.add(reply)
            print(json.dumps(reply), file=channel, flush=True)
    for pid in running:
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
    os._exit(0)


def _exit_status(pid):
    ended, status = os.waitpid(pid, os.WNOHANG)
    return os.waitstatus_to_exitcode(status) if ended else None


def _fork_into_own_session(log):
    """Like `os.fork`, but the parent returns only once the child's log exists and its group can be signalled."""
    pid = os.fork()
    if pid == 0:
        output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os.dup2(output, sys.stdout.fileno())
        os.dup2(output, sys.stderr.fileno())
        os.close(output)
        os.setsid()
        return 0
    while os.getpgid(pid) != pid and not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        time.sleep(POLL_SECONDS)
    return pid


def main():
    _preload()
    with socket.socket(fileno=int(sys.argv[1])) as connection, connection.makefile("rw") as channel:
        request = _serve(channel)

    # Only a forked child gets this far.
    from foldline_cli.main import main as foldline

    os.environ.clear()
    os.environ.update(request["env"])
    sys.argv = ["foldline", *request["arguments"]]
    foldline()


if __name__ == "__main__":
    main()
