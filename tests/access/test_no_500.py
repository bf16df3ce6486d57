"""No input gets a 500: awkward values in every parameter and field, and then whatever Schemathesis comes up with."""

import json
import subprocess
import sys
from urllib.parse import quote

import pytest

from tests.access.callers import JSON, fill, log_lines
from tests.stack import PATIENCE_SECONDS

TEXTS = ["", " ", "\x00", "a\x00b", "%", "\\", "-1", "0", "2147483648", "9" * 30, "1e999", "nan", "inf", "²", "😀"]
TEXTS += ["0001-01-01", "9999-12-31", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"]
FIELDS = [*TEXTS[:4], "\ud83d", -1, 0, 2**31, 10**30, 1e308, 5e-324, None, True, [], ["\x00"], {"\x00": "\x00"}]
VALID = {"version": 1, "seq": 1, "pin": "none", "from": 9_999, "q": "code word", "user": "ann", "file": "f"}
VALID |= {"scope": "graph", "base": "notes"}
BODIES = {
    "post_turns": {"messages": [{"role": "user", "content": "Hello."}]},
    "fork_session": {"id": "copy"},
    "add_pin": {"text": "Be brief."},
    "put_session": {},
    "reword_memory_item": {"text": "Be brief."},
    "put_document": {"text": "Be brief."},
}
SCHEMATHESIS = """
[parameters]
"path.id" = "fuzzed"
"query.wait" = 0
# A fuzzed text can make the URL too long for the HTTP server, which then answers before Foldline can.
"query.q" = "code word"
"""


@pytest.fixture(scope="module")
def stack(start_module_foldline):
    return start_module_foldline(FOLDLINE_LOG_LEVEL="debug")


@pytest.fixture(scope="module")
def schema(stack):
    return stack.http.get("/openapi.json").json()


def operations(schema):
    return [(method, path, each) for path, methods in schema["paths"].items() for method, each in methods.items()]


def faults(stack):
    return [line for line in log_lines(stack.api) if line["level"] == "error"]


def test_awkward_parameters(stack, schema):
    session, failed = fill(stack.session()), []
    for method, path, operation in operations(schema):
        parameters = [each for each in operation.get("parameters", ()) if each["in"] != "header"]
        valid = {each["name"]: VALID.get(each["name"], session.id) for each in parameters if each.get("required")}
        for name, text in ((each["name"], text) for each in parameters for text in TEXTS):
            if name in ("id", "wait") and text not in ("\x00", "nan", "inf"):
                continue
            values = valid | {name: text}
            url = path.format(**{name: quote(str(value), safe="") for name, value in values.items()})
            query = {name: value for name, value in values.items() if f"{{{name}}}" not in path}
            body = BODIES.get(operation["operationId"])
            if stack.http.request(method, url, params=query, json=body).status_code >= 500:
                failed.append((method, path, name, text))
    assert not failed


def test_awkward_fields(stack, schema):
    session, failed, tried = fill(stack.session()), [], 0
    names = {"id": session.id, "base": "notes", "document": "a", "item": session.get("/memory")["items"][0]["id"]}
    for method, path, operation in operations(schema):
        if (valid := BODIES.get(operation["operationId"])) is None:
            continue
        shape = operation["requestBody"]["content"]["application/json"]["schema"]
        shape = shape.get("anyOf", [shape])[0]
        shape = schema["components"]["schemas"][shape["$ref"].rpartition("/")[2]] if "$ref" in shape else shape
        for name, value in ((name, value) for name in shape["properties"] for value in FIELDS):
            body, tried = json.dumps(valid | {name: value}), tried + 1
            answers = [stack.http.request(method, path.format(**names), content=body, headers=JSON)]
            if answers[0].is_success:
                answers += [session.request("GET", path) for path in ("/context", "/stats", "/pins")]
            failed += [(answer.request.url.path, body) for answer in answers if answer.status_code >= 500]
    assert tried > 300
    assert not failed


def test_schemathesis(stack, schema, tmp_path):
    fill(stack.session("fuzzed"))
    (tmp_path / "schemathesis.toml").write_text(SCHEMATHESIS)
    (tmp_path / "openapi.json").write_text(json.dumps(schema))
    options = ["--phases=examples,fuzzing", "--max-examples=12", "--seed=1", "--generation-database=none"]
    options += ["--checks=not_a_server_error,content_type_conformance,response_schema_conformance"]
    options += ["--exclude-operation-id=delete_session", "--suppress-health-check=all", "--no-shrink"]
    options += [f"--request-timeout={PATIENCE_SECONDS}"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", "openapi.json", f"--url={stack.url}", *options]
    run = subprocess.run(command, cwd=tmp_path, env=stack.env | {"NO_PROXY": "*"}, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "generated" in run.stdout
    assert not faults(stack)
