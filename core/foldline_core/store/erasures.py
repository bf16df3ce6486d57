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

IN_PROMPT = 0
"""The turn number under which a message of the system prompt is recorded, since a replaced prompt has no turns."""


def record(connection: Connection, pk: int, seq: int, message: Raw) -> None:
    row = insert(erasures).values(session=pk, seq=seq, fingerprint=fingerprint(message))
    connection.execute(row.on_conflict_do_nothing())


def applied(
    connection: Connection, session: Session, first: int, batch: Sequence[Posted], format: Format
) -> Sequence[Posted]:
    """Return the messages for the turns from `first` on, with a placeholder for each one that was erased there."""
    if first > session.last_erased:
        return batch
    kept = list(batch)
    for seq, known in _between(connection, session.pk, first, first + len(batch) - 1):
        message = batch[seq - first].message
        if fingerprint(message.raw or {}) == known:
            kept[seq - first] = intake.accept_one(placeholder(message), format, "message")
    return kept


def applied_to_prompt(connection: Connection, session: Session, prompt: Replacement) -> Replacement:
    """Return the system prompt with a placeholder for each of its messages that was erased."""
    if not session.last_erased:
        return prompt
    known = {known for _, known in _between(connection, session.pk, IN_PROMPT, IN_PROMPT)}
    messages = [
        placeholder(read_message(raw, prompt.format)) if fingerprint(raw) in known else raw for raw in prompt.messages
    ]
    return prompt._replace(messages=messages)


def _between(connection: Connection, pk: int, first: int, last: int) -> list[tuple[int, str]]:
    query = select(*erasures.c["seq", "fingerprint"]).where(
        erasures.c.session == pk, erasures.c.seq.between(first, last)
    )
    return [(row.seq, row.fingerprint) for row in connection.execute(query)]
