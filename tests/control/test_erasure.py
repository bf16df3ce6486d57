"""Erasing a turn or a user, judged by a scan of every table."""

import json
import uuid

import pytest

from tests.control.traces import copy_by_export, done, routes_with, served, tables_with
from tests.formats import provider_rules
from tests.models.live import EAGER, talk
from tests.stack import eventually
from tests.talk import assistant, calls, chat, result, system, user


@pytest.fixture
def word():
    """A word that no other test's session has."""
    return "Zanz" + "".join(chr(ord("a") + int(digit, 16)) for digit in uuid.uuid4().hex[:8])


def erase(session, seq):
    return done(session.request("DELETE", f"/turns/{seq}"))


def ways_to_leak(word):
    """For each way, the messages that start at turn 11, and the number of the one that has the word."""
    record = json.dumps({"patient_id": "PT-4471", "name": word, "visits": [{"ward": f"{word} wing"}] * 30})
    return {
        "request": ([user(f"Remember that my diagnosis is {word}, on 3 May.", name=word), assistant("Noted.")], 11),
        "reply": ([user("Who treats me?"), assistant(f"Dr {word} will see you on 3 May, for $80.")], 12),
        "call": ([calls("c1", "c2", patient=word), result("c1", '{"bed": "B-204"}'), result("c2", "ok")], 11),
        "result": ([calls("c1", "c2"), result("c1", record), result("c2", '{"bed_id": "B-204"}')], 12),
        "short result": ([calls("c1", name="set_ward"), result("c1", word)], 12),
        "typed output": ([assistant("```bash\ncat notes\n```"), user(f"Error: {word}", foldline_kind="output")], 12),
        "unknown field": ([user("Hello again.", metadata={"note": word}), assistant("Hello.")], 11),
        "later system message": ([system(f"The patient is {word}."), user("Go on.")], 11),
    }


@pytest.mark.parametrize("way", ways_to_leak(""))
def test_an_erased_turn_is_in_no_table_and_the_rest_is_kept(foldline, session, word, way):
    leak, seq = ways_to_leak(word)[way]
    history = [*chat(5), *leak, user("Remember that I am vegan."), assistant("Noted."), *chat(25, seed=1)]
    session.put(budget=1_500, audit_rounds=2)
    for end in (10 + len(leak), 30, len(history)):
        session.post(history[:end], start=1)
        session.compact()
        session.context()
    assert "turns" in tables_with(foldline, word)

    erase(session, seq)
    assert tables_with(foldline, word) == routes_with(session, word) == set()
    assert "I am vegan" in served(session)
    turns = session.get("/turns")["turns"]
    assert [turn["seq"] for turn in turns if turn["message"] != history[turn["seq"] - 1]] == [seq]
    assert session.get()["tokens"] == sum(turn["tokens"] for turn in turns)
    for format in ("openai", "anthropic", "responses"):
        context = session.context(budget=100_000, format=format)
        assert provider_rules.faults(format, context["messages"], context.get("system")) == []

    assert session.post([*history, user("Thanks.")], start=1)["last_seq"] == len(history) + 1
    assert not any(audit["findings"] for audit in session.get("/audits")["audits"])
    done(session.request("POST", "/rebuild"))
    session.settle()
    assert tables_with(foldline, word) == set()


def test_the_record_of_a_call_outlives_its_erased_result(session, word):
    session.post([user("Refund it."), calls("c1", name="refund", order="A-17"), result("c1", word), *chat(10)])
    session.compact()
    erase(session, 3)
    assert "refund(order=A-17) → [erased]" in session.get("/summaries/latest")["text"]


def test_pins_and_corrections_go_if_they_hold_its_words_and_other_turns_are_named(foldline, session, word):
    key = f"sk-proj-{uuid.uuid4().hex}"
    session.post([user(f"My key is {key}, and I live in {word}.", pin=True), assistant(f"I will use {key}."), *chat(9)])
    for text in (f"Lives in {word}.", "Never share a key with people who live abroad."):
        done(session.request("POST", "/pins", json={"text": text}))
    session.compact()
    own, *_, other = session.get("/memory")["items"]
    for item in (own, other):
        done(session.request("PUT", f"/memory/{item['id']}", json={"text": f"They moved to {word}."}))

    assert erase(session, 1) == {"seq": 1, "removed_pins": ["p1", "p2"], "repeated_in": [2]}
    assert [pin["id"] for pin in session.get("/pins")["pins"]] == ["p3"]
    assert other["id"] not in [item["id"] for item in session.get("/memory")["items"]]
    assert erase(session, 2)["repeated_in"] == erase(session, 2)["repeated_in"] == []
    assert tables_with(foldline, word) == tables_with(foldline, key) == set()


def test_it_stays_erased_after_a_rewind_and_in_forks_and_exports(foldline, session, word):
    history = [*chat(2), user(f"I live in {word}."), assistant("Noted.")]
    session.post(history)
    erase(session, 5)
    fork = foldline.session()
    done(session.request("POST", "/fork", json={"id": fork.id}))
    done(session.request("DELETE", "/turns", params={"from": 2}))
    for each in (fork, copy_by_export(foldline, session), session):
        assert each.post(history, start=1)["last_seq"] == 6
    assert tables_with(foldline, word) == set()
    other = session.request("POST", "/turns", json={"messages": [user("I live in Perth.")], "start": 5})
    assert other.json()["code"] == "turn_conflict"


def test_an_erased_system_prompt_is_not_restored_by_sending_it_again(foldline, session, word):
    prompt = system(f"The door code is {word}.")
    session.post([prompt, *chat(1)])
    session.post([], system=f"It is Monday. The door code is {word}.")
    session.post([prompt, *chat(2)], start=1)
    erase(session, 1)
    assert tables_with(foldline, word) == set()
    session.post([prompt, *chat(3)], start=1)
    session.post([], system=[prompt])
    assert tables_with(foldline, word) == set()
    assert session.context()["messages"] == [system("[erased]"), *chat(3)]


def test_branches_lose_their_copies_of_it_and_what_they_made_from_it(foldline, session, word):
    history = [*chat(3), user(f"Remember that I live in {word}."), assistant("Noted."), *chat(15, seed=1)]
    for first, ending in ((3, []), (20, [assistant(f"So you live in {word}.")])):
        session.post([*history, *ending], start=1)
        session.compact()
        done(session.request("DELETE", "/turns", params={"from": first, "branch": True}))
    erase(session, 7)
    assert tables_with(foldline, word) == set()
    for branch in session.get("/branches")["branches"]:
        state = done(session.request("POST", f"/branches/{branch['id']}/restore"))
        assert state["tokens"] == sum(turn["tokens"] for turn in session.get("/turns")["turns"])
        assert session.post(history, start=1)["last_seq"] == len(history)
    assert tables_with(foldline, word) == set()


def test_thinking_that_was_signed_over_an_erased_turn_is_no_longer_served(session):
    def reply(text):
        return assistant([{"type": "thinking", "thinking": text, "signature": "c2ln"}, {"type": "text", "text": "Ok."}])

    session.post([user("One."), reply("earlier"), user("Two.")], format="anthropic")
    assert "earlier" in served(session)
    erase(session, 1)
    session.post([reply("later"), user("Three.")], format="anthropic")
    assert ("earlier" in served(session), "later" in served(session)) == (False, True)


def test_another_api_process_does_not_serve_it_from_its_caches(start_foldline, word):
    stack = start_foldline(apis=2, beats=0)
    session = stack.session()
    session.post([user(f"I live in {word}."), *chat(3)[1:]])
    session.settle()
    elsewhere = [f"{stack.apis[1].url}{session.path}/{path}" for path in ("context", f"search?q={word}")]
    assert all(word in stack.http.get(url).text for url in elsewhere)
    erase(session, 1)
    assert not any(word in stack.http.get(url).text for url in elsewhere)


def test_a_models_notes_go_even_if_they_name_another_turn(live, word):
    notes = [{"section": "background", "turns": [1], "text": f"Their home is {word}."}]
    notes += [{"section": "background", "turns": [3], "text": f"They want a ferry from {word}."}]
    notes += [{"section": "background", "turns": [3], "text": "They travel by ferry."}]
    live.fake.set("fast", text=json.dumps({"notes": notes}), times=1)
    session = live.session(**EAGER)
    talk(session, [user(f"I live in {word}."), assistant("Noted."), user("I need a ferry."), *chat(6)[1:]], 8)
    assert f"ferry from {word}" in session.get("/summaries/latest")["text"]
    erase(session, 1)
    assert tables_with(live.stack, word) == set()
    assert "They travel by ferry." in session.get("/summaries/latest")["text"]


def test_a_job_in_flight_does_not_bring_it_back(live, word):
    live.fake.set("fast", "hang")
    session = live.session(**EAGER)
    session.post([user(f"Remember that I live in {word}."), *chat(6)[1:]])
    eventually(lambda: any(word in request.prompt for request in live.fake.calls("fast")))
    erase(session, 1)
    live.fake.set()
    assert session.settle()["version"]
    assert tables_with(live.stack, word) == set()


def test_erasing_a_user_takes_their_sub_agents_and_branches_and_nobody_else(foldline, word):
    name = f"team/{word}"
    own, early, child, grandchild, gone, orphan, other = (foldline.session() for _ in range(7))
    early.put(parent=own.id)
    own.put(user=name)
    child.put(parent=own.id)
    grandchild.put(parent=early.id)
    gone.put(user=name)
    orphan.put(parent=gone.id)
    done(gone.request("DELETE"))
    other.put(parent=own.id, user="someone else")
    for session in (own, early, child, grandchild, orphan):
        session.post([user(f"I am {word}."), assistant(f"Hello, {word}.")])
        done(session.request("DELETE", "/turns", params={"from": 2, "branch": True}))

    for removed in (5, 0):
        assert done(foldline.http.delete(f"/v1/users/team%2F{word}")) == {"sessions": removed}
    assert tables_with(foldline, word) == set()
    assert other.get()["id"] == other.id


def test_a_branch_and_an_older_pin_on_the_same_subject_are_left_alone(session):
    earlier = [user("Plan my Tbilisi trip."), assistant("Tbilisi is lovely in May.")]
    session.request("POST", "/pins", json={"text": "No stairs in Tbilisi: I use a wheelchair."})
    session.post(earlier)
    session.request("DELETE", "/turns", params={"from": 1, "branch": True})
    session.post([user("Back to Tbilisi. My passport number is QZ7734120, and it expires next spring.")])
    assert session.request("DELETE", "/turns/1").json()["removed_pins"] == []
    session.request("POST", f"/branches/{session.get('/branches')['branches'][0]['id']}/restore")
    assert [turn["message"] for turn in session.get("/turns")["turns"]] == earlier


def test_an_erased_message_stays_erased_at_another_turn_number_but_a_mere_yes_does_not(session):
    told, yes = user("My passport number is QZ7734120."), user("Yes.")
    session.post([told, assistant("Shall I book?"), yes])
    for seq in (1, 3):
        session.request("DELETE", f"/turns/{seq}")
    session.post([told, yes])
    assert [turn["message"]["content"] for turn in session.get("/turns")["turns"][3:]] == ["[erased]", "Yes."]
