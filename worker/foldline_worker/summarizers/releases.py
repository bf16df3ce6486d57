"""Remembers which turns lost something on purpose, since an audit cannot tell that from drift by itself."""

from collections.abc import Iterable

from msgspec.structs import replace

from foldline_core.memory.snapshot import Memory

MAX_RELEASED = 400


def release(memory: Memory, seqs: Iterable[int]) -> Memory:
    return replace(memory, released=_latest(memory.released, seqs))


def is_released(memory: Memory, seq: int) -> bool:
    """True also of turns older than the list reaches."""
    return seq in memory.released or (len(memory.released) == MAX_RELEASED and seq < memory.released[0])


def _latest(held: tuple[int, ...], more: Iterable[int]) -> tuple[int, ...]:
    new = set(more)
    return tuple(sorted(new.union(held))[-MAX_RELEASED:]) if new else held
