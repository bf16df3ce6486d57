"""Appending turns. The caller holds the session's row lock, which is what numbers them without a gap."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, func, insert, select, update

from foldline_core.errors import ConflictError
from foldline_core.intake import Measured, Posted, opens_group, same_message
from foldline_core.messages import Format, Raw
from foldline_core.store import jobs, pins, prompts
from foldline_core.store.jobs import Wake
from foldline_core.store.prompts import Replacement
from foldline_core.store.sessions import Session
from foldline_core.store.tables import receipts, sessions, turns
from foldline_core.store.turns import originals


class Receipt(NamedTuple):
    first_seq: int
    last_seq: int


class Alignment(NamedTuple):
    """Where a batch falls in the session."""

    receipt: Receipt
    new: Sequence[Posted]
    prompt: Replacement | None


_ADVANCE = update(sessions).where(sessions.c.pk == bindparam("session")).values(active_at=func.now())


def recall_receipt(connection: Connection, session: Session, key: str, fingerprint: str) -> Receipt | None:
    row = connection.execute(select(receipts).where(receipts.c.session == session.pk, receipts.c.key == key)).first()
    if row and row.fingerprint != fingerprint:
        raise ConflictError("idempotency_conflict", "Idempotency-Key: it was used with another body. Send a new key.")
    return Receipt(row.first_seq, row.last_seq) if row else None


def keep_receipt(connection: Connection, session: Session, key: str, fingerprint: str, receipt: Receipt) -> None:
    connection.execute(
        insert(receipts).values(session=session.pk, key=key, fingerprint=fingerprint, **receipt._asdict())
    )


def align(
    connection: Connection,
    session: Session,
    batch: Sequence[Posted],
    format: Format,
    start: int | None,
    system: Sequence[Raw] | None,
) -> Alignment:
    """Skip what is stored already, and refuse a gap or a different message."""
    first = following = session.last_seq + 1 if start is None else start
    if first > session.last_seq + 1:
        detail = f"start: {first} leaves a gap after turn {session.last_seq}. Post from {session.last_seq + 1}."
        raise ConflictError("sequence_gap", detail, last_seq=session.last_seq)
    prompt, rest = None, batch
    leading = list(takewhile(lambda posted: posted.kind == "system", batch)) if start == 1 else []
    if leading and session.last_seq:
        # A prompt with more or fewer messages than the stored one must not shift the turns behind it.
        prompt = Replacement([posted.message.raw or {} for posted in leading], format, reposted=True)
        following, rest = session.prompt_turns + 1, batch[len(leading) :]
        if session.last_seq == session.prompt_turns < len(leading):
            rest = batch[session.prompt_turns :]
    if system is not None:
        prompt = Replacement(system, format, reposted=False)

    last = following + len(rest) - 1
    stored = originals(connection, session.pk, following, last) if following <= session.last_seq else []
    for i, (old, posted) in enumerate(zip(stored, rest, strict=False), len(batch) - len(rest)):
        if not same_message(old.message, posted.message.raw or {}):
            detail = (
                f"messages[{i}] differs from the stored turn {old.seq}. To replace it, DELETE /turns?from={old.seq}."
            )
            raise ConflictError("turn_conflict", detail, seq=old.seq, last_seq=session.last_seq)
    return Alignment(Receipt(first, last), rest[len(stored) :], prompt)


def append(
    connection: Connection, session: Session, aligned: Alignment, measures: Sequence[Measured], format: Format
) -> list[Wake]:
    """Store the new turns and record the work now owed."""
    rows: list[dict[str, Any]] = []
    seq, total, rounds, ending = session.last_seq, session.total_tokens, session.rounds, session.ending
    prompt_turns = session.prompt_turns
    for posted, measured in zip(aligned.new, measures, strict=True):
        opens = opens_group(ending, posted.message, posted.kind)
        prompt_turns += posted.kind == "system" and prompt_turns == seq
        rounds += opens and (bool(ending) or not rounds)
        seq, total, ending = seq + 1, total + measured.tokens, posted.ending
        rows.append(
            {
                "session": session.pk,
                "seq": seq,
                "format": format,
                "role": posted.message.role,
                "kind": posted.kind,
                "opens": opens,
                "round": rounds,
                "tokenizer": session.policy.tokenizer,
                "tokens": measured.tokens,
                "total_tokens": total,
                "created_at": posted.created_at,
                "body": posted.body,
                "clip": measured.clip,
            }
        )
        if posted.pin:
            pins.add(connection, session.pk, posted.pin, at_seq=seq, seq=seq)
    if rows:
        connection.execute(insert(turns), rows)

    prompt = session.prompt
    if aligned.prompt:
        grown = session._replace(last_seq=seq, prompt_turns=prompt_turns)
        prompt = prompts.replace(connection, grown, aligned.prompt, at_seq=min(seq, session.last_seq + 1))
    advanced = {"last_seq": seq, "total_tokens": total, "rounds": rounds, "ending": ending, "prompt": prompt}
    connection.execute(
        _ADVANCE, {"session": session.pk, "prompt_turns": prompt_turns, "format": session.format or format, **advanced}
    )
    return jobs.owe(connection, session.pk, "index") if rows else []
