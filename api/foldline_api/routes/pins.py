"""The routes that add, list and delete pins."""

from typing import Annotated, Literal

from fastapi import Path, Query
from pydantic import BaseModel, ConfigDict, Field

from foldline_api.operations import pins
from foldline_api.web.routing import TEXT_PATTERN, AddressDep, RuntimeDep, session_router
from foldline_api.web.strictness import DESTROYS
from foldline_core.context.plan import CallerPin
from foldline_core.limits import ID_CHARS, PIN_CHARS
from foldline_core.memory.snapshot import Pin

router = session_router("pins")


class PinIn(BaseModel):
    """A text to keep in every context."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"text": "Book window seats only."}]})

    text: str = Field(max_length=PIN_CHARS, pattern=r"\S", description="The text, which is never shortened or masked.")
    key: str | None = Field(
        None,
        min_length=1,
        max_length=ID_CHARS,
        pattern=TEXT_PATTERN,
        description="A name for the pin. A new pin replaces an older one with the same key.",
    )


class PinOut(BaseModel):
    """A pin that you added, or that the workers made from something that a user stressed."""

    id: str = Field(description="The id by which to delete the pin.")
    text: str
    key: str | None
    seq: int | None = Field(description="The turn that the pin comes from, if any.")
    origin: Literal["caller", "stressed", "confirmed", "completed"] = Field(
        description="`caller` for your own pins, and `stressed` for the workers'. Only earlier releases made the "
        "other two."
    )
    speaker: str | None = Field(None, description="Who said the text. Only the workers' pins have this.")
    date: str | None = Field(
        None,
        description="The day on which it was said, from the turn's `created_at`. Only the workers' pins have this.",
    )
    warning: str | None = Field(
        None,
        exclude_if=lambda warning: warning is None,
        description="Present when you add a pin, if the pins then leave little or no room in the policy's budget.",
    )


class PinsOut(BaseModel):
    pins: list[PinOut]


def _pin_out(pin: CallerPin | Pin) -> PinOut:
    out = PinOut(id=pin.id, text=pin.text, key=pin.key or None, seq=pin.seq, origin="caller")
    if isinstance(pin, Pin):
        out.origin = pin.reason
        out.speaker = pin.speaker or None
        out.date = pin.date or None
    return out


@router.post("/pins", status_code=201, summary="Add a pin", dependencies=DESTROYS)
def add_pin(
    runtime: RuntimeDep,
    address: AddressDep,
    pin: PinIn,
    dry_run: Annotated[bool, Query(description="Store nothing, and only find out whether there is a warning.")] = False,
) -> PinOut:
    """Keep a text, word for word, in every context from now on. This creates the session if it does not exist."""
    added = pins.add(runtime, address, pin.text, pin.key, dry_run=dry_run)
    return _pin_out(added.pin).model_copy(update={"warning": added.warning})


@router.get("/pins", summary="List pins")
def list_pins(runtime: RuntimeDep, address: AddressDep) -> PinsOut:
    """List your pins, followed by those that the workers made."""
    return PinsOut(pins=[_pin_out(pin) for pin in pins.current(runtime, address)])


@router.delete("/pins/{pin}", status_code=204, summary="Delete a pin", dependencies=DESTROYS)
def delete_pin(
    runtime: RuntimeDep,
    address: AddressDep,
    pin: Annotated[str, Path(max_length=ID_CHARS, description="The pin's id, from the list of pins.")],
) -> None:
    """Remove one of your pins, or one of the workers', from future contexts."""
    pins.remove(runtime, address, pin)
