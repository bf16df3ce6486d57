"""Remembers which turns lost something on purpose, since an audit cannot tell that from drift by itself."""

from collections.abc import Iterable

from msgspec.structs import replace

from foldline_core.memory.snapshot import Memory

MAX_RELEASED = 400


def release(memory: Memory, seqs: Iterable[int], *, superseded: Iterable[int] = ()) -> Memory:
    return replace(memory, released=_latest(memory.released, seqs), superseded=_latest(memory.superseded, superseded))


def is_released(memory: Memory, seq: int) -> bool:
    """Something of this turn is gone on purpose, for either reason."""
    return is_evicted(memory, seq) or is_superseded(memory, seq)


def is_evicted(memory: Memory, seq: int) -> bool:
    """Anything of this turn may be gone."""
    return _is_among(memory.released, seq)


def is_superseded(memory: Memory, seq: int) -> bool:
    """A fact of this turn may be gone, with the notes that gave it."""
    return _is_among(memory.superseded, seq)


def _latest(held: tuple[int, ...], more: Iterable[int]) -> tuple[int, ...]:
    new = set(more)
    return tuple(sorted(new.union(held))[-MAX_RELEASED:]) if new else held


def _is_among(seqs: tuple[int, ...], seq: int) -> bool:
    """True also of turns older than the list reaches."""
    return seq in seqs or (len(seqs) == MAX_RELEASED and seq < seqs[0])
