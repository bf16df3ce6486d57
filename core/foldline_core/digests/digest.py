"""A tool result, shortened once so that a read can cut it to any size without parsing it again."""

from typing import Protocol

from msgspec import Struct


class ToolCall(Protocol):
    """What a digest needs to know of the call that produced a result."""

    @property
    def name(self) -> str: ...

    @property
    def arguments(self) -> str: ...


class Piece(Struct, frozen=True, array_like=True):
    """A fragment of a digest. Pieces with the same `line` are printed on one line, in order of `column`."""

    line: int
    column: int
    text: str
    tokens: int


class Digest(Struct, frozen=True, omit_defaults=True):
    headline: str
    """One short line that can stand for the whole result: its shape, its size and any error."""
    pieces: tuple[Piece, ...]
    """The pieces, most valuable first. Any prefix of them makes a readable digest."""
    loose: bool = False
    """Whether the lines are independent, so that one that does not fit can be skipped. A table's rows are not."""
    is_code: bool = False
    """Each piece is one line of source code."""
