"""The two embedded servers, as processes that listen on loopback and ask for a password."""

import os
import pwd
import secrets
import shutil
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foldline_cli.errors import CommandError
from foldline_cli.stack.binaries import POSTGRES_MAJOR, install
from foldline_cli.stack.network import LOOPBACK, free_port, is_listening
from foldline_cli.stack.process import Process, stop

MAX_CONNECTIONS = 300
REDIS_DATABASES = 1024
# With no locale, macOS starts a thread to look one up, and Postgres refuses to run with a second thread.
POSTGRES_ENV = {"LC_ALL": "C"}


@dataclass(frozen=True)
class Server:
    process: Process
    url: str


def _launch_options(inherited: Sequence[int]) -> dict[str, Any]:
    """Return Popen's options for a server. Under root it runs as `nobody`, since Postgres refuses to run as root."""
    options: dict[str, Any] = {"cwd": "/", "pass_fds": inherited}
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    return options


@contextmanager
def _serving(process: Process, url: str) -> Iterator[Server]:
    try:
        try:
            process.start()
        except PermissionError as error:
            raise _unreachable(process) from error
        process.wait_until_ready()
        yield Server(process, url)
    finally:
        stop([process])


def _unreachable(process: Process) -> CommandError:
    return CommandError(
        f"The servers' user may not run {process.command[0]}. Set FOLDLINE_CACHE_DIR to a folder open to all users."
    )


@contextmanager
def redis(log: Path, inherited: Sequence[int] = (), *, databases: int = REDIS_DATABASES) -> Iterator[Server]:
    """Run Redis with no persistence. It holds only wake-up messages, which the sweep sends again if they are lost."""
    port, password = free_port(), secrets.token_hex(16)
    settings = (
        f"bind {LOOPBACK}\nport {port}\nrequirepass {password}\ndatabases {databases}\n"
        'save ""\nappendonly no\nmaxmemory-policy noeviction\n'
    )
    process = Process(
        "redis",
        [install() / "redis-server", "-"],  # Settings on standard input keep the password out of `ps`.
        log,
        env={},
        input=settings.encode(),
        is_ready=lambda: is_listening(port),
        options=_launch_options(inherited),
    )
    with _serving(process, f"redis://:{password}@{LOOPBACK}:{port}/0") as server:
        yield server


@contextmanager
def postgres(folder: Path, log: Path, inherited: Sequence[int] = (), *, fsync: bool = True) -> Iterator[Server]:
    """Run Postgres on the cluster in `folder`, creating it on first use. No other server may be using the folder."""
    programs, port = install(), free_port()
    folder.mkdir(mode=0o700, exist_ok=True)
    handle = os.open(folder, os.O_RDONLY)
    try:
        options = _launch_options([*inherited, handle])
        # The path of an open descriptor lets `nobody` reach the folder even if only root may enter its parents.
        seen_as = Path(f"/proc/self/fd/{handle}") if "user" in options and sys.platform == "linux" else folder
        cluster = str(POSTGRES_MAJOR)
        if not (folder / cluster).exists():
            _create_cluster(programs, folder, seen_as, log, options)
        password = (folder / "password").read_text()
        pid_file = folder / cluster / "postmaster.pid"
        settings = {
            "listen_addresses": LOOPBACK,
            "port": port,
            "unix_socket_directories": "",
            "max_connections": MAX_CONNECTIONS,
            "fsync": "on" if fsync else "off",
            # Keep failed statements and error details out of the log, because they quote users' text.
            "log_min_error_statement": "panic",
            "log_error_verbosity": "terse",
        }
        process = Process(
            "postgres",
            [programs / "postgres", "-D", seen_as / cluster, *(f"--{key}={value}" for key, value in settings.items())],
            log,
            env=POSTGRES_ENV,
            is_ready=lambda: _is_accepting(pid_file, process.pid),
            stop_signal=signal.SIGINT,
            orphan_signal="INT",
            options=options,
        )
        # After a crash, this file may name a zombie or an unrelated process, and Postgres would refuse to start.
        pid_file.unlink(missing_ok=True)
        with _serving(process, f"postgresql://foldline:{password}@{LOOPBACK}:{port}/postgres") as server:
            yield server
    finally:
        os.close(handle)


def _create_cluster(programs: Path, folder: Path, seen_as: Path, log: Path, options: dict[str, Any]) -> None:
    """Create the cluster in a temporary folder and then rename it, so that an interruption leaves no partial one."""
    shutil.rmtree(folder / "new", ignore_errors=True)
    password = folder / "password"
    with password.open("w") as file:
        file.write(secrets.token_hex(16))
        file.flush()
        os.fsync(file)
    if "user" in options:
        for path in (folder, password):
            os.chown(path, options["user"], options["group"])
    arguments = ["--username=foldline", "--auth=scram-sha-256", f"--pwfile={seen_as / 'password'}"]
    locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
    command: list[str | Path] = [programs / "initdb", *arguments, *locale, seen_as / "new"]
    initdb = Process("initdb", command, log, POSTGRES_ENV, options=options)
    try:
        initdb.run()
    except PermissionError as error:
        raise _unreachable(initdb) from error
    (folder / "new").rename(folder / str(POSTGRES_MAJOR))


def _is_accepting(pid_file: Path, pid: int) -> bool:
    """Return whether Postgres accepts connections, from the status line in its pid file."""
    try:
        words = pid_file.read_text().split()
    except FileNotFoundError:
        return False
    return words[:1] == [str(pid)] and words[-1] == "ready"
