"""Why a provider would refuse a request, and what it holds. Nothing here uses Foldline's readers or writers."""

import json
import re
from collections import Counter

from foldline_core.language.tokens import counter

FRAMING = 3
THINKING = ("thinking", "redacted_thinking")


def faults(format, messages, system=None):
    """Calls that end the request without all their results are pending, which is no fault."""
    found = [f"{key} sent on" for message in messages for key in ("created_at", "pin") if key in message]
    if format == "anthropic":
        return found + list(_anthropic_faults(messages, system))
    if format == "gemini":
        return found + list(_gemini_faults(messages))
    if system is not None:
        found.append("a top-level system prompt")
    rules = {"openai": _chat_faults, "responses": _responses_faults, "langchain": _langchain_faults}.get(
        format, _ai_sdk_faults
    )
    return found + list(rules(messages))


def tokens(format, messages, system=None, count=None):
    """Text, reasoning, names, tool names and arguments, and 3 a message."""
    count = count or counter()
    return FRAMING * (len(messages) + bool(system)) + sum(map(count, texts(format, messages, system)))


def texts(format, messages, system=None):
    """Each piece of text that the model reads, in order."""
    found = list(_content_texts(system))
    for message in messages:
        found += _langchain_texts(message["data"]) if format == "langchain" else _message_texts(message)
        found += _gemini_texts(message["parts"]) if format == "gemini" else ()
    return [text for text in found if text]


def _compact(value):
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _content_texts(content, calls=True):
    for block in [content] if isinstance(content, str) else content or []:
        if isinstance(block, str):
            yield block
        elif block.get("type") in ("tool_use", "server_tool_use"):
            yield from (block["name"], _compact(block["input"])) if calls else ()
        elif block.get("type") == "tool_result":
            yield from _content_texts(block.get("content"))
        elif block.get("type") == "tool-call":
            yield from (block["toolName"], _compact(block["input"]))
        elif block.get("type") == "tool-result":
            value = block["output"].get("value")
            yield from _content_texts(value) if block["output"]["type"] == "content" else [_compact(value)]
        else:
            yield block.get("text") or block.get("thinking") or block.get("refusal")


def _message_texts(message):
    yield from (message.get(key) for key in ("name", "reasoning_content", "refusal", "input"))
    yield _compact(message.get("arguments", ""))
    for key in ("summary", "content", "output"):
        yield from _content_texts(message.get(key)) if not isinstance(message.get(key), dict) else ()
    for call in message.get("tool_calls") or []:
        yield from (call.get("function") or call["custom"]).values()


def _langchain_texts(data):
    yield data.get("name")
    yield from _content_texts(data["content"], calls=False)
    for call in data.get("tool_calls", []) + data.get("invalid_tool_calls", []):
        yield from (call["name"], _compact(call["args"]))


def _gemini_texts(parts):
    for part in parts:
        yield part.get("text")
        if call := part.get("functionCall"):
            yield from (call["name"], _compact(call.get("args", {})))
        if response := part.get("functionResponse"):
            yield from map(_compact, response["response"].values())


def _gemini_faults(contents):
    def named(content, key):
        return Counter((part[key].get("id"), part[key]["name"]) for part in content["parts"] if key in part)

    before = {"role": None, "parts": []}
    for content in contents:
        called, answered = named(before, "functionCall"), named(content, "functionResponse")
        if content["role"] not in ("user", "model"):
            yield "an unknown role"
        if not content["parts"] or any(
            part in ({}, {"text": ""}) or None in part.values() for part in content["parts"]
        ):
            yield "an empty part"
        if answered != called and not (content is contents[-1] and answered and answered <= called):
            yield "calls and the responses in the next turn differ"
        if calls := [part for part in content["parts"] if "functionCall" in part]:
            if before["role"] != "user":
                yield "a call that does not follow a user's turn"
            if not calls[0].get("thoughtSignature"):
                yield "a call without a thought signature"
        before = content


def _ai_sdk_faults(messages):
    def ids(message, kind):
        return [block["toolCallId"] for block in _blocks(message["content"]) if block["type"] == kind]

    steps = (ids(m, "tool-result") if m["role"] == "tool" else [ids(m, "tool-call")] for m in messages)
    yield from _order_faults(step for each in steps for step in each)
    for message in messages:
        if message["content"] == [] or (message["role"] == "system" and not isinstance(message["content"], str)):
            yield "content of the wrong type"


def _order_faults(steps):
    """A step is the id that a message answers, or else the list of ids that it calls."""
    waiting = []
    for step in steps:
        if isinstance(step, str):
            if step in waiting:
                waiting.remove(step)
            else:
                yield "a result without its call"
            continue
        if waiting:
            yield "a call without its result"
        if len(set(step)) < len(step):
            yield "one id for two calls of a message"
        waiting = list(step)


def _chat_faults(messages):
    yield from _order_faults(
        m["tool_call_id"] if m["role"] == "tool" else [call["id"] for call in m.get("tool_calls") or []]
        for m in messages
    )
    for message in messages:
        content = message.get("content")
        if "tool_calls" in message and not message["tool_calls"]:
            yield "empty tool_calls"
        if content == [] or (
            content is None and not any(map(message.get, ("tool_calls", "refusal", "audio", "function_call")))
        ):
            yield "no content"
        if "name" in message and not re.fullmatch(r"[^\s<|\\/>]+", message["name"] or ""):
            yield "a bad name"
        if (
            message["role"] != "user"
            and isinstance(content, list)
            and {b["type"] for b in content} - {"text", "refusal"}
        ):
            yield "media outside a user message"


def _langchain_faults(messages):
    yield from _order_faults(
        m["data"]["tool_call_id"]
        if m["type"] == "tool"
        else [call["id"] for call in m["data"].get("tool_calls", []) + m["data"].get("invalid_tool_calls", [])]
        for m in messages
    )


def _responses_faults(items):
    waiting = {}
    for item, following in zip(items, [*items[1:], None], strict=False):
        kind = item.get("type", "message")
        if kind == "reasoning" and (following is None or not _from_model(following) or "id" not in following):
            yield "a reasoning item without its successor"
        if "call_id" in item and kind.endswith("_call"):
            if item["call_id"] in waiting:
                yield "one id for two open calls"
            waiting[item["call_id"]] = kind
        elif "call_id" in item and f"{waiting.pop(item['call_id'], None)}_output" != kind:
            yield "an output without its call"
        elif waiting and kind == "message" and item["role"] != "assistant":
            yield "a call without its output"
        if kind == "message" and isinstance(item["content"], list):
            wrong = "input_" if item["role"] == "assistant" else "output_"
            if any(block["type"].startswith(wrong) for block in item["content"]):
                yield "a block of the other side's type"


def _from_model(item):
    return item.get("role", "assistant") == "assistant" and not item.get("type", "").endswith("_output")


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _anthropic_faults(messages, system):
    roles = [message["role"] for message in messages]
    if roles[:1] not in ([], ["user"]):
        yield "no user turn first"
    if any(block["type"] != "text" for block in _blocks(system)):
        yield "a system prompt that is not text"
    every, called, ids = list(_blocks(system)), [], Counter()
    for index, message in enumerate(messages):
        blocks = _blocks(message["content"])
        kinds = [block["type"] for block in blocks]
        if not blocks:
            yield "an empty message"
        elif kinds[-1] in THINKING:
            yield "a message that ends in thinking"
        if message["role"] == "system":
            before = _blocks(messages[index - 1]["content"])
            if roles[index - 1] == "assistant" and not before[-1]["type"].endswith("_tool_result"):
                yield "a system message after a reply"
            if roles[index + 1 : index + 2] == ["user"]:
                yield "a system message before a user turn"
        results = [block for block in blocks if block["type"] == "tool_result"]
        answered = sorted(block["tool_use_id"] for block in results)
        pending = index == len(messages) - 1 and set(kinds) == {"tool_result"} and Counter(answered) <= Counter(called)
        if answered != sorted(called) and not pending:
            yield "calls and the results in the next message differ"
        if results and (message["role"] != "user" or blocks[: len(results)] != results):
            yield "results are not first in a user message"
        if any(result.get("is_error") and not result.get("content") for result in results):
            yield "an error with no content"
        called = [block["id"] for block in blocks if block["type"] == "tool_use"]
        ids.update(called)
        every += blocks + [
            b for result in results if isinstance(result.get("content"), list) for b in result["content"]
        ]
    if any(times > 1 or not re.fullmatch(r"[A-Za-z0-9_-]+", call_id) for call_id, times in ids.items()):
        yield "a repeated or malformed call id"
    if any(block["type"] == "text" and not block["text"].strip() for block in every):
        yield "an empty text block"
    marked = [block for block in every if block.get("cache_control")]
    if len(marked) > 4 or any(block["type"] in THINKING for block in marked):
        yield "too many cache marks, or one on thinking"
