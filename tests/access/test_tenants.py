"""Every route of the OpenAPI schema, as each kind of caller who must not get in."""

import json
import re

import pytest
from sqlalchemy import select

from foldline_core.store.tables import metadata
from tests import talk
from tests.access.callers import bearer, fill, log_lines, new_key, refusal, row_counts, transaction
from tests.stack import eventually

OPEN = {"/healthz", "/readyz"}
SECRET = "heliotrope"
SESSION = "plans"
# A route with a new required parameter or body fails the walk until it has a valid one here.
VALUES = {"id": SESSION, "version": 1, "seq": 1, "from": 1, "q": "code word", "user": "ann", "file": "f"}
VALUES |= {"item": "1-0", "branch": "none", "base": "notes", "document": "a", "scope": "conversations"}
BODIES = {
    "post_turns": {"messages": [talk.user("Hello.")]},
    "put_session": {"budget": 999},
    "fork_session": {"id": "copy"},
    "add_pin": {"text": "Be brief."},
    "reword_memory_item": {"text": "Be brief."},
    "reword_user_memory_item": {"text": "Be brief."},
    "put_document": {"text": "Be brief."},
}


@pytest.fixture(scope="module")
def stack(start_module_foldline):
    stack = start_module_foldline()
    stack.http.headers.update(new_key(stack, "acme"))
    session = fill(stack.session(SESSION), SECRET)
    VALUES["pin"] = session.get("/pins")["pins"][0]["id"]
    VALUES["item"] = session.get("/memory")["items"][0]["id"]
    session.post([talk.user(f"Take back {SECRET}.")])
    session.request("DELETE", "/turns", params={"from": session.get()["last_seq"], "branch": True})
    VALUES["branch"] = session.get("/branches")["branches"][0]["id"]
    session.put(remember=True)
    session.settle()
    session.context()
    stack.http.put("/v1/knowledge/notes/documents/a", json={"text": f"The code word is {SECRET}."})
    eventually(lambda: not stack.http.get("/v1/knowledge").json()["bases"][0]["pending"])
    assert SECRET in stack.http.get("/v1/users/ann/memory").text
    BODIES["import_session"] = [json.loads(session.request("GET", "/export").text.splitlines()[0]) | {"policy": {}}]
    return stack


def walk(stack, key, methods=None, **extra):
    """Each route's path template, and its answer to a valid request that bears `key`."""
    schema = stack.http.get("/openapi.json").json()
    assert len(schema["paths"]) > 20
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            if path in OPEN or (methods and method not in methods):
                continue
            required = [p["name"] for p in operation.get("parameters", ()) if p.get("required") and p["in"] == "query"]
            request = stack.http.build_request(
                method,
                path.format(**VALUES),
                params={name: VALUES[name] for name in required} | extra,
                json=BODIES[operation["operationId"]] if "requestBody" in operation else None,
            )
            del request.headers["Authorization"]
            request.headers.update(key)
            yield f"{method} {path}", stack.http.send(request)


def stored(stack, tenant="acme"):
    """Every row of the tenant's sessions, but for the counts of reads, which are written in the background."""
    sessions = metadata.tables["sessions"]
    own = select(sessions.c.pk).where(sessions.c.tenant == tenant)
    with transaction(stack.database_url) as connection:
        rows = {
            name: sorted(map(repr, connection.execute(table.select().where(table.c[key].in_(own)))))
            for name, table in metadata.tables.items()
            for key in ("pk" if name == "sessions" else "session",)
            if key in table.c and name != "readings"
        }
    return rows | {"document": stack.http.get("/v1/knowledge/notes/documents/a").text}


def test_the_schema_asks_for_a_key_on_every_route_but_the_probes(stack):
    schema = stack.http.get("/openapi.json").json()
    assert schema["components"]["securitySchemes"]["key"]["scheme"] == "bearer"
    open_ = {path for path, each in schema["paths"].items() if any(not op["security"] for op in each.values())}
    assert open_ == OPEN


@pytest.mark.parametrize(
    ("key", "code"),
    [({}, "key_missing"), ({"Authorization": "Basic YTpi"}, "key_missing"), (bearer("fl_0"), "key_invalid")],
)
def test_no_route_answers_without_a_key(stack, key, code):
    for route, response in walk(stack, key):
        assert refusal(response) == (401, code), route
        assert response.headers["WWW-Authenticate"].startswith("Bearer")


@pytest.mark.parametrize(
    "path", ["/metrics/", "/metrics%0A", "/%761/sessions", "//v1/sessions", "/docs/%2E%2E/metrics"]
)
def test_no_other_spelling_of_a_path_gets_past(stack, path):
    assert stack.http.get(stack.url + path, headers={"Authorization": ""}).status_code in (401, 404)


def test_the_probes_the_reference_and_the_inspector_need_no_key(stack):
    anonymous = {"Authorization": ""}
    files = re.findall(r'(?:src|href)="([^"]+)"', stack.http.get("/docs", headers=anonymous).text)
    assert files
    assert all(file.startswith("/") for file in files)
    for path in (*OPEN, "/", "/openapi.json", *files):
        assert stack.http.get(path, headers=anonymous, follow_redirects=True).status_code == 200, path


def test_a_read_only_key_reads_everything_and_changes_nothing(stack):
    key, before = new_key(stack, "acme", read_only=True), stored(stack)
    for route, response in walk(stack, key):
        if route == "get /metrics":
            assert refusal(response) == (403, "key_not_operator")
        elif route.startswith("get"):
            assert response.status_code == 200, (route, response.text)
        else:
            assert refusal(response) == (403, "key_read_only"), route
    assert stored(stack) == before


def test_no_route_deletes_anything_when_it_is_given_a_parameter_that_it_does_not_know(stack):
    before = stored(stack)
    refused = {route: refusal(response) for route, response in walk(stack, stack.http.headers, {"delete"}, to=1)}
    for path in ("/rebuild", "/summaries/1/rollback", f"/branches/{VALUES['branch']}/restore"):
        refused[path] = refusal(stack.session(SESSION).request("POST", path, params={"dry_run": True}))
    for options in ({"params": "from=2&from=9"}, {"params": {"from": 2}, "json": {"to": 2}}):
        refused[str(options)] = refusal(stack.session(SESSION).request("DELETE", "/turns", **options))
    assert len(refused) >= 12
    assert set(refused.values()) == {(422, "unknown_parameter")}
    assert stored(stack) == before


def test_another_tenant_sees_nothing_and_changes_nothing(stack):
    before = stored(stack)
    seen_by_owner = [SECRET in response.text for _, response in walk(stack, stack.http.headers, {"get"})]
    assert sum(seen_by_owner) >= 8
    key = new_key(stack, "rival")
    for route, response in walk(stack, key):
        assert SECRET not in response.text, route
        assert response.status_code != 422, (route, response.text)
        if route.startswith("get") and "{id}" in route:
            assert refusal(response) == (404, "session_not_found"), route
        assert stack.http.delete(f"/v1/sessions/{SESSION}", headers=key).status_code == 204
    assert stored(stack) == before


def test_recall_and_the_notes_on_a_user_never_cross_tenants(stack):
    policy = {"user": "ann", "remember": True, "recall": "auto", "knowledge": ["notes"]}
    for key, is_owner in ((new_key(stack, "rival"), False), ({}, True)):
        session = stack.session()
        session.request("PUT", json=policy, headers=key)
        session.request("POST", "/turns", json={"messages": [talk.user("What is my code word?")]}, headers=key)
        assert (SECRET in session.request("GET", "/context", headers=key).text) == is_owner
        session.request("DELETE", headers=key)


def test_two_tenants_may_use_one_id_and_one_user(stack):
    key = new_key(stack, "twin")
    session = stack.session(SESSION)
    assert session.request("PUT", json={"user": "ann"}, headers=key).status_code == 200
    posted = session.request(
        "POST",
        "/turns",
        json={"messages": [talk.user("My code word is mauve.")]},
        headers=key | {"Idempotency-Key": "first"},
    )
    assert posted.json() == {"first_seq": 1, "last_seq": 1}
    eventually(lambda: "mauve" in stack.http.get("/v1/search?user=ann&q=code+word", headers=key).text)
    assert not [route for route, response in walk(stack, key, {"get"}) if SECRET in response.text]
    assert not [route for route, response in walk(stack, stack.http.headers, {"get"}) if "mauve" in response.text]


def test_logs_are_json_with_ids_and_hold_no_text_or_key(stack):
    session = stack.session(SESSION)
    own = session.request("GET", "/search", params={"q": SECRET}, headers={"X-Request-ID": "trace-7"})
    made = session.request("POST", "/turns", json={"messages": [{"role": SECRET}]}, headers={"X-Request-ID": '"a b'})
    assert own.headers["X-Request-ID"] == "trace-7"
    assert re.fullmatch("[0-9a-f]{16}", made.headers["X-Request-ID"])
    eventually(lambda: made.headers["X-Request-ID"] in stack.api.log())

    (line,) = [line for line in log_lines(stack.api) if line.get("request") == "trace-7"]
    wanted = {"route": "/v1/sessions/{id}/search", "status": 200, "tenant": "acme", "session_id": SESSION}
    assert wanted.items() <= line.items()
    logs = stack.api.log() + stack.worker.log()
    assert SECRET not in logs
    assert stack.http.headers["Authorization"].split()[1] not in logs


def test_deleting_the_sessions_leaves_no_row_of_them_in_any_table(stack):
    filled = eventually(lambda: (counts := row_counts(stack.database_url))["readings"] and counts)
    assert all(filled[name] for name in ("turns", "digests", "chunks", "versions", "facts", "folds", "pins", "prompts"))
    for tenant in ("acme", "rival", "twin"):
        key = new_key(stack, tenant)
        assert stack.http.delete("/v1/knowledge/notes", headers=key).status_code == 204
        for session in stack.http.get("/v1/sessions", headers=key).json()["sessions"]:
            assert stack.http.delete(f"/v1/sessions/{session['id']}", headers=key).status_code == 204
    assert {name for name, count in row_counts(stack.database_url).items() if count} == {"api_keys"}
