"""One reply in each protocol, whole and as the events of a stream."""

import json
from typing import NamedTuple

THOUGHT = "The next file should be read."


class Reply(NamedTuple):
    text: str
    tool: str | None = None
    arguments: dict | str | None = None
    """The arguments of the call. Text is the input of a custom tool of the Responses API."""


class Answer(NamedTuple):
    reply: Reply
    number: int
    tokens: int
    signature: str


def _chat(answer):
    text, tool, arguments = answer.reply
    message = {"role": "assistant", "content": text}
    if tool:
        function = {"name": tool, "arguments": json.dumps(arguments)}
        message["tool_calls"] = [{"index": 0, "id": f"call_{answer.number}", "type": "function", "function": function}]
    usage = {"prompt_tokens": answer.tokens, "completion_tokens": 9, "total_tokens": answer.tokens + 9}
    head = {"id": f"chat_{answer.number}", "created": 1, "model": "m", "object": "chat.completion"}
    end = {"index": 0, "finish_reason": "tool_calls" if tool else "stop"}
    chunk = head | {"object": "chat.completion.chunk"}
    events = [
        chunk | {"choices": [{"index": 0, "delta": message}]},
        chunk | {"choices": [end | {"delta": {}}], "usage": usage},
    ]
    return head | {"choices": [end | {"message": message}], "usage": usage}, events


def _responses(answer):
    (text, tool, arguments), number = answer.reply, answer.number
    said = [{"type": "output_text", "text": text, "annotations": []}]
    items = [
        {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": answer.signature},
        {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed", "content": said},
    ]
    call = {"id": f"fc_{number}", "call_id": f"call_{number}", "name": tool, "status": "completed"}
    if isinstance(arguments, str):
        items.append(call | {"type": "custom_tool_call", "input": arguments})
    elif tool:
        items.append(call | {"type": "function_call", "arguments": json.dumps(arguments)})
    usage = {"input_tokens": answer.tokens, "output_tokens": 9, "total_tokens": answer.tokens + 9}
    whole = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    whole |= {"output": items, "usage": usage}
    events = [{"type": "response.created", "response": whole | {"status": "in_progress", "output": []}}]
    for index, item in enumerate(items):
        events += [
            {"type": f"response.output_item.{at}", "output_index": index, "item": item} for at in ("added", "done")
        ]
    return whole, [*events, {"type": "response.completed", "response": whole}]


def _anthropic(answer):
    text, tool, arguments = answer.reply
    blocks = [{"type": "thinking", "thinking": THOUGHT, "signature": answer.signature}, {"type": "text", "text": text}]
    starts = [{"type": "thinking", "thinking": "", "signature": ""}, {"type": "text", "text": ""}]
    deltas = [
        [{"type": "thinking_delta", "thinking": THOUGHT}, {"type": "signature_delta", "signature": answer.signature}],
        [{"type": "text_delta", "text": text}],
    ]
    if tool:
        blocks.append({"type": "tool_use", "id": f"toolu_{answer.number}", "name": tool, "input": arguments})
        starts.append(blocks[-1] | {"input": {}})
        deltas.append([{"type": "input_json_delta", "partial_json": json.dumps(arguments)}])
    usage, stop = (
        {"input_tokens": answer.tokens, "output_tokens": 9},
        {"stop_reason": "tool_use" if tool else "end_turn"},
    )
    head = {"id": f"msg_{answer.number}", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    events = [{"type": "message_start", "message": head | {"content": []}}]
    for index, start in enumerate(starts):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas[index]]
        events.append({"type": "content_block_stop", "index": index})
    events += [{"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]
    return head | stop | {"content": blocks}, events


def _gemini(answer):
    text, tool, arguments = answer.reply
    parts = [{"text": text}]
    if tool:
        parts.append({"functionCall": {"name": tool, "args": arguments}, "thoughtSignature": answer.signature})
    usage = {"promptTokenCount": answer.tokens, "candidatesTokenCount": 9, "totalTokenCount": answer.tokens + 9}
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    whole = {"candidates": [candidate], "usageMetadata": usage}
    return whole, [whole]


WRITERS = {"openai": _chat, "responses": _responses, "anthropic": _anthropic, "gemini": _gemini}
