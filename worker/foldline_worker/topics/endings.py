"""Which topics have ended."""

from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from sqlalchemy import Connection

from foldline_core.memory.snapshot import Memory
from foldline_core.store import topics
from foldline_core.store.topics import Start

MOST_STARTS = 201


class Finished(NamedTuple):
    first: int
    last: int
    title: str


def open_from(memory: Memory) -> int:
    """The first turn that is in no archive."""
    return memory.topics[-1].last + 1 if memory.topics else 1


def open_starts(connection: Connection, pk: int, memory: Memory) -> list[Start]:
    """The shifts, sure or doubtful, from the start of the open topic on."""
    return topics.since(connection, pk, open_from(memory), limit=MOST_STARTS, with_doubts=True)


def finished_topics(memory: Memory, starts: Sequence[Start], through: int, *, sure_only: bool) -> list[Finished]:
    """Return the topics that have no archive yet, and whose end was decided from the turns up to `through`.

    With `sure_only`, stop at a shift that a model has yet to confirm, since an archived topic is never reopened.
    """
    first = open_from(memory)
    ahead = [start for start in starts if start.first >= first]
    sure = takewhile(lambda start: not (sure_only and start.doubtful and start.first > open_from(memory)), ahead)
    finished = []
    for start, following in pairwise(start for start in sure if start.starts):
        if following.seen_through > through:
            break
        finished.append(Finished(first, following.first - 1, start.title))
        first = following.first
    return finished
