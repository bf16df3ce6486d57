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
    """When the caller says it was said; never the server's clock."""
    digests: dict[int, Digest] = {}
    """By index into `message.parts`. Only outputs have them, once a worker has been there."""
    clipped: bool = False
    """`message` is a head-and-tail stand-in for a turn too big to load."""
    opens: bool = True
    """A group starts here, so a cut may fall just before it."""


class Outline(NamedTuple):
    """A turn without its message."""

    seq: int
    kind: Kind
    opens: bool
    round: int
    tokens: int
    total_tokens: int
