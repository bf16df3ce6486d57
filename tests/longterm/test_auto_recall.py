"""`recall: "auto"`: what a request brings back by itself, and that it then stays in place."""

import json

import pytest

from tests.control.traces import done, served
from tests.formats.provider_rules import faults
from tests.longterm.visits import ask, visit
from tests.talk import assistant, calls, chat, result, user

TOLD = "The gardener hid the spare shed key under the cracked terracotta owl."
QUESTION = "Where did the gardener hide the spare shed key?"
HEADING = "Recalled for this request"


@pytest.fixture
def long_session(session):
    session.put(budget=2_000, recall="auto", recall_share=0.25)
    session.post(
        [*chat(5), user("Any news from the garden?"), assistant(f"{TOLD} " + "It rained. " * 30), *chat(120, 1)]
    )
    session.compact()
    assert "terracotta" not in served(session)
    return session


def test_a_request_recalls_what_it_asks_about_and_small_talk_recalls_nothing(long_session):
    for text in ("Thanks, that is all good.", "Please write a limerick about quantum penguins."):
        long_session.post([user(text)])
        assert HEADING not in served(long_session)
        long_session.post([assistant("Done.")])
    long_session.post([user(QUESTION)])
    context = long_session.context()
    assert context["tokens"] <= 2_000
    *_, recalled, request = context["messages"]
    assert "#12 assistant, 20" in recalled["content"]
    assert TOLD in recalled["content"]
    assert request == user(QUESTION)


@pytest.mark.parametrize("format", ["openai", "anthropic", "responses", "gemini"])
def test_what_was_recalled_stays_in_place_and_is_not_recalled_twice(foldline, name, format):
    visit(foldline, name, TOLD)
    session, _ = ask(foldline, QUESTION, user=name, recall="auto")
    before = session.context(format=format)["messages"]
    for new in ([calls("a"), result("a", "{}")], [assistant("Under the owl."), user(QUESTION)]):
        session.post(new)
        context = session.context(format=format)
        assert not faults(format, context["messages"])
        assert context["messages"][: len(before)] == before
        before = context["messages"]
    assert json.dumps(before).count("terracotta") == 1


def test_another_api_process_serves_the_same_recall(start_foldline, name):
    stack = start_foldline(apis=2, beats=0)
    visit(stack, name, TOLD)
    session, _ = ask(stack, QUESTION, user=name, recall="auto")
    first = session.context()["messages"]
    visit(stack, name, "The gardener moved the spare shed key to the porch.")
    assert session.http.get(f"{stack.apis[1].url}{session.path}/context").json()["messages"] == first


def test_signed_thinking_is_served_behind_the_prefix_that_it_was_signed_with(foldline, name):
    visit(foldline, name, TOLD)
    session = foldline.session()
    session.put(user=name, recall="auto")
    session.post([user(QUESTION)], format="anthropic")
    signed_with = session.context()["messages"]
    thinking = {"type": "thinking", "thinking": "The owl.", "signature": "c2ln"}
    reply = assistant([thinking, {"type": "tool_use", "id": "a", "name": "look", "input": {}}])
    session.post([reply, user([{"type": "tool_result", "tool_use_id": "a", "content": "Found."}])], format="anthropic")
    assert session.context()["messages"][:-1] == [*signed_with, reply]


def test_another_sessions_turn_comes_with_its_source_and_day_and_goes_when_erased(foldline, name):
    source = visit(foldline, name, TOLD)
    session, context = ask(foldline, QUESTION, user=name, recall="auto")
    assert f"session {source.id} #1 user, 2026-03-01: {TOLD}" in context
    for policy in ({"user": name}, {"user": f"{name}x", "recall": "auto"}, {"recall": "auto"}):
        assert "terracotta" not in ask(foldline, QUESTION, **policy)[1]

    done(source.request("DELETE", "/turns/1"))
    assert "terracotta" not in served(session)


def test_turns_that_await_a_review_are_not_recalled_elsewhere(foldline, name):
    visit(foldline, name, TOLD, review=True)
    assert "terracotta" not in ask(foldline, QUESTION, user=name, recall="auto")[1]


def test_an_old_session_is_found_among_many(foldline, name):
    visit(foldline, name, TOLD)
    others = [foldline.session() for _ in range(25)]
    for seed, other in enumerate(others):
        other.put(user=name)
        other.post(chat(2, seed))
    assert TOLD in ask(foldline, QUESTION, user=name, recall="auto")[1]


def test_the_agents_tool_reaches_every_source(foldline, client, name):
    visit(foldline, name, TOLD, "Always answer me in Flemish.")
    session = client.session(name)
    session.configure(user=name)

    def search(q, scope):
        return session.run_tool("foldline_search", {"q": q, "scope": scope})

    assert TOLD in json.loads(search("shed key", "conversations"))["recalled"][0]
    assert "Flemish" in json.loads(search("answer language", "notes"))["recalled"][0]
    assert search("shed key", "knowledge").startswith("Error: scope: this session's policy names no `knowledge`")
    assert search("shed key", "everywhere").startswith("Error: scope")
