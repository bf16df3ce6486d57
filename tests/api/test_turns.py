import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.talk import assistant, chat, system, user


def stored(session):
    return [turn["message"] for turn in session.get("/turns")["turns"]]


def refusal(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()


def post(session, messages, key=None, **fields):
    headers = {"Idempotency-Key": key} if key else {}
    return session.request("POST", "/turns", json={"messages": messages, **fields}, headers=headers)


def test_turns_are_numbered_from_one_and_kept_as_posted(session):
    odd = {
        "zeta": 1,
        "content": "a\x00b <|endoftext|> \\u0000 中文",
        "role": "user",
        "created_at": "2025-03-01T09:30:00Z",
    }
    assert session.post([user("one")]) == {"first_seq": 1, "last_seq": 1}
    assert session.post([assistant("two"), odd]) == {"first_seq": 2, "last_seq": 3}
    assert json.dumps(stored(session)) == json.dumps([user("one"), assistant("two"), odd])


def test_half_an_emoji_becomes_a_replacement_character(session):
    body = b'{"messages": [{"role": "user", "content": "cut \\ud83d whole \\ud83d\\ude00"}]}'
    assert session.request("POST", "/turns", content=body, headers={"Content-Type": "application/json"}).is_success
    assert stored(session) == [user("cut \ufffd whole 😀")]


def test_turns_are_paged(session):
    session.post(chat(3))
    page = session.get("/turns", **{"from": 2, "to": 5, "limit": 3})
    assert ([turn["seq"] for turn in page["turns"]], page["next"]) == ([2, 3, 4], 5)
    assert session.get("/turns", **{"from": 5, "to": 5})["next"] is None
    assert session.get("/turns", **{"from": 7})["turns"] == []


def test_a_reposted_history_adds_only_what_is_new(session):
    history = chat(2)
    session.post(history[:3], start=1)
    dumped = [{"name": None, **message, "created_at": "2025-01-01"} for message in history[:3]]
    assert session.post([*dumped, history[3]], start=1) == {"first_seq": 1, "last_seq": 4}
    assert session.post(history, start=1) == {"first_seq": 1, "last_seq": 4}
    assert stored(session) == history


def test_a_gap_or_a_different_message_is_a_conflict_and_stores_nothing(session):
    session.post(chat(1))
    assert refusal(post(session, [user("x")], start=4), 409)["code"] == "sequence_gap"
    problem = refusal(post(session, [assistant("other"), user("new")], start=2), 409)
    assert (problem["code"], problem["seq"]) == ("turn_conflict", 2)
    assert stored(session) == chat(1)


def test_a_key_gives_its_first_answer_again(session):
    session.post([user("first")])
    first = post(session, [assistant("once")], "k")
    session.post([user("later")])
    assert post(session, [assistant("once")], "k").json() == first.json() == {"first_seq": 2, "last_seq": 2}
    assert refusal(post(session, [assistant("twice")], "k"), 409)["code"] == "idempotency_conflict"
    assert len(stored(session)) == 3


def test_racing_posts_are_each_stored_once_with_no_gap(session):
    def send(number):
        # Each goes twice, and a pin takes the path that locks the session.
        return post(session, [user(f"turn {number // 2}", pin=number // 2 % 5 == 0)], f"k{number // 2}").json()

    with ThreadPoolExecutor(8) as pool:
        receipts = list(pool.map(send, range(80)))
    turns = stored(session)
    assert receipts[::2] == receipts[1::2]
    assert [turns[receipt["first_seq"] - 1]["content"] for receipt in receipts[::2]] == [f"turn {n}" for n in range(40)]
    assert len(turns) == 40


def test_a_batch_is_all_or_nothing_and_its_error_names_the_message(session):
    problem = refusal(post(session, [user("fine"), {"role": "wizard", "content": "x"}]), 422)
    assert "messages[1]" in problem["detail"]
    assert refusal(session.request("GET"), 404)["code"] == "session_not_found"


def test_a_message_in_another_format_names_the_right_one(session):
    message = {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "f", "input": {}}]}
    assert "anthropic" in refusal(post(session, [message]), 422)["detail"]


@pytest.mark.parametrize(
    ("body", "named"),
    [({}, "messages"), ({"messages": []}, "messages"), ({"messages": [user("x")], "begin": 1}, "begin")],
)
def test_a_bad_body_names_its_field(session, body, named):
    assert named in refusal(session.request("POST", "/turns", json=body), 422)["detail"]


def test_a_reposted_prompt_may_change_and_may_have_more_messages(session):
    session.post([system("Monday"), *chat(1)], start=1)
    assert session.post([system("Tuesday"), system("Be brief."), *chat(2)], start=1)["last_seq"] == 5
    assert session.context()["messages"] == [system("Tuesday"), system("Be brief."), *chat(2)]
    assert stored(session) == [system("Monday"), *chat(2)]
    assert session.context(at=3)["messages"] == [system("Monday"), *chat(1)]


def test_a_system_field_replaces_the_prompt_and_is_no_turn(session):
    session.post([user("Hello")], format="anthropic", system="Monday")
    session.post([assistant("Hi")], format="anthropic", system="Tuesday")
    context = session.context()
    assert (context["system"], context["messages"]) == ("Tuesday", [user("Hello"), assistant("Hi")])
    assert session.context(format="openai")["messages"][0] == system("Tuesday")
