"""Runs Foldline for tests and benchmarks: real API, worker and beat processes, on real Postgres and Redis."""

import http.client
import itertools
import os
import random
import signal
import socket
import subprocess
import time
import uuid
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import httpx
import psycopg
import redis

from foldline_cli.stack import process, servers
from foldline_cli.stack.network import LOOPBACK
from foldline_cli.stack.parts import FOLDLINE, Parts
from tests.fork_server import ForkedProcess

# The longest that a test waits for anything. It is generous because only a failing test waits that long.
PATIENCE_SECONDS = 90
LOG_LINES_SHOWN = 40
# Below the ports that the embedded servers choose from, and those that the kernel gives to outgoing connections.
TEST_PORTS = range(12_000, 20_000)

_port_locks = []


def eventually(check, seconds=PATIENCE_SECONDS):
    """Call `check` until it returns a true value, and return that value. Fails the test after `seconds`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return value


def free_port():
    """Return a free loopback port that no other test process will be given while this one lives."""
    for port in random.SystemRandom().sample(TEST_PORTS, 100):
        # A server binds its port seconds after it is chosen. A Linux abstract socket is the lock for that time.
        lock = socket.socket(socket.AF_UNIX)
        try:
            lock.bind(f"\0foldline-test-port-{port}")
            socket.create_server((LOOPBACK, port)).close()
        except OSError:
            lock.close()
        else:
            _port_locks.append(lock)
            return port
    raise AssertionError(f"found no free port in {TEST_PORTS}")


def is_serving(port, path="/healthz"):
    """Return whether an HTTP server on this loopback port answers `path` with 200.

    An open port proves less: `foldline api` and `foldline flower` listen on theirs for a moment to check that it is
    free, and with several API processes it opens before any of them has started.
    """
    try:
        with closing(http.client.HTTPConnection(LOOPBACK, port, timeout=PATIENCE_SECONDS)) as connection:
            connection.request("GET", path)
            return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False


def clean_env(**env):
    """Return this process's environment without the developer's settings and keys, plus `env`. None unsets a name."""
    kept = {"FOLDLINE_CACHE_DIR", "FOLDLINE_CONDA_CHANNEL"}
    inherited = {k: v for k, v in os.environ.items() if k in kept or not k.startswith(("FOLDLINE_", "OPENAI_"))}
    return {name: str(value) for name, value in (inherited | env).items() if value is not None}


def run_cli(*arguments, env, input=None):
    """Run a `foldline` command to its end in a new interpreter, and capture its output."""
    command = [*FOLDLINE, *map(str, arguments)]
    return subprocess.run(command, env=env, input=input, capture_output=True, text=True, timeout=PATIENCE_SECONDS)


def children(pid):
    """Return the ids of a process's children, or an empty list if it has gone."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    return []


def alive(pid):
    """Return whether a process exists and is not a zombie."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


class Part:
    """One or more processes that a test can stop, kill or freeze together. A restarted part keeps its address."""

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
        """Ask the processes to stop, wait for them without killing any, and return their exit statuses."""
        for each in self.processes:
            each.ask_to_stop()
        eventually(lambda: not any(each.running for each in self.processes))
        return [each.status for each in self.processes]

    def crash(self):
        """Kill the processes and all their children at one moment, as when their machine dies."""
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
        """Pause the processes with SIGSTOP, so that their connections stay open but never answer."""
        self._signal(signal.SIGSTOP)

    def thaw(self):
        self._signal(signal.SIGCONT)

    def _signal(self, number):
        for each in self.processes:
            # Each Postgres backend has its own process group. Stop the parent first, so that it forks no new ones.
            each.signal_group(signal.SIGSTOP)
            for child in children(each.pid):
                with suppress(ProcessLookupError):
                    os.kill(child, number)
            each.signal_group(number)

    def log(self):
        return "".join(each.log.read_text(errors="replace") for each in self.processes if each.log.exists())


class Servers(ExitStack):
    """One Postgres and one Redis server, on which each stack gets databases of its own."""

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
        """Return the URL of a new database at the current schema, cloned from a template that is migrated once."""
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
    """Calls the API for one session. `request` returns any response; the other methods fail the test on an error."""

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
        """Wait until the session has no pending work, and return its status."""
        return eventually(lambda: None if (state := self.get(wait=5))["pending"] else state)

    def compact(self):
        response = self.request("POST", "/compact")
        assert response.status_code == 202, response.text
        return self.settle()


class Stack(ExitStack):
    """A running Foldline with its own databases, whose parts a test may add to and break.

    `apis`, `workers` and `beats` list its parts; `api`, `worker` and `beat` are the first of each.
    A worker is what one machine runs: a process for the index queue and one for the model queues.
    If `shared_servers` is None, the stack starts its own, and has them as the parts `postgres` and `redis`.
    Without a `fork_server`, each part starts in a new interpreter, as it does in production.
    """

    def __init__(self, folder, shared_servers, env, fork_server=None):
        super().__init__()
        self.folder, self._fork_server = folder, fork_server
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

    def _add(self, parts, processes, wait, url=None, forked=True):
        if forked and self._fork_server:
            processes = [ForkedProcess(each, self._fork_server) for each in processes]
        part = Part(*processes, url=url)
        parts.append(part)
        self.callback(part.kill)
        return part.start(wait)

    def add_api(self, *arguments, wait=True, forked=True, **env):
        port = free_port() if self.apis else self._port
        api = Parts(self.env | env, self.folder).listening(f"api-{len(self.apis)}", port, "api", *arguments)
        api.is_ready = lambda: is_serving(port)
        return self._add(self.apis, [api], wait, url=f"http://{LOOPBACK}:{port}", forked=forked)

    def add_worker(self, index=True, models=True, wait=True):
        name, pools = f"worker-{len(self.workers)}", []
        if index:
            pools.append(self._parts.beating(f"{name}-index", "worker", "--queues=index", "--concurrency=1"))
        if models:
            pools.append(self._parts.beating(f"{name}-models", "worker", "--queues=fast,strong"))
        return self._add(self.workers, pools, wait)

    def add_beat(self, wait=True):
        return self._add(self.beats, [self._parts.beating(f"beat-{len(self.beats)}", "beat")], wait)

    def launch(self, apis, workers, beats):
        """Start this many parts of each kind at once, and wait until all are ready."""
        adders = [self.add_api] * apis + [self.add_worker] * workers + [self.add_beat] * beats
        for part in [add(wait=False) for add in adders]:
            part.wait_until_ready()

    def session(self, id=None):
        return Session(self.http, id)

    def cli(self, *arguments, input=None, **env):
        """Run a `foldline` command against this stack."""
        return run_cli(*arguments, env=self.env | env, input=input)

    def log_tails(self):
        """Yield the name and the last lines of each log, for the report of a failed test."""
        for log in sorted(self.folder.glob("*.log")):
            if lines := log.read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:]:
                yield log.name, "\n".join(lines)
