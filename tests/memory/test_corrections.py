import pytest

from foldline_worker import local
from tests.memory.talks import facts, fold, pins, step, text, turns_of

DOSE = "Remember that his warfarin dose is 5 mg."


def talk(*requests):
    return "\n".join(f"U {request}\nA Noted." for request in requests)


@pytest.mark.parametrize("chunk", [2, 100])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (DOSE, "The doctor lowered the warfarin to 2.5 mg today."),
        (DOSE, "His new warfarin dose is 3 mg."),
        (DOSE, "Reduce his warfarin from 5 mg to 3 mg."),
        ("Remember, my budget is $3,000.", "Make the budget $3,500, not $3,000."),
        ("Important: the deploy window is Tuesday 14:00 UTC.", "Important: the deploy window is Thursday 14:00 UTC."),
        ("Remember, the staging DB is on port 5433.", "My mistake, the staging DB is on port 5434."),
        ("Remember, my Visa card is 4417.", "My Visa card is now 9902."),
        ("记住，我的预算是2000元。", "把预算提高到3000元。"),
    ],
)
def test_a_correction_takes_the_place_of_the_pin(first, second, chunk):
    assert pins(talk(first, *["Thanks."] * 6, second), chunk=chunk) == [second]


def test_the_value_that_a_correction_disowns_is_no_fact():
    assert facts(talk("My budget is $3,000.", "Make the budget $3,500, not $3,000.")) == [("user", "budget", "$3,500")]


@pytest.mark.parametrize(
    "later",
    [
        ["Remember that her warfarin dose is 3 mg."],
        ["The doctor lowered her warfarin to 3 mg."],
        ["The doctor lowered the metformin to 250 mg."],
        ["The doctor lowered the warfarin by 1 mg."],
        ["Should we lower the warfarin to 3 mg?"],
        ["The doctor may lower the warfarin to 3 mg."],
        ["The doctor has not lowered the warfarin to 3 mg."],
        ["My mother's warfarin dose is 4 mg.", "The doctor lowered the warfarin to 3 mg."],
    ],
)
def test_a_change_that_is_in_doubt_or_of_something_else_leaves_the_pin(later):
    assert DOSE in pins(talk(DOSE, *later))


@pytest.mark.parametrize("other", ["Remember that he takes 5 mg of zinc.", "Remember that he takes 25 mg of zinc."])
def test_a_correction_leaves_a_pin_that_only_shares_its_number(other):
    assert pins(talk(DOSE, other, "His warfarin dose is now 3 mg.")) == [other, "His warfarin dose is now 3 mg."]


@pytest.mark.parametrize(
    ("rule", "lift"),
    [
        ("Never call me on the phone, only email.", "You can call me on the phone after all."),
        ("Remember that I am allergic to peanuts.", "I can eat peanuts after all."),
        ("千万不要给我打电话。", "现在可以给我打电话了。"),
    ],
)
def test_a_rule_is_not_served_without_the_words_that_took_it_back(rule, lift):
    assert pins(talk(rule, "It rained after all.", lift), chunk=2) == [rule, lift]


def test_the_correction_of_a_value_in_the_goal_is_pinned():
    script = talk("Help me manage my prescriptions. My warfarin dose is 5 mg.", "My warfarin dose is now 2.5 mg.")
    assert pins(script) == ["My warfarin dose is now 2.5 mg."]


def test_a_refusal_that_needs_its_question_is_no_rule():
    assert pins("A Shall I send it to 14 Alder Road?\nU No, don't send it there.") == []


def test_a_title_does_not_give_a_corrected_value():
    first, second, title = "My passport number is X4471902.", "My passport number is X4471920.", "Passport X4471902"
    assert local.close_topic(fold(talk(first, second)), 1, 4, title).topics[0].title == "Passport …"
    closed = local.close_topic(fold(talk(first)), 1, 2, title)
    assert closed.topics[0].title == title
    assert step(closed, turns_of(talk(first, second))[2:]).topics[0].title == "Passport …"


def test_the_users_identifier_outlasts_those_that_the_assistant_lists():
    offers = "\n".join(f"U Next.\nA That one has booking code BK{7301 + 37 * n}Q." for n in range(12))
    assert "ZK-48213" in text(
        fold(talk("Help me with a late delivery.", "Order ZK-48213 never came.") + "\n" + offers), 60
    )


def test_a_request_for_what_the_goal_does_without_is_in_conflict():
    assert fold(talk("Plan a trip with no overnight flights.", "Book an overnight flight.")).subgoal.conflicts


def test_a_preposition_is_not_taken_for_the_verb_of_an_intent():
    assert facts("U Help me with a late delivery.") == []


def test_a_time_shares_the_role_of_its_day():
    assert ("", "departure", "10:45 am") in facts("U Find a flight.\nA It leaves on April 3 at 10:45 am.")
