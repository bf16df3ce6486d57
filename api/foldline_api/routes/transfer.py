"""Export and import of a whole session."""

from typing import Annotated, Any

from fastapi import Body, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from foldline_api.operations.transfer import import_records, write_export
from foldline_api.web.routing import TEXT_PATTERN, AddressDep, RuntimeDep, session_router
from foldline_core.limits import ID_CHARS, MESSAGES_PER_POST, SEQ

router = session_router("transfer")


class JsonLines(StreamingResponse):
    media_type = "application/jsonl"


class ImportOut(BaseModel):
    records: int = Field(description="How many records of the file are stored.")
    done: bool = Field(description="The last one is among them, and the workers are rebuilding the search index.")


@router.get("/export", response_class=JsonLines)
def export_session(runtime: RuntimeDep, address: AddressDep) -> JsonLines:
    """The session as it is at one moment, one record a line."""
    export = write_export(runtime, address)
    return JsonLines(export.chunks, headers={"Content-Length": str(export.size)})


@router.post("/import")
def import_session(
    runtime: RuntimeDep,
    address: AddressDep,
    records: Annotated[list[dict[str, Any]], Body(min_length=1, max_length=MESSAGES_PER_POST)],
    file: Annotated[
        str,
        Query(min_length=1, max_length=ID_CHARS, pattern=TEXT_PATTERN, description="A hash of the whole export."),
    ],
    start: Annotated[int, Query(ge=1, le=SEQ, description="The first record's place in the file.")] = 1,
) -> ImportOut:
    """Store the next records of an export, all or none. Sending them again changes nothing."""
    return ImportOut(**import_records(runtime, address, file, records, start)._asdict())
