"""Any JSON value seen as fields and tables, and what each field is for. Digests and facts share this view."""

import re
from enum import IntEnum
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from foldline_core.digests.values import DEEPEST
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
"""Of a value whose key does not say that it is an id."""
KEY_COLUMN: Name = ("key",)


class Role(IntEnum):
    """Why a reader would want a field, most pressing first."""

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
        """Of an object's lists the bulkiest is what it consists of. The others, such as its payments, are about it."""
        return self.size * len(self.rows[0])

    def columns(self) -> dict[Name, Role]:
        """Each column's role, judged by its first value that is not empty."""
        found: dict[Name, Role] = {}
        for row in self.rows:
            for name, values in row.items():
                if found.get(name, Role.EMPTY) is Role.EMPTY and (name in found or len(found) < MOST_COLUMNS):
                    found[name] = role(name or self.name, values[0])
        return found


class Record(NamedTuple):
    fields: Row
    """Scalars, and lists of scalars, outside any table."""
    lists: set[Name]
    """Those of `fields` that are lists."""
    tables: list[Table]


def _keys(words: str) -> frozenset[str]:
    return frozenset(words.split())


_ERROR_KEYS = _keys(
    "error errors exception failure failures fault stderr traceback errmsg errcode warning warnings 错误"
)
_OWN_ID_WORDS = _keys("id uuid guid sku sha arn number no 编号 订单号")
_LAST_WORDS = {
    Role.ID: _OWN_ID_WORDS | _keys("ids ref slug login username email path filename file key code"),
    Role.NAME: _keys("name title subject label symbol 名称 姓名 标题"),
    Role.STATUS: _keys("status state available success ok result conclusion severity level priority stock 状态"),
}
_ANY_WORD = {
    Role.TIME: _keys("time date at timestamp when start end due deadline departure arrival duration 时间 日期"),
    Role.AMOUNT: _keys("price prices amount total cost fare fee balance score rating quantity 价格 金额 评分"),
}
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
    """By its look alone. `one_way` in data is a choice among a few, not an id."""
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


def read_record(value: Any) -> Record:
    record = Record({}, set(), [])
    _read(value[0] if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict) else value, (), record)
    return record


def read_table(items: list[Any], name: Name = ()) -> Table:
    return Table(name, [_row(item) for item in items], len(items))


def own_id(record: Record) -> Name | None:
    """The field that names the object itself: a bare `id`, or else the first such as `order_id`."""
    keyed = [
        name
        for name, values in record.fields.items()
        if len(name) == 1 and name not in record.lists and is_id_key(name[0]) and role(name, values[0]) is Role.ID
    ]
    return min(keyed, key=lambda name: len(key_words(name[0])) > 1, default=None)


def is_id_key(key: str) -> bool:
    return not _OWN_ID_WORDS.isdisjoint(key_words(key)[-1:])


def _read(value: Any, name: Name, record: Record) -> None:
    if items := _items(value):
        if len(record.tables) < MOST_TABLES:
            record.tables.append(read_table(items, name)._replace(size=len(value)))
    elif isinstance(value, dict) and value:
        if len(name) < DEEPEST:
            for key, item in value.items():
                _read(item, (*name, key), record)
    elif len(record.fields) < MOST_FIELDS:
        if isinstance(value, list | dict):
            record.lists.add(name)
        record.fields[name] = list(value) if isinstance(value, list | dict) else [value]


def _items(value: Any) -> list[Any]:
    """The rows of a list of objects, or of an object that maps ids or names to things of one shape."""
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
    """Lists inside an item share cells, so a journey of two legs has two flight numbers in one."""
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
