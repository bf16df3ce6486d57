import pytest

from foldline_core.memory.snapshot import Goal
from foldline_worker.summarizers.archives import close_topic
from tests.memory.talks import TRIP, TRIP_ZH, fold, step, text
from tests.talk import assistant, user
from tests.topics.conversations import turn


def work(steps):
    return [message for n in range(steps) for message in step("run_job", "finished", job=f"J{n:04}")]


@pytest.mark.parametrize(
    ("script", "goal"),
    [(TRIP, "I need to book a flight to Lisbon for the conference."), (TRIP_ZH, "帮我订一张去上海的机票。")],
)
def test_the_goal_is_the_first_real_request_word_for_word(script, goal):
    assert fold(script).goal == Goal(goal, 3, speaker="user")


def test_a_later_request_is_the_sub_goal_until_the_goals_topic_ends():
    memory = fold("U Give me a recipe for lentil soup.\nA Here it is.\nU Now draft a letter to my landlord.")
    assert (memory.goal.seq, memory.subgoal.text) == (1, "Now draft a letter to my landlord.")
    closed = close_topic(memory, 1, 2, "Soup")
    assert (closed.goal.seq, closed.subgoal, [goal.seq for goal in closed.former_goals]) == (3, None, [1])


def test_new_work_takes_the_place_of_a_finished_request_and_an_aside_does_not():
    first = [user("Migrate the billing tables."), *work(4), assistant("They are migrated.")]
    later = user("Now rotate the storage certificates.")
    assert fold([*first, later, *work(1)]).goal.seq == 1
    memory = fold([*first, later, *work(3)], chunk=2)
    assert (memory.goal.seq, text(memory).splitlines()[-1]) == (
        11,
        "The work in hand began with the request in turn 11.",
    )


def test_a_message_in_the_middle_of_the_work_is_not_the_goal():
    complaint = user("Your reply must hold exactly one command, so send it again.")
    memory = fold([user("Migrate the billing tables."), *work(2), complaint, *work(5)])
    assert (memory.goal.seq, memory.subgoal) == (1, None)


def test_a_long_goal_keeps_both_its_ends():
    background = "".join(f"Rule {n} of the grammar nests one level deeper.\n" for n in range(3_000))
    shown = text(fold([turn(1, "U", f"Fix the parser.\n{background}When done, run ./submit.sh")]), 600)
    assert shown.startswith("[1] user: Fix the parser.")
    assert "When done, run ./submit.sh" in shown


@pytest.mark.parametrize(
    ("between", "goal"),
    [
        ([user("Stop. Forget the migration, and build the CSV export instead.")], 10),
        ([assistant("They are migrated. Anything else?"), user("Yes, now build the CSV export for finance.")], 11),
        ([assistant("Half are migrated."), user("Looks fine, please keep going with the remaining part.")], 1),
    ],
)
def test_the_goal_follows_a_change_of_course_and_not_a_word_of_encouragement(between, goal):
    assert fold([user("Migrate the billing tables."), *work(4), *between, *work(5)]).goal.seq == goal


def test_what_the_user_says_during_the_work_shares_the_requests_room():
    talk = [user("Migrate the billing tables."), *work(2), user("Leave the ledger table where it is."), *work(60)]
    served = text(fold(talk), 90)
    assert "[6] user: Leave the ledger table where it is." in served
    assert served.endswith("The user's later words may have changed it.")
