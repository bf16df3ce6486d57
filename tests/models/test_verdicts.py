"""What the strong tier is shown, and what of its verdict counts."""

import json

import pytest

from foldline_core.memory.snapshot import Memory, Note
from foldline_worker.audit.by_model import Case, audit_notes, claims_in
from foldline_worker.audit.repair import repair
from foldline_worker.llm.escalation import Models
from foldline_worker.summarizers.model.forgetting import forget
from tests.memory.talks import small_talk
from tests.models.talk import TRIP, brief_of, settings_of, turns_of

RULE = Note("Wants the quiet car on the Bergen train.", 3, "preferences", author="fast")
TIME = Note("Train NB6021 leaves at 09:40.", 15, "background", author="fast")
BOOKED = Note("The train is booked as QX48213.", 17, "done", author="fast")
MEMORY = Memory(17, working=(RULE, TIME, BOOKED))


def audit(fake, messages=TRIP, memory=MEMORY, window=32_000, **answer):
    if answer:
        fake.set("strong", text=json.dumps({"faults": []} | answer))
    span = range(11, 11 + len(messages))
    case = Case(claims_in(memory, span), span, turns_of(messages, 11), [11])
    return audit_notes(Models(settings_of(fake, strong_window=window)), memory, case, brief_of())


def repaired(verdict):
    return [(note.text, note.author) for note in repair(MEMORY, verdict.findings).notes]


def test_a_doubt_goes_to_the_strong_tier_with_its_turns_and_deletes_nothing_by_itself(fake):
    assert audit(fake).findings == []
    prompt = fake.requests[0].prompt
    assert f"{TIME.text} [doubt: its turns do not have 9, 40]\n" in prompt
    assert f"{BOOKED.text}\n" in prompt
    assert f"{RULE.text} [earlier]" in prompt
    assert "#15 assistant: Train NB6021 leaves at 08:25. Shall I take it?" in prompt


def test_a_correction_takes_the_place_of_the_note_and_a_lost_one_is_added(fake):
    right, lost = "Train NB6021 leaves at 08:25.", "The receipt is still to be sent."
    verdict = audit(
        fake,
        faults=[{"entry": 2, "turn": 15, "correction": right}],
        missing=[{"section": "open", "turn": 17, "text": lost}],
    )
    assert [(found.kind, found.seq) for found in verdict.findings] == [("contradicted", 15), ("missing", 17)]
    assert repaired(verdict) == [(RULE.text, "fast"), (right, "strong"), (BOOKED.text, "fast"), (lost, "strong")]


def test_a_correction_that_makes_up_a_value_is_not_stored(fake):
    verdict = audit(fake, faults=[{"entry": 2, "turn": 15, "correction": "Train NB7777 leaves at 08:25."}])
    assert repaired(verdict) == [(RULE.text, "fast"), (BOOKED.text, "fast")]


@pytest.mark.parametrize(("turn", "stays"), [(11, False), (15, True), (99, True)])
def test_only_a_users_turn_that_was_shown_overturns_an_earlier_rule(fake, turn, stays):
    verdict = audit(fake, faults=[{"entry": 1, "turn": turn, "correction": ""}, {"entry": 9, "turn": 11}, "junk"])
    assert ((RULE.text, "fast") in repaired(verdict)) == stays


def test_the_correction_of_a_note_that_has_been_replaced_meanwhile_is_not_added(fake):
    verdict = audit(fake, faults=[{"entry": 2, "turn": 15, "correction": "Train NB6021 leaves at 08:25."}])
    assert repair(Memory(17, working=(BOOKED,)), verdict.findings).notes == (BOOKED,)


def test_a_value_that_was_forgotten_while_the_audit_ran_does_not_come_back(fake):
    verdict = audit(fake, missing=[{"section": "background", "turn": 16, "text": "Surname: Lindqvist."}])
    assert "Surname: [secret]." in [note.text for note in repair(forget(MEMORY, ["Lindqvist"]), verdict.findings).notes]


def test_a_span_that_is_too_long_for_the_window_is_halved_and_every_note_is_still_seen(fake):
    talk = small_talk(60)
    notes = tuple(Note(f"Asked question {seq}.", seq, "background", author="fast") for seq in range(11, 131, 4))
    assert audit(fake, talk, Memory(130, working=notes), window=2_000).author == "strong"
    assert len(fake.requests) > 1
    assert all(any(note.text in request.prompt for request in fake.requests) for note in notes)
