"""A digest before it is priced and bounded: what the module for each kind of result returns."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from typing import NamedTuple

from foldline_core.digests.values import shorten

HEADLINE_CHARS = 160
LINE_CHARS = 200
MOST_LINES = 1_000
"""More lines than a stored digest has room for."""
EDGE_LINES = 3

Cut = tuple[int, int, str]
"""A piece's line, column and text."""


class Draft(NamedTuple):
    headline: str
    cuts: Iterable[Cut]
    """Most valuable first. They are read only as far as there is room, so they may be lazy."""
    loose: bool = False
    headers: frozenset[int] = frozenset()
    """Lines of column names. A cut on one says nothing without the cut that follows it."""
    is_code: bool = False


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def edge_scores(size: int, *, head: float, tail: float) -> list[float]:
    """Scores that fall away from `head` at the first line and from `tail` at the last."""
    return [max(head / (1 + i / EDGE_LINES), tail / (1 + (size - 1 - i) / EDGE_LINES)) for i in range(size)]


def best_lines(lines: Sequence[str], scores: Sequence[float]) -> Iterator[Cut]:
    """Whole lines by falling score. Those scored below zero are never given."""
    for index in nlargest(MOST_LINES, range(len(lines)), key=scores.__getitem__):
        if scores[index] >= 0:
            yield index, 0, shorten(lines[index].rstrip(), LINE_CHARS)
