"""A running Foldline for tests: real processes, started through the one-part commands, on real Postgres and Redis."""

import itertools
import os
import signal
import subprocess
import time
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psycopg
import redis

from foldline_cli.stack import process, servers
from foldline_cli.stack.network import LOOPBACK, free_port
from foldline_cli.stack.parts import FOLDLINE, Parts

PATIENCE_SECONDS = 90
LOG_LINES_SHOWN = 40


def eventually(check, seconds=PATIENCE_SECONDS):
    """Gives the first true value of `check()`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return value


def clean_env(**env):
    """This process's environment without the developer's own settings and keys, plus `env`. None unsets."""
    kept = {"FOLDLINE_CACHE_DIR", "FOLDLINE_CONDA_CHANNEL"}
    inherited = {k: v for k, v in os.environ.items() if k in kept or not k.startswith(("FOLDLINE_", "OPENAI_"))}
    return {name: str(value) for name, value in (inherited | env).items() if value is not None}


def run_cli(*arguments, env, input=None):
    command = [*FOLDLINE, *map(str, arguments)]
    return subprocess.run(command, env=env, input=input, capture_output=True, text=True, timeout=PATIENCE_SECONDS)


def children(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    return []


def alive(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


class Part:
    """Something that a test can break. It comes back at the address that it had."""

    def __init__(self, *processes, url=None):
        self.processes, self.url = processes, url

    @property
    def running(self):
        return all(each.running for each in self.processes)

    def start(self, wait=True):
        for each in self.processes:
            each.start()
        if wait:
            self.wait_until_ready()
        return self

    def wait_until_ready(self):
        for each in self.processes:
            each.wait_until_ready()

    def stop(self):
        process.stop(self.processes)

    def drain(self):
        """Asks it to stop, lets it take its time, and gives each exit status."""
        for each in self.processes:
            each.ask_to_stop()
        eventually(lambda: not any(each.running for each in self.processes))
        return [each.status for each in self.processes]

    def crash(self):
        """SIGKILL for it and for all its children at one moment, as when its machine dies."""
        self.freeze()
        family = [pid for each in self.processes for pid in children(each.pid)]
        self._signal(signal.SIGKILL)
        self.kill()
        eventually(lambda: not any(map(alive, family)))

    def kill(self):
        for each in self.processes:
            each.kill()

    def restart(self):
        self.stop()
        self.start()

    def freeze(self):
        """Its connections stay open and silent."""
        self._signal(signal.SIGSTOP)

    def thaw(self):
        self._signal(signal.SIGCONT)

    def _signal(self, number):
        for each in self.processes:
            # Postgres puts each of its backends in a process group of its own. Stopped, it forks no more of them.
            each.signal_group(signal.SIGSTOP)
            for child in children(each.pid):
                with suppress(ProcessLookupError):
                    os.kill(child, number)
            each.signal_group(number)

    def log(self):
        return "".join(each.log.read_text(errors="replace") for each in self.processes if each.log.exists())


class Servers(ExitStack):
    """One Postgres and one Redis, which hand out databases."""

    def __init__(self, folder, fsync=False):
        super().__init__()
        postgres = self.enter_context(servers.postgres(folder / "postgres", folder / "postgres.log", fsync=fsync))
        broker = self.enter_context(servers.redis(folder / "redis.log"))
        self.postgres, self.redis = Part(postgres.process, url=postgres.url), Part(broker.process, url=broker.url)
        self._numbers = itertools.count(1)
        self._template = None

    def _execute(self, statement):
        with psycopg.connect(self.postgres.url, autocommit=True) as connection:
            connection.execute(statement)

    def empty_database(self, template="template0"):
        name = f"test_{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return f"{self.postgres.url.rpartition('/')[0]}/{name}"

    def migrated_database(self):
        if self._template is None:
            from foldline_migrations import migrate

            url = self.empty_database()
            migrate(url)
            self._template = url.rpartition("/")[2]
        return self.empty_database(self._template)

    def drop_database(self, url):
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def redis_database(self):
        url = f"{self.redis.url.rpartition('/')[0]}/{next(self._numbers) % servers.REDIS_DATABASES}"
        with redis.Redis.from_url(url) as client:
            client.flushdb()
        return url


class Session:
    """One session, through the API. The named calls must succeed; `request` gives any response as it is."""

    def __init__(self, http, id=None):
        self.http, self.id = http, id or f"test-{uuid.uuid4().hex[:12]}"
        self.path = f"/v1/sessions/{self.id}"

    def request(self, method, path="", **options):
        return self.http.request(method, self.path + path, **options)

    def _json(self, method, path="", **options):
        response = self.request(method, path, **options)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json()

    def get(self, path="", **params):
        return self._json("GET", path, params=params)

    def put(self, **policy):
        return self._json("PUT", json=policy)

    def post(self, messages, **fields):
        return self._json("POST", "/turns", json={"messages": messages, **fields})

    def context(self, **params):
        return self.get("/context", **params)

    def settle(self):
        """Waits until no work is due, and gives the session."""
        return eventually(lambda: None if (state := self.get(wait=5))["pending"] else state)

    def compact(self):
        response = self.request("POST", "/compact")
        assert response.status_code == 202, response.text
        return self.settle()


class Stack(ExitStack):
    """`apis`, `workers` and `beats` list its parts; `api`, `worker` and `beat` are the first of each.

    A worker is what one machine runs: a process for the index queue and one for the model queues.
    `postgres` and `redis` are parts only on a stack that has servers of its own.
    """

    def __init__(self, folder, shared_servers, env):
        super().__init__()
        self.folder = folder
        self._servers = shared_servers or self.enter_context(Servers(folder))
        if not shared_servers:
            self.postgres, self.redis = self._servers.postgres, self._servers.redis
        if "FOLDLINE_DATABASE_URL" not in env:
            env = {"FOLDLINE_DATABASE_URL": self._servers.migrated_database(), **env}
            if shared_servers:
                self.callback(shared_servers.drop_database, env["FOLDLINE_DATABASE_URL"])
        self._port = free_port()
        self.url = f"http://{LOOPBACK}:{self._port}"
        defaults = {
            "FOLDLINE_REDIS_URL": self._servers.redis_database(),
            "FOLDLINE_URL": self.url,
            "FOLDLINE_DATA_DIR": folder / "data",
            "FOLDLINE_SWEEP_SECONDS": 1,
        }
        self.env = clean_env(**(defaults | env))
        self.database_url, self.redis_url = self.env["FOLDLINE_DATABASE_URL"], self.env["FOLDLINE_REDIS_URL"]
        self.http = self.enter_context(httpx.Client(base_url=self.url, timeout=PATIENCE_SECONDS, trust_env=False))
        self.apis, self.workers, self.beats = [], [], []
        self._parts = Parts(self.env, folder)

    api = property(lambda self: self.apis[0])
    worker = property(lambda self: self.workers[0])
    beat = property(lambda self: self.beats[0])

    def _add(self, kind, part, wait):
        kind.append(part)
        self.callback(part.kill)
        return part.start(wait)

    def add_api(self, *arguments, wait=True, **env):
        port = free_port() if self.apis else self._port
        api = Parts(self.env | env, self.folder).listening(f"api-{len(self.apis)}", port, "api", *arguments)
        return self._add(self.apis, Part(api, url=f"http://{LOOPBACK}:{port}"), wait)

    def add_worker(self, index=True, models=True, wait=True):
        name, pools = f"worker-{len(self.workers)}", []
        if index:
            pools.append(self._parts.beating(f"{name}-index", "worker", "--queues=index", "--concurrency=1"))
        if models:
            pools.append(self._parts.beating(f"{name}-models", "worker", "--queues=fast,strong"))
        return self._add(self.workers, Part(*pools), wait)

    def add_beat(self, wait=True):
        return self._add(self.beats, Part(self._parts.beating(f"beat-{len(self.beats)}", "beat")), wait)

    def launch(self, apis, workers, beats):
        adders = [self.add_api] * apis + [self.add_worker] * workers + [self.add_beat] * beats
        for part in [add(wait=False) for add in adders]:
            part.wait_until_ready()

    def session(self, id=None):
        return Session(self.http, id)

    def cli(self, *arguments, input=None, **env):
        """Runs a `foldline` command against this stack."""
        return run_cli(*arguments, env=self.env | env, input=input)

    def log_tails(self):
        for log in sorted(self.folder.glob("*.log")):
            if lines := log.read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:]:
                yield log.name, "\n".join(lines)
