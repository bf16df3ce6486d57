import pytest
from msgspec.structs import replace

from foldline_core.memory.snapshot import Note
from foldline_worker.audit.quotations import check_quotations as check
from foldline_worker.audit.repair import repair
from foldline_worker.summarizers.archives import close_topic
from tests.memory.talks import BRIEF, SMALL, TRIP, TRIP_ZH, fold, turns_of
from tests.topics.conversations import SHIFTING, STEADY


@pytest.mark.parametrize("script", [TRIP, TRIP_ZH, *SHIFTING.values(), *STEADY.values()], ids=lambda _: "talk")
def test_a_faithful_memory_causes_no_repair(script):
    turns = turns_of(script)
    memory = fold(turns)
    assert check(memory, turns, BRIEF) == []
    assert check(close_topic(memory, 1, len(turns), "All of it"), turns, BRIEF) == []


@pytest.mark.parametrize("script", [TRIP, TRIP_ZH])
@pytest.mark.parametrize(("chunk", "span"), [(1, 4), (2, 6), (5, 3)])
def test_an_audit_need_not_cut_where_the_folds_did(script, chunk, span):
    turns = turns_of(script)
    memory = fold(turns, chunk=chunk)
    assert [found for at in range(0, len(turns), span) for found in check(memory, turns[at : at + span], BRIEF)] == []


def test_what_was_evicted_for_room_is_no_drift():
    turns = turns_of("\n".join(f"U Remember to water plant P{n:04}.\nA Noted." for n in range(300)))
    memory = fold(turns, SMALL, chunk=20)
    assert sum(pin.seq < 20 for pin in memory.pins) < 10
    assert check(memory, turns[:20], SMALL) == []


def test_code_alone_never_removes_a_models_note():
    memory = fold(TRIP)
    doubtful = Note("The user is not allergic to peanuts and paid $460.", 5, "background", author="small-model")
    assert check(replace(memory, working=(*memory.working, doubtful)), turns_of(TRIP), BRIEF) == []


def altered(entries, seq, old, new):
    return tuple(replace(held, text=held.text.replace(old, new)) if held.seq == seq else held for held in entries)


@pytest.mark.parametrize(("script", "allergen"), [(TRIP, "peanuts"), (TRIP_ZH, "花生")])
def test_an_altered_quotation_or_pin_is_put_right(script, allergen):
    memory = fold(script)
    working, pins = altered(memory.working, 8, "QX7R2B", "QX7R3B"), altered(memory.pins, 5, allergen, "soy")
    drifted = replace(memory, working=working, pins=pins)
    findings = check(drifted, turns_of(script), BRIEF)
    assert [(found.kind, found.seq) for found in findings] == [("contradicted", 8), ("contradicted", 5)]
    assert repair(drifted, findings) == memory


@pytest.mark.parametrize("script", [TRIP, TRIP_ZH])
@pytest.mark.parametrize("first", [1, 11])
def test_a_lost_correction_comes_back(script, first):
    memory = fold(script)
    drifted = replace(memory, working=tuple(note for note in memory.working if note.seq != 11))
    (finding,) = check(drifted, turns_of(script)[first - 1 :], BRIEF)
    assert (finding.kind, finding.seq) == ("missing", 11)
    assert repair(drifted, [finding]) == memory


def test_a_lost_pin_comes_back():
    drifted = replace(fold(TRIP), pins=())
    assert repair(drifted, check(drifted, turns_of(TRIP), BRIEF)) == fold(TRIP)
