"""Copying rows from one session to another, for forks and branches."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, literal, select, true
from sqlalchemy.dialects.postgresql import insert


def copy_rows(
    connection: Connection,
    table: Table,
    source: int,
    target: int,
    within: ColumnElement[bool] | None = None,
    **changed: ColumnElement[Any],
) -> None:
    """Copy the source's rows that satisfy `within`, with the `changed` columns computed by those expressions.

    If the target has a row with the same primary key, it keeps its own.
    """
    values = {column.name: column for column in table.c} | changed | {"session": literal(target)}
    rows = select(*values.values()).where(table.c.session == source, true() if within is None else within)
    connection.execute(insert(table).from_select(list(values), rows).on_conflict_do_nothing(table.primary_key))
