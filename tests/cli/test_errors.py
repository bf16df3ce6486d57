"""Whatever stops a command is told in one line."""

import socket

import pytest

from foldline_cli.stack.network import LOOPBACK
from tests.stack import clean_env, free_port, run_cli

CLOSED = f"{LOOPBACK}:{free_port()}"
NO_SERVERS = {"FOLDLINE_DATABASE_URL": f"postgres://me:hunter2@{CLOSED}/db", "FOLDLINE_REDIS_URL": f"redis://{CLOSED}"}


@pytest.fixture
def refusal(tmp_path):
    def run(*arguments, **env):
        defaults = {"FOLDLINE_DATA_DIR": tmp_path / "data", "FOLDLINE_URL": f"http://{CLOSED}"}
        if arguments[0] == "up":
            arguments = ("up", "--port", free_port(), "--flower-port", free_port(), *arguments[1:])
        result = run_cli(*arguments, env=clean_env(**(defaults | env)))
        *progress, line = result.stderr.splitlines()
        assert result.returncode == 1
        assert all(earlier.startswith("Installing") for earlier in progress), result.stderr
        assert line.startswith("foldline: ")
        assert "hunter2" not in line
        return line

    return run


@pytest.mark.parametrize(
    ("command", "env", "cause"),
    [
        ("up", {"FOLDLINE_FAST_WINDOW": "wide"}, "FOLDLINE_FAST_WINDOW is not valid"),
        ("up", NO_SERVERS, "Check FOLDLINE_DATABASE_URL"),
        ("up", {"FOLDLINE_REDIS_URL": f"redis://:hunter2@{CLOSED}"}, "Check FOLDLINE_REDIS_URL"),
        ("up --data-dir /dev/null/data", {}, "Choose another with --data-dir"),
        ("api", {}, "FOLDLINE_DATABASE_URL is not set"),
        ("migrate", {"FOLDLINE_DATABASE_URL": f"mysql://me:hunter2@{CLOSED}"}, "Write it as postgresql://"),
        ("migrate", {"FOLDLINE_DATABASE_URL": f"postgres://me:hunter2%zz@{CLOSED}/db"}, "cannot be parsed"),
        ("beat", NO_SERVERS | {"FOLDLINE_REDIS_URL": f"redis://{CLOSED}/first"}, "FOLDLINE_REDIS_URL is not valid"),
        ("worker --queues index,slow", NO_SERVERS, "no queue 'slow'"),
        ("flower --host 0.0.0.0", {}, "needs a login"),
        ("flower", {"FOLDLINE_FLOWER_LOGIN": "hunter2"}, "USER:PASSWORD"),
        ("context chat", {}, "Start it with `foldline up`"),
        ("context chat", {"FOLDLINE_URL": CLOSED}, "FOLDLINE_URL is not valid"),
        ("import missing.json --session chat", {}, "Cannot read missing.json"),
        ("import --session chat", {}, "either a FILE or --example"),
    ],
)
def test_bad_settings_and_arguments(refusal, command, env, cause):
    assert cause in refusal(*command.split(), **env)


@pytest.mark.parametrize("option", ["--port", "--flower-port"])
def test_a_taken_port(refusal, option):
    with socket.create_server((LOOPBACK, 0)) as taken:
        port = taken.getsockname()[1]
        line = refusal("up", option, port)
    assert f"{port}: address already in use" in line
    assert line.endswith(f" {option}.")


def test_a_failed_download(refusal, tmp_path):
    line = refusal("up", FOLDLINE_CACHE_DIR=tmp_path / "cache", FOLDLINE_CONDA_CHANNEL=f"http://{CLOSED}/mirror")
    assert "Cannot download Postgres and Redis" in line
