"""Joins old topics, so that any number of them takes bounded room and they still tile their span."""

from collections.abc import Sequence

from foldline_core.memory.layout import line_tokens, topic_line
from foldline_core.memory.snapshot import LOCAL, Topic
from foldline_core.tokens import Count

_AND_MORE = " …"


def roll_up(topics: Sequence[Topic], allowance: int, count: Count) -> tuple[Topic, ...]:
    """Until their title lines fit `allowance`, or one is left. The newer half is joined last."""
    rolled = list(topics)
    costs = [line_tokens(topic_line(topic), count) for topic in rolled]
    total = sum(costs)
    while total > allowance and len(rolled) > 1:
        at = min(range(len(rolled) // 2), key=lambda i: rolled[i].count + rolled[i + 1].count)
        joined = _join(rolled[at], rolled[at + 1])
        cost = line_tokens(topic_line(joined), count)
        total += cost - costs[at] - costs[at + 1]
        rolled[at : at + 2], costs[at : at + 2] = [joined], [cost]
    return tuple(rolled)


def _join(older: Topic, newer: Topic) -> Topic:
    """It goes by the title of the longer one."""
    title = (older if older.last - older.first >= newer.last - newer.first else newer).title.rstrip(
        _AND_MORE
    ) + _AND_MORE
    author = newer.author if older.author == LOCAL else older.author
    return Topic(older.first, newer.last, title, older.notes + newer.notes, author, older.count + newer.count)
