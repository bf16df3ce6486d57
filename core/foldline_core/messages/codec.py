"""What Foldline needs to know about one provider's message format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from foldline_core.messages.view import Call, Format, GroupEnding, Message, Raw
from foldline_core.messages.wire.blocks import LocatedPart
from foldline_core.messages.wire.checks import Node
from foldline_core.messages.wire.writing import Written


class Mismatch(NamedTuple):
    """The format that a message seems to be in, and the sign of it, in words for an error message."""

    format: Format
    sign: str


def with_leading_text(raw: Raw, text: str) -> Raw:
    """Puts the text at the start of the `content` of a message that has no text yet."""
    blocks = raw.get("content")
    return raw | {"content": [{"type": "text", "text": text}, *blocks] if isinstance(blocks, list) else text}


def with_call_id(block: Raw, call_id: str) -> None:
    keys = ("call_id", "tool_call_id", "toolCallId", "tool_use_id", "approval_request_id")
    block[next((key for key in keys if key in block), "id")] = call_id


@dataclass(frozen=True, kw_only=True)
class Codec:
    """Each module in `formats/` ends with one of these, named `CODEC`. The fields with defaults are for quirks."""

    check: Callable[[Node], None]
    """Raises, through `Node.fail`, if a posted message lacks the shape that the other functions rely on."""
    speaker: Callable[[Raw], tuple[str, str]]
    """Gives the message's role, in OpenAI's words, and the speaker's name."""
    locate_parts: Callable[[Raw], list[LocatedPart]]
    """Gives the message's typed parts, each with the path in the JSON at which it was found."""
    write: Callable[[Sequence[Message], Sequence[int]], Written]
    """Makes a valid request from messages of any format. It is also given the indexes that should get a cache mark."""
    new_message: Callable[[str, Any], Raw]
    """Makes a message from a role and its content."""
    with_arguments: Callable[[Raw, str], Raw]
    """Copies the JSON of a tool call, with other arguments."""
    with_output: Callable[[Raw, str], Raw]
    """Copies the JSON of a tool result, with other text."""
    tool_definition: Callable[[str, str, Raw], Raw]
    """Declares a tool to the provider, from its name, its description and the JSON Schema of its arguments."""

    tidy_edited: Callable[[Raw, Sequence[Call]], Raw] = lambda raw, changed_calls: raw
    """Removes what an edit left empty or stale. It gets a copy, which it may change in place."""
    with_leading_text: Callable[[Raw, str], Raw] = with_leading_text
    """Copies a reply that has only tool calls, with a text before them."""
    with_call_id: Callable[[Raw, str], None] = with_call_id
    """Changes the id in the JSON of a call or a result, in place."""
    steps: Callable[[Raw], list[Raw] | None] = lambda raw: None
    """Gives the messages that a model is sent for this one, if it is not sent as it is."""
    holds_state: Callable[[Raw], bool] = lambda raw: False
    """Whether the provider needs this very message in later requests, as it does one that loads tools."""
    behind_memory: Callable[[Raw], Raw | None] = lambda raw: None
    """Gives another form of a message that would make the provider ignore all before it, including the memory."""

    message_sign: Callable[[Raw], str | None] = lambda raw: None
    """Names a field of the message that only this format has, if there is one."""
    owns_block: Callable[[Raw], bool] = lambda block: False
    """Whether only this format has such a content block."""
    mismatch: Callable[[Raw], Mismatch | None] = lambda raw: None
    """Finds a sign that several formats share but this one never has, in a message that was posted as this one."""

    continues: Callable[[Message, Message], bool] = lambda previous, message: False
    """Whether two neighbouring assistant messages are pieces of one reply."""
    joins_group: Callable[[GroupEnding, Message], bool] = lambda before, message: False
    """Whether a newly posted message belongs to the group before it, though by the general rules it would not."""

    text_block_type: str = "text"
    requires_reasoning: bool = False
    """The provider refuses a reply whose reasoning was left out."""
    has_strict_call_ids: bool = False
    """The provider takes only letters, digits, `_` and `-` in a call's id, and each id only once in a request."""
    may_repeat_call_ids: bool = False
    """The provider matches results with calls by their names and their order, so one reply may repeat an id."""
    cache_policy: Literal["cache_control", "cache_breakpoints"] | None = None
    """The field of the policy that turns on this format's cache marks, if it has any."""
