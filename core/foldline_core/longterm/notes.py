"""The notes on a user, and choosing those that a new session is told.

The numbers were set by hand.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from foldline_core.language.terms import key_terms, overlap
from foldline_core.language.tokens import Count
from foldline_core.memory.items import Item
from foldline_core.memory.snapshot import CALLER, LOCAL, Key, Note
from foldline_core.search.embedding import embed

WEIGHT_PER_DAY = 0.001
"""What a note loses against one that is a day newer."""
# A later note may revise an earlier one if it has this share of that one's terms, or an embedding this close to it.
RELATED_OVERLAP = 0.25
RELATED_COSINE = 0.5
MOST_REVISIONS = 3


class UserNote(NamedTuple):
    """A line of one session's memory that lasts beyond the session."""

    id: str
    """The id of the line in its session."""
    item: Item
    text: str
    author: str
    weight: float
    said_at: datetime

    @property
    def rank(self) -> float:
        """Orders notes by weight and age. It never changes, so that an index can hold it."""
        return self.weight + WEIGHT_PER_DAY * self.said_at.toordinal()


class Sourced(NamedTuple):
    """A note with the session that it is from."""

    note: UserNote
    session_pk: int
    session_id: str

    @property
    def order(self) -> tuple[datetime, int, Key]:
        return self.note.said_at, self.session_pk, self.note.item.note.key

    @property
    def line(self) -> str:
        note, said = self.note, self.note.item.note
        speaker = said.speaker if note.author == LOCAL and said.speaker else "note"
        text = "\n  ".join(filter(str.strip, note.text.splitlines()))
        return f"{note.said_at.date()} {speaker}{' (corrected)' * (note.author == CALLER)}: {text}"


def choose(candidates: Sequence[Sourced], allowance: int, count: Count) -> list[Sourced]:
    """Return the notes to serve within `allowance` tokens, oldest first. None comes without its newest revisions."""
    ordered = list({each.note.text: each for each in sorted(candidates, key=lambda each: each.order)}.values())
    ordered.sort(key=lambda each: each.order)
    vectors, words = embed([each.note.text for each in ordered]), [key_terms(each.note.text) for each in ordered]
    cosines, chosen = vectors @ vectors.T, set[int]()

    def with_companions(index: int) -> set[int]:
        own = ordered[index]
        related = [
            later
            for later in range(index + 1, len(ordered))
            if _is_linked(ordered[later], own, ordered[later].note.item.note.revises)
            or (cosines[index, later] >= RELATED_COSINE and ordered[later].note.text.isascii())
            or overlap(words[later], words[index]) >= RELATED_OVERLAP
        ]
        group = {index, *related[-MOST_REVISIONS:]}
        needing = [(ordered[member], note) for member in group if (note := ordered[member].note.item.note).needs]
        return group | {
            at for member, note in needing for at, each in enumerate(ordered) if _is_linked(member, each, note.needs)
        }

    costs = [count(each.line) + 1 for each in ordered]
    for index in sorted(range(len(ordered)), key=lambda index: (-ordered[index].note.rank, -index)):
        if index in chosen or costs[index] <= allowance:
            added = with_companions(index) - chosen
            if (cost := sum(costs[each] for each in added)) <= allowance:
                chosen, allowance = chosen | added, allowance - cost
    return [ordered[index] for index in sorted(chosen)]


def _is_linked(source: Sourced, target: Sourced, keys: Sequence[Key]) -> bool:
    note: Note = target.note.item.note
    return source.session_pk == target.session_pk and note.key in keys
