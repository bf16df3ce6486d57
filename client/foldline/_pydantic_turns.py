"""Pydantic AI's messages as Chat Completions turns, and a context of those as its messages again.

The turns are only a view. Whatever a context has verbatim goes to the model as the original part, with its signatures,
ids and files.
"""

import copy
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from pydantic_ai import messages as ai

Raw = dict[str, Any]


class Piece(NamedTuple):
    origin: ai.ModelMessage | None
    """The message that the parts are from; None for what Foldline wrote."""
    parts: Sequence[Any]
    turn: Raw | None
    """None for a part that says nothing, such as the framework's record of a change of tools."""


def split(messages: Sequence[ai.ModelMessage]) -> list[Piece]:
    """A response is one turn, and so is each part of a request."""
    pieces = []
    for message in messages:
        if isinstance(message, ai.ModelResponse):
            pieces.append(Piece(message, message.parts, _reply(message)))
        else:
            pieces += [Piece(message, [part], _request(part)) for part in message.parts] or [Piece(message, [], None)]
    return pieces


def _request(part: ai.ModelRequestPart) -> Raw | None:
    match part:
        case _ if _is_passing(part):
            return None
        case ai.SystemPromptPart():
            return {"role": "system", "content": part.content}
        case ai.UserPromptPart():
            return {"role": "user", "content": _content(part.content)}
        case ai.ToolReturnPart():
            content = _content([part.model_response_str(), *part.files] if part.files else part.model_response_str())
            return {"role": "tool", "tool_call_id": part.tool_call_id, "content": content}
        case ai.RetryPromptPart() if part.tool_name:
            return {"role": "tool", "tool_call_id": part.tool_call_id, "content": part.model_response()}
        case ai.RetryPromptPart() | ai.RetryFeedbackPart():
            return {"role": "user", "content": part.model_response()}
        case ai.CapabilityPart():
            return {"role": "user", "content": _content(part.model_content())}
    return None


def _is_passing(part: object) -> bool:
    """Meant for the one request that it is in."""
    return getattr(part, "scope", None) == "request"


def _content(content: str | ai.TextContent | Sequence[ai.UserContent]) -> str | list[Raw]:
    if isinstance(content, str | ai.TextContent):
        return content if isinstance(content, str) else content.content
    return [_block(item) for item in content if not isinstance(item, ai.CachePoint)]


def _block(item: Any) -> Raw:
    if isinstance(item, str | ai.TextContent):
        return {"type": "text", "text": _content(item)}
    # A name is enough for it to be counted: the bytes stay with the caller.
    if isinstance(item, ai.ImageUrl) or getattr(item, "is_image", False):
        return {"type": "image_url", "image_url": {"url": getattr(item, "url", item.identifier)}}
    return {"type": "file", "file": {"file_id": item.identifier}}


def _reply(response: ai.ModelResponse) -> Raw:
    texts, thoughts, calls = [], [], []
    for part in response.parts:
        match part:
            case ai.TextPart():
                texts.append(part.content)
            case ai.NativeToolCallPart():
                texts.append(f"{part.tool_name}({part.args_as_json_str()})")
            case ai.NativeToolReturnPart():
                texts.append(part.model_response_str())
            case ai.ThinkingPart():
                thoughts.append(part)
            case ai.ToolCallPart():
                function = {"name": part.tool_name, "arguments": part.args_as_json_str()}
                calls.append({"id": part.tool_call_id, "type": "function", "function": function})
    # Claude's thinking is spelled so that a context leaves it out once its signature no longer holds.
    signed = [{"type": "thinking", "thinking": t.content, "signature": t.signature} for t in thoughts if _is_bound(t)]
    reasoning = "\n".join(thought.content for thought in thoughts if not _is_bound(thought))
    more = {"tool_calls": calls, "thinking_blocks": signed, "reasoning_content": reasoning}
    return {"role": "assistant", "content": "\n\n".join(texts)} | {key: value for key, value in more.items() if value}


def _is_bound(part: object) -> bool:
    return isinstance(part, ai.ThinkingPart) and bool(part.signature) and part.provider_name in ("anthropic", "bedrock")


def join(pieces: Sequence[Piece], served: Sequence[Raw]) -> list[ai.ModelMessage]:
    """`served` is the context that was read for these pieces."""
    turns = (i for i, piece in enumerate(pieces) if piece.turn and piece.turn["role"] != "system")
    prompt_end = next(turns, len(pieces))
    rest = served[next((i for i, turn in enumerate(served) if turn["role"] != "system"), len(served)) :]
    chosen = [*pieces[:prompt_end], *_choose(pieces[prompt_end:], rest)]
    messages = []
    for _, run in groupby(chosen, lambda piece: id(piece.origin or piece)):
        group = list(run)
        messages.append(_message(group[0].origin, [part for piece in group for part in piece.parts]))
    return messages


def _choose(pieces: Sequence[Piece], served: Sequence[Raw]) -> Iterator[Piece]:
    places = _places(pieces, served)
    shown = {id(pieces[place].origin) for place in [*places.values(), -1]} if pieces else set()

    def silent(between: Sequence[Piece]) -> Iterator[Piece]:
        """The framework needs its records even from messages that are folded away."""
        for piece in between:
            if not piece.turn and (id(piece.origin) in shown or not any(map(_is_passing, piece.parts))):
                yield piece

    done = 0
    names: dict[str, str] = {}
    for i, turn in enumerate(served):
        names |= {call["id"]: call["function"]["name"] for call in turn.get("tool_calls", ())}
        if i in places:
            yield from silent(pieces[done : places[i]])
            yield _as_served(pieces[places[i]], turn)
            done = places[i] + 1
        elif not (i and served[i - 1]["role"] == "tool" and _media(turn)):  # The results hold these files already.
            yield Piece(None, _written(turn, names), turn)
    yield from silent(pieces[done:])


def _places(pieces: Sequence[Piece], served: Sequence[Raw]) -> dict[int, int]:
    """By index, the piece that each served turn is, if any. From the end, as a context always ends as its history."""
    candidates: dict[Hashable, list[int]] = {}
    for place, piece in enumerate(pieces):
        if piece.turn:
            candidates.setdefault(_key(piece.turn), []).append(place)
    places, limit = {}, len(pieces)
    for i in reversed(range(len(served))):
        same = candidates.get(_key(served[i]), [])
        while same and same[-1] >= limit:
            same.pop()
        if same:
            places[i] = limit = same.pop()
    return places


def _key(turn: Raw) -> Hashable:
    if turn["role"] == "tool":
        return "tool", turn["tool_call_id"]
    calls = tuple((call["id"], call["function"]["arguments"]) for call in turn.get("tool_calls", ()))
    return turn["role"], _text(turn), _media(turn), calls


def _as_served(piece: Piece, turn: Raw) -> Piece:
    if turn["role"] == "tool" and _text(turn) != _text(piece.turn or turn):
        part = piece.parts[0]
        if isinstance(part, ai.ToolReturnPart):
            plain = ai.ToolReturnPart(part.tool_name, _text(turn), part.tool_call_id, outcome=part.outcome)
            return piece._replace(parts=[plain])
        return piece._replace(parts=[replace(part, content=_text(turn))])
    if turn["role"] == "assistant" and "thinking_blocks" not in turn:
        return piece._replace(parts=[part for part in piece.parts if not _is_bound(part)])
    return piece


def _written(turn: Raw, names: dict[str, str]) -> list[Any]:
    text = _text(turn)
    match turn["role"]:
        case "assistant":
            functions = ((call["function"], call["id"]) for call in turn.get("tool_calls", ()))
            calls = [ai.ToolCallPart(function["name"], function["arguments"], id) for function, id in functions]
            return [ai.TextPart(text), *calls] if text or not calls else calls
        case "tool":
            return [ai.ToolReturnPart(names[turn["tool_call_id"]], text, turn["tool_call_id"])]
        case "system":
            return [ai.SystemPromptPart(text)]
    return [ai.UserPromptPart(text)]


def _message(origin: ai.ModelMessage | None, parts: list[Any]) -> ai.ModelMessage:
    if origin is None:
        return (ai.ModelResponse if isinstance(parts[0], ai.TextPart | ai.ToolCallPart) else ai.ModelRequest)(parts)
    if list(map(id, parts)) == list(map(id, origin.parts)):
        return origin
    changed = copy.copy(origin)
    changed.parts = parts
    return changed


def _text(turn: Raw) -> str:
    content = turn.get("content") or ""
    return content if isinstance(content, str) else "\n".join(block["text"] for block in content if "text" in block)


def _media(turn: Raw) -> int:
    content = turn.get("content")
    return sum("text" not in block for block in content) if isinstance(content, list) else 0
