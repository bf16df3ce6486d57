"""The life of a key, and when the API may run without one."""

import json
import subprocess
import sys

import httpx
import pytest

from foldline_api.gate.callers import prepare_keys
from foldline_core.errors import InvalidError
from foldline_core.runtime.settings import Settings
from foldline_core.store import keys
from foldline_core.store.tables import api_keys
from tests.access.callers import bearer, new_key, refusal, transaction
from tests.stack import PATIENCE_SECONDS, clean_env, eventually, free_port, run_cli

FIRST, SECOND = "a1" * 24, "b2" * 24


@pytest.fixture
def env(servers, database_url):
    return clean_env(FOLDLINE_DATABASE_URL=database_url, FOLDLINE_REDIS_URL=servers.redis.url)


def test_a_key_closes_every_api_process_and_revoking_it_opens_none(start_foldline):
    stack = start_foldline(apis=2, workers=0, beats=0)

    def statuses(headers=None):
        return {stack.http.get(f"{api.url}/v1/sessions/early", headers=headers).status_code for api in stack.apis}

    stack.session("early").put()
    assert statuses() == {200}

    created = stack.cli("keys", "create", "--name", "laptop")
    secret = created.stdout.strip()
    assert statuses(bearer(secret)) == statuses({"Authorization": f"bearer  {secret}"}) == {200}
    eventually(lambda: statuses() == {401})
    assert statuses(bearer(secret) | {"Host": "foldline.example", "X-Forwarded-For": "192.0.2.1"}) == {200}

    (listed,) = json.loads(stack.cli("keys", "list", "--json").stdout)
    assert (listed["tenant"], listed["name"], listed["read_only"]) == ("default", "laptop", False)
    assert listed["id"] in created.stderr
    with transaction(stack.database_url) as connection:
        assert secret.removeprefix("fl_")[:8] not in repr(connection.execute(api_keys.select()).all())

    assert "No key is left" in stack.cli("keys", "revoke", listed["id"]).stderr
    eventually(lambda: statuses(bearer(secret)) == {401})
    assert statuses() == {401}
    assert "revoked" in stack.cli("keys", "list").stdout


def test_a_key_that_calls_too_often_waits_and_others_do_not(start_foldline):
    stack = start_foldline(workers=0, beats=0, FOLDLINE_RATE_LIMIT=0.01)
    assert {stack.http.get("/v1/sessions").status_code for _ in range(5)} == {200}
    eager, other = new_key(stack), new_key(stack)
    assert stack.http.get("/v1/sessions", headers=eager).status_code == 200
    refused = stack.http.put("/v1/sessions/a", headers=eager)
    assert refusal(refused) == (429, "rate_limited")
    assert 1 <= int(refused.headers["Retry-After"]) <= 100
    assert stack.http.get("/v1/sessions", headers=other).json()["sessions"] == []


def test_the_api_does_not_start_off_loopback_without_a_key(env):
    refused = run_cli("api", "--host=0.0.0.0", f"--port={free_port()}", env=env | {"FOLDLINE_API_HOST": "127.0.0.1"})
    assert refused.returncode == 1
    (line,) = refused.stderr.splitlines()
    assert "foldline keys create" in line


def test_under_another_server_the_app_asks_for_a_key_even_on_loopback(env):
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "--factory", "foldline_api.app:create_app", f"--port={port}"]
    refused = subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert refused.returncode
    assert "needs a key" in refused.stderr


def test_the_bootstrap_key_opens_the_api(start_foldline):
    stack = start_foldline(workers=0, beats=0, FOLDLINE_BOOTSTRAP_KEY=f"{FIRST}\r\n")
    assert stack.http.put("/v1/sessions/a").status_code == 401
    assert stack.http.put("/v1/sessions/a", headers=bearer(FIRST)).status_code == 200


def test_a_new_bootstrap_key_revokes_the_old_and_a_revoked_one_stays_so(database_url):
    def live_after_start(secret):
        prepare_keys(connection, Settings(api_host="0.0.0.0", bootstrap_key=secret))
        return [each for each in (FIRST, SECOND) if keys.hash_secret(each.encode()) in keys.ring(connection).live]

    with transaction(database_url) as connection:
        assert live_after_start(FIRST) == live_after_start(FIRST) == [FIRST]
        assert live_after_start(SECOND) == live_after_start(FIRST) == [SECOND]
        keys.revoke(connection, SECOND)
        with pytest.raises(InvalidError, match="needs a key"):
            live_after_start(SECOND)


@pytest.mark.parametrize(
    ("arguments", "variables", "named"),
    [
        (["keys", "create", "--tenant", "Acme Inc"], {}, "--tenant"),
        (["keys", "revoke", "fl_hunter2"], {}, "foldline keys list"),
        (["api"], {"FOLDLINE_BOOTSTRAP_KEY": "hunter2"}, "FOLDLINE_BOOTSTRAP_KEY"),
        (["flower", "--host=0.0.0.0"], {}, "FOLDLINE_FLOWER_LOGIN"),
        (["flower", "--host="], {}, "FOLDLINE_FLOWER_LOGIN"),
        (["flower", "--host=0.0.0.0"], {"FOLDLINE_FLOWER_LOGIN": ":hunter2"}, "USER:PASSWORD"),
    ],
)
def test_a_refusal_is_one_line_that_names_the_remedy_and_no_secret(env, arguments, variables, named):
    refused = run_cli(*arguments, env=env | variables)
    assert refused.returncode == 1
    (line,) = refused.stderr.splitlines()
    assert named in line
    assert "hunter2" not in line


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "pages.example"},
        {"Host": "127.0.0.1.pages.example:8750"},
        {"Host": "0.0.0.0:8750"},
        {"Origin": "https://pages.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"X-Forwarded-For": "192.0.2.1"},
    ],
    ids=str,
)
def test_a_keyless_server_refuses_web_pages_and_proxies(foldline, session, headers):
    assert refusal(session.request("PUT", json={}, headers=headers)) == (403, "not_local")
    assert refusal(foldline.http.get("/v1/sessions", headers=headers)) == (403, "not_local")
    assert refusal(foldline.http.get("/metrics", headers=headers)) == (403, "not_local")
    assert session.request("GET").status_code == 404


@pytest.mark.parametrize("host", ["localhost:8750", "LOCALHOST", "[::1]:8750", "[::1]", "127.0.0.1:9000"])
def test_a_keyless_server_serves_its_own_pages(session, host):
    own = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    assert session.request("PUT", json={}, headers=own).status_code == 200


@pytest.mark.parametrize("kind", [None, "text/plain", "Text/Plain; x=application/json", "multipart/form-data; b=1"])
def test_a_body_that_a_form_could_send_is_refused(session, kind):
    body = b'{"messages": [{"role": "user", "content": "Hello."}]}'
    headers = httpx.Headers({"Content-Type": kind} if kind else {})
    for content in (body, iter([body])):
        assert refusal(session.request("POST", "/turns", content=content, headers=headers))[0] == 415
    assert session.request("GET").status_code == 404
