import json
import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from foldline_cli.stack.network import LOOPBACK
from foldline_cli.stack.parts import FOLDLINE
from foldline_cli.stack.process import LOG_KEPT_BYTES
from tests.stack import (
    PATIENCE_SECONDS,
    Session,
    alive,
    children,
    clean_env,
    eventually,
    free_port,
    is_serving,
    run_cli,
)

EXAMPLE = Path(__file__).parents[2] / "examples/trip.json"


class Up:
    def __init__(self, folder, **env):
        self.port, self.flower_port, self.output = free_port(), free_port(), folder.with_suffix(".txt")
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.env = clean_env(FOLDLINE_DATA_DIR=folder, FOLDLINE_URL=self.url, **env)
        self.session = Session(httpx.Client(base_url=self.url, timeout=PATIENCE_SECONDS, trust_env=False), "trip")

    def start(self):
        command = [*FOLDLINE, "up", f"--port={self.port}", f"--flower-port={self.flower_port}"]
        with self.output.open("w") as output:
            self.process = subprocess.Popen(command, env=self.env, stdout=output, stderr=output)
        eventually(lambda: "Try it" in self.output.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.output.read_text()
        eventually(lambda: is_serving(self.port) and is_serving(self.flower_port, "/healthcheck"))
        return self

    def family(self):
        """The command line of each of its descendants, by process id."""
        found, unvisited = {}, [self.process.pid]
        while unvisited:
            pid = unvisited.pop()
            with suppress(FileNotFoundError, ProcessLookupError):
                found[pid] = Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ")
                unvisited += children(pid)
        return found


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    started = []

    def start(**env):
        started.append(Up(tmp_path_factory.mktemp("up") / "data", **env))
        return started[-1].start()

    yield start
    for each in started:
        each.process.terminate()
        each.process.wait()
        each.session.http.close()


@pytest.fixture(scope="module")
def up(launch):
    return launch()


def test_the_example_goes_in_and_a_compressed_context_comes_out(up):
    assert run_cli("import", EXAMPLE, "--session", "trip", env=up.env).returncode == 0
    up.session.settle()
    context = json.loads(run_cli("context", "trip", "--budget", 1000, "--json", env=up.env).stdout)
    assert context["tokens"] <= 1000
    assert "summarized" in {span["as"] for span in context["coverage"]}
    assert "QX7R2M" in json.dumps(context["messages"])


def test_the_printed_addresses_and_curl_lines_work(up):
    welcome = up.output.read_text()
    assert re.search(r"Tiers +local only", welcome)
    assert httpx.get(re.search(r"Flower +(\S+)", welcome)[1], trust_env=False).status_code == 200
    post, read = re.findall(r"curl .*", welcome)
    subprocess.run(f"{post} --fail --noproxy '*'", shell=True, check=True, capture_output=True)
    assert b"14C" in subprocess.run(f"{read} --noproxy '*'", shell=True, capture_output=True).stdout


def test_flower_lists_every_queue_after_a_cold_start(up):
    page = httpx.get(f"http://127.0.0.1:{up.flower_port}/broker", trust_env=False, timeout=30).text
    assert [queue for queue in ("index", "fast", "strong") if f'id="{queue}"' not in page] == []


def test_sweeps_are_sent(up):
    page = f"http://127.0.0.1:{up.flower_port}/tasks/datatable?draw=1&start=0&length=50&search[value]="
    order = "&order[0][column]=0&columns[0][data]=name&order[0][dir]=asc"
    eventually(lambda: "foldline.sweep" in httpx.get(page + order, trust_env=False).text)


def test_the_workers_give_way_to_requests(up):
    niceness = {
        part: {
            os.getpriority(os.PRIO_PROCESS, pid) for pid, line in up.family().items() if f"foldline_cli {part}" in line
        }
        for part in ("api", "worker")
    }
    own = os.getpriority(os.PRIO_PROCESS, up.process.pid)
    assert niceness["api"] == {own}
    assert min(niceness["worker"]) >= 10


def test_check_finds_the_embedded_servers(up):
    result = run_cli("check", env=up.env)
    assert result.returncode == 0, result.stdout
    assert "pgvector" in result.stdout


def test_a_data_folder_in_use_is_refused_and_left_running(up):
    result = run_cli("up", "--port", free_port(), "--flower-port", free_port(), env=up.env)
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1
    assert f"in use by process {up.process.pid}" in result.stderr
    assert up.session.http.get("/readyz").status_code == 200


def test_a_second_folder_runs_beside_it_on_a_database_of_its_own_and_ctrl_c_stops_it(up, launch, empty_database_url):
    other = launch(FOLDLINE_DATABASE_URL=empty_database_url.replace("postgresql://", "postgres://"))
    Session(other.session.http, "elsewhere").post([{"role": "user", "content": "Hello"}])
    assert up.session.http.get("/v1/sessions/elsewhere").status_code == 404
    family = other.family()
    assert not any("bin/postgres" in command for command in family.values())
    assert any("redis-server" in command for command in family.values())

    other.process.send_signal(signal.SIGINT)
    assert other.process.wait(PATIENCE_SECONDS) == 0
    eventually(lambda: not any(map(alive, family)))


def test_a_full_log_is_set_aside_while_its_part_runs(up):
    log = Path(up.env["FOLDLINE_DATA_DIR"], "logs/api.log")
    with log.open("ab") as file:
        file.write(b"\n" * (LOG_KEPT_BYTES + 1))
    eventually(lambda: log.stat().st_size < LOG_KEPT_BYTES)
    assert log.with_suffix(".old").stat().st_size > LOG_KEPT_BYTES
    up.session.http.get("/v1/sessions", headers={"X-Request-ID": "after-the-trim"})
    eventually(lambda: "after-the-trim" in log.read_text())


def test_a_part_that_dies_is_reported_and_restarted(up):
    (api,) = (pid for pid, command in up.family().items() if "foldline_cli api" in command)
    os.kill(api, signal.SIGKILL)
    eventually(lambda: "api was ended by signal 9" in up.output.read_text())
    eventually(lambda: is_serving(up.port))
    assert up.session.http.get("/readyz").status_code == 200


@pytest.mark.parametrize("ending", ["SIGTERM", "kill -9 of up", "kill -9 of everything"])
def test_turns_outlive_any_ending_and_no_process_does(up, ending):
    session = Session(up.session.http)
    session.post([{"role": "user", "content": ending}])
    family = up.family()
    for pid in family if ending == "kill -9 of everything" else [up.process.pid]:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM if ending == "SIGTERM" else signal.SIGKILL)
    assert up.process.wait(PATIENCE_SECONDS) == (0 if ending == "SIGTERM" else -signal.SIGKILL)

    up.start()
    assert not any(map(alive, family))
    assert session.context()["messages"] == [{"role": "user", "content": ending}]
