"""What Redis, Celery, Postgres, Compose and Windows need."""

import ssl
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
import yaml

from foldline_cli.errors import CommandError
from foldline_cli.stack import diagnosis
from foldline_core.runtime.broker import open_broker
from tests.talk import user

# Python on Windows lacks these modules and names.
AS_ON_WINDOWS = """
import os, signal, subprocess, sys
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
del os.killpg, os.geteuid, os.setpriority, signal.SIGKILL, signal.SIGHUP, signal.SIGCONT
from foldline_cli.main import main
main()
"""


def test_a_tls_broker_is_verified():
    options = open_broker("rediss://127.0.0.1:1/0").connection_for_write().ssl
    assert options["ssl_cert_reqs"] == ssl.CERT_REQUIRED


@pytest.mark.parametrize("name", ["CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL"])
def test_another_applications_celery_variables_are_ignored(monkeypatch, name):
    monkeypatch.setenv(name, "redis://127.0.0.1:2/0")
    app = open_broker("redis://127.0.0.1:1/0")
    assert (app.connection_for_read().port, app.connection_for_write().port) == (1, 1)


def test_a_pgvector_without_half_floats_is_refused(database_url):
    assert "pgvector" in diagnosis.database(database_url)
    with psycopg.connect(database_url) as connection:
        connection.execute("UPDATE pg_extension SET extversion = '0.6.2' WHERE extname = 'vector'")
    with pytest.raises(CommandError, match=r"Install 0\.7 or later"):
        diagnosis.database(database_url)


def test_compose_gives_each_secret_only_to_the_parts_that_need_it_and_lets_workers_reach_the_host():
    services = yaml.safe_load((Path(__file__).parents[2] / "docker-compose.yml").read_text())["services"]
    parts = {name: service for name, service in services.items() if "env_file" in service}

    def holders(secret):
        return {name for name, part in parts.items() if part["environment"].get(secret, "from .env")}

    assert holders("FOLDLINE_BOOTSTRAP_KEY") == {"api"}
    assert holders("POSTGRES_PASSWORD") == holders("FLOWER_PASSWORD") == set()
    (worker,) = holders("OPENAI_API_KEY")
    assert parts[worker]["extra_hosts"] == ["host.docker.internal:host-gateway"]


def test_on_windows_the_commands_that_call_a_server_work_and_up_says_where_to_go(foldline, session, tmp_path):
    def run(*arguments):
        command = [sys.executable, "-c", AS_ON_WINDOWS, *arguments]
        return subprocess.run(command, env=foldline.env, capture_output=True, text=True, input="", check=False)

    session.post([user("My seat is 14C.")])
    assert "14C" in run("context", session.id).stdout
    for arguments in (
        ("export", session.id, "-o", tmp_path / "a.jsonl"),
        ("import", tmp_path / "a.jsonl", "--session", f"{session.id}-copy"),
        ("run", "--", "true"),
    ):
        done = run(*arguments)
        assert done.returncode == 0, done.stderr
    assert "WSL, or start Foldline with Docker Compose" in run("up").stderr
