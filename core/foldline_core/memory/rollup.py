"""Joins old topics, so that any number of them takes bounded room and they still tile their span."""

from collections.abc import Sequence

from foldline_core.memory.snapshot import LOCAL, Topic

_AND_MORE = " …"


def roll_up(topics: Sequence[Topic], most: int) -> tuple[Topic, ...]:
    """Joins neighbours until there are at most `most`. The newer half is left alone."""
    rolled = list(topics)
    while len(rolled) > max(1, most):
        at = min(range(len(rolled) // 2), key=lambda i: rolled[i].count + rolled[i + 1].count)
        rolled[at : at + 2] = [_join(rolled[at], rolled[at + 1])]
    return tuple(rolled)


def _join(older: Topic, newer: Topic) -> Topic:
    """It goes by the title of the older one, since its heading stands at that one's first turn."""
    title = older.title.rstrip(_AND_MORE) + _AND_MORE
    author = newer.author if older.author == LOCAL else older.author
    return Topic(older.first, newer.last, title, older.notes + newer.notes, author, older.count + newer.count)
