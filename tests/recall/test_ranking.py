from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldline_core.search.ranking import Filters, rank
from tests.recall.talks import found, index_of, said, talk


def test_a_turn_is_found_by_meaning_alone():
    assert found(talk(said(21, "We adopted a puppy from the shelter.")), "dog")[0] == 21


def test_an_exact_identifier_beats_its_lookalikes():
    buried = "Several unrelated remarks about catering and parking. " * 10 + "Flight HAT170 is full."
    assert found(talk(said(11, "HAT107"), said(25, buried), said(45, "HAT171")), "HAT170")[0] == 25


def test_a_question_lifts_its_answer():
    turns = talk(said(21, "Which locker did we rent at the climbing gym?"), said(22, "Number 58."))
    assert found(turns, "climbing gym locker")[:2] == [21, 22]


def test_a_hit_lifts_nothing_in_another_conversation():
    indexes = [index_of(talk(said(8, "Ticket QX7741 is open."), length=8)), index_of(talk(length=8))]
    assert {match.source for match in rank(indexes, "QX7741", Filters(), 20, per_turn=1).matches} == {0}


@pytest.mark.parametrize(("query", "seq"), [("我的猫叫什么？", 11), ("酒店的电话是多少", 31)])
def test_chinese_questions_find_their_turn(query, seq):
    turns = talk(
        said(11, "我养了一只猫，名字是团子。"), said(31, "酒店前台电话010-5550。"), said(45, "我的票是什么时候的")
    )
    assert seq in found(turns, query, limit=2)


@pytest.mark.parametrize(("query", "seq"), [("What does Ana play?", 11), ("What does Bo play?", 41)])
def test_a_named_speaker_is_preferred(query, seq):
    turns = talk(said(11, "I play the oboe, Bo.", name="Ana"), said(41, "I play the tuba, Ana.", name="Bo"))
    assert found(turns, query)[0] == seq


@pytest.mark.parametrize(("query", "seq"), [("What is my pick of wine?", 11), ("Which wine did you pick?", 42)])
def test_my_and_you_choose_the_side(query, seq):
    assert found(talk(said(11, "Rioja is the wine pick."), said(42, "Rioja is the wine pick.")), query)[0] == seq


@pytest.mark.parametrize(
    ("when", "seq"),
    [
        ("on 3 March 2024", 11),
        ("on March 3rd", 11),
        ("in March", 11),
        ("2024-03-03", 11),
        ("3月3日", 11),
        ("in December", 1),
        ("two weeks ago", 31),
        ("on 31 February", 51),
        ("", 51),
    ],
)
def test_a_date_in_the_query_picks_the_day(when, seq):
    days = {1: "2023-12-10", 11: "2024-03-03", 31: "2024-06-01", 51: "2024-06-15"}
    turns = talk(*(said(n, "Cooked risotto.", day=day) for n, day in days.items()))
    hits = found(turns, f"cooked risotto {when}")
    assert set(hits[:4]) == set(days)
    assert hits[0] == seq


def test_filters_bound_what_is_found():
    turns = talk(
        said(11, "Parcel PX9 sent.", day="2024-01-01"),
        said(30, "Parcel PX9 lost.", day="2024-02-01", role="tool"),
        said(51, "Parcel PX9 found.", day="2024-03-01"),
    )
    middle = datetime(2024, 2, 1, 12, tzinfo=UTC)
    assert found(turns, "PX9", roles=["tool"]) == [30]
    assert found(turns, "PX9", first=51, last=51) == [51]
    assert found(turns, "PX9", since=middle, until=middle) == [30]
    assert found(turns, "PX9", skip={30, 51})[0] == 11


@pytest.mark.parametrize("query", ["zebra", "", "?!", "the"])
def test_nothing_is_found_for_what_was_never_said(query):
    assert found(talk(), query) == []


EDGES = index_of(talk(said(1, "first", day="0001-01-01"), said(2, "last", day="9999-12-31"), length=10))
PIECES = ["printer", "0000-00-00", "9999-12", "999 months ago", "in may", "99月", "\x00", "\ufffd", "²天前", "猫"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5)).map(" ".join))
def test_any_query_ranks_each_turn_at_most_once_and_best_first(query):
    matches = rank([EDGES], query, Filters(), 5, per_turn=1).matches
    assert len({match.seq for match in matches}) == len(matches) <= 5
    assert [match.score for match in matches] == sorted((m.score for m in matches if m.score >= 0), reverse=True)
