"""The folder that one `foldline up` owns, and through which other commands find its embedded servers."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Annotated

import typer

from foldline_cli.errors import CommandError

DataDirOption = Annotated[
    Path | None,
    typer.Option(
        envvar="FOLDLINE_DATA_DIR", help="The data folder of `foldline up`. [default: ~/.local/share/foldline]"
    ),
]
LEFTOVER_SECONDS = 30


class DataDir:
    def __init__(self, path: Path | None) -> None:
        default = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "foldline"
        self.path = (path or default).expanduser().absolute()
        self.logs = self.path / "logs"
        self.postgres = self.path / "postgres"
        self._owner_lock = self.path / "up.lock"
        self._parts_lock = self.path / "parts.lock"
        self._servers = self.path / "servers.json"

    @contextmanager
    def claim(self) -> Iterator[int]:
        """Lock the folder, and yield a file descriptor that every child process must inherit.

        The descriptor stays locked until the last child exits. The next start waits for that lock, so it cannot overlap
        with what is left of a run that was killed.
        """
        with ExitStack() as held:
            try:
                self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.logs.mkdir(mode=0o700, exist_ok=True)
                owner, parts = (held.enter_context(path.open("a+")) for path in (self._owner_lock, self._parts_lock))
            except OSError as error:
                raise CommandError(
                    f"Cannot use {self.path} as the data folder: {error.strerror}. Choose another with --data-dir."
                ) from error
            if not _try_lock(owner):
                raise CommandError(
                    f"The data folder {self.path} is in use by process {self._owner_lock.read_text()}. "
                    "Stop it, or choose another folder with --data-dir."
                )
            self._owner_lock.write_text(str(os.getpid()))
            self._servers.unlink(missing_ok=True)
            self._await_leftovers(parts)
            held.callback(self._servers.unlink, missing_ok=True)
            yield parts.fileno()

    def _await_leftovers(self, parts: IO[str]) -> None:
        deadline = time.monotonic() + LEFTOVER_SECONDS
        while not _try_lock(parts):
            if time.monotonic() > deadline:
                raise CommandError(
                    f"Processes of an earlier run still use {self.path}. `fuser {self._parts_lock}` lists them: "
                    "end them, and start again."
                )
            time.sleep(0.05)

    def publish_servers(self, variables: Mapping[str, str]) -> None:
        draft = self._servers.with_suffix(".new")
        draft.touch(mode=0o600)
        draft.write_text(json.dumps(variables))
        draft.replace(self._servers)

    def running_servers(self) -> dict[str, str]:
        """Return the environment variables with the embedded servers' URLs, or none if `up` is not running here."""
        try:
            variables: dict[str, str] = json.loads(self._servers.read_text())
        except (FileNotFoundError, NotADirectoryError):
            return {}
        with self._owner_lock.open() as owner:
            return {} if _try_lock(owner, shared=True) else variables


def use_running_servers(path: Path | None) -> None:
    """If `up` is running on this data folder, use its servers for any database or Redis URL that is unset."""
    for name, url in DataDir(path).running_servers().items():
        if not os.environ.get(name):
            os.environ[name] = url


def _try_lock(file: IO[str], *, shared: bool = False) -> bool:
    import fcntl  # Windows has none, and every command imports this module.

    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
