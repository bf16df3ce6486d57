"""Export and import of a whole session."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import Annotated, Any

import msgspec
from fastapi import Body, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from foldline_api.routing import TEXT_PATTERN, Addressed, Running, session_router
from foldline_core.limits import ID_CHARS, MESSAGES_PER_POST, SEQ
from foldline_core.records import read_record
from foldline_core.store import exporting, importing, sessions

IN_MEMORY_BYTES = 2**20

router = session_router("transfer")


class JsonLines(StreamingResponse):
    media_type = "application/jsonl"


class ImportOut(BaseModel):
    records: int = Field(description="How many records of the file are stored.")
    done: bool = Field(description="The last one is among them, and the workers are rebuilding the search index.")


@router.get("/export", response_class=JsonLines)
def export_session(runtime: Running, address: Addressed) -> JsonLines:
    """The session as it is at one moment, one record a line."""
    # Written out first, so that a slow reader holds no connection and a failure is not a file cut short.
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

    return JsonLines(chunks(), headers={"Content-Length": str(spool.tell())})


@router.post("/import")
def import_session(
    runtime: Running,
    address: Addressed,
    records: Annotated[list[dict[str, Any]], Body(min_length=1, max_length=MESSAGES_PER_POST)],
    file: Annotated[
        str,
        Query(min_length=1, max_length=ID_CHARS, pattern=TEXT_PATTERN, description="A hash of the whole export."),
    ],
    start: Annotated[int, Query(ge=1, le=SEQ, description="The first record's place in the file.")] = 1,
) -> ImportOut:
    """Store the next records of an export, all or none. Sending them again changes nothing."""
    batch = [(number, read_record(value, number)) for number, value in enumerate(records, start)]
    with runtime.engine.begin() as connection:
        progress, wakes = importing.store(connection, address, file, batch, runtime.settings.profiles_dir)
    runtime.waker.wake(wakes)
    return ImportOut(**progress._asdict())
