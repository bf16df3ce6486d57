"""How many tokens a message costs."""

from typing import assert_never

from foldline_core.language.tokens import FRAMING_TOKENS, Count
from foldline_core.messages.view import Call, Media, Message, Opaque, Part, Reasoning, Result, Text
from foldline_core.messages.wire.hidden_tokens import hidden_tokens, thought_tokens
from foldline_core.messages.wire.json_values import arguments_object, to_json


def part_tokens(part: Part, count: Count) -> int:
    match part:
        case Text() | Reasoning() | Opaque():
            return count(part.text)
        case Media():
            return part.tokens
        case Call():
            # Some formats take the arguments as text and others as an object, so count the longer spelling.
            spellings = {part.arguments, to_json(arguments_object(part.arguments))}
            return count(part.name) + max(map(count, spellings))
        case Result():
            return count(part.text) + sum(FRAMING_TOKENS + media.tokens for media in part.media)
        case _:
            assert_never(part)


def message_tokens(message: Message, count: Count) -> int:
    """Return an upper bound on the message's tokens in any format. Each part may become a message of its own."""
    costs = [part_tokens(part, count) for part in message.parts]
    total = FRAMING_TOKENS * max(1, len(costs)) + count(message.name) + sum(costs)
    if message.raw and any(isinstance(part, Result | Reasoning | Opaque) for part in message.parts):
        sealed, joints = hidden_tokens(message.raw)
        # The provider bills encrypted reasoning instead of its readable summary.
        readable = sum(cost for part, cost in zip(message.parts, costs, strict=True) if isinstance(part, Reasoning))
        total += max(0, sealed - readable) + FRAMING_TOKENS * joints
    if message.raw and message.role == "assistant":
        total += thought_tokens(message.raw)
    return total
