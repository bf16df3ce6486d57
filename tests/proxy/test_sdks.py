"""Tool loops of the providers' own SDKs, through the proxy."""

import itertools
import json

import anthropic
import openai
import pytest
from google import genai

from tests import talk
from tests.formats import provider_rules
from tests.proxy.conftest import TOOLS
from tests.proxy.replies import Reply
from tests.proxy.upstream import unmarked

STEPS = 40
BUDGET = 5_000
HEADERS = {"X-Foldline-Budget": str(BUDGET)}
PROMPT = "You work through the orders, one page at a time. " * 300
TASK = "Check every page of orders, and never touch account AC-5521."
MARK = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}


def chat_loop(url, key, stream):
    client, history = (
        openai.OpenAI(base_url=f"{url}/proxy/openai/v1", api_key=key, default_headers=HEADERS),
        [talk.system(PROMPT), talk.user(TASK)],
    )
    for step in range(STEPS + 1):
        answer = client.chat.completions.create(model="m", messages=history, tools=TOOLS, stream=stream)
        message = next(iter(answer)).choices[0].delta if stream else answer.choices[0].message
        if not message.tool_calls:
            return message.content
        history += [message.model_dump(exclude_none=True), talk.result(message.tool_calls[0].id, talk.rows(12, step))]
    return None


def responses_loop(url, key, stream):
    client, history = (
        openai.OpenAI(base_url=f"{url}/proxy/openai/v1", api_key=key, default_headers=HEADERS),
        [talk.user(TASK)],
    )
    tools = [{"type": "function", "name": "lookup", "parameters": {}}]
    for step in range(STEPS + 1):
        answer = client.responses.create(model="m", instructions=PROMPT, input=history, tools=tools, stream=stream)
        output = (list(answer)[-1].response if stream else answer).output
        if output[-1].type != "function_call":
            return output[-1].content[0].text
        history += [
            *output,
            {"type": "function_call_output", "call_id": output[-1].call_id, "output": talk.rows(12, step)},
        ]
    return None


def anthropic_loop(url, key, stream):
    client = anthropic.Anthropic(base_url=f"{url}/proxy/anthropic", api_key=key, default_headers=HEADERS)
    fixed = {"model": "m", "max_tokens": 99, "system": [{"type": "text", "text": PROMPT} | MARK]}
    fixed["tools"] = [{"name": "lookup", "input_schema": {"type": "object"}} | MARK]
    history = [{"role": "user", "content": [{"type": "text", "text": TASK}]}]
    for step in range(STEPS + 1):
        # The cache marks move to the last two messages, as those of coding agents do.
        marked = [each | {"content": [*each["content"][:-1], each["content"][-1] | MARK]} for each in history[-2:]]
        if stream:
            with client.messages.stream(messages=history[:-2] + marked, **fixed) as events:
                answer = events.get_final_message()
        else:
            answer = client.messages.create(messages=history[:-2] + marked, **fixed)
        if answer.stop_reason != "tool_use":
            return answer.content[-1].text
        result = {"type": "tool_result", "tool_use_id": answer.content[-1].id, "content": talk.rows(12, step)}
        blocks = [block.model_dump(exclude_none=True) for block in answer.content]
        history += [{"role": "assistant", "content": blocks}, {"role": "user", "content": [result]}]
    return None


def gemini_loop(url, key, stream):
    client = genai.Client(api_key=key, http_options={"base_url": f"{url}/proxy/gemini", "headers": HEADERS})
    config = {"system_instruction": PROMPT, "tools": [{"function_declarations": [{"name": "lookup"}]}]}
    chat, message = client.chats.create(model="m", config=config), TASK
    for step in range(STEPS + 1):
        answer = list(chat.send_message_stream(message))[-1] if stream else chat.send_message(message)
        if not answer.function_calls:
            return answer.text
        message = genai.types.Part.from_function_response(name="lookup", response={"output": talk.rows(12, step)})
    return None


LOOPS = {"openai": chat_loop, "responses": responses_loop, "anthropic": anthropic_loop, "gemini": gemini_loop}


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("format", LOOPS)
def test_a_tool_loop_stays_within_its_budget_and_keeps_its_cache(proxy, format, stream):
    requests, known = proxy.upstream.requests, proxy.stack.http.get("/v1/sessions").json()["total"]
    proxy.upstream.script = lambda _: (
        Reply("Reading on.", "lookup", {"page": len(requests)}) if len(requests) <= STEPS else Reply("All done.")
    )
    assert LOOPS[format](proxy.stack.url, proxy.key, stream) == "All done."

    histories = [[m for m in unmarked(request.history) if m.get("role") != "system"] for request in requests]
    folds = sum(after[: len(before)] != before for before, after in itertools.pairwise(histories))
    assert 3 <= folds <= STEPS // 4
    for request in requests:
        history = [message for message in request.history if message.get("role") != "system"]
        assert provider_rules.tokens(format, history) <= BUDGET
        assert request.data.count(PROMPT.encode()) == 1
        assert b"AC-5521" in request.data
    if format == "anthropic":
        assert all(MARK.items() <= m["content"][-1].items() for request in requests for m in request.history[-2:])
        assert sum(b'"signature"' in request.data for request in requests[STEPS // 2 :]) >= STEPS // 4

    listed = proxy.stack.http.get("/v1/sessions", params={"sort": "activity"}).json()
    assert listed["total"] == known + 1
    session = proxy.stack.session(listed["sessions"][0]["id"])
    originals = json.dumps(session.get("/turns"))
    assert all(f"ORD-{step}011" in originals for step in range(STEPS))
    assert session.get("/branches")["branches"] == []
