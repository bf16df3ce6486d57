"""Reading an inverted index, which is a GIN index on an array of keys, at a cost that barely grows with its size."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Column, Connection, Integer, Select, bindparam, func, select, true
from sqlalchemy.dialects.postgresql import ARRAY, array

POSTINGS_PER_TERM = 100
"""The most rows that are read for one term. A term with more is common, and says little about any. Set by hand."""


def query(keys: Column[Any], *found: Column[Any]) -> Select[Any]:
    wanted = (
        func.unnest(bindparam("keys", type_=ARRAY(Integer))).table_valued("key", with_ordinality="at").render_derived()
    )
    rows = select(*found).where(keys.contains(array([wanted.c.key]))).limit(POSTINGS_PER_TERM).lateral()
    return select(wanted.c.at, rows).select_from(wanted.join(rows, true()))


def read(connection: Connection, postings: Select[Any], keys: Sequence[int]) -> list[list[tuple[Any, ...]]]:
    """Return the rows of a `query` for each key."""
    found: list[list[tuple[Any, ...]]] = [[] for _ in keys]
    for row in connection.execute(postings, {"keys": list(keys)}).all():
        found[row[0] - 1].append(tuple(row[1:]))
    return found
