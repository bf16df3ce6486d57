import json

import pytest

from tests.talk import assistant, chat, user

SECRET = "Remember: the locker code word is Zanzibar77."


@pytest.fixture
def told(session):
    """A session with something memorable at turn 41, folded, pinned and indexed."""
    session.put(budget=900)
    for part in (chat(20), [user(SECRET), assistant("Noted.")], chat(20, seed=1)):
        session.post(part)
        session.compact()
    session.request("POST", "/pins", json={"text": "Zanzibar77 opens it"})
    assert all("Zanzibar77" in text for text in everything(session))
    return session


def everything(session):
    answers = [session.get(path) for path in ("/turns", "/summaries", "/pins")]
    answers += [session.get("/search", q="locker code word"), session.context(query="locker code word")]
    return [json.dumps(answer) for answer in answers]


def test_nothing_from_beyond_a_rewind_survives(told):
    epoch = told.context()["epoch"]
    state = told.request("DELETE", "/turns", params={"from": 41}).json()
    assert epoch != state["epoch"] == told.context()["epoch"]
    assert state["last_seq"] == 40
    assert 0 < state["through_seq"] <= 40
    assert not any("Zanzibar" in text for text in everything(told))
    assert told.post(chat(10, seed=2))["first_seq"] == 41
    assert told.compact()["through_seq"] > 41
    assert not any("Zanzibar" in text for text in everything(told))


def test_a_fork_has_nothing_from_beyond_its_cut_and_leaves_its_source_alone(foldline, told):
    fork = foldline.session()
    state = told.request("POST", "/fork", json={"id": fork.id, "through": 40}).json()
    assert (state["last_seq"], state["policy"]["budget"]) == (40, 900)
    assert state["version"]
    assert fork.settle()["indexed_through"] == 40
    assert not any("Zanzibar" in text for text in everything(fork))
    assert all("Zanzibar77" in text for text in everything(told))
    assert told.request("POST", "/fork", json={"id": fork.id}).json()["code"] == "session_exists"


def test_regenerating_a_reply_keeps_the_cached_prefix(session):
    session.put(budget=1500)
    session.post([*chat(60), user("Which is cheapest?")])
    session.settle()
    before = session.context()
    session.post([assistant("The ferry.")])
    session.context()
    session.request("DELETE", "/turns", params={"from": 122})
    session.post([assistant("The night bus.")])
    after = session.context()
    assert (after["fold"], after["messages"]) == (before["fold"], [*before["messages"], assistant("The night bus.")])


def test_a_rewind_to_the_start_leaves_an_empty_session(told):
    state = told.request("DELETE", "/turns", params={"from": 1}).json()
    assert (state["last_seq"], state["version"], state["tokens"]) == (0, 0, 0)
    assert told.context()["messages"] == []
