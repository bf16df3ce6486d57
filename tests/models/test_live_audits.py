"""Audits and archives on real workers."""

import json
import re
from itertools import pairwise

import pytest

from tests.models.errands import errands
from tests.models.live import EAGER, audits, latest, served, talk, versions
from tests.models.talk import assistant, user
from tests.stack import eventually

WRONG, RIGHT = "They chose the table by the window.", "They chose the terrace table."


def assert_one_line(session):
    line = versions(session, status="active")
    assert (line[0]["parent"], line[0]["from_seq"]) == (0, 1)
    for before, after in pairwise(line):
        assert (after["parent"], after["from_seq"]) == (before["version"], before["through_seq"] + 1)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_audits_cover_every_turn_once_and_a_faithful_model_causes_no_repair(live, language):
    session = live.session(**EAGER, budget=3_000)
    talk(session, errands(60, language), 8)
    session.compact()
    record = audits(session)
    assert [(after["from_seq"] - before["through_seq"]) for before, after in pairwise(record)] == [1] * (
        len(record) - 1
    )
    assert (record[-1]["through_seq"], versions(session, "repair")) == (latest(session)["through_seq"], [])
    assert_one_line(session)


def answer(*proposals, **rest):
    notes = [{"section": "done", "turns": [seq], "text": text, "weight": 3} for seq, text in proposals]
    return json.dumps({"notes": notes, **rest})


def correcting(wrong, right, turn):
    """A strong tier that puts this note right, wherever it is shown."""

    def verdict(request):
        numbers = re.findall(rf"^(\d+)\. .*{re.escape(wrong)}", request.prompt, re.MULTILINE)
        return json.dumps({"faults": [{"entry": int(n), "turn": turn, "correction": right} for n in numbers]})

    return verdict


def drifting(live):
    live.fake.set("fast", text=answer((3, WRONG)), times=1)
    live.fake.script("strong", "audit", correcting(WRONG, RIGHT, 3))


BOOKING = [
    user("I need a table for Friday at the harbour restaurant. It is for a birthday dinner with my parents."),
    assistant("They have one by the window and one on the terrace. The terrace has heaters. Which one suits you?"),
    user("We decided on the terrace table. My mother likes the sea air. She will bring a blanket."),
    assistant("Very well. The terrace has a fine view of the boats. Sunset is quite late on Friday."),
    user("What do they serve? My father eats a lot of fish. He is less keen on meat."),
    assistant("Mostly seafood. The menu changes daily. There is also a short list of vegetable dishes."),
    user("Good. That will do nicely."),
    assistant("Enjoy the evening."),
]


def test_drift_is_repaired_before_a_reader_that_keeps_its_fold_moves_to_it(live):
    session = live.session(budget=2_400)
    drifting(live)
    messages, seen = [*BOOKING, *errands(70)], []
    for at in range(0, len(messages), 6):
        talk(session, messages[at : at + 6], 6)
        seen.append(served(session))
    assert any(WRONG in version["text"] for version in versions(session))
    assert (any(WRONG in context for context in seen), RIGHT in seen[-1]) == (False, True)


def test_a_repair_ends_the_fold_in_which_drift_was_served(live):
    session = live.session(**EAGER | {"trigger_rounds": 100}, budget=400)
    drifting(live)
    live.fake.set("strong", "slow")
    session.post([*BOOKING, *errands(6)])
    eventually(lambda: live.fake.calls("strong"))
    drifted = latest(session)["version"]
    assert WRONG in served(session)

    live.fake.set("strong")
    (audit,) = eventually(lambda: audits(session))
    assert (audit["version"], audit["repair"], audit["from_seq"]) == (drifted, drifted + 1, 1)
    assert (WRONG in served(session), RIGHT in served(session)) == (False, True)
    assert session.get(f"/summaries/{drifted}")["status"] == "superseded"
    assert WRONG in [entry["text"] for entry in session.get(f"/summaries/{drifted + 1}/diff")["removed"]]


def test_an_audit_lands_on_the_newest_head_and_is_paid_for_once(live):
    session = live.session(**EAGER)
    drifting(live)
    live.fake.set("strong", "slow")
    session.post(BOOKING)
    eventually(lambda: live.fake.calls("strong"))
    session.post(errands(2))
    eventually(lambda: latest(session)["through_seq"] == 10)
    live.fake.set("strong")
    session.settle()
    assert [(a["version"], a["through_seq"], a["repair"]) for a in audits(session)] == [(1, 6, 3), (3, 10, None)]
    assert (len(live.fake.calls("strong")), WRONG in latest(session)["text"]) == (2, False)
    assert_one_line(session)


def test_a_fold_lands_on_a_repair_made_meanwhile_and_is_paid_for_once(live):
    session = live.session(**EAGER)
    drifting(live)
    live.fake.set("strong", "slow")
    session.post(BOOKING)
    eventually(lambda: live.fake.calls("strong"))
    live.fake.set("fast", "slow")
    session.post(errands(2))
    eventually(lambda: live.fake.in_flight == 2)
    live.fake.set("strong")
    eventually(lambda: versions(session, "repair"))
    live.fake.set("fast")
    session.settle()
    active = versions(session, status="active")
    assert [(v["kind"], v["through_seq"]) for v in active] == [("repair", 6), ("incremental", 10)]
    assert (len(live.fake.calls("fast")), WRONG in latest(session)["text"]) == (2, False)


def test_a_span_with_no_notes_costs_no_audit_call(live):
    session = live.session(**EAGER)
    live.fake.set("fast", text=answer())
    talk(session, errands(8))
    assert (len(live.fake.calls("fast")), live.fake.calls("strong")) == (3, [])


def test_a_value_that_the_user_wants_forgotten_leaves_the_context_the_pins_and_the_facts(live):
    session, number = live.session(**EAGER, budget=1_500), "415-555-0134"
    talk(session, [user(f"Remember that my phone number is {number}."), assistant(f"I have {number}."), *errands(3)], 8)
    assert number in json.dumps([session.get("/pins"), session.get("/entities")])
    live.fake.set("fast", text=answer(forget=[{"turn": 9, "value": number}]), times=1)
    talk(session, [user("Please forget my phone number."), assistant("It is forgotten."), *errands(2)], 6)
    live.fake.requests.clear()
    talk(session, errands(30), 20)
    session.compact()
    known = [served(session), session.get("/pins"), session.get("/entities"), session.get("/topics"), latest(session)]
    assert number not in json.dumps([*known, *(call.prompt for call in live.fake.calls())])
    assert number in json.dumps(session.get("/turns"))


def test_a_finished_topic_is_archived_with_its_audited_notes_under_the_strong_tiers_title(live):
    session = live.session(**EAGER)
    talk(session, errands(34), 8)
    *finished, current = session.get("/topics")["topics"]
    assert {topic["from"] for topic in (*finished, current)} >= {1, 25, 49}
    assert {topic["author"] for topic in finished[:2]} == {"strong"}
    assert all(topic["summary"] for topic in finished[:2])
    assert finished[0]["title"] == "with buying things kitchen"
    assert {version["author"] for version in versions(session, "archive")} == {"strong"}


@pytest.mark.parametrize("verdict", [True, False])
def test_a_model_decides_a_doubtful_shift(live, verdict):
    session, messages = live.session(**EAGER | {"trigger_rounds": 100, "trigger_tokens": 100_000}), errands(22)
    talk(session, messages, len(messages))
    own = "session = (SELECT pk FROM sessions WHERE id = %s)"
    live.sql(f"DELETE FROM topics WHERE {own} AND first NOT IN (1, 25)", session.id)
    live.sql(f"UPDATE topics SET doubtful = true, starts = %s WHERE {own} AND first = 25", not verdict, session.id)
    parts = [{"part": 1, "title": "Kitchen", "is_new": True}, {"part": 2, "title": "Garden", "is_new": verdict}]
    live.fake.script("strong", "audit", json.dumps({"faults": [], "parts": parts}))
    session.compact()
    assert [topic["from"] for topic in session.get("/topics")["topics"]] == [1, 25][: 1 + verdict]
    assert [(topic["first"], topic["last"]) for topic in latest(session)["memory"].get("topics", ())] == [
        (1, 24)
    ] * verdict


def decide(session, version, verdict):
    assert session.request("POST", f"/summaries/{version}/{verdict}").is_success
    return session.settle()


def test_review_holds_a_models_fold_and_the_local_tier_takes_over_a_rejected_one(live):
    session = live.session(**EAGER, review=True)
    clause = "That terrace table is non-refundable."
    live.fake.set("fast", text=answer((6, clause)))
    talk(session, [*BOOKING[:5], assistant("Mostly seafood. No refunds for the terrace table."), *BOOKING[6:]], 8)
    merged = {"section": "done", "turns": [7], "text": "The terrace table will do.", "replaces": [1]}
    live.fake.set("fast", text=json.dumps({"notes": [merged]}))
    state = talk(session, BOOKING[4:])
    held = session.get(f"/summaries/{state['held']}")
    assert (state["version"], held["author"]) == (1, "fast")
    assert held["reasons"] == [f'Dropped the clause "{clause}" (turn 6).']
    calls = len(live.fake.calls("fast"))
    assert decide(session, held["version"], "reject")["held"] is None
    assert (latest(session)["author"], latest(session)["through_seq"]) == ("local", held["through_seq"])
    assert clause in latest(session)["text"]
    assert len(live.fake.calls("fast")) == calls


@pytest.mark.parametrize("verdict", ["approve", "reject"])
def test_review_holds_a_repair(live, verdict):
    session = live.session(**EAGER, review=True)
    live.fake.set("fast", text=answer((3, "The terrace table is theirs from 7 pm.")))
    live.fake.script("strong", "audit", correcting("The terrace table is theirs", RIGHT, 3))
    session.post(BOOKING)
    state = session.compact()
    held = session.get(f"/summaries/{state['held']}")
    assert (state["version"], held["kind"], audits(session)[0]["repair"]) == (1, "repair", 2)
    assert "Dropped the time 7 pm" in held["reasons"][0]
    assert "7 pm" in latest(session)["text"]
    decide(session, 2, verdict)
    assert session.compact()["held"] is None
    statuses = ["superseded", "active"] if verdict == "approve" else ["active", "rejected"]
    assert [version["status"] for version in versions(session)] == statuses
    assert ("7 pm" in latest(session)["text"]) == (verdict == "reject")


def test_a_span_whose_audit_is_garbage_keeps_its_notes_and_is_not_paid_for_again(live):
    session = live.session(**EAGER)
    live.fake.set("strong", "garbage")
    session.post(errands(8))
    assert "strong" in session.compact()["last_error"]
    calls = len(live.fake.calls("strong"))
    session.compact()
    assert [(audit["author"], audit["repair"]) for audit in audits(session)] == [("local", None)]
    assert (len(live.fake.calls("strong")), latest(session)["author"]) == (calls, "fast")


def test_the_strong_tier_catches_up_after_its_outage(live):
    session = live.session(**EAGER)
    live.fake.set("strong", "500")
    session.post(errands(8))
    session.compact()
    assert [(audit["author"], audit["through_seq"]) for audit in audits(session)] == [("local", 14)]
    live.fake.set()
    eventually(lambda: len(audits(session)) == 2)
    assert [(a["author"], a["from_seq"], a["through_seq"]) for a in audits(session)[1:]] == [("strong", 1, 14)]
    assert session.settle()["last_error"] is None
