"""Tracks the turns whose pins were removed on purpose, so that an audit does not report them as lost."""

from collections.abc import Iterable

from msgspec.structs import replace

from foldline_core.memory.snapshot import Memory

MAX_RELEASED = 400
"""The most turns that are listed, which bounds the stored memory. Set by hand."""


def release(memory: Memory, seqs: Iterable[int]) -> Memory:
    """Mark these turns as having lost a pin on purpose."""
    return replace(memory, released=_latest(memory.released, seqs))


def is_released(memory: Memory, seq: int) -> bool:
    """Return whether the turn may have lost a pin on purpose. Once the list is full, all older turns count."""
    return seq in memory.released or (len(memory.released) == MAX_RELEASED and seq < memory.released[0])


def _latest(held: tuple[int, ...], more: Iterable[int]) -> tuple[int, ...]:
    new = set(more)
    return tuple(sorted(new.union(held))[-MAX_RELEASED:]) if new else held
