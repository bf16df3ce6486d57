"""Merges old topics, so that any number of them takes bounded room and they still cover every turn."""

from collections.abc import Sequence

from foldline_core.memory.snapshot import LOCAL, Topic

_AND_MORE = " …"


def roll_up(topics: Sequence[Topic], most: int) -> tuple[Topic, ...]:
    """Merge neighbouring topics until at most `most` are left.

    Each step merges the pair in the older half that stands for the fewest original topics, so recent topics keep their
    own titles.
    """
    rolled = list(topics)
    while len(rolled) > max(1, most):
        index = min(range(len(rolled) // 2), key=lambda i: rolled[i].count + rolled[i + 1].count)
        rolled[index : index + 2] = [_join(rolled[index], rolled[index + 1])]
    return tuple(rolled)


def _join(older: Topic, newer: Topic) -> Topic:
    """Merge two topics under the older one's title, because the heading is served at that one's first turn."""
    title = older.title.rstrip(_AND_MORE) + _AND_MORE
    author = newer.author if older.author == LOCAL else older.author
    return Topic(older.first, newer.last, title, older.notes + newer.notes, author, older.count + newer.count)
