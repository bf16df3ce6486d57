"""Describes each row of a list in a result by its id and the few fields that set it apart."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple

from foldline_core.digests.rows import SHORT_CHARS, Name, Role, Row, Table, written
from foldline_core.digests.values import shorten
from foldline_core.language.values import identifier_kind

MOST_ITEMS = 30
ITEM_FIELDS = 2
CELL_VALUES = 4
LABEL_CHARS = 60

Rating = Literal["cheapest", "dearest", "offered", "ruled out"]


class Item(NamedTuple):
    naming: str
    details: str
    amount: str
    rating: Rating

    def in_full(self, amount_label: str) -> str:
        return _described(self.naming, self.details, self.amount and f"{amount_label} {self.amount}")


class Items(NamedTuple):
    ids: list[Name]
    """The columns that name a row."""
    amount_label: str
    rows: list[Item]
    are_choices: bool
    """Whether some rows are marked as unavailable, which shows that they are choices and not parts of a whole."""


def read_items(table: Table, given: set[Any]) -> Items:
    """Describe a table's rows. Ids in `given` were shown already and are skipped. This table's ids are added to it."""
    rows = table.rows[:MOST_ITEMS]
    columns = Table(table.name, rows, table.size).columns()
    shallowest = min(map(len, columns), default=0)
    columns = {name: found for name, found in columns.items() if len(name) == shallowest}
    ids = [
        name
        for name, found in columns.items()
        if found is Role.ID and not all(given.issuperset(row.get(name, ())) for row in rows)
    ][:2]
    given.update(value for row in rows for name in ids for value in row.get(name, ()))
    head = ids or [name for name, found in columns.items() if found is Role.NAME][:2]
    firsts: dict[Role, Name] = {}
    for name, found in columns.items():
        is_constant = all(row.get(name) == rows[0].get(name) for row in rows)
        if Role.NAME <= found <= Role.AMOUNT and name not in head and not (found is Role.STATUS and is_constant):
            firsts.setdefault(found, name)
    amount = firsts.pop(Role.AMOUNT, None)
    deciding = [name for _, name in sorted(firsts.items())][:ITEM_FIELDS]
    items = []
    for row, rating in zip(rows, _ratings(rows, firsts.get(Role.STATUS), amount), strict=True):
        if naming := ("/" if ids else " ").join(_cell(row[name]) for name in head if name in row):
            details = ", ".join(filter(None, (_detail(name, row.get(name, [None])) for name in deciding)))
            amounts = [value for value in row.get(amount, ()) if value is not None] if amount else []
            items.append(Item(naming, details, _cell(amounts), rating))
    return Items(ids, label(amount or ()), items, any(item.rating == "ruled out" for item in items))


def _ratings(rows: Sequence[Row], status: Name | None, amount: Name | None) -> list[Rating]:
    """Rate each row. People ask for the cheapest or the dearest far more often than for one in between."""
    ratings: list[Rating] = [
        "ruled out" if status and any(value is False for value in row.get(status, ())) else "offered" for row in rows
    ]
    prices = {
        index: row[amount][0]
        for index, row in enumerate(rows)
        if amount and amount in row and isinstance(row[amount][0], int | float) and ratings[index] == "offered"
    }
    if len(set(prices.values())) > 1:
        ratings[max(prices, key=prices.__getitem__)] = "dearest"
        ratings[min(prices, key=prices.__getitem__)] = "cheapest"
    return ratings


def joined(items: Sequence[Item]) -> str:
    """List items without their amounts. Neighbours share equal details: `A1 and A2 (May 3), B1 (May 9)`."""
    runs = groupby(items, key=lambda item: item.details)
    return ", ".join(
        _described((" and " if details else ", ").join(item.naming for item in run), details) for details, run in runs
    )


def _described(naming: str, *details: str) -> str:
    return f"{naming} ({', '.join(filter(None, details))})" if any(details) else naming


def _detail(name: Name, values: list[Any]) -> str:
    """Render one field. Text stands alone, a number gets its name, and a flag is shown only if it is false."""
    if isinstance(values[0], bool | None):
        return f"not {label(name)}" if False in values else ""
    return _cell(values) if isinstance(values[0], str) else f"{label(name)} {_cell(values)}"


def _cell(values: list[Any]) -> str:
    return "+".join(map(value_text, values[:CELL_VALUES])) + "+…" * (len(values) > CELL_VALUES)


def value_text(value: Any) -> str:
    text = written(value)
    return text if identifier_kind(text) else shorten(" ".join(text[: 4 * SHORT_CHARS].split()), 2 * SHORT_CHARS)


def label(name: Name) -> str:
    return ".".join(shorten(" ".join(key.split()), LABEL_CHARS) for key in name[-2:]) or "items"
