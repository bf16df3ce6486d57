from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from foldline_core.messages.pairing import groups
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Call, Message, Result, Text
from foldline_worker.topics import utterances
from foldline_worker.topics.candidates import Candidates
from foldline_worker.topics.cues import EDGE_CHARS, Cue, cues_in
from foldline_worker.topics.odds import probability, shipped_weights
from foldline_worker.topics.shifts import LOOKAHEAD, LOOKBACK, Shift, find_shifts
from tests.topics.conversations import GARDEN, SHIFTING, STEADY, parse, turn

NEW_SUBJECT = """
U I need a cover letter for a junior accountant position at a shipping firm.
A Here is a draft cover letter that stresses your accounting degree.
"""


def shifts_in(turns):
    return find_shifts(turns, first=1, last=len(turns), topic_start=1)


def starts_in(turns):
    return [shift.seq for shift in shifts_in(turns) if shift.likely]


@pytest.mark.parametrize("name", SHIFTING)
def test_each_new_subject_starts_a_topic(name):
    turns, starts = parse(SHIFTING[name])
    assert starts_in(turns) == starts != []


@pytest.mark.parametrize("name", STEADY)
def test_one_task_is_one_topic(name):
    assert starts_in(parse(STEADY[name])[0]) == []


def test_a_coding_agent_still_changes_topic_for_unrelated_work():
    turns, starts = parse(
        STEADY["a coding session"]
        + """
        *U New task: set up a Kubernetes ingress with TLS for the staging cluster.
        C bash {"command": "kubectl get ingress"}
        R No resources found
        A The staging cluster now has an ingress with a TLS certificate.
        """
    )
    assert starts_in(turns) == starts


def test_a_topic_does_not_start_before_a_call_is_answered():
    assert starts_in(parse(GARDEN + "C lookup {}\nR found\nA Done." + NEW_SUBJECT)[0]) == [10]
    assert starts_in(parse(GARDEN + "C lookup {}\nU New topic: I need a cover letter.\nR found")[0]) == []


def test_a_topic_does_not_start_between_parallel_results_or_beside_one():
    turns, _ = parse(GARDEN + "C lookup {}\nR found\nU New topic: I need a cover letter.\nA Here it is.")
    assert starts_in(turns) == [9]
    two_calls = Message("assistant", (Call("call", "lookup", "{}"), Call("other", "lookup", "{}")))
    assert starts_in([*turns[:6], replace(turns[6], message=two_calls), *turns[7:]]) == []
    with_result = Message("user", (Result("late", "found"), *turns[8].message.parts))
    assert starts_in([*turns[:8], replace(turns[8], message=with_result), turns[9]]) == []


def test_a_request_is_found_behind_a_loop_longer_than_the_lookback():
    turns, _ = parse(GARDEN + "C lookup {}\nR found\n" * LOOKBACK + "A The tomato plants need repotting." + NEW_SUBJECT)
    assert starts_in(turns) == [len(turns) - 1]


def test_a_last_word_is_no_topic():
    assert shifts_in(parse(GARDEN + "U Thank you!\nA You're welcome. Have a great day!\nU over and out")[0]) == []


def test_only_the_turns_asked_about_are_judged():
    turns, (second, third) = parse(SHIFTING["three subjects"])
    assert [shift.seq for shift in find_shifts(turns, first=1, last=third - 1, topic_start=1)] == [second]
    assert [shift.seq for shift in find_shifts(turns, first=second + 1, last=third, topic_start=second)] == [third]
    assert find_shifts(turns, first=second, last=second, topic_start=second) == []
    assert find_shifts([], first=1, last=0, topic_start=1) == []


def test_a_longer_pause_makes_a_shift_more_probable():
    turns, _ = parse(GARDEN + "U Which herbs grow well indoors?\nA Basil and chives grow well on a windowsill.")
    noon = datetime(2025, 3, 1, 12, tzinfo=UTC)

    def after(resumed):
        dated = [replace(t, created_at=noon if t.seq < 7 else resumed) for t in turns]
        return probability(Candidates(dated).at(6, 1), shipped_weights())

    minute, hour, day, year = (after(noon + timedelta(minutes=minutes)) for minutes in (1, 60, 1440, 525_600))
    assert after(None) == after(noon - timedelta(days=1)) == after(noon.replace(tzinfo=None)) == minute
    assert minute < hour < day == year


@pytest.mark.parametrize(
    ("chance", "likely", "doubtful"), [(0.1, False, False), (0.45, False, True), (0.6, True, True), (0.9, True, False)]
)
def test_the_doubtful_band_lies_on_both_sides_of_the_threshold(chance, likely, doubtful):
    assert (Shift(1, chance).likely, Shift(1, chance).doubtful) == (likely, doubtful)


@pytest.mark.parametrize(
    ("text", "announces"),
    [
        ("On an unrelated note, my car won't start.", True),
        ("Thanks! Let's switch topics. How do tides work?", True),
        ("好的，换个话题吧，最近有什么电影？", True),
        ("New task ids are not unique.", False),
        ("Change the subject line to 'Invoice'.", False),
        ("Something else is wrong with the query.", False),
    ],
)
def test_a_change_of_subject_is_told_from_the_same_words_in_another_sense(text, announces):
    assert (Cue.CHANGES_SUBJECT in cues_in(text, is_request=True)) == announces


def test_the_weights_are_those_of_the_signals():
    signals = Candidates(parse(GARDEN)[0]).at(2, 1).signals
    assert {language: set(weights) for language, weights in shipped_weights().items()} == {
        language: {"bias", *signals} for language in ("english", "chinese")
    }


def test_only_the_ends_of_a_huge_turn_are_read():
    turns, _ = parse(GARDEN + NEW_SUBJECT)
    request = turns[6].message.text
    huge = Turn(7, "request", Message("user", (Text(f"{request} " * 100_000), Text(" " * 1_000_000 + "?"))), 10**6)
    assert len(utterances.spoken(huge)) <= utterances.READ_CHARS + EDGE_CHARS + 1
    assert starts_in([*turns[:6], huge, turns[7]]) == [7]


LINES = [line.strip(" *") for script in (SHIFTING | STEADY).values() for line in script.splitlines() if line.strip()]
RUNS = st.builds(lambda start, size: LINES[start : start + size], st.integers(0, len(LINES)), st.integers(1, 16))
NOISE = st.builds(lambda mark, text: [f"{mark} {text}"], st.sampled_from("UACRSO"), st.text(max_size=30))
LOOPS = st.integers(1, LOOKBACK).map(lambda steps: ["C bash {}", "R ok"] * steps)
HISTORIES = st.lists(RUNS | RUNS | NOISE | LOOPS, min_size=3, max_size=10).map(
    lambda runs: [
        turn(seq, *line.split(" ", 1)) for seq, line in enumerate((line for run in runs for line in run), start=1)
    ]
)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(HISTORIES, st.integers(1, 9))
def test_batches_of_any_size_give_the_same_shifts(turns, size):
    found, topic_start = [], 1
    for first in range(1, len(turns) + 1, size):
        utterances.utterance.cache_clear()
        last = first + size - 1
        window = [t for t in turns if first - LOOKBACK <= t.seq <= last + LOOKAHEAD]
        found += find_shifts(window, first=first, last=last, topic_start=topic_start)
        topic_start = max([topic_start, *(shift.seq for shift in found if shift.likely)])
    assert found == shifts_in(turns)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(HISTORIES)
def test_a_shift_is_a_request_at_the_start_of_a_group(turns):
    group_starts = {span.start + 1 for span in groups([t.message for t in turns])}
    assert {shift.seq for shift in shifts_in(turns)} <= {t.seq for t in turns[1:] if t.kind == "request"} & group_starts
