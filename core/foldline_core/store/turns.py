"""Reading turns."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Integer, Select, any_, bindparam, case, func, insert, select
from sqlalchemy.dialects.postgresql import ARRAY

from foldline_core.digests.digest import Digest
from foldline_core.language.tokens import counter
from foldline_core.messages.conversion import read_message
from foldline_core.messages.costs import message_tokens
from foldline_core.messages.turns import Kind, Outline, Turn
from foldline_core.messages.view import Format, Raw
from foldline_core.store.sessions import OvertakenError, Session
from foldline_core.store.tables import digests, sessions, turns


class Original(NamedTuple):
    seq: int
    format: Format
    kind: Kind
    tokens: int
    posted_at: datetime
    message: Raw


_OWN = turns.c.session == bindparam("session")
_SPAN = turns.c.seq.between(bindparam("first"), bindparam("last"))
_OUTLINE = select(*(turns.c[name] for name in Outline._fields)).where(_OWN)
_OUTLINE_SPAN = _OUTLINE.where(_SPAN).order_by(turns.c.seq)
_NEXT_OPENING = select(func.min(turns.c.seq)).where(_OWN, turns.c.seq > bindparam("at"), turns.c.opens)
_GROUP_START = select(func.max(turns.c.seq)).where(_OWN, turns.c.seq <= bindparam("at"), turns.c.opens)
_NEWEST_TOO_OLD = select(func.max(turns.c.seq)).where(
    _OWN,
    _SPAN,
    (turns.c.round < bindparam("from_round")) | (turns.c.total_tokens - turns.c.tokens < bindparam("from_total")),
)
_CLIPPED = turns.c.clip.is_not(None) & (
    (turns.c.tokens > bindparam("whole_up_to")) | (turns.c.seq < bindparam("whole_from"))
)
_LOAD = (
    select(
        *(turns.c[name] for name in ("seq", "format", "kind", "opens", "tokenizer", "tokens", "created_at")),
        case((_CLIPPED, turns.c.clip), else_=turns.c.body),
        _CLIPPED,
    )
    .where(_OWN)
    .order_by(turns.c.seq)
)
_LOAD_DIGESTED = _LOAD.add_columns(digests.c.by_part).select_from(turns.outerjoin(digests))
_LISTED = turns.c.seq == any_(bindparam("seqs", type_=ARRAY(Integer)))
_QUERIES = {
    (spanned, digested): (_LOAD_DIGESTED if digested else _LOAD).where(_SPAN if spanned else _LISTED)
    for spanned in (False, True)
    for digested in (False, True)
}
_SINCE = _QUERIES[True, False].where(sessions.c.pk == turns.c.session, sessions.c.epoch == bindparam("epoch"))
_NO_LIMIT = 2**31 - 1


def load(
    connection: Connection,
    session: Session,
    seqs: range | Collection[int],
    *,
    digested: bool = True,
    whole_up_to: int = _NO_LIMIT,
    whole_from: int = 0,
) -> list[Turn]:
    """In order. A big turn comes as its stand-in if it has over `whole_up_to` tokens or is older than `whole_from`."""
    if not seqs:
        return []
    chosen = {"first": seqs[0], "last": seqs[-1]} if isinstance(seqs, range) else {"seqs": list(seqs)}
    values = {"session": session.pk, "whole_up_to": whole_up_to, "whole_from": whole_from, **chosen}
    rows = connection.execute(_QUERIES[isinstance(seqs, range), digested], values)
    return [_turn(row, session) for row in rows]


def load_since(connection: Connection, session: Session, seq: int) -> list[Turn]:
    """The turns after `seq`, for a caller in no transaction. Raises OvertakenError if a rewind came between."""
    values = {"session": session.pk, "first": seq + 1, "last": session.last_seq, "epoch": session.epoch}
    rows = connection.execute(_SINCE, {"whole_up_to": _NO_LIMIT, "whole_from": 0, **values}).all()
    if len(rows) != session.last_seq - seq:
        raise OvertakenError
    return [_turn(row, session) for row in rows]


def _turn(row: Sequence[Any], session: Session) -> Turn:
    seq, format, kind, opens, tokenizer, tokens, created_at, body, clipped, *stored = row
    message = read_message(msgspec.json.decode(body), format)
    if tokenizer != session.policy.tokenizer and not clipped:
        tokens = message_tokens(message, counter(session.policy.tokenizer))
    return Turn(seq, kind, message, tokens, created_at, (stored and stored[0]) or {}, clipped, opens)


def outline(connection: Connection, pk: int, first: int, last: int) -> list[Outline]:
    rows = connection.execute(_OUTLINE_SPAN, {"session": pk, "first": first, "last": last})
    return [Outline._make(row) for row in rows]


def of_kind(
    connection: Connection, pk: int, kind: Kind, first: int, last: int, *, limit: int, newest: bool = True
) -> list[Outline]:
    """The newest, or the oldest, turns of a kind within a span."""
    if first > last:
        return []
    rows = connection.execute(_of_kind(kind, newest), {"session": pk, "first": first, "last": last, "most": limit})
    return [Outline._make(row) for row in rows]


@cache
def _of_kind(kind: Kind, newest: bool) -> Select[Any]:
    # The kind is written into the statement so that a prepared plan can use the partial index.
    is_kind = turns.c.kind == bindparam("kind", kind, literal_execute=True)
    return (
        _OUTLINE.where(is_kind, _SPAN).order_by(turns.c.seq.desc() if newest else turns.c.seq).limit(bindparam("most"))
    )


def next_opening(connection: Connection, pk: int, after: int) -> int | None:
    """The first turn of the next group."""
    opening: int | None = connection.scalar(_NEXT_OPENING, {"session": pk, "at": after})
    return opening


def first_within(connection: Connection, session: Session, *, after: int, from_round: int, from_total: int) -> int:
    """Where the newest rounds start: those from `from_round` on, less any group that begins before `from_total`.

    The newest group is among them whatever it costs.
    """
    span = {"session": session.pk, "first": after + 1, "last": session.last_seq}
    old = connection.scalar(_NEWEST_TOO_OLD, {**span, "from_round": from_round, "from_total": from_total})
    if old is None:
        return after + 1
    return min(next_opening(connection, session.pk, old) or session.last_seq, session.last_seq)


def first_of_rounds(connection: Connection, pk: int, first: int, last: int, rounds: int) -> int:
    """Where the last `rounds` rounds of the turns from `first` to `last` begin."""
    newest = outline(connection, pk, last, last)
    span = {"session": pk, "first": first, "last": last, "from_total": 0}
    old = connection.scalar(_NEWEST_TOO_OLD, {**span, "from_round": newest[0].round - rounds + 1}) if newest else None
    return first if old is None else int(old) + 1


def group_start(connection: Connection, pk: int, seq: int) -> int:
    return connection.scalar(_GROUP_START, {"session": pk, "at": seq}) or 1


def originals(
    connection: Connection, pk: int, first: int, last: int, *, max_bytes: int | None = None
) -> list[Original]:
    """The messages as posted. With `max_bytes`, the span ends at the turn that passes it."""
    span = (turns.c.session == pk, turns.c.seq.between(first, last))
    if max_bytes is not None:
        size = func.octet_length(turns.c.body)
        sizes = select(turns.c.seq, (func.sum(size).over(order_by=turns.c.seq) - size).label("before")).where(*span)
        fitting = sizes.subquery()
        end = connection.scalar(select(func.max(fitting.c.seq)).where(fitting.c.before < max_bytes))
        return originals(connection, pk, first, end) if end else []
    columns = (turns.c.seq, turns.c.format, turns.c.kind, turns.c.tokens, turns.c.posted_at, turns.c.body)
    rows = connection.execute(select(*columns).where(*span).order_by(turns.c.seq))
    return [Original._make((*row[:-1], msgspec.json.decode(row.body))) for row in rows]


def add_digests(connection: Connection, pk: int, made: Iterable[tuple[int, dict[int, Digest]]]) -> None:
    rows: Sequence[dict[str, Any]] = [{"session": pk, "seq": seq, "by_part": by_part} for seq, by_part in made]
    if rows:
        connection.execute(insert(digests), rows)
