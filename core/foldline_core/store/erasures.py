"""The fingerprints of erased messages, by which posting one again stores its placeholder instead."""

from collections.abc import Sequence

from sqlalchemy import Connection, select
from sqlalchemy.dialects.postgresql import insert

from foldline_core.messages import intake
from foldline_core.messages.conversion import read_message
from foldline_core.messages.erasure import fingerprint, placeholder
from foldline_core.messages.intake import Posted
from foldline_core.messages.view import Format, Raw
from foldline_core.store.prompts import Replacement
from foldline_core.store.sessions import Session
from foldline_core.store.tables import erasures

ANYWHERE = 0
"""The turn number under which a message is recorded if it is to be recognized at any place, or in a system prompt."""


def record(connection: Connection, pk: int, seq: int, message: Raw) -> None:
    row = insert(erasures).values(session=pk, seq=seq, fingerprint=fingerprint(message))
    connection.execute(row.on_conflict_do_nothing())


def applied(
    connection: Connection, session: Session, first: int, batch: Sequence[Posted], format: Format
) -> Sequence[Posted]:
    """Return the messages for the turns from `first` on, with a placeholder for each one that was erased there."""
    if not session.last_erased:
        return batch
    known = _recorded(connection, session.pk, first, first + len(batch) - 1)
    kept = list(batch)
    for index, posted in enumerate(batch):
        own = fingerprint(posted.message.raw or {})
        if (first + index, own) in known or (ANYWHERE, own) in known:
            kept[index] = intake.accept_one(placeholder(posted.message), format, "message")
    return kept


def applied_to_prompt(connection: Connection, session: Session, prompt: Replacement) -> Replacement:
    """Return the system prompt with a placeholder for each of its messages that was erased."""
    if not session.last_erased:
        return prompt
    known = {known for _, known in _recorded(connection, session.pk, ANYWHERE, ANYWHERE)}
    messages = [
        placeholder(read_message(raw, prompt.format)) if fingerprint(raw) in known else raw for raw in prompt.messages
    ]
    return prompt._replace(messages=messages)


def _recorded(connection: Connection, pk: int, first: int, last: int) -> set[tuple[int, str]]:
    query = select(*erasures.c["seq", "fingerprint"]).where(
        erasures.c.session == pk, erasures.c.seq.between(first, last) | (erasures.c.seq == ANYWHERE)
    )
    return {(row.seq, row.fingerprint) for row in connection.execute(query)}
