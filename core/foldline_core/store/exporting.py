"""Reads a session as the records of an export file. What code can rebuild, such as the search index, is left out."""

import json
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Select, Table, select

from foldline_core.store import turns
from foldline_core.store.sessions import Session
from foldline_core.store.tables import (
    audited_spans,
    audits,
    corrections,
    erasures,
    facts,
    pins,
    prompts,
    topics,
    versions,
)
from foldline_core.transfer.records import (
    FORMAT_VERSION,
    AuditedSpanRecord,
    AuditRecord,
    CorrectionRecord,
    Derived,
    End,
    ErasureRecord,
    Header,
    PinRecord,
    PromptRecord,
    Record,
    TopicRecord,
    TurnRecord,
    VersionRecord,
)

PAGE_ROWS = 50
"""How many rows are read at a time. It was set by hand to bound an export's memory use."""

RECORD_TABLES: dict[type[Derived], Table] = {
    PromptRecord: prompts,
    PinRecord: pins,
    CorrectionRecord: corrections,
    ErasureRecord: erasures,
    TopicRecord: topics,
    VersionRecord: versions,
    AuditRecord: audits,
    AuditedSpanRecord: audited_spans,
}
"""The table for each type of record, in file order. Each field is read from the column with the same name."""


def export(connection: Connection, session: Session) -> Iterator[Record]:
    """Yield the session's records in file order. `connection` must see one snapshot: use `database.snapshot`."""
    yield Header(
        foldline_export=FORMAT_VERSION,
        id=session.id,
        created_at=session.created_at,
        policy=json.loads(session.policy_json),
        format=session.format,
    )
    written = 1
    for record in _body(connection, session):
        written += 1
        yield record
    yield End(records=written + 1, topics_through=session.topics_through, audited_through=session.audited_through)


def _body(connection: Connection, session: Session) -> Iterator[Record]:
    for turn in turns.all_originals(connection, session.pk):
        yield TurnRecord(turn.seq, turn.format, turn.posted_at, turn.message)
    for shape, table in RECORD_TABLES.items():
        query: Select[Any] = select(table).where(table.c.session == session.pk).order_by(*table.primary_key)
        if table is versions:
            query = query.add_columns(facts.c.learned, facts.c.retracted).outerjoin_from(versions, facts)
        for row in connection.execute(query.execution_options(yield_per=PAGE_ROWS)).mappings():
            fields = {name: row[name] for name in shape.__struct_fields__ if row[name] is not None}
            yield shape(**fields)
