"""The one-part commands, and `foldline check`."""

from contextlib import contextmanager

import httpx
import psycopg

from foldline_cli.stack.network import LOOPBACK
from foldline_cli.stack.parts import Parts
from foldline_cli.stack.supervisor import running
from tests.fake_model import FakeModel
from tests.stack import clean_env, eventually, free_port, is_serving, run_cli


@contextmanager
def flower(stack, logs, **env):
    port = free_port()
    process = Parts(stack.env | env, logs).listening("flower", port, "flower")
    process.is_ready = lambda: is_serving(port, "/healthcheck")
    with (
        running([process]),
        httpx.Client(base_url=f"http://{LOOPBACK}:{port}", trust_env=False, timeout=30) as http,
    ):
        yield http


def test_flower_shows_queues_and_tasks_but_not_to_a_web_page(foldline, tmp_path):
    with flower(foldline, tmp_path, FLOWER_UNAUTHENTICATED_API="true") as http:
        eventually(lambda: all(f'id="{queue}"' in http.get("/broker").text for queue in ("index", "fast", "strong")))
        table = {"draw": 1, "start": 0, "length": 10, "search[value]": ""}
        table |= {"order[0][column]": 0, "columns[0][data]": "name", "order[0][dir]": "desc"}
        eventually(lambda: "foldline.sweep" in http.post("/tasks/datatable", data=table).text)

        assert http.get("/", headers={"Host": "pages.example"}).status_code == 403
        assert http.post("/tasks/datatable", data=table, headers={"Origin": "https://pages.example"}).status_code == 403
        assert http.post("/api/task/revoke/none").status_code == 401


def test_flower_with_a_login_asks_for_it_is_read_only_and_knows_the_queues_of_absent_workers(start_foldline, tmp_path):
    with flower(start_foldline(apis=0, workers=0, beats=0), tmp_path, FOLDLINE_FLOWER_LOGIN="admin:a,b:c") as http:
        assert http.get("/broker", auth=("admin", "wrong")).status_code == 401
        assert http.get("/").status_code == 401
        assert http.get("/healthcheck").status_code == 200
        http.auth = ("admin", "a,b:c")
        assert http.get("/", headers={"Host": "flower.example"}).status_code == 200
        assert http.post("/api/task/revoke/none").status_code == 403
        assert all(f'id="{queue}"' in http.get("/broker").text for queue in ("index", "fast", "strong"))


def test_one_worker_command_keeps_32_model_calls_in_flight_and_still_indexes(start_foldline):
    talk = [
        {"role": ("user", "assistant")[i % 2], "content": f"Please send crate {i} of the blue tiles to the north yard."}
        for i in range(40)
    ]
    with FakeModel() as model:
        model.set(mode="hang")
        stack = start_foldline(workers=0, **model.env)
        worker = Parts(stack.env, stack.folder).beating("worker", "worker")
        with running([worker]):
            for session in [stack.session() for _ in range(34)]:
                session.post(talk)
                session.request("POST", "/compact")
            eventually(lambda: model.in_flight == 32)

            late = stack.session()
            late.post(talk[:2])
            eventually(lambda: late.get("/search", q="tiles")["indexed_through"] == 2)
            assert model.in_flight == 32
            model.set(mode="faithful")


def test_check_follows_a_database_from_empty_to_too_new(servers, empty_database_url, tmp_path):
    env = clean_env(
        FOLDLINE_DATABASE_URL=empty_database_url, FOLDLINE_REDIS_URL=servers.redis.url, FOLDLINE_DATA_DIR=tmp_path
    )
    empty = run_cli("check", env=env)
    assert empty.returncode == 1
    assert "Run `foldline migrate`" in empty.stdout

    assert run_cli("migrate", env=env).returncode == 0
    assert run_cli("check", env=env).returncode == 0

    with psycopg.connect(empty_database_url) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "Upgrade Foldline" in run_cli("check", env=env).stdout
    for command in ("migrate", "worker"):
        refused = run_cli(command, env=env)
        assert refused.returncode == 1
        (line,) = refused.stderr.splitlines()
        assert "Upgrade Foldline" in line


def test_check_names_the_model_that_fails(foldline):
    with FakeModel() as model:
        model.set("strong", "unknown_model")
        result = foldline.cli("check", **model.env)
    assert result.returncode == 1
    assert [line.split()[1] for line in result.stdout.splitlines() if line.startswith("FAIL")] == ["strong"]
