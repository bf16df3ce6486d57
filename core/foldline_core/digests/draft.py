"""The draft of a digest, which each kind's module returns. Its tokens are not yet counted, and it has no size limit."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from typing import NamedTuple

from foldline_core.digests.values import shorten

HEADLINE_CHARS = 160
LINE_CHARS = 200
MOST_LINES = 1_000
"""The most lines that a draft ranks. It is more than a stored digest has room for."""
EDGE_LINES = 3

Cut = tuple[int, int, str]
"""A piece's line, column and text."""


class Draft(NamedTuple):
    headline: str
    cuts: Iterable[Cut]
    """The pieces, most valuable first. They are read only while there is room, so this may be a generator."""
    loose: bool = False
    headers: frozenset[int] = frozenset()
    """The lines that hold column names. A piece on one is kept only together with the piece after it."""
    is_code: bool = False


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def edge_scores(size: int, *, head: float, tail: float) -> list[float]:
    """Scores that fall away from `head` at the first line and from `tail` at the last."""
    return [max(head / (1 + i / EDGE_LINES), tail / (1 + (size - 1 - i) / EDGE_LINES)) for i in range(size)]


def best_lines(lines: Sequence[str], scores: Sequence[float]) -> Iterator[Cut]:
    """Yield whole lines, best first. Lines with a negative score are left out."""
    for index in nlargest(MOST_LINES, range(len(lines)), key=scores.__getitem__):
        if scores[index] >= 0:
            yield index, 0, shorten(lines[index].rstrip(), LINE_CHARS)
