"""Long turns in large rooms, and replies that come in pieces."""

import json

import pytest

from tests.context.invariants import check
from tests.context.test_properties import as_turns
from tests.formats.samples import text, tool_result, tool_use
from tests.talk import assistant, calls, chat, result, rows, system, tool_steps, user


def rules(count):
    """About 13 tokens each."""
    return " ".join(f"Rule {i}: the field f{i} is rounded down." for i in range(count))


def thinking(signature):
    return {"type": "thinking", "thinking": "Look it up.", "signature": signature}


def read(session, history, budget):
    session.post(history)
    context = session.context(budget=budget)
    # The workers are shared, and would be busy with so much text for seconds.
    session.request("DELETE", "").raise_for_status()
    check(history, context, budget)
    return context


def test_long_instructions_stay_whole_through_a_long_tool_loop(session):
    history = [user(rules(380)), system(rules(380)), *tool_steps(24, size=160)]
    assert [message for message in read(session, history, 40_000)["messages"] if message in history[:2]] == history[:2]


def test_a_result_that_nearly_fills_a_large_room_is_whole_while_it_is_the_newest(session):
    history = [*chat(90), user("List the orders."), calls("a"), result("a", rows(680))]
    assert read(session, history, 20_000)["messages"][-1] == history[-1]


def test_a_request_somewhat_over_the_room_still_fills_it(session):
    assert read(session, [user(rules(1_200))], 12_000)["tokens"] > 9_000


@pytest.mark.parametrize("rounds", [1, 60], ids=["whole", "folded"])
def test_thinking_posted_with_a_new_prompt_was_signed_under_the_old_one(session, rounds):
    def step(id, prompt):
        reply = [assistant([thinking(f"signed-{id}"), tool_use(id)]), user([tool_result(id)])]
        session.post(reply, format="anthropic", system=prompt)
        return json.dumps(session.context(budget=2_000)["messages"])

    session.post([*chat(rounds), user("Go.")], format="anthropic", system="It is 09:00.")
    session.settle()
    assert bool(session.context(budget=2_000)["version"]) == (rounds > 1)
    assert "signed" not in step("a", "It is 09:01.")
    assert "signed-b" in step("b", "It is 09:01.")


def test_no_cut_falls_within_a_reply_that_was_posted_in_pieces():
    def openings(history, format):
        return [turn.seq for turn in as_turns([user("Go."), *history], format, 0) if turn.opens]

    blocks = [assistant([block]) for block in (thinking("s"), tool_use("a"), tool_use("b"))]
    results = user([tool_result("a"), tool_result("b")])
    assert openings([*blocks, results, assistant([text("Done.")])], "anthropic") == [1, 2, 6]

    a, b = ({"type": "function_call", "call_id": id, "name": "look_up", "arguments": "{}"} for id in "ab")
    outputs = [{"type": "function_call_output", "call_id": id, "output": "done"} for id in "ab"]
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": []}
    assert openings([a, assistant("One more."), reasoning, b, *outputs], "responses") == [1, 2]
