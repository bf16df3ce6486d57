"""Pins: the caller's, and those that the workers made."""

from typing import Annotated, Literal

from fastapi import Path
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from foldline_api.routing import TEXT_PATTERN, Addressed, Running, session_router
from foldline_core.context.plan import CallerPin
from foldline_core.errors import NotFoundError
from foldline_core.limits import ID_CHARS, PIN_CHARS
from foldline_core.memory.snapshot import Pin
from foldline_core.store import pins, sessions, versions
from foldline_core.store.sessions import Session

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


def _current(connection: Connection, session: Session) -> list[CallerPin | Pin]:
    own = pins.current(connection, session.pk)
    made = versions.memory(connection, session.pk, session.version).pins
    return [*own.kept, *(pin for pin in made if pin.id not in own.dismissed)]


@router.post("/pins", status_code=201)
def add_pin(runtime: Running, address: Addressed, pin: PinIn) -> PinOut:
    """Keep a text, word for word, in every context from now on."""
    with runtime.engine.begin() as connection:
        session = sessions.lock(connection, address, create=True)
        # Setting it again changes nothing, so it must not cost the reader its cache.
        for kept in pins.current(connection, session.pk).kept:
            if (kept.text, kept.key, kept.seq) == (pin.text, pin.key, None):
                return _shown(kept)
        sessions.end_folds(connection, session.pk)
        return _shown(pins.add(connection, session.pk, pin.text, key=pin.key, at_seq=session.last_seq))


@router.get("/pins")
def list_pins(runtime: Running, address: Addressed) -> PinsOut:
    with runtime.snapshot() as connection:
        return PinsOut(pins=[_shown(pin) for pin in _current(connection, sessions.get(connection, address))])


@router.delete("/pins/{pin}", status_code=204)
def delete_pin(runtime: Running, address: Addressed, pin: Annotated[str, Path(max_length=ID_CHARS)]) -> None:
    with runtime.engine.begin() as connection:
        session = sessions.lock(connection, address)
        found = next((kept for kept in _current(connection, session) if kept.id == pin), None)
        if found is None:
            raise NotFoundError("pin_not_found", f"There is no pin {pin!r}. GET /pins lists their ids.")
        if isinstance(found, Pin):
            pins.dismiss(connection, session.pk, found.id, source_seq=found.seq)
        else:
            pins.remove(connection, session.pk, found)
        sessions.end_folds(connection, session.pk)
