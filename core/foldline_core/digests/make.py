"""Digesting a tool result."""

from foldline_core.digests.digest import Digest, Piece
from foldline_core.messages import Call
from foldline_core.secrets import scrub
from foldline_core.tokens import counter


def make_digest(text: str, *, request: str = "", call: Call | None = None) -> Digest:
    lines = scrub(text).splitlines()
    count = counter()
    pieces = (Piece(i, 0, line[:200], count(line[:200]) + 1) for i, line in enumerate(lines[:60]))
    return Digest(f"{len(lines)} lines", tuple(pieces))
