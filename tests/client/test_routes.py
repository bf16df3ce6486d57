"""The methods, and their types against the API's own schema."""

import inspect
import io
import json
from datetime import date

import msgspec
import pytest

from foldline import TOOL_NAMES, AsyncSession, ConflictError, FoldlineError, NotFoundError, Session, _pages, types
from tests.client.talk import chat, settle, stored, summarize, user

SCHEMAS = {
    "SessionInfo": "SessionOut",
    "Excerpt": "TextOut",
    "Summary": "WholeSummaryOut",
    "Span": "Gap",
    "SourcedValue": "UserValue",
    "Attribute": "UserAttribute",
    "Action": "UserAction",
}


def test_the_types_have_the_fields_of_the_api(foldline):
    schemas = foldline.http.get("/openapi.json").json()["components"]["schemas"]
    results = {name: kind for name, kind in vars(types).items() if isinstance(kind, type(types.Lag))}
    for name in results.keys() - {"Struct", "_Result", "_Statement"}:
        schema = schemas.get(SCHEMAS.get(name, f"{name}Out")) or schemas[name]
        assert {field.encode_name for field in msgspec.structs.fields(results[name])} == set(schema["properties"]), name
    assert set(types.Policy.__annotations__) == set(schemas["Policy"]["properties"])


def test_both_kinds_of_method_show_their_contract():
    assert inspect.signature(Session.step) == inspect.signature(AsyncSession.step)
    assert "history" in Session.step.__doc__
    assert [inspect.iscoroutinefunction(kind.step) for kind in (Session, AsyncSession)] == [False, True]


def test_reading_a_session(client, id):
    session = client.session(id)
    session.configure(user=id, budget=600)
    session.post(chat(30))
    summarize(session)

    context, summary = session.context(), session.summary()
    assert context.version == summary.version == session.summaries(status="active")[-1].version
    assert (context.coverage[-1].last, context.coverage[-1].fate) == (60, "verbatim")
    assert session.diff(against=0).added
    assert session.topics()[0].first == 1
    assert all(audit.through_seq <= 60 for audit in session.audits())
    assert "AUR-70" in str(session.entities())
    assert id in str(client.entities(user=id))
    assert session.stats().tokens_served == context.tokens
    assert [turn.seq for turn in session.turns(3, 4)] == [3, 4]

    assert session.search("AUR-7004", role=["assistant"], since=date(2020, 1, 1), first=2).hits[0].seq == 10
    assert client.search("AUR-7004", user=id).hits[0].session == id
    assert "AUR-7004" in session.expand(10, keyword="aur-7004").text
    session.export(file := io.BytesIO())
    assert sum("AUR-7029" in str(json.loads(line)) for line in file.getvalue().splitlines())

    assert session.fork(f"{id}-copy", through=4).last_seq == 4
    assert session.roll_back(summary.version).version == summary.version
    assert session.rebuild().version == 0
    assert session.rewind(3).last_seq == 2
    assert stored(client.session(f"{id}-copy")) == chat(2)
    session.delete()
    with pytest.raises(NotFoundError, match="session_not_found"):
        session.export(io.BytesIO())


def test_only_a_held_version_can_be_decided_on(client, id):
    session = client.session(id)
    session.post(chat(30))
    summarize(session)
    for decide in (session.approve, session.reject):
        with pytest.raises(ConflictError):
            decide(session.info().version)


def test_lists_follow_their_pages(client, id, monkeypatch):
    monkeypatch.setattr(_pages, "PAGE_ITEMS", 2)
    ids = [client.session(f"{id}-{i}").configure(user=id).id for i in range(5)]
    assert [info.id for info in client.sessions(user=id, limit=100)] == ids
    assert [info.id for info in client.sessions(user=id, after=ids[0], limit=3)] == ids[1:4]


def test_the_tools_run(client, id):
    session = client.session(id, format="anthropic")
    session.post(chat(5))
    settle(session)
    assert tuple(tool["name"] for tool in session.tools()) == TOOL_NAMES
    hit = json.loads(session.run_tool("foldline_search", '{"q": "AUR-7003", "role": null, "user": "other"}'))["hits"][0]
    assert json.loads(session.run_tool("foldline_expand", {"seq": hit["seq"]}))["text"] == chat(5)[7]["content"]
    session.run_tool("foldline_pin", {"text": "No stairs.", "key": ""})
    assert "No stairs." in str(session.context().messages)


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("foldline_search", '{"q": ', "JSON object"),
        ("foldline_search", {}, "q: "),
        ("foldline_search", {"q": "x" * 100_000}, "URL"),
        ("foldline_expand", {"seq": "1/../../pins"}, "seq: "),
        ("foldline_expand", {"seq": 99}, "no turn 99"),
        ("foldline_pin", {"text": ["a"]}, "text: "),
    ],
)
def test_a_models_mistake_is_told_to_the_model(client, id, name, arguments, cause):
    client.session(id).post([user("Hello.")])
    result = client.session(id).run_tool(name, arguments)
    assert result.startswith("Error: ")
    assert cause in result


def test_the_callers_own_tool_is_not_run(client, id):
    with pytest.raises(FoldlineError, match="unknown_tool"):
        client.session(id).run_tool("lookup", {})
