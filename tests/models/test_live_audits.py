"""Audits and archives on real workers."""

import json
from itertools import pairwise

import pytest

from tests.models.errands import RULES, errands
from tests.models.fake_answers import ALTERED, INVENTED, PLANTED_ID
from tests.models.live import EAGER, audits, latest, notes, served, talk, versions
from tests.models.talk import assistant, user
from tests.stack import eventually


def assert_one_line(session):
    line = versions(session, status="active")
    assert (line[0]["parent"], line[0]["from_seq"]) == (0, 1)
    for before, after in pairwise(line):
        assert (after["parent"], after["from_seq"]) == (before["version"], before["through_seq"] + 1)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_drift_over_a_hundred_folds_is_found_and_repaired(live, language):
    session = live.session(**EAGER, budget=3_000)
    live.fake.set("fast", "drift")
    talk(session, errands(202, language))
    session.compact()

    made = versions(session)
    assert sum(version["kind"] == "incremental" for version in made) >= 100
    assert not any(PLANTED_ID in version["text"] for version in made)
    assert all(RULES[language] in version["text"] for version in made)
    for planted in (INVENTED[language], ALTERED[language]):
        assert any(planted in version["text"] for version in made)
        assert planted not in json.dumps(latest(session), ensure_ascii=False) + served(session)
        assert planted not in json.dumps(session.get("/entities"), ensure_ascii=False)

    record = audits(session)
    assert [(a["from_seq"] - b["through_seq"]) for b, a in pairwise(record)] == [1] * (len(record) - 1)
    assert {audit["author"] for audit in record} == {"strong"}
    assert {finding["kind"] for audit in record for finding in audit["findings"]} >= {"contradicted", "unsupported"}
    assert [a["repair"] for a in record if a["repair"]] == [v["version"] for v in made if v["kind"] == "repair"]
    assert_one_line(session)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_faithful_model_causes_no_repair_and_each_turn_is_read_once(live, language):
    session = live.session(**EAGER, budget=3_000)
    talk(session, errands(80, language), 8)
    session.compact()
    assert [audit["findings"] for audit in audits(session) if audit["serious"]] == []
    assert audits(session)[-1]["through_seq"] == latest(session)["through_seq"]
    assert versions(session, "repair") == []
    read = [
        line.split()[0] for c in live.fake.calls(task="reading") for line in c.prompt.splitlines() if line[:1] == "#"
    ]
    assert read == [f"#{seq}" for seq in range(1, latest(session)["through_seq"] + 1)]


def answer(*proposals):
    return json.dumps(
        {"notes": [{"section": "done", "turn": seq, "text": text, "weight": 3} for seq, text in proposals]}
    )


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


def test_a_repair_ends_the_fold_in_which_drift_was_served(live):
    session = live.session(**EAGER, budget=400)
    live.fake.set("fast", "invents")
    talk(session, errands(10))
    assert INVENTED["en"] in served(session)
    drifted = latest(session)["version"]
    assert audits(session) == []

    live.let_go_quiet(session)
    (audit,) = eventually(lambda: audits(session))
    assert (audit["version"], audit["repair"], audit["from_seq"]) == (drifted, drifted + 1, 1)
    assert audit["input_tokens"] == sum(call.input_tokens for call in live.fake.calls("strong"))
    assert INVENTED["en"] not in served(session)
    assert session.get(f"/summaries/{drifted}")["status"] == "superseded"
    assert INVENTED["en"] in [entry["text"] for entry in session.get(f"/summaries/{drifted + 1}/diff")["removed"]]

    assert session.request("POST", f"/summaries/{drifted - 1}/rollback").is_success
    assert INVENTED["en"] in latest(session)["text"]
    live.fake.set()
    session.compact()
    assert INVENTED["en"] not in latest(session)["text"]


def test_the_strong_tier_restores_a_decision_that_the_fast_tier_left_out(live):
    session = live.session(**EAGER)
    live.fake.set("fast", text=answer((6, "The menu changes daily.")))
    session.post(
        [*BOOKING[:2], user("Hmm. Give me a moment."), assistant("The bill is paid in advance."), *BOOKING[4:]]
    )
    session.compact()
    (audit,) = audits(session)
    assert [(found["kind"], found["seq"]) for found in audit["findings"] if found["serious"]] == [("missing", 4)]
    assert {"text": "The bill is paid in advance.", "author": "strong"}.items() <= notes(session)[0].items()


def test_the_strong_tier_finds_a_contradiction_in_the_turns_own_words(live):
    session = live.session(**EAGER, audit_rounds=100)
    live.fake.set("fast", text=answer((3, "The table by the window was chosen.")))
    live.fake.script(
        "strong", "comparison", json.dumps({"differences": [{"kind": "contradicted", "claim": 1, "record": 2}]})
    )
    session.post(BOOKING)
    session.compact()
    assert "window" not in latest(session)["text"]
    assert "We decided on the terrace table." in latest(session)["text"]
    assert [version["author"] for version in versions(session, "repair")] == ["strong"]


def test_an_audit_lands_on_the_newest_head_and_is_paid_for_once(live):
    session, messages = live.session(**EAGER, audit_rounds=5), errands(10)
    live.fake.set("fast", "invents")
    live.fake.set("strong", "slow")
    session.post(messages[:12])
    eventually(lambda: live.fake.calls("strong"))
    live.fake.set("fast")
    for at in (12, 16):
        session.post(messages[at : at + 4])
        eventually(lambda at=at: latest(session)["through_seq"] == at + 2)
    live.fake.set()
    session.settle()
    (audit,) = audits(session)
    assert (audit["version"], audit["through_seq"], audit["repair"]) == (1, 10, 4)
    assert (latest(session)["through_seq"], len(live.fake.calls(task="reading"))) == (18, 1)
    assert INVENTED["en"] not in latest(session)["text"]
    assert_one_line(session)


def test_a_fold_lands_on_a_repair_made_meanwhile_and_is_paid_for_once(live):
    session, messages = live.session(**EAGER), errands(6)
    live.fake.set("fast", "invents")
    talk(session, messages[:8])
    live.fake.set("fast", "slow")
    session.post(messages[8:])
    eventually(lambda: live.fake.in_flight)
    live.let_go_quiet(session)
    eventually(lambda: versions(session, "repair"))
    live.fake.set()
    session.settle()
    assert [(v["kind"], v["through_seq"]) for v in versions(session, status="active")] == [
        ("repair", 6),
        ("incremental", 10),
    ]
    assert len(live.fake.calls(task="summary")) == 2
    assert INVENTED["en"] not in latest(session)["text"]


@pytest.mark.parametrize("audit_rounds", [10, 10_000])
def test_the_strong_tier_archives_a_finished_topic_from_its_raw_turns(live, audit_rounds):
    session = live.session(**EAGER, audit_rounds=audit_rounds)
    live.fake.set("fast", "invents")
    talk(session, errands(34), 8)
    *finished, current = session.get("/topics")["topics"]
    assert {topic["from"] for topic in (*finished, current)} >= {1, 25, 49}
    assert {topic["author"] for topic in finished[:2]} == {"strong"}
    assert all(topic["summary"] and INVENTED["en"] not in topic["summary"] for topic in finished[:2])
    assert {version["author"] for version in versions(session, "archive")} == {"strong"}
    assert not any(INVENTED["en"] in call.prompt for call in live.fake.calls(task="reading"))


@pytest.mark.parametrize("verdict", [True, False])
def test_a_model_decides_a_doubtful_shift(live, verdict):
    session, messages = live.session(**EAGER | {"trigger_rounds": 100}), errands(22)
    talk(session, messages, len(messages))
    own = "session = (SELECT pk FROM sessions WHERE id = %s)"
    live.sql(f"DELETE FROM topics WHERE {own} AND first NOT IN (1, 25)", session.id)
    live.sql(f"UPDATE topics SET doubtful = true, starts = %s WHERE {own} AND first = 25", not verdict, session.id)
    live.fake.script("fast", "shifts", json.dumps({"cases": [{"case": 1, "new_topic": verdict}]}))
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
    clause = "The terrace table is non-refundable."
    live.fake.set("fast", text=answer((6, clause)))
    talk(session, [*BOOKING[:5], assistant(f"Mostly seafood. {clause}"), *BOOKING[6:]], 8)
    merged = {"section": "done", "turn": 7, "text": "The terrace table will do.", "replaces": [1]}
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
    live.fake.set("fast", text=answer((3, "The terrace table was chosen."), (4, "The waiter's gratuity is 15%.")))
    session.post(BOOKING)
    state = session.compact()
    held = session.get(f"/summaries/{state['held']}")
    assert (state["version"], held["kind"], audits(session)[0]["repair"]) == (1, "repair", 2)
    assert "Dropped the amount 15%" in held["reasons"][0]
    assert "15%" in latest(session)["text"]
    decide(session, 2, verdict)
    assert session.compact()["held"] is None
    statuses = ["superseded", "active"] if verdict == "approve" else ["active", "rejected"]
    assert [version["status"] for version in versions(session)] == statuses
    assert ("15%" in latest(session)["text"]) == (verdict == "reject")


def test_a_span_whose_reading_is_garbage_is_audited_locally_and_not_paid_for_again(live):
    session = live.session(**EAGER)
    live.fake.set("fast", "invents")
    live.fake.set("strong", "garbage")
    session.post(errands(8))
    assert "strong" in session.compact()["last_error"]
    session.compact()
    assert [(audit["author"], bool(audit["repair"])) for audit in audits(session)] == [("local", True)]
    assert len(live.fake.calls("strong")) == 1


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
