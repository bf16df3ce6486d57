import pytest

from foldline_core.memory.entities import entities
from foldline_core.memory.snapshot import Fact, Memory
from foldline_worker import local
from tests.memory.talks import BRIEF, TRIP, TRIP_ZH, facts, fold, text, turns_of


def recorded(script):
    return entities(local.learn(Memory(), turns_of(script), BRIEF)[1])


@pytest.mark.parametrize(
    ("script", "label", "old", "new"), [(TRIP, "budget", "$900", "$1,200"), (TRIP_ZH, "预算", "900元", "1200元")]
)
def test_the_current_value_wins_and_the_earlier_one_stays_on_record(script, label, old, new):
    (user,) = recorded(script).entities
    (budget,) = user.attributes
    assert (user.name, budget.label, budget.value, budget.seq) == ("user", label, new, 11)
    assert [(earlier.value, earlier.seq) for earlier in budget.earlier] == [(old, 5)]
    for chunk in (2, 100):
        shown = text(fold(script, chunk=chunk))
        assert new in shown
        assert old not in shown


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("U My order number is A77120.", ("user", "order number", "A77120")),
        ("U My daughter Nora starts school soon.", ("user", "daughter", "Nora")),
        ("U The deadline for the report is March 4th.", ("", "deadline for the report", "March 4th")),
        ("U I need a room, checking out on March 9th.", ("", "check-out", "March 9th")),
        ("U Please look up ticket 4821.", ("", "ticket", "4821")),
        ("U I'd like to rent a car in Porto.", ("", "wants", "to rent a car")),
        ("A Which city should I search?\nU Anaheim, please.", ("", "city", "Anaheim")),
        (
            "A How about Casa Lume?\nU What is its number?\nA You can call 415-555-0134.",
            ("Casa Lume", "phone", "415-555-0134"),
        ),
        ("A 推荐您去白云山宾馆。\nU 它的价格是多少？\nA 价格是320元。", ("白云山宾馆", "价格", "320元")),
    ],
)
def test_a_value_gets_the_label_that_its_words_give_it(script, expected):
    assert expected in facts(script)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("U Wanna see my moves next Fri?", [("", "date", "next Fri")]),
        ("U I think I'll start with 2 of them, can you explain?", []),
        ("U I want to pick it up.", []),
        ("U I'm looking for the right place.", []),
        ("U I'M JUST DOING IT, please!", []),
    ],
)
def test_a_stray_word_is_no_label_name_or_intent(script, expected):
    assert facts(script) == expected


def test_a_value_has_no_owner_once_the_user_has_asked_for_something_else():
    script = """
        A How about Casa Lume?
        U Find another one.
        A The little trattoria by the bridge is good.
        U What is its number?
        A You can call 415-555-0134.
    """
    assert ("", "phone", "415-555-0134") in facts(script)


def test_the_assistant_quoting_a_second_price_does_not_erase_the_first():
    found = facts("U What does the room cost?\nA The price is $80.\nU And the taxi?\nA The price is $25.")
    assert found == [("", "price", "$80"), ("", "price", "$25")]


def test_an_action_is_pending_until_it_is_reported_done():
    script = "U Plan a week in Lisbon.\nU I still need to renew my passport.\nA Noted."
    assert [action.seq for action in recorded(script).pending_actions] == [2]
    assert "Open:" in text(fold(script))
    script += "\nU I renewed my passport this morning."
    after = recorded(script)
    assert (after.pending_actions, [action.done_seq for action in after.finished_actions]) == ([], [4])
    assert "still need" not in text(fold(script, chunk=2))


def test_a_model_cannot_override_an_identifier_that_code_took_from_the_same_turn():
    memory = fold("U My order number is A77120.")
    altered = Fact("order number", "A77210", 1, "id", "user", author="small-model")
    assert local.merge_facts(memory, [altered]).facts == memory.facts
