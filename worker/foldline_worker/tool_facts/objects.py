"""Facts from JSON results: an object's fields under its own id, and each listed item with its deciding fields."""

from collections.abc import Iterator
from typing import Any

from foldline_core.digests.records import (
    SHORT_CHARS,
    Name,
    Record,
    Role,
    Row,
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
    Role.ID: 0.55,
    Role.NAME: 0.4,
    Role.STATUS: 0.55,
    Role.TIME: 0.25,
    Role.AMOUNT: 0.3,
    Role.DETAIL: 0.25,
}
LISTED_IDS, PARTS, CHOICES = 0.8, 0.7, 0.5
"""Weights. An agent goes through the ids that it is given, and acts on the parts of the thing in hand. Of many
choices it takes one, and it can ask for them again."""
NESTING_COST = 0.1
POSITION_COST = 0.005
MOST_PARTS = 6
"""A list this short is part of its owner's state. It is one fact, so that a changed list supersedes the old."""
MOST_ITEMS = 30
ITEM_FIELDS = 3
CELL_VALUES = 4
LABEL_CHARS = 40

_GENERIC_WORDS = frozenset({"details", "detail", "info", "data", "by", "id", "for"})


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
            _label(name), text, seq, kind, owner, owner_kind, many, weight - NESTING_COST * max(0, len(name) - 1)
        )

    for name, values in record.fields.items():
        found = role(name, values[0]) if values else Role.EMPTY
        if name == id_field or found not in FIELD_WEIGHTS:
            continue
        if name in record.lists:
            weight = LISTED_IDS if found is Role.ID else FIELD_WEIGHTS[Role.DETAIL]
            for position, item in enumerate(values[:MOST_ITEMS]):
                yield fact(name, _text(item), _kind(found, item), weight - POSITION_COST * position, many=True)
        elif _text(values[0]) != owner:
            yield fact(name, _text(values[0]), _kind(found, values[0]), FIELD_WEIGHTS[found])
    for table in record.tables:
        has_ids, items = _items(table)
        kind: FactKind = "id" if has_ids else "attribute"
        if owner_kind and items and table.size <= MOST_PARTS:
            yield fact(table.name, ", ".join(items), kind, PARTS if has_ids else FIELD_WEIGHTS[Role.NAME])
        else:
            for position, item in enumerate(items):
                yield fact(table.name, item, kind, CHOICES - POSITION_COST * position, many=True)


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


def _items(table: Table) -> tuple[bool, list[str]]:
    """Each row as `id (name, time, price)`, and whether they have ids. Rows that nothing names give nothing."""
    rows = table.rows[:MOST_ITEMS]
    columns = Table(table.name, rows, table.size).columns()
    shallowest = min(map(len, columns), default=0)
    ids = [name for name, found in columns.items() if found is Role.ID and len(name) == shallowest]
    names = [name for name, found in columns.items() if found is Role.NAME]
    if not ids and not names:
        return False, []
    firsts: dict[Role, Name] = {}
    for name, found in columns.items():
        is_constant = len(rows) > 2 and all(row.get(name) == rows[0].get(name) for row in rows)
        if Role.NAME <= found <= Role.AMOUNT and (found is Role.TIME or not is_constant):
            firsts.setdefault(found, name)
    head = ids[:2] or names[:2]
    deciding = [name for _, name in sorted(firsts.items()) if name not in head][:ITEM_FIELDS]
    return bool(ids), [item for row in rows if (item := _item(row, head, deciding, labelled=len(ids) > 1))]


def _item(row: Row, head: list[Name], deciding: list[Name], *, labelled: bool) -> str:
    naming = " ".join(f"{_label(name)} " * labelled + _cell(row[name]) for name in head if name in row)
    details = ", ".join(_detail(name, row[name]) for name in deciding if row.get(name, [None])[0] not in (None, ""))
    return f"{naming} ({details})" if naming and details else naming


def _detail(name: Name, values: list[Any]) -> str:
    """Words and times speak for themselves. A number or a flag needs its name."""
    if isinstance(values[0], bool):
        return _label(name) if all(values) else f"not {_label(name)}"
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
