"""The routes that export and import a whole session."""

from typing import Annotated, Any

from fastapi import Body, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from foldline_api.operations.transfer import import_records, write_export
from foldline_api.web.routing import TEXT_PATTERN, AddressDep, RuntimeDep, session_router
from foldline_core.limits import ID_CHARS, MESSAGES_PER_POST, SEQ

router = session_router("transfer")


class JsonLines(StreamingResponse):
    media_type = "application/jsonl"


class ImportOut(BaseModel):
    """The progress of an import."""

    records: int = Field(description="How many of the file's records have been stored so far.")
    done: bool = Field(
        description="Whether the last record has been stored. The workers then rebuild the search index."
    )


@router.get("/export", response_class=JsonLines, summary="Export a session")
async def export_session(runtime: RuntimeDep, address: AddressDep) -> JsonLines:
    """Return a consistent snapshot of the session as JSON Lines, one record on each line.

    The turns are as they were posted, so the file includes any secrets in them.
    """
    async with runtime.bulk_work:
        export = await run_in_threadpool(write_export, runtime, address)
    return JsonLines(export.chunks, headers={"Content-Length": str(export.size)})


@router.post("/import", summary="Import a session")
async def import_session(
    runtime: RuntimeDep,
    address: AddressDep,
    records: Annotated[
        list[dict[str, Any]], Body(min_length=1, max_length=MESSAGES_PER_POST, description="The lines of an export.")
    ],
    file: Annotated[
        str,
        Query(
            min_length=1,
            max_length=ID_CHARS,
            pattern=TEXT_PATTERN,
            description="Any text that identifies the export, such as its hash.",
        ),
    ],
    start: Annotated[int, Query(ge=1, le=SEQ, description="The line of the file at which this batch starts.")] = 1,
) -> ImportOut:
    """Store the next batch of an export's records, sent as a JSON list.

    A batch is stored whole or not at all, and is safe to repeat. An existing session is never overwritten.
    """
    async with runtime.bulk_work:
        progress = await run_in_threadpool(import_records, runtime, address, file, records, start)
    return ImportOut(**progress._asdict())
