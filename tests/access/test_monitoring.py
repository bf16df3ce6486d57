"""Metrics, logs and stopping."""

import json
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from foldline_cli.stack.network import is_listening
from foldline_core.runtime.settings import Settings
from foldline_core.store.tables import audits
from tests import talk
from tests.access.callers import begin_post, fill, log_lines, refusal, status, transaction
from tests.fake_model import FakeModel
from tests.stack import eventually

ROOT = Path(__file__).parents[2]


def scrape(stack):
    """On a connection of its own, which any of the API's processes may take."""
    response = stack.http.get("/metrics", headers={"Connection": "close"})
    samples = [sample for family in text_string_to_metric_families(response.text) for sample in family.samples]

    def total(name, **labels):
        found = [s.value for s in samples if s.name == f"foldline_{name}" and labels.items() <= s.labels.items()]
        assert found, f"no series {name} {labels}"
        return sum(found)

    return total


def test_metrics_follow_the_backlog_the_models_and_the_audits(start_foldline):
    with FakeModel() as model:
        stack = start_foldline(workers=0, **model.env)
        assert scrape(stack)("jobs") == scrape(stack)("model_calls_total") == scrape(stack)("drift_findings") == 0
        sessions = [stack.session() for _ in range(3)]
        for session in sessions:
            session.post(talk.chat(2))
        behind = scrape(stack)
        assert behind("jobs") == behind("jobs", kind="index", state="waiting") == 3
        assert behind("backlog_turns", kind="index") == 12
        assert behind("oldest_job_age_seconds", kind="index") > 0

        model.set("fast", "garbage", times=1)
        stack.add_worker()
        fill(sessions[0])
        for session in sessions:
            session.settle()
        done = scrape(stack)
        assert done("backlog_turns") == done("oldest_job_age_seconds") == 0
        for tier in ("fast", "strong"):
            calls = [request for request in model.requests if request.model == tier]
            assert done("model_calls_total", tier=tier) == len(calls) > 0
            assert done("model_tokens_total", tier=tier, direction="input") == sum(c.input_tokens for c in calls)
        assert done("model_failures_total", tier="fast") == 1

        with transaction(stack.database_url) as connection:
            audited = connection.execute(audits.update().values(serious=2)).rowcount
        assert scrape(stack)("drift_findings") == 2 * audited > 0

    served = set(re.findall(r"# TYPE (\w+)", stack.http.get("/metrics").text))
    assert served == set(re.findall(r"^\| `(foldline_\w+)`", (ROOT / "docs/reference/metrics.md").read_text(), re.M))


def test_any_of_several_processes_counts_the_requests_of_all(start_foldline):
    stack = start_foldline(apis=0, workers=0, beats=0)
    stack.add_api("--workers=2", forked=False)

    def ask(number):
        return httpx.get(f"{stack.url}/v1/sessions/private-{number}", trust_env=False, timeout=90).status_code

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(ask, range(40))) == {404}
    labels = {"method": "GET", "route": "/v1/sessions/{id}", "status": "404"}
    eventually(lambda: len(log_lines(stack.api)) == 40)
    assert {scrape(stack)("request_duration_seconds_count", **labels) for _ in range(10)} == {40}
    assert "private" not in stack.http.get("/metrics").text
    stack.api.stop()


def test_stopping_finishes_the_requests_under_way_and_tells_those_that_wait_to_retry(start_foldline):
    stack = start_foldline(workers=0, beats=0)
    session, body = stack.session(), json.dumps({"messages": [talk.user("Hello.")]}).encode()
    with begin_post(stack, session.path, len(body)) as quick, begin_post(stack, session.path, len(body)) as stalled:
        assert status(quick) == status(stalled) == 100
        (process,) = stack.api.processes
        process.signal_group(signal.SIGTERM)
        eventually(lambda: not is_listening(httpx.URL(stack.url).port))
        quick.sendall(body)
        assert status(quick) == 202
        answer = stalled.makefile("rb").read().lower()
    assert answer.startswith(b"http/1.1 503")
    assert b"retry-after" in answer
    eventually(lambda: not stack.api.running)


def test_a_fault_is_a_problem_document_and_a_log_line_with_one_id_and_no_text(start_foldline):
    stack = start_foldline(workers=0, beats=0)
    with transaction(stack.database_url) as connection:
        connection.exec_driver_sql("ALTER TABLE turns ADD CHECK (seq < 0)")
    failed = stack.session().request("POST", "/turns", json={"messages": [talk.user("heliotrope")]})
    assert refusal(failed) == (500, "internal_error")
    (line,) = [line for line in log_lines(stack.api) if line["level"] == "error"]
    assert line["request"] == failed.headers["X-Request-ID"]
    assert "CheckViolation" in line["exception"]
    assert "heliotrope" not in stack.api.log()


def test_every_setting_is_documented():
    documented = set(re.findall(r"`((?:FOLDLINE|OPENAI)_\w+)`", (ROOT / "docs/reference/settings.md").read_text()))
    declared = {field.validation_alias or f"FOLDLINE_{name.upper()}" for name, field in Settings.model_fields.items()}
    source = "".join(path.read_text() for part in ("cli", "client") for path in (ROOT / part).rglob("*.py"))
    assert documented == declared | set(re.findall(r'"(FOLDLINE_\w+)"', source))
