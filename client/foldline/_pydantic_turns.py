"""Converting Pydantic AI's messages to Chat Completions turns, and a context of such turns back again.

The conversion loses detail. So wherever a context has a turn verbatim, the model gets the original Pydantic AI part,
with its signatures, ids and files.
"""

import copy
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, groupby
from typing import Any, NamedTuple

from pydantic_ai import messages as ai

Raw = dict[str, Any]


class Piece(NamedTuple):
    """Some parts of a Pydantic AI message, and the one turn that they are posted as."""

    origin: ai.ModelMessage | None
    """The message that the parts are from, or None for a turn that Foldline wrote."""
    parts: Sequence[Any]
    turn: Raw | None
    """The Chat Completions message, or None for a part that is not posted, such as a note that the tools changed."""


def split(messages: Sequence[ai.ModelMessage]) -> list[Piece]:
    """Split messages into pieces: one for each response, and one for each part of a request."""
    pieces = []
    for message in messages:
        if isinstance(message, ai.ModelResponse):
            pieces.append(Piece(message, message.parts, _response_turn(message)))
        elif message.parts:
            pieces += [Piece(message, [part], _request_turn(part)) for part in message.parts]
        else:
            pieces.append(Piece(message, [], None))
    return pieces


def _request_turn(part: ai.ModelRequestPart) -> Raw | None:
    match part:
        case _ if _is_request_scoped(part):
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


def _is_request_scoped(part: object) -> bool:
    """Return whether the part applies only to the request that it is in, and so is not history."""
    return getattr(part, "scope", None) == "request"


def _content(content: str | ai.TextContent | Sequence[ai.UserContent]) -> str | list[Raw]:
    if isinstance(content, str):
        return content
    if isinstance(content, ai.TextContent):
        return content.content
    return [_block(item) for item in content if not isinstance(item, ai.CachePoint)]


def _block(item: Any) -> Raw:
    if isinstance(item, str | ai.TextContent):
        return {"type": "text", "text": _content(item)}
    # Only a file's URL or identifier is posted, never its bytes. That is enough for Foldline to estimate its tokens.
    if isinstance(item, ai.ImageUrl) or getattr(item, "is_image", False):
        return {"type": "image_url", "image_url": {"url": getattr(item, "url", item.identifier)}}
    return {"type": "file", "file": {"file_id": item.identifier}}


def _response_turn(response: ai.ModelResponse) -> Raw:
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
    # Signed thinking goes in `thinking_blocks`, which Foldline drops from a context once the signature is invalid.
    signed = [
        {"type": "thinking", "thinking": thought.content, "signature": thought.signature}
        for thought in thoughts
        if _is_signed_thinking(thought)
    ]
    reasoning = "\n".join(thought.content for thought in thoughts if not _is_signed_thinking(thought))
    turn: Raw = {"role": "assistant", "content": "\n\n".join(texts)}
    optional = {"tool_calls": calls, "thinking_blocks": signed, "reasoning_content": reasoning}
    return turn | {key: value for key, value in optional.items() if value}


def _is_signed_thinking(part: object) -> bool:
    """Return whether the part is Claude's thinking, with a signature that depends on the messages before it."""
    return isinstance(part, ai.ThinkingPart) and bool(part.signature) and part.provider_name in ("anthropic", "bedrock")


def join(pieces: Sequence[Piece], served: Sequence[Raw]) -> list[ai.ModelMessage]:
    """Return the Pydantic AI messages for `served`, the context that Foldline returned for these pieces."""
    # The system prompt is never compressed, so it is taken from the original pieces and skipped in the context.
    after_prompt = (i for i, piece in enumerate(pieces) if piece.turn and piece.turn["role"] != "system")
    prompt_end = next(after_prompt, len(pieces))
    served_after_prompt = list(dropwhile(lambda turn: turn["role"] == "system", served))
    chosen = [*pieces[:prompt_end], *_pieces_for_context(pieces[prompt_end:], served_after_prompt)]
    messages = []
    for _, run in groupby(chosen, lambda piece: id(piece.origin or piece)):
        group = list(run)
        messages.append(_message(group[0].origin, [part for piece in group for part in piece.parts]))
    return messages


def _pieces_for_context(pieces: Sequence[Piece], served: Sequence[Raw]) -> Iterator[Piece]:
    """Yield a piece for each served turn, reusing the original if there is one, and the bookkeeping in between."""
    matches = _match_turns(pieces, served)
    kept_messages = {id(pieces[index].origin) for index in matches.values()}
    if pieces:
        kept_messages.add(id(pieces[-1].origin))

    def bookkeeping(between: Sequence[Piece]) -> Iterator[Piece]:
        """Yield the pieces that were never posted. Pydantic AI needs them even if their message is summarized."""
        for piece in between:
            has_expired = id(piece.origin) not in kept_messages and any(map(_is_request_scoped, piece.parts))
            if not piece.turn and not has_expired:
                yield piece

    done = 0
    calls = {part.tool_call_id: part for piece in pieces for part in piece.parts if isinstance(part, ai.ToolCallPart)}
    tool_names: dict[str, str] = {}
    for i, turn in enumerate(served):
        tool_names |= {call["id"]: call["function"]["name"] for call in turn.get("tool_calls", ())}
        if i in matches:
            yield from bookkeeping(pieces[done : matches[i]])
            yield _apply_shortening(pieces[matches[i]], turn)
            done = matches[i] + 1
        elif i and served[i - 1]["role"] == "tool" and _media_count(turn):
            # Foldline moves a tool result's files into a turn of their own, but the original result still has them.
            continue
        else:
            yield Piece(None, [_as_original(part, calls) for part in _new_parts(turn, tool_names)], turn)
    yield from bookkeeping(pieces[done:])


def _as_original(part: Any, calls: dict[str, ai.ToolCallPart]) -> Any:
    """Give a shortened call the other fields of its original, such as the signature that Gemini wants back."""
    original = calls.get(part.tool_call_id) if isinstance(part, ai.ToolCallPart) else None
    return replace(original, args=part.args) if original else part


def _match_turns(pieces: Sequence[Piece], served: Sequence[Raw]) -> dict[int, int]:
    """Map the index of each served turn to the index of its original piece, where it has one.

    Matching runs backwards, because a context always ends with the newest turns of the history.
    """
    candidates: dict[Hashable, list[int]] = {}
    for index, piece in enumerate(pieces):
        if piece.turn:
            candidates.setdefault(_match_key(piece.turn), []).append(index)
    matches, limit = {}, len(pieces)
    for i in reversed(range(len(served))):
        same = candidates.get(_match_key(served[i]), [])
        while same and same[-1] >= limit:
            same.pop()
        if same:
            matches[i] = limit = same.pop()
    return matches


def _match_key(turn: Raw) -> Hashable:
    """Return a value that is equal for a served turn and its original. A tool result matches even if shortened."""
    if turn["role"] == "tool":
        return "tool", turn["tool_call_id"]
    calls = tuple((call["id"], call["function"]["arguments"]) for call in turn.get("tool_calls", ()))
    return turn["role"], _text(turn), _media_count(turn), calls


def _apply_shortening(piece: Piece, turn: Raw) -> Piece:
    """Return the original piece, with its tool result shortened or its thinking dropped as in the served turn."""
    if turn["role"] == "tool" and _text(turn) != _text(piece.turn or turn):
        part = piece.parts[0]
        if isinstance(part, ai.ToolReturnPart):
            plain = ai.ToolReturnPart(part.tool_name, _text(turn), part.tool_call_id, outcome=part.outcome)
            return piece._replace(parts=[plain])
        return piece._replace(parts=[replace(part, content=_text(turn))])
    if turn["role"] == "assistant" and "thinking_blocks" not in turn:
        return piece._replace(parts=[part for part in piece.parts if not _is_signed_thinking(part)])
    return piece


def _new_parts(turn: Raw, tool_names: dict[str, str]) -> list[Any]:
    """Return new parts for a turn that Foldline wrote or rewrote. `tool_names` maps call ids to the tools' names."""
    text = _text(turn)
    match turn["role"]:
        case "assistant":
            functions = ((call["function"], call["id"]) for call in turn.get("tool_calls", ()))
            calls = [ai.ToolCallPart(function["name"], function["arguments"], id) for function, id in functions]
            return [ai.TextPart(text), *calls] if text or not calls else calls
        case "tool":
            return [ai.ToolReturnPart(tool_names[turn["tool_call_id"]], text, turn["tool_call_id"])]
        case "system":
            return [ai.SystemPromptPart(text)]
    return [ai.UserPromptPart(text)]


def _message(origin: ai.ModelMessage | None, parts: list[Any]) -> ai.ModelMessage:
    """Return a message with these parts: `origin` itself if they are unchanged, or else a copy or a new message."""
    if origin is None:
        is_response = isinstance(parts[0], ai.TextPart | ai.ToolCallPart)
        return ai.ModelResponse(parts) if is_response else ai.ModelRequest(parts)
    if list(map(id, parts)) == list(map(id, origin.parts)):
        return origin
    changed = copy.copy(origin)
    changed.parts = parts
    return changed


def _text(turn: Raw) -> str:
    content = turn.get("content") or ""
    return content if isinstance(content, str) else "\n".join(block["text"] for block in content if "text" in block)


def _media_count(turn: Raw) -> int:
    content = turn.get("content")
    return sum("text" not in block for block in content) if isinstance(content, list) else 0
