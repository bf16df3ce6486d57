"""Reading an inverted index, which is a GIN index on an array of keys."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Column, Connection, Integer, Select, Text, bindparam, cast, func, select, true
from sqlalchemy.dialects.postgresql import ARRAY

MOST_POSTINGS = 100
"""The most rows that are read for one group of keys. More would say little about any of them. Set by hand."""


def query(keys: Column[Any], *found: Column[Any]) -> Select[Any]:
    groups = func.unnest(bindparam("groups", type_=ARRAY(Text)))
    wanted = groups.table_valued("members", with_ordinality="at").render_derived()
    rows = select(*found).where(keys.contains(cast(wanted.c.members, ARRAY(Integer)))).limit(MOST_POSTINGS).lateral()
    return select(wanted.c.at, rows).select_from(wanted.join(rows, true()))


def read(connection: Connection, postings: Select[Any], groups: Sequence[Iterable[int]]) -> list[list[tuple[Any, ...]]]:
    """Return, for each group of keys, the rows of a `query` that have them all.

    The cost of a group grows with the number of rows that have its rarest key, despite the limit.
    """
    found: list[list[tuple[Any, ...]]] = [[] for _ in groups]
    arrays = [f"{{{','.join(map(str, group))}}}" for group in groups]
    for row in connection.execute(postings, {"groups": arrays}).all():
        found[row[0] - 1].append(tuple(row[1:]))
    return found
