"""Flattens a JSON value into fields and tables, and guesses each field's role. Digests and facts both use this."""

import re
from enum import IntEnum
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from foldline_core.digests.values import DEEPEST
from foldline_core.language.lexicon import WORDS
from foldline_core.language.values import identifier_kind

Name = tuple[str, ...]
"""The keys that lead to a value, without list indexes."""
Row = dict[Name, list[Any]]

MOST_FIELDS = 400
MOST_TABLES = 30
MOST_ROWS = 20_000
MOST_COLUMNS = 100
SHORT_CHARS = 60
SHORTEST_ID_CHARS = 6
"""The shortest value that counts as an id when its key does not say that it is one."""
KEY_COLUMN: Name = ("key",)


class Role(IntEnum):
    """What a field holds, in order of importance to a reader."""

    ERROR = 0
    ID = 1
    NAME = 2
    STATUS = 3
    TIME = 4
    AMOUNT = 5
    DETAIL = 6
    PROSE = 7
    LINK = 8
    EMPTY = 9


class Table(NamedTuple):
    name: Name
    rows: list[Row]
    size: int
    """The number of items, of which `rows` may be only the first."""

    @property
    def bulk(self) -> int:
        """The table's size in cells.

        An object's bulkiest list is taken to be its main content, such as an order's items.
        """
        return self.size * len(self.rows[0])

    def columns(self) -> dict[Name, Role]:
        """Each column's role, judged by its first value that is not empty."""
        found: dict[Name, Role] = {}
        for row in self.rows:
            for name, values in row.items():
                if found.get(name, Role.EMPTY) is Role.EMPTY and (name in found or len(found) < MOST_COLUMNS):
                    found[name] = role(name or self.name, values[0])
        return found


class Flattened(NamedTuple):
    fields: Row
    """Scalars, and lists of scalars, outside any table."""
    lists: set[Name]
    """The names of the `fields` that are lists."""
    tables: list[Table]


_ERROR_KEYS = frozenset(WORDS.fields.errors)
_OWN_ID_WORDS = frozenset(WORDS.fields.own_ids)
_LAST_WORDS = {
    Role.ID: _OWN_ID_WORDS.union(WORDS.fields.other_ids),
    Role.NAME: frozenset(WORDS.fields.names),
    Role.STATUS: frozenset(WORDS.fields.statuses),
}
_ANY_WORD = {Role.TIME: frozenset(WORDS.fields.times), Role.AMOUNT: frozenset(WORDS.fields.amounts)}
_KEY_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]+")
_CLOCK = re.compile(r"\d\d?:\d\d|\d{4}[-/]\d\d[-/]\d\d")
_LINK = re.compile(r"[a-z]+://|git@")
_REGION = re.compile(r"(?!OK|UP|ON)[A-Z]{2}")
_DIGITLESS_WORDS = re.compile(r"[a-z_]+")


@lru_cache(maxsize=4096)
def key_words(key: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _KEY_WORD.findall(key[:SHORT_CHARS]))


@lru_cache(maxsize=4096)
def _named_role(name: Name) -> Role | None:
    words = [word for key in name[-2:] for word in key_words(key)]
    last = key_words(name[-1]) if name else ()
    if not _ERROR_KEYS.isdisjoint(words):
        return Role.ERROR
    for found, keys in _LAST_WORDS.items():
        if last and last[-1] in keys:
            return found
    return next((found for found, keys in _ANY_WORD.items() if not keys.isdisjoint(words)), None)


def is_id(value: Any) -> bool:
    """Return whether a value looks like an id. A word such as `one_way` does not, since it is usually an enum."""
    return isinstance(value, str) and identifier_kind(value) in ("id", "path") and not _DIGITLESS_WORDS.fullmatch(value)


def role(name: Name, value: Any) -> Role:
    named = _named_role(name)
    if value is None or value == "" or (named is Role.ERROR and not value):
        return Role.EMPTY
    if named is Role.ERROR:
        return named
    if isinstance(value, bool):
        return named if named is Role.STATUS else Role.DETAIL
    if isinstance(value, str):
        if _LINK.match(value):
            return Role.LINK
        if len(value) > SHORT_CHARS and named not in (Role.ID, Role.NAME):
            return Role.PROSE
        if named is Role.STATUS and _REGION.fullmatch(value):
            return Role.DETAIL
        if _CLOCK.match(value):
            return Role.TIME
        if named is None and len(value) >= SHORTEST_ID_CHARS and is_id(value):
            return Role.ID
    return named or Role.DETAIL


def flatten(value: Any) -> Flattened:
    flat = Flattened({}, set(), [])
    _read(value[0] if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict) else value, (), flat)
    return flat


def read_table(items: list[Any], name: Name = ()) -> Table:
    return Table(name, [_row(item) for item in items], len(items))


def own_id(flat: Flattened) -> Name | None:
    """The field that names the object itself: a bare `id`, or else the first such as `order_id`."""
    keyed = [
        name
        for name, values in flat.fields.items()
        if len(name) == 1 and name not in flat.lists and is_id_key(name[0]) and role(name, values[0]) is Role.ID
    ]
    return min(keyed, key=lambda name: len(key_words(name[0])) > 1, default=None)


def is_id_key(key: str) -> bool:
    return not _OWN_ID_WORDS.isdisjoint(key_words(key)[-1:])


def _read(value: Any, name: Name, flat: Flattened) -> None:
    if items := _items(value):
        if len(flat.tables) < MOST_TABLES:
            flat.tables.append(read_table(items, name)._replace(size=len(value)))
    elif isinstance(value, dict) and value:
        if len(name) < DEEPEST:
            for key, item in value.items():
                _read(item, (*name, key), flat)
    elif len(flat.fields) < MOST_FIELDS:
        if isinstance(value, list | dict):
            flat.lists.add(name)
        flat.fields[name] = list(value) if isinstance(value, list | dict) else [value]


def _items(value: Any) -> list[Any]:
    """Return the rows of a list of objects, or of a map from ids to objects of one shape. Otherwise return none."""
    if isinstance(value, list):
        return value[:MOST_ROWS] if any(isinstance(item, dict | list) for item in value) else []
    if not isinstance(value, dict) or not value:
        return []
    sample = dict(islice(value.items(), 5))
    if len(value) <= MOST_FIELDS:
        if not all(isinstance(item, dict) for item in sample.values()):
            return []
        alike = len(sample) > 2 and len({tuple(item) for item in sample.values()}) == 1
        if not alike and not all(key.isdigit() or is_id(key) for key in sample):
            return []
    return [_keyed(key, item) for key, item in islice(value.items(), MOST_ROWS)]


def _keyed(key: str, item: Any) -> dict[str, Any]:
    fields = item if isinstance(item, dict) else {"value": item}
    return fields if key in fields.values() else {KEY_COLUMN[0]: key} | fields


def _row(item: Any) -> Row:
    row: Row = {}
    if isinstance(item, list) and not any(isinstance(cell, dict | list) for cell in item):
        return {(str(i),): [cell] for i, cell in enumerate(item[:MOST_COLUMNS], 1)}
    _gather(item, (), row, 0)
    return row


def _gather(value: Any, name: Name, row: Row, depth: int) -> None:
    """Add an item's scalars to its row. Nested lists share cells, so both flights of a journey go in one cell."""
    if not isinstance(value, dict | list):
        row.setdefault(name, []).append(value)
    elif depth < DEEPEST:
        if isinstance(value, list):
            for item in value:
                _gather(item, name, row, depth + 1)
        else:
            for key, item in value.items():
                _gather(item, (*name, key), row, depth + 1)


def written(value: Any) -> str:
    """A scalar as JSON has it, without quotes."""
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value)
