"""Facts from JSON results: an object's fields under its own id, and each listed item with its deciding fields."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from foldline_core.digests.records import (
    SHORT_CHARS,
    Name,
    Record,
    Role,
    Table,
    is_id_key,
    key_words,
    own_id,
    read_record,
    role,
    written,
)
from foldline_core.digests.values import shorten
from foldline_core.identifiers import identifier_kind
from foldline_core.memory.snapshot import Fact, FactKind
from foldline_worker.tool_facts.actions import Action

FIELD_WEIGHTS = {
    Role.ERROR: 0.4,
    Role.ID: 0.5,
    Role.NAME: 0.25,
    Role.STATUS: 0.3,
    Role.TIME: 0.15,
    Role.AMOUNT: 0.12,
    Role.DETAIL: 0.1,
}
"""Memory ranks by weight for each token, so a field of two tokens needs little weight to be kept."""
LISTED_IDS, PARTS, CHOICES = 0.9, 0.9, 0.7
"""Weights. An agent goes through the ids that it is given, and acts on the parts of the thing in hand. Of many
choices it takes one, and it can ask for them again."""
NESTED_SHARE = 0.6
UNAVAILABLE_SHARE = 0.5
POSITION_COST = 0.005
MOST_PARTS = 6
"""A list this short is part of its owner's state. It is one fact, so that a changed list supersedes the old,
and it weighs what its items would together."""
MOST_ITEMS = 30
ITEM_FIELDS = 2
CELL_VALUES = 4
LABEL_CHARS = 60

_GENERIC_WORDS = frozenset({"details", "detail", "info", "data", "by", "id", "for"})


class _Item(NamedTuple):
    text: str
    is_ruled_out: bool


def object_facts(value: Any, action: Action, seq: int) -> Iterator[Fact]:
    # APIs often wrap the object, as in {"order": {...}} or {"ok": true, "data": {...}}.
    if isinstance(value, dict) and not any(map(is_id_key, value)):
        inner = [item for item in value.values() if isinstance(item, dict | list)]
        if len(inner) == 1 and isinstance(inner[0], dict) and "id" in inner[0]:
            value = inner[0]
    record = read_record(value)
    id_field = own_id(record)
    owner_kind, owner = _owner(record, id_field, action)

    def fact(name: Name, text: str, kind: FactKind, weight: float, *, many: bool = False) -> Fact:
        return Fact(
            _label(name), text, seq, kind, owner, owner_kind, many, weight * NESTED_SHARE ** max(0, len(name) - 1)
        )

    for name, values in record.fields.items():
        found = role(name, values[0]) if values else Role.EMPTY
        if name == id_field or found not in FIELD_WEIGHTS or (found is Role.DETAIL and isinstance(values[0], bool)):
            continue
        if name in record.lists:
            weight = LISTED_IDS if found is Role.ID else FIELD_WEIGHTS[Role.DETAIL]
            for position, item in enumerate(values[:MOST_ITEMS]):
                yield fact(name, _text(item), _kind(found, item), weight - POSITION_COST * position, many=True)
        elif _text(values[0]) != owner:
            yield fact(name, _text(values[0]), _kind(found, values[0]), FIELD_WEIGHTS[found])
    given: set[Any] = set()
    for table in record.tables:
        ids, items = _items(table, given)
        # Where an item has two ids, the label tells which is which.
        name = (f"{_label(table.name)} ({'/'.join(map(_label, ids))})",) if len(ids) > 1 else table.name[-1:]
        kind: FactKind = "id" if ids else "attribute"
        if owner_kind and items and table.size <= MOST_PARTS:
            weight = (PARTS if ids else CHOICES) * len(items)
            yield fact(name, ", ".join(item.text for item in items), kind, weight)
            continue
        for position, item in enumerate(items):
            weight = (CHOICES - POSITION_COST * position) * (UNAVAILABLE_SHARE if item.is_ruled_out else 1)
            yield fact(name, item.text, kind, weight, many=True)


def _owner(record: Record, id_field: Name | None, action: Action) -> tuple[str, str]:
    """The object's own id; else the one id that it was asked for by; else the call, which has no kind."""
    if id_field:
        key, value = id_field[0], _text(record.fields[id_field][0])
    elif len(action.ids) == 1 and is_id_key(action.ids[0][0]) and any(name for name in record.fields):
        key, value = action.ids[0]
    else:
        return "", action.description
    noun = [word for word in key_words(action.tool)[1:] if word not in _GENERIC_WORDS][-1:]
    return " ".join(key_words(key)[:-1] or noun) or "item", value


def _items(table: Table, given: set[Any]) -> tuple[list[Name], list[_Item]]:
    """The columns of ids, and each row as `id (name, time, price)`. Ids in `given` are not repeated, and it grows."""
    rows = table.rows[:MOST_ITEMS]
    columns = Table(table.name, rows, table.size).columns()
    shallowest = min(map(len, columns), default=0)
    ids = [
        name
        for name, found in columns.items()
        if found is Role.ID and len(name) == shallowest and not all(given.issuperset(row.get(name, ())) for row in rows)
    ][:2]
    given.update(value for row in rows for name in ids for value in row.get(name, ()))
    head = ids or [name for name, found in columns.items() if found is Role.NAME][:2]
    firsts: dict[Role, Name] = {}
    for name, found in columns.items():
        is_constant = len(rows) > 1 and all(row.get(name) == rows[0].get(name) for row in rows)
        is_deciding = Role.NAME <= found <= Role.AMOUNT and len(name) == shallowest and name not in head
        if is_deciding and (found is not Role.STATUS or not is_constant):
            firsts.setdefault(found, name)
    deciding = [name for _, name in sorted(firsts.items())][:ITEM_FIELDS]
    items = []
    for row in rows:
        if naming := ("/" if ids else " ").join(_cell(row[name]) for name in head if name in row):
            details = ", ".join(filter(None, (_detail(name, row.get(name, [None])) for name in deciding)))
            is_ruled_out = any(value is False for value in row.get(firsts.get(Role.STATUS, ()), ()))
            items.append(_Item(f"{naming} ({details})" if details else naming, is_ruled_out))
    return ids, items


def _detail(name: Name, values: list[Any]) -> str:
    """Words and times speak for themselves. A number needs its name, and a flag matters when it is down."""
    if isinstance(values[0], bool | None):
        return f"not {_label(name)}" if False in values else ""
    return _cell(values) if isinstance(values[0], str) else f"{_label(name)} {_cell(values)}"


def _cell(values: list[Any]) -> str:
    return "+".join(map(_text, values[:CELL_VALUES])) + "+…" * (len(values) > CELL_VALUES)


def _text(value: Any) -> str:
    text = written(value)
    return text if identifier_kind(text) else shorten(" ".join(text[: 4 * SHORT_CHARS].split()), 2 * SHORT_CHARS)


def _label(name: Name) -> str:
    return ".".join(shorten(" ".join(key.split()), LABEL_CHARS) for key in name[-2:]) or "items"


def _kind(found: Role, value: Any) -> FactKind:
    if found is Role.ID:
        return "path" if identifier_kind(written(value)) == "path" else "id"
    kinds: dict[Role, FactKind] = {Role.NAME: "name", Role.TIME: "date", Role.AMOUNT: "amount"}
    return kinds.get(found, "attribute")
