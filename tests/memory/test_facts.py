import pytest

from foldline_core.memory.entities import entities
from foldline_core.memory.snapshot import Fact, Memory, Topic
from foldline_worker.summarizers.facts import merge_facts
from tests.memory.talks import facts_of, said, step


@pytest.mark.parametrize(
    ("sentence", "value"),
    [
        ("My sister is due on March 4th.", "March 4th"),
        ("Suppose my rent is $2,400.", "$2,400"),
        ("我同事的订单号是QX7R2B。", "QX7R2B"),
        ("Mi padre toma 20 mg al día.", "20 mg"),
    ],
)
def test_a_value_from_dialogue_comes_with_its_sentence_and_no_owner(sentence, value):
    found = entities(facts_of(said(f"Hello. {sentence}", name="Ines")))
    assert found.entities == []
    assert [(v.value, v.sentence, v.speaker) for v in found.facts] == [(value, sentence, "Ines")]


def test_a_second_price_does_not_erase_the_first():
    found = entities(facts_of("U What does the room cost?\nA It is $80.\nU And the taxi?\nA It is $25."))
    assert [value.value for value in found.facts] == ["$80", "$25"]


def test_a_plan_item_is_pending_until_the_agent_marks_it_done():
    def plan(state):
        return step("set_todos", "ok", todos=[{"title": "Renew the certificate", "status": state}])

    assert [action.seq for action in entities(facts_of([*plan("pending")])).pending_actions] == [1]
    after = entities(facts_of([*plan("pending"), *plan("completed")]))
    assert (after.pending_actions, [action.done_seq for action in after.finished_actions]) == ([], [3])


def test_a_models_newer_value_takes_the_place_of_the_older_also_in_a_title():
    old, new = (Fact("budget", value, seq, "amount", author="m") for value, seq in (("$900", 1), ("$1,200", 5)))
    merged = merge_facts(Memory(topics=(Topic(1, 2, "Trains for $900 or less"),), facts=(old,)), [new])
    assert (merged.facts, merged.topics[0].title) == ((new,), "Trains for … or less")
