"""A message with its place in a session."""

from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct

from foldline_core.digests.digest import Digest
from foldline_core.messages.view import Message

Kind = Literal["system", "request", "reply", "output"]
"""`request` is a person speaking. `output` is what a tool returned, even when it came as a user message."""


class Turn(Struct, frozen=True):
    seq: int
    kind: Kind
    message: Message
    tokens: int
    """The cost of the whole message as posted."""
    created_at: datetime | None = None
    """The message's own `created_at`, if it has one. It never comes from the server's clock."""
    digests: dict[int, Digest] = {}
    """The digests of an output's parts, by index into `message.parts`. The index job adds them."""
    clipped: bool = False
    """Whether `message` holds only the start and the end of a turn that is too big to load."""
    opens: bool = True
    """Whether a group starts here, so that a context may be cut just before this turn."""


class Outline(NamedTuple):
    """A turn without its message."""

    seq: int
    kind: Kind
    opens: bool
    round: int
    tokens: int
    total_tokens: int
