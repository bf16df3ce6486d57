"""The routes that list the lines of the memory, and reword or strike one."""

from typing import Annotated

from fastapi import Path
from pydantic import BaseModel, ConfigDict, Field

from foldline_api.operations.corrections import correct, memory_lines
from foldline_api.web.routing import TEXT_PATTERN, AddressDep, RuntimeDep, session_router
from foldline_api.web.strictness import DESTROYS
from foldline_core.errors import InvalidError
from foldline_core.limits import CORRECTION_CHARS, ID_CHARS
from foldline_core.memory.items import Listed

router = session_router("memory")

ItemId = Annotated[
    str,
    Path(max_length=ID_CHARS, pattern=TEXT_PATTERN, description="The line's id, from the list of the memory's lines."),
]


class MemoryItemOut(BaseModel):
    """One line of the memory."""

    id: str = Field(description="The id by which to reword or strike the line. Rewording does not change it.")
    text: str
    turns: list[int] = Field(description="The turns that the line comes from.")
    author: str = Field(description="`local` for code, the name of a model, or `caller` if you reworded the line.")
    kind: str = Field(
        description="A quotation (`words`, `pasted` or `reply`), a tool call (`call`) or one of its details (`written` "
        "or `detail`), a `plan` item, a model's `summary` or `fact`, a `pin`, a `goal`, or a topic's `heading`."
    )
    speaker: str = Field(description="Who said the words, or the label of a detail.")
    date: str = Field(description="The day on which they were said, if the turn has a `created_at`.")
    warning: str | None = Field(None, description="After a rewording, set if it may be too long for a context.")


class MemoryOut(BaseModel):
    items: list[MemoryItemOut]
    version: int = Field(description="The latest version of the memory, or 0 for none.")
    through_seq: int = Field(description="The last turn that it covers.")


class CorrectionIn(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str = Field(
        max_length=CORRECTION_CHARS,
        description="The line's new wording.",
        examples=["My budget is $950."],
    )

    def wording(self) -> str:
        if not self.text.replace("\0", "").strip():
            raise InvalidError("invalid_request", "text: it is empty. To remove the line, strike it.")
        return self.text


def _item_out(line: Listed, warning: str | None = None) -> MemoryItemOut:
    note, origin = line.item.note, line.item.origin
    return MemoryItemOut(
        id=line.id,
        text=line.text,
        turns=list(line.item.turns),
        author=line.author,
        kind=note.kind if origin == "note" else origin,
        speaker=note.speaker,
        date=note.date,
        warning=warning,
    )


@router.get("/memory", summary="List the lines of the memory")
def list_memory(runtime: RuntimeDep, address: AddressDep) -> MemoryOut:
    """List every line of the latest version of the memory in turn order, with your corrections."""
    session, lines = memory_lines(runtime, address)
    return MemoryOut(items=list(map(_item_out, lines)), version=session.version, through_seq=session.through_seq)


@router.put("/memory/{item}", summary="Reword a line of the memory", dependencies=DESTROYS)
def reword_memory_item(
    runtime: RuntimeDep, address: AddressDep, item: ItemId, correction: CorrectionIn
) -> MemoryItemOut:
    """Replace a line of the memory with your own words. No fold, audit or rebuild brings the old line back.

    The turn stays as it was posted, so search still finds it, and a history that fits the budget still holds it.
    """
    line, warning = correct(runtime, address, item, correction.wording())
    return _item_out(line, warning)


@router.delete("/memory/{item}", status_code=204, summary="Strike a line of the memory", dependencies=DESTROYS)
def strike_memory_item(runtime: RuntimeDep, address: AddressDep, item: ItemId) -> None:
    """Remove a line from the memory for good. To remove the words from the turn too, erase the turn."""
    correct(runtime, address, item, "")
