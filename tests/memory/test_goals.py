import pytest

from foldline_core.memory.snapshot import Goal
from tests.memory.talks import TRIP, TRIP_ZH, fold, text, turns_of
from tests.topics.conversations import turn


@pytest.mark.parametrize(
    ("script", "goal"),
    [(TRIP, "I need to book a flight to Lisbon for the conference."), (TRIP_ZH, "帮我订一张去上海的机票。")],
)
def test_the_goal_is_the_first_real_request_word_for_word(script, goal):
    assert fold(script).goal == Goal(goal, 3)


@pytest.mark.parametrize("opening", ["Can you help me?", "Please continue", "你可以帮我吗？"])
def test_a_request_for_nothing_in_particular_is_no_goal(opening):
    memory = fold(f"U {opening}\nA Of course.\nU How do I descale a kettle")
    assert memory.goal == Goal("How do I descale a kettle", 3)


def test_a_later_request_is_the_sub_goal_and_thanks_or_assent_is_not():
    memory = fold("""
        U Plan a week in Lisbon.
        A Here is a plan.
        U Now find a hotel near the river.
        A Shall I proceed with the search?
        U Yes, please go ahead with that search. Your help means a lot. Let's keep going!
    """)
    assert memory.subgoal == Goal("Now find a hotel near the river.", 3)


@pytest.mark.parametrize(
    ("goal", "request_text", "conflicts"),
    [
        ("Speed up the report, please, without changing the database schema.", "Change the database schema.", True),
        ("Book a flight to Lisbon.", "Cancel the flight to Lisbon.", True),
        ("帮我订去上海的机票。", "请取消去上海的机票。", True),
        ("Speed up the report, please, without changing the database schema.", "Add a cache to the report.", False),
        ("Book a flight to Lisbon.", "Cancel my gym membership.", False),
    ],
)
def test_a_sub_goal_that_goes_against_the_goal_is_flagged(goal, request_text, conflicts):
    memory = fold(f"U {goal}\nA Working on it.\nU {request_text}")
    assert memory.subgoal == Goal(request_text, 3, conflicts)
    assert any(flag in text(memory) for flag in ("in conflict", "冲突")) == conflicts


def test_a_new_goal_supersedes_the_old_one_visibly():
    memory = fold("U Plan a week in Lisbon.\nA Sure.\nU Change of plans: I need a weekend in Oslo.")
    assert text(memory).splitlines()[:2] == [
        "Goal [3]: Change of plans: I need a weekend in Oslo.",
        "Replaced goal [1]: Plan a week in Lisbon.",
    ]


def test_a_long_goal_keeps_both_its_ends():
    task = "Fix the parser.\n" + "Some background on the grammar.\n" * 3_000 + "When done, run ./submit.sh"
    shown = text(fold([turn(1, "U", task)]), 600)
    assert shown.startswith("Goal [1]: Fix the parser.")
    assert "> When done, run ./submit.sh" in shown


def test_small_talk_between_named_speakers_sets_no_goal():
    assert fold(turns_of("U Hi Bo! Any good hikes this spring?\nA A few!", "Al", "Bo")).goal is None
