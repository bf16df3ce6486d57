"""Pins: the caller's, and those that the workers made."""

from typing import Annotated, Literal

from fastapi import Path
from pydantic import BaseModel, ConfigDict, Field

from foldline_api.operations import pins
from foldline_api.web.routing import TEXT_PATTERN, AddressDep, RuntimeDep, session_router
from foldline_core.context.plan import CallerPin
from foldline_core.limits import ID_CHARS, PIN_CHARS
from foldline_core.memory.snapshot import Pin

router = session_router("pins")


class PinIn(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str = Field(max_length=PIN_CHARS, pattern=r"\S")
    key: str | None = Field(
        None, min_length=1, max_length=ID_CHARS, pattern=TEXT_PATTERN, description="Supersedes the pin with this key."
    )


class PinOut(BaseModel):
    id: str
    text: str
    key: str | None
    seq: int | None = Field(description="The turn that it comes from, if any.")
    origin: Literal["caller", "stressed", "confirmed", "completed"]
    speaker: str | None = Field(None, description="Of a worker's pin: who said it.")
    date: str | None = Field(None, description="Of a worker's pin: the day of its turn's `created_at`.")


class PinsOut(BaseModel):
    pins: list[PinOut]


def _shown(pin: CallerPin | Pin) -> PinOut:
    shown = PinOut(id=pin.id, text=pin.text, key=pin.key or None, seq=pin.seq, origin="caller")
    if isinstance(pin, Pin):
        shown.origin, shown.speaker, shown.date = pin.reason, pin.speaker or None, pin.date or None
    return shown


@router.post("/pins", status_code=201)
def add_pin(runtime: RuntimeDep, address: AddressDep, pin: PinIn) -> PinOut:
    """Keep a text, word for word, in every context from now on."""
    return _shown(pins.add(runtime, address, pin.text, pin.key))


@router.get("/pins")
def list_pins(runtime: RuntimeDep, address: AddressDep) -> PinsOut:
    return PinsOut(pins=[_shown(pin) for pin in pins.current(runtime, address)])


@router.delete("/pins/{pin}", status_code=204)
def delete_pin(runtime: RuntimeDep, address: AddressDep, pin: Annotated[str, Path(max_length=ID_CHARS)]) -> None:
    pins.remove(runtime, address, pin)
