"""Appending turns to a session. A compare-and-set on the session's row numbers them without gaps."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import (
    JSON,
    Boolean,
    Connection,
    Text,
    bindparam,
    cast,
    column,
    func,
    insert,
    literal,
    select,
    true,
    update,
)

from foldline_core.errors import ConflictError
from foldline_core.language.tokens import Count, Tokenizer, counter
from foldline_core.messages.intake import Posted, measure, opens_group, same_message
from foldline_core.messages.view import Format, Raw
from foldline_core.runtime.job_kinds import JobKind, Wake
from foldline_core.store import erasures, jobs, pins, prompts
from foldline_core.store.prompts import Replacement
from foldline_core.store.sessions import OvertakenError, Session
from foldline_core.store.tables import receipts, sessions, turns
from foldline_core.store.turns import all_originals


class Receipt(NamedTuple):
    """The turn numbers that a POST's messages have, including any that were already stored."""

    first_seq: int
    last_seq: int


class Alignment(NamedTuple):
    """The result of comparing a posted batch with the stored turns."""

    receipt: Receipt
    new: Sequence[Posted]
    """The messages that are not stored yet."""
    prompt: Replacement | None
    """The system prompt that came with the batch, if it may replace the stored one."""


class Key(NamedTuple):
    """An Idempotency-Key, with a fingerprint of the request body that it came with."""

    key: str
    fingerprint: str


_COMPARED_COLUMNS = ("pk", "epoch", "revision", "last_seq")
_UPDATED_COLUMNS = ("last_seq", "total_tokens", "rounds", "ending", "prompt_turns", "format")
_TURN_COLUMNS = [given for given in turns.c if given.name not in ("session", "posted_at")]

# _APPEND is one statement made of CTEs. _ADVANCE updates the session's row if it is unchanged since it was read. The
# other parts select from its result, so they insert the turns, the index job and the receipt only if it did.
_ADVANCE = (
    update(sessions)
    .where(*(sessions.c[name] == bindparam(f"seen_{name}") for name in _COMPARED_COLUMNS))
    .values(active_at=func.now(), **{name: bindparam(f"new_{name}") for name in _UPDATED_COLUMNS})
    .returning(sessions.c.pk)
    .cte("advanced")
)
_ROWS = (
    func.json_to_recordset(cast(bindparam("rows", type_=Text), JSON))
    .table_valued(*(column(given.name, given.type) for given in _TURN_COLUMNS))
    .render_derived(with_types=True)
)
_INSERT = insert(turns).from_select(
    [turns.c.session, *_TURN_COLUMNS], select(_ADVANCE.c.pk, *_ROWS.c).join_from(_ADVANCE, _ROWS, true())
)
_OWED = jobs.OWE.from_select(
    ["session", "kind"], select(_ADVANCE.c.pk, literal(JobKind.INDEX)).where(bindparam("owes", type_=Boolean))
).cte("owed")
_APPEND = select(_ADVANCE.c.pk, select(_OWED).scalar_subquery().label("wake")).add_cte(_INSERT.cte("inserted"))
_RECEIPT = (bindparam(f"receipt_{kept.name}", type_=kept.type) for kept in list(receipts.c)[1:])
_APPEND_WITH_RECEIPT = _APPEND.add_cte(
    insert(receipts).from_select(list(receipts.c), select(_ADVANCE.c.pk, *_RECEIPT)).cte("receipt")
)
_RECALL = select(receipts).where(receipts.c.session == bindparam("pk"), receipts.c.key == bindparam("key"))


def recall_receipt(connection: Connection, session: Session, key: Key) -> Receipt | None:
    """Return the receipt of an earlier POST with this key, if any. Raises ConflictError if its body was different."""
    row = connection.execute(_RECALL, {"pk": session.pk, "key": key.key}).first()
    if row and row.fingerprint != key.fingerprint:
        raise ConflictError("idempotency_conflict", "Idempotency-Key: it was used with another body. Send a new key.")
    return Receipt(row.first_seq, row.last_seq) if row else None


def align(
    connection: Connection,
    session: Session,
    batch: Sequence[Posted],
    format: Format,
    start: int | None,
    system: Sequence[Raw] | None,
) -> Alignment:
    """Work out which messages of a batch are new.

    `start` is the turn number that the caller gives the first message, or None to append after the last turn. Raises
    ConflictError if that would leave a gap, or if a message differs from the stored turn with its number.
    """
    first = session.last_seq + 1 if start is None else start
    if first > session.last_seq + 1:
        detail = f"start: {first} leaves a gap after turn {session.last_seq}. Post from {session.last_seq + 1}."
        raise ConflictError("sequence_gap", detail, last_seq=session.last_seq)
    prompt = None
    rest, rest_start = batch, first
    leading = list(takewhile(lambda posted: posted.kind == "system", batch)) if start == 1 else []
    if leading and session.last_seq:
        # The caller reposted the history from turn 1. Its system messages replace the prompt, and the rest line up with
        # the turns after the stored prompt, even if the two prompts have different numbers of messages.
        prompt = Replacement([posted.message.raw or {} for posted in leading], format, reposted=True)
        rest_start, rest = session.prompt_turns + 1, batch[len(leading) :]
        if session.last_seq == session.prompt_turns < len(leading):
            # Only system messages are stored so far, so the additional ones can still become turns.
            rest = batch[session.prompt_turns :]
    if system is not None:
        prompt = Replacement(system, format, reposted=False)

    prompt = prompt and erasures.applied_to_prompt(connection, session, prompt)
    rest = erasures.applied(connection, session, rest_start, rest, format)
    last = rest_start + len(rest) - 1
    # They are read a page at a time, so that a small batch that differs does not load megabytes of turns.
    stored = all_originals(connection, session.pk, rest_start, min(last, session.last_seq))
    for i, (old, posted) in enumerate(zip(stored, rest, strict=False), len(batch) - len(rest)):
        if not same_message(old.message, posted.message.raw or {}) and not same_message(
            old.message, batch[i].message.raw or {}
        ):
            detail = (
                f"messages[{i}] differs from the stored turn {old.seq}. "
                f"To replace it and all later turns, DELETE /turns?from={old.seq}&branch=true."
            )
            raise ConflictError("turn_conflict", detail, index=i, seq=old.seq, last_seq=session.last_seq)
    return Alignment(Receipt(first, last), rest[session.last_seq + 1 - rest_start :], prompt)


def append(
    connection: Connection,
    session: Session,
    aligned: Alignment,
    format: Format,
    key: Key | None = None,
    counters: Callable[[Tokenizer], Count] = counter,
) -> list[Wake]:
    """Store the new turns and mark the index job as owed. Raises OvertakenError if `session` is out of date.

    Unless a pin or a prompt comes with the turns, this is one statement, and needs neither a lock nor a transaction.
    """
    rows: list[dict[str, Any]] = []
    seq, total, rounds, ending = session.last_seq, session.total_tokens, session.rounds, session.ending
    prompt_turns, tokenizer = session.prompt_turns, session.policy.tokenizer
    for posted in aligned.new:
        measured = measure(posted.message, seq + 1, counters(tokenizer))
        opens = opens_group(ending, posted.message, posted.kind)
        if posted.kind == "system" and prompt_turns == seq:
            prompt_turns += 1
        # A round starts with the first group of the session, and with each group that follows a reply or a result.
        if opens and (ending or not rounds):
            rounds += 1
        seq += 1
        total += measured.tokens
        ending = posted.ending
        rows.append(
            {
                "seq": seq,
                "format": format,
                "role": posted.message.role,
                "kind": posted.kind,
                "opens": opens,
                "round": rounds,
                "tokenizer": tokenizer,
                "tokens": measured.tokens,
                "total_tokens": total,
                "created_at": posted.created_at,
                "body": posted.body,
                "clip": measured.clip,
                "lasting": measured.lasting,
            }
        )
        if posted.pin:
            pins.add(connection, session.pk, posted.pin, at_seq=seq, seq=seq)

    advanced = (seq, total, rounds, ending, prompt_turns, session.format or format)
    values = {
        **{f"seen_{name}": getattr(session, name) for name in _COMPARED_COLUMNS},
        **{f"new_{name}": value for name, value in zip(_UPDATED_COLUMNS, advanced, strict=True)},
        "rows": msgspec.json.encode(rows).decode(),
        "owes": bool(rows),
    }
    if key:
        values |= {"receipt_key": key.key, "receipt_fingerprint": key.fingerprint}
        values |= {"receipt_first_seq": aligned.receipt.first_seq, "receipt_last_seq": aligned.receipt.last_seq}
    stored = connection.execute(_APPEND_WITH_RECEIPT if key else _APPEND, values).first()
    if stored is None:
        raise OvertakenError
    if aligned.prompt:
        grown = session._replace(last_seq=seq, prompt_turns=prompt_turns)
        # A new prompt applies from the end of the batch, whose replies were made under the old one.
        # A session's first prompt applies from turn 1.
        at_seq = seq if session.last_seq else min(seq, 1)
        prompts.replace(connection, grown, aligned.prompt, at_seq=at_seq)
    return [Wake(session.pk, JobKind.INDEX)] if stored.wake else []
