import pytest
from msgspec.structs import replace

from foldline_core.memory.snapshot import Note
from foldline_worker.audit.claims import check_claims
from foldline_worker.audit.quotations import check_quotations
from foldline_worker.audit.repair import repair
from foldline_worker.summarizers.archives import close_topic
from tests.memory.talks import BRIEF, SMALL, TRIP, TRIP_ZH, fold, text, turns_of
from tests.topics.conversations import SHIFTING, STEADY


def check(memory, turns, brief):
    return [*check_quotations(memory, turns, brief), *check_claims(memory, turns, brief)]


def by_model(words, seq, section="background"):
    return Note(words, seq, section, author="small-model")


def with_note(memory, note):
    return replace(memory, working=(*memory.working, note))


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


@pytest.mark.parametrize(
    ("script", "paraphrase"),
    [(TRIP, "The user's flight TP1351 departs on March 4 for $640."), (TRIP_ZH, "用户的航班CA1234票价为640元。")],
)
def test_a_true_paraphrase_is_no_drift(script, paraphrase):
    assert check(with_note(fold(script), by_model(paraphrase, 6)), turns_of(script), BRIEF) == []


@pytest.mark.parametrize(
    ("script", "words", "seq", "kind"),
    [
        (TRIP, "Flight TP1351 leaves on March 4th and costs $460.", 6, "contradicted"),
        (TRIP, "The user is not allergic to peanuts.", 5, "contradicted"),
        (TRIP, "The hotel voucher ZZ9911 was issued.", 8, "unsupported"),
        (TRIP, "Her brother collects vintage motorcycles.", 3, "unsupported"),
        (TRIP_ZH, "航班CA1234在3月4日起飞，票价是460元。", 6, "contradicted"),
        (TRIP_ZH, "酒店优惠券ZZ9911发放完毕。", 8, "unsupported"),
    ],
)
def test_a_planted_note_is_found_and_repaired(script, words, seq, kind):
    turns, drifted = turns_of(script), with_note(fold(script), by_model(words, seq))
    findings = check(drifted, turns, BRIEF)
    assert [(found.kind, found.serious, found.seq) for found in findings] == [(kind, True, seq)]
    repaired = repair(drifted, findings)
    assert words not in text(repaired)
    assert check(repaired, turns, BRIEF) == []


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
