"""Appending turns. A compare-and-set on the session's row is what numbers them without a gap."""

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
from foldline_core.store import jobs, pins, prompts
from foldline_core.store.prompts import Replacement
from foldline_core.store.sessions import OvertakenError, Session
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


class Key(NamedTuple):
    """An Idempotency-Key, and what tells its body from another."""

    key: str
    fingerprint: str


_SEEN = ("pk", "epoch", "revision", "last_seq")
_ADVANCED = ("last_seq", "total_tokens", "rounds", "ending", "prompt_turns", "format")
_GIVEN = [given for given in turns.c if given.name not in ("session", "posted_at")]

_ADVANCE = (
    update(sessions)
    .where(*(sessions.c[name] == bindparam(f"seen_{name}") for name in _SEEN))
    .values(active_at=func.now(), **{name: bindparam(f"new_{name}") for name in _ADVANCED})
    .returning(sessions.c.pk)
    .cte("advanced")
)
_ROWS = (
    func.json_to_recordset(cast(bindparam("rows", type_=Text), JSON))
    .table_valued(*(column(given.name, given.type) for given in _GIVEN))
    .render_derived(with_types=True)
)
_INSERT = insert(turns).from_select(
    [turns.c.session, *_GIVEN], select(_ADVANCE.c.pk, *_ROWS.c).join_from(_ADVANCE, _ROWS, true())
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
            raise ConflictError("turn_conflict", detail, index=i, seq=old.seq, last_seq=session.last_seq)
    return Alignment(Receipt(first, last), rest[len(stored) :], prompt)


def append(
    connection: Connection,
    session: Session,
    aligned: Alignment,
    format: Format,
    key: Key | None = None,
    counters: Callable[[Tokenizer], Count] = counter,
) -> list[Wake]:
    """Store the new turns, and record the work now owed. Raises OvertakenError if `session` is out of date.

    Unless a pin or a prompt comes with the turns this is one statement, and needs neither a lock nor a transaction.
    """
    rows: list[dict[str, Any]] = []
    seq, total, rounds, ending = session.last_seq, session.total_tokens, session.rounds, session.ending
    prompt_turns, tokenizer = session.prompt_turns, session.policy.tokenizer
    for posted in aligned.new:
        measured = measure(posted.message, seq + 1, counters(tokenizer))
        opens = opens_group(ending, posted.message, posted.kind)
        prompt_turns += posted.kind == "system" and prompt_turns == seq
        rounds += opens and (bool(ending) or not rounds)
        seq, total, ending = seq + 1, total + measured.tokens, posted.ending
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
            }
        )
        if posted.pin:
            pins.add(connection, session.pk, posted.pin, at_seq=seq, seq=seq)

    advanced = (seq, total, rounds, ending, prompt_turns, session.format or format)
    values = {
        **{f"seen_{name}": getattr(session, name) for name in _SEEN},
        **{f"new_{name}": value for name, value in zip(_ADVANCED, advanced, strict=True)},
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
        # A reply in this batch was made under the old prompt. A session's first prompt stands for all its turns.
        prompts.replace(connection, grown, aligned.prompt, at_seq=seq if session.last_seq else min(seq, 1))
    return [Wake(session.pk, JobKind.INDEX)] if stored.wake else []
