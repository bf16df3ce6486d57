"""Exporting a whole session, and importing one batch by batch."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

import msgspec

from foldline_api.runtime.resources import Runtime
from foldline_core.store import exporting, importing, sessions
from foldline_core.store.importing import Progress
from foldline_core.store.sessions import Address
from foldline_core.transfer.checks import read_record

IN_MEMORY_BYTES = 2**20
"""A bigger export is kept in a temporary file while it is sent."""


class Export(NamedTuple):
    size: int
    chunks: Iterator[bytes]


def write_export(runtime: Runtime, address: Address) -> Export:
    """Write the whole export to a buffer, and return an iterator over it.

    Streaming it from Postgres would let a slow client hold a connection, and a failure would leave it a partial file.
    """
    with ExitStack() as on_failure:
        spool = on_failure.enter_context(SpooledTemporaryFile(IN_MEMORY_BYTES))
        with runtime.snapshot() as connection:
            for record in exporting.export(connection, sessions.get(connection, address)):
                spool.write(msgspec.json.encode(record) + b"\n")
        on_failure.pop_all()

    def chunks() -> Iterator[bytes]:
        with spool:
            spool.seek(0)
            yield from iter(partial(spool.read, IN_MEMORY_BYTES), b"")

    return Export(spool.tell(), chunks())


def import_records(runtime: Runtime, address: Address, file: str, records: Sequence[Any], start: int) -> Progress:
    """Store one batch of the export that `file` identifies. `start` is the line number of its first record."""
    batch = [(number, read_record(value, number)) for number, value in enumerate(records, start)]
    with runtime.transaction() as (connection, wakes):
        progress, owed = importing.store(connection, address, file, batch, runtime.settings.profiles_dir)
        wakes += owed
        return progress
