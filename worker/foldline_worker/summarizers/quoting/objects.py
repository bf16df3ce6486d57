"""Facts from JSON results: an object's fields under its own id, and each listed item with its deciding fields."""

from collections.abc import Iterator
from typing import Any

from foldline_core.digests.rows import (
    Flattened,
    Name,
    Role,
    flatten,
    is_id_key,
    key_words,
    own_id,
    read_table,
    role,
    written,
)
from foldline_core.language.unicode import storable
from foldline_core.language.values import identifier_kind
from foldline_core.memory.snapshot import Fact, FactKind
from foldline_worker.summarizers.quoting.actions import Action
from foldline_worker.summarizers.quoting.items import MOST_ITEMS, joined, label, read_items, value_text

FIELD_WEIGHTS = {
    Role.ERROR: 0.4,
    Role.ID: 0.5,
    Role.NAME: 0.25,
    Role.STATUS: 0.3,
    Role.TIME: 0.15,
    Role.AMOUNT: 0.12,
    Role.DETAIL: 0.1,
}
"""The weight of a field, by its role. Lines are ranked by weight per token, so a short field needs little."""
LISTED_IDS, PARTS, CHOICES = 0.9, 0.9, 0.7
"""The weights of listed ids, of an object's parts and of choices.

Choices weigh less, since an agent takes only one and can ask for them again.
"""
NESTED_SHARE = 0.6
SIDE_SHARE = 0.3
"""The share of its weight that a list keeps if it is not the object's bulkiest."""
PART_AMOUNTS = 0.15
POSITION_COST = 0.005
MOST_PARTS = 6
"""A list up to this long is part of its owner's state.

It is stored as one fact, so that a changed list replaces the old one, with the weight of all its items.
"""

_CHANCES = {"cheapest": 1.6, "dearest": 1.1, "offered": 0.8, "ruled out": 0.35}
_GENERIC_WORDS = frozenset({"details", "detail", "info", "data", "by", "id", "for"})


def object_facts(value: Any, action: Action, call: str, seq: int) -> Iterator[Fact]:
    """Yield the facts in a JSON result. They belong to the object's id, or to the text `call` if it has none."""
    # APIs often wrap the object, as in {"order": {...}} or {"ok": true, "data": {...}}.
    if isinstance(value, dict) and not any(map(is_id_key, value)):
        inner = [item for item in value.values() if isinstance(item, dict | list)]
        if len(inner) == 1 and isinstance(inner[0], dict) and "id" in inner[0]:
            value = inner[0]
    # A search with one hit is still a list of choices, which belongs to the call that found it.
    flat = Flattened({}, set(), [read_table(value)]) if _is_lone_hit(value, action) else flatten(value)
    id_field = own_id(flat)
    owner_kind, owner = _owner(flat, id_field, action) or ("", call)

    def fact(name: Name, text: str, kind: FactKind, weight: float, *, many: bool = False) -> Fact:
        weight = round(weight * NESTED_SHARE ** max(0, len(name) - 1), 3)
        return Fact(
            storable(label(name)),
            storable(text),
            seq,
            kind,
            owner=storable(owner),
            owner_kind=owner_kind,
            many=many,
            weight=weight,
        )

    for name, values in flat.fields.items():
        found = role(name, values[0]) if values else Role.EMPTY
        if name == id_field or found not in FIELD_WEIGHTS or (found is Role.DETAIL and isinstance(values[0], bool)):
            continue
        if name in flat.lists:
            weight = LISTED_IDS if found is Role.ID else FIELD_WEIGHTS[Role.DETAIL]
            for position, item in enumerate(values[:MOST_ITEMS]):
                yield fact(name, value_text(item), _kind(found, item), weight - POSITION_COST * position, many=True)
        elif value_text(values[0]) != owner:
            yield fact(name, value_text(values[0]), _kind(found, values[0]), FIELD_WEIGHTS[found])
    given: set[Any] = set()
    tables = [(table, read_items(table, given)) for table in flat.tables]
    main = max((table for table, items in tables if items.ids), key=lambda table: table.bulk, default=None)
    for table, items in tables:
        # Where an item has two ids, the label tells which is which.
        name = (f"{label(table.name)} ({'/'.join(map(label, items.ids))})",) if len(items.ids) > 1 else table.name[-1:]
        kind: FactKind = "id" if items.ids else "attribute"
        share = 1 if main is None or table is main else SIDE_SHARE
        if owner_kind and items.rows and table.size <= MOST_PARTS and not items.are_choices:
            yield fact(name, joined(items.rows), kind, (PARTS if items.ids else CHOICES) * share * len(items.rows))
            # Amounts can be listed without their items' names only if every item has one.
            in_order = all(row.amount for row in items.rows)
            amounts = [row.amount if in_order else f"{row.amount} ({row.naming})" for row in items.rows if row.amount]
            if amounts:
                where = (f"{label(table.name[-1:])}.{items.amount_label}",)
                yield fact(where, ", ".join(amounts), "amount", PART_AMOUNTS * share * len(amounts))
            continue
        for position, row in enumerate(items.rows):
            weight = (CHOICES - POSITION_COST * position) * share * _CHANCES[row.rating]
            yield fact(name, row.in_full(items.amount_label), kind, weight, many=True)


def _is_lone_hit(value: Any, action: Action) -> bool:
    is_lone = isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict)
    return is_lone and not action.ids and not any(isinstance(field, list) for field in value[0].values())


def _owner(flat: Flattened, id_field: Name | None, action: Action) -> tuple[str, str] | None:
    """The kind and the id of the object: its own id, or else the one id that it was asked for by."""
    if id_field:
        key, value = id_field[0], value_text(flat.fields[id_field][0])
    elif len(action.ids) == 1 and is_id_key(action.ids[0][0]) and any(name for name in flat.fields):
        key, value = action.ids[0]
    else:
        return None
    noun = [word for word in key_words(action.tool)[1:] if word not in _GENERIC_WORDS][-1:]
    return " ".join(key_words(key)[:-1] or noun) or "item", value


def _kind(found: Role, value: Any) -> FactKind:
    if found is Role.ID:
        return "path" if identifier_kind(written(value)) == "path" else "id"
    kinds: dict[Role, FactKind] = {Role.NAME: "name", Role.TIME: "date", Role.AMOUNT: "amount"}
    return kinds.get(found, "attribute")
