"""Remembers which turns lost something on purpose, since an audit cannot tell that from drift by itself."""

from collections.abc import Iterable

from msgspec.structs import replace

from foldline_core.memory.snapshot import Memory

MAX_RELEASED = 400


def release(memory: Memory, seqs: Iterable[int]) -> Memory:
    return replace(memory, released=tuple(sorted({*memory.released, *seqs})[-MAX_RELEASED:]))


def is_released(memory: Memory, seq: int) -> bool:
    """True also of turns older than the list reaches."""
    return seq in memory.released or (len(memory.released) == MAX_RELEASED and seq < memory.released[0])
