"""Previews: what was served, what a read would get now, and where each message comes from."""

import pytest

from tests.talk import calls, chat, result, system, user


def test_an_old_turn_is_shown_with_the_budget_that_it_was_served_with(session):
    session.put(budget=900)
    session.post(chat(40))
    session.compact()
    then = session.context()
    session.post(chat(5, seed=1))
    session.put(budget=2_000)
    now = session.context()
    for served in (then, now):
        preview = session.context(at=served["last_seq"])
        assert (preview["messages"], preview["budget"]) == (served["messages"], served["budget"])
        assert "what_if" not in preview
    assert all(session.context(**look)["what_if"] for look in ({"at": 20}, {"at": 80, "budget": 2_000}, {"version": 1}))


def test_a_preview_of_now_has_the_current_pins_and_stores_nothing(session):
    session.post(chat(2))
    first = session.context()
    session.request("POST", "/pins", json={"text": "No stairs."})
    preview = session.context(preview=True)
    assert "No stairs." in preview["messages"][0]["content"]
    assert session.get("/stats")["reads"] == 1
    real = session.context()
    assert (real["messages"], real["fold"]) == (preview["messages"], first["fold"] + 1)


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("openai", [[1, 1], None, [2, 2], [3, 3], [4, 4], [5, 5], [6, 6]]),
        ("anthropic", [None, [2, 2], [3, 3], [4, 5], [6, 6]]),
        ("responses", [[1, 1], None, [2, 2], [3, 3], [3, 3], [4, 4], [5, 5], [6, 6]]),
    ],
)
def test_each_message_names_its_turns(session, format, expected):
    session.put(anchors=["A fact."])
    session.post([system("Hi."), user("ok"), calls("a", "b"), result("a", "ok"), result("b", "ok"), user("ok")])
    assert session.context(format=format, sources=True)["sources"] == expected
