"""What particular providers need of a context."""

import base64
import json
import struct

import pytest

from foldline_core.language.tokens import counter
from foldline_core.messages.conversion import read_message
from foldline_core.messages.costs import message_tokens
from tests.formats.provider_rules import faults
from tests.talk import assistant, calls, chat, result, rows, system, user


def png(width, height, padding=0):
    head = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height) + bytes(9 + padding)
    return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{base64.b64encode(head).decode()}"}}


def tokens(message):
    return message_tokens(read_message(message, "openai"), counter())


def test_thinking_that_was_signed_behind_a_querys_recall_is_not_served_without_it(session):
    session.put(budget=3_000)
    session.post([*chat(80), user("Which ferry is held?")], format="anthropic")
    session.compact()
    for step in range(3):
        context = session.context(query=f"ferry in Osaka {step}")
        assert context["tokens"] > session.context(preview=True, budget=1_500)["tokens"]
        assert "signature" not in json.dumps(context["messages"])
        thinking = {"type": "thinking", "thinking": "Hm.", "signature": f"s{step}"}
        session.post([assistant([thinking, {"type": "text", "text": "That one."}]), user("And?")], format="anthropic")


def test_a_shortened_reply_keeps_its_reasoning_key(session):
    session.put(budget=1_000)
    session.post([user("Check each page.")])
    for step in range(4):
        reply = calls(f"c{step}") | {"reasoning_content": "Let me weigh this page. " * 300}
        session.post([reply, result(f"c{step}", rows(3))])
        served = [message for message in session.context()["messages"] if message.get("tool_calls")]
        assert served
        assert all(0 < len(message["reasoning_content"]) < len(reply["reasoning_content"]) for message in served)


def responses_loop():
    for step in range(30):
        yield {"type": "function_call", "call_id": f"c{step}", "name": "read", "arguments": "{}"}
        yield {"type": "function_call_output", "call_id": f"c{step}", "output": rows(12, step)}


def anthropic_step(id, content):
    use = {"type": "tool_use", "id": id, "name": "read", "input": {}}
    return [assistant([use]), user([{"type": "tool_result", "tool_use_id": id, "content": content}])]


TOOL = {"type": "function", "name": "pay", "description": "Pay an invoice. " * 120, "parameters": {}}
STATE = {
    "compaction": [{"type": "compaction", "encrypted_content": "gAAAA" * 20}],
    "a task": [{"type": "agent_message", "author": "a", "content": [{"type": "input_text", "text": "Count them."}]}],
    "added tools": [{"type": "additional_tools", "role": "developer", "tools": [TOOL]}],
    "found tools": [
        {"type": "tool_search_call", "call_id": "s", "execution": "client", "arguments": {"query": "pay"}},
        {"type": "tool_search_output", "call_id": "s", "execution": "client", "tools": [TOOL]},
    ],
}


@pytest.mark.parametrize("kind", STATE)
def test_a_fold_keeps_the_items_that_hold_state(session, kind):
    session.put(budget=3_000)
    session.post([user("Go."), *STATE[kind], *responses_loop()], format="responses")
    session.compact()
    context = session.context()
    assert context["version"]
    assert all(item in context["messages"] for item in STATE[kind])


def test_a_fold_keeps_loaded_tools_and_never_puts_a_compaction_block_behind_the_memory(session):
    loaded = anthropic_step("s", [{"type": "tool_reference", "tool_name": "pay"}])
    compacted = [assistant([{"type": "compaction", "content": "Ana owes 40 euros."}]), user("Go on.")]
    loop = [message for step in range(30) for message in anthropic_step(f"c{step}", rows(12, step))]
    session.put(budget=3_000)
    session.post([user("Go."), *loaded, *compacted, *loop], format="anthropic")
    session.compact()
    messages = session.context()["messages"]
    assert not faults("anthropic", messages)
    assert all(text in json.dumps(messages) for text in ("<memory>", '"tool_reference"', "Ana owes 40 euros."))
    assert '"compaction"' not in json.dumps(messages)


@pytest.mark.parametrize(("size", "cost"), [((64, 64), 1_600), ((1920, 1080), 2_765), ((4032, 3024), 14_364)])
def test_an_image_costs_what_the_dearest_provider_charges_for_its_size(size, cost):
    assert cost <= tokens(user([png(*size)])) < cost + 10


def test_a_thought_signature_is_counted():
    signed = calls("a")
    signed["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "x" * 5_000}}
    assert tokens(signed) >= tokens(calls("a")) + 1_000


def test_the_advised_margin_covers_the_newer_claude_models(foldline):
    policy = foldline.http.get("/openapi.json").json()["components"]["schemas"]["Policy"]["properties"]
    assert "0.5 for Claude 4.7" in policy["margin"]["description"]


@pytest.mark.parametrize("format", ["openai", "responses"])
def test_breakpoints_follow_the_prompt_the_memory_and_the_last_turn(session, format):
    session.put(budget=1_500, cache_breakpoints=True)
    session.post([system("Be brief."), *chat(60), user("More?")])
    session.compact()
    messages = session.context(format=format)["messages"]
    marked = [at for at, message in enumerate(messages) if "prompt_cache_breakpoint" in json.dumps(message)]
    assert marked == [0, 1, len(messages) - 1]
    assert not faults(format, messages)


def test_a_callers_moving_breakpoint_is_no_edit(session):
    block = {"type": "text", "text": "Hello."}
    session.post([user([block | {"prompt_cache_breakpoint": {"mode": "explicit"}}])], start=1)
    assert session.post([user([block]), assistant("Hi.")], start=1)["last_seq"] == 2


@pytest.mark.parametrize(("count", "padding"), [(110, 0), (24, 700_000)], ids=["many", "big"])
def test_a_context_keeps_to_the_providers_limits_on_media_and_drops_the_oldest(session, count, padding):
    session.put(budget=1_000_000)
    for shot in range(count):
        session.post([user([{"type": "text", "text": f"Screen {shot}."}, png(64, 64, padding)]), assistant("Seen.")])
    answer = session.request("GET", "/context")
    has_image = [
        "data:image" in json.dumps(message) for message in answer.json()["messages"] if "Screen" in str(message)
    ]
    assert len(answer.content) < 20_000_000
    assert 0 < sum(has_image) <= 100
    assert has_image == sorted(has_image)
    assert not has_image[0]
