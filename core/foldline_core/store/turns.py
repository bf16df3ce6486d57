"""Reading a session's turns, and storing their digests. `append.py` stores the turns themselves."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Integer, Select, any_, bindparam, case, func, insert, select
from sqlalchemy.dialects.postgresql import ARRAY

from foldline_core.digests.digest import Digest
from foldline_core.errors import NotFoundError
from foldline_core.language.tokens import counter
from foldline_core.limits import SEQ
from foldline_core.messages.conversion import read_message
from foldline_core.messages.costs import message_tokens
from foldline_core.messages.turns import Kind, Outline, Turn
from foldline_core.messages.view import Format, Raw
from foldline_core.messages.wire.media import LEAST_IMAGE_TOKENS
from foldline_core.store.sessions import OvertakenError, Session
from foldline_core.store.tables import digests, sessions, turns


class Original(NamedTuple):
    """A turn with its message exactly as it was posted."""

    seq: int
    format: Format
    kind: Kind
    tokens: int
    posted_at: datetime
    message: Raw


_IN_SESSION = turns.c.session == bindparam("session")
_IN_SPAN = turns.c.seq.between(bindparam("first"), bindparam("last"))
_OUTLINE = select(*(turns.c[name] for name in Outline._fields)).where(_IN_SESSION)
_OUTLINE_SPAN = _OUTLINE.where(_IN_SPAN).order_by(turns.c.seq)
_NEXT_OPENING = select(func.min(turns.c.seq)).where(_IN_SESSION, turns.c.seq > bindparam("at"), turns.c.opens)
_GROUP_START = select(func.max(turns.c.seq)).where(_IN_SESSION, turns.c.seq <= bindparam("at"), turns.c.opens)
# The newest turn that is in a round before `from_round`, or that starts before the running token total `from_total`.
_NEWEST_TOO_OLD = select(func.max(turns.c.seq)).where(
    _IN_SESSION,
    _IN_SPAN,
    (turns.c.round < bindparam("from_round")) | (turns.c.total_tokens - turns.c.tokens < bindparam("from_total")),
)
# Whether a turn is loaded in its clipped form: see `load`.
_CLIPPED = turns.c.clip.is_not(None) & (
    (turns.c.tokens > bindparam("whole_up_to")) | (turns.c.seq < bindparam("whole_from"))
)
_LOAD = (
    select(
        *(turns.c[name] for name in ("seq", "format", "kind", "opens", "tokenizer", "tokens", "created_at")),
        case((_CLIPPED, turns.c.clip), else_=turns.c.body),
        _CLIPPED,
    )
    .where(_IN_SESSION)
    .order_by(turns.c.seq)
)
_LOAD_DIGESTED = _LOAD.add_columns(digests.c.by_part).select_from(turns.outerjoin(digests))
_LISTED = turns.c.seq == any_(bindparam("seqs", type_=ARRAY(Integer)))
_QUERIES = {
    (spanned, digested): (_LOAD_DIGESTED if digested else _LOAD).where(_IN_SPAN if spanned else _LISTED)
    for spanned in (False, True)
    for digested in (False, True)
}
_SINCE = _QUERIES[True, False].where(sessions.c.pk == turns.c.session, sessions.c.epoch == bindparam("epoch"))
_LASTING = (
    select(turns.c.seq)
    .where(_IN_SESSION, _IN_SPAN, turns.c.lasting)
    .order_by(turns.c.seq.desc())
    .limit(bindparam("most"))
)
_BYTES_FROM = (
    select(turns.c.seq, func.sum(func.octet_length(turns.c.body)).over(order_by=turns.c.seq.desc()).label("size"))
    .where(_IN_SESSION, _IN_SPAN, turns.c.clip.is_not(None))
    .subquery()
)
_HEAVY_THROUGH = select(func.max(_BYTES_FROM.c.seq)).where(_BYTES_FROM.c.size > bindparam("most"))
_NO_LIMIT = 2**31 - 1
# How much `all_originals` reads at a time. These were set by hand to bound memory use; lower ones cost more queries.
PAGE_TURNS = 1_000
PAGE_BYTES = 8 * 2**20


def load(
    connection: Connection,
    session: Session,
    seqs: range | Collection[int],
    *,
    digested: bool = True,
    whole_up_to: int = _NO_LIMIT,
    whole_from: int = 0,
) -> list[Turn]:
    """Load the given turns in order, with their digests unless `digested` is false.

    A big turn has a clipped form stored beside it. That form is loaded instead if the turn has more than
    `whole_up_to` tokens, or comes before turn `whole_from`.
    """
    if not seqs:
        return []
    chosen = {"first": seqs[0], "last": seqs[-1]} if isinstance(seqs, range) else {"seqs": list(seqs)}
    values = {"session": session.pk, "whole_up_to": whole_up_to, "whole_from": whole_from, **chosen}
    rows = connection.execute(_QUERIES[isinstance(seqs, range), digested], values)
    return [_turn_from_row(row, session) for row in rows]


def load_since(connection: Connection, session: Session, seq: int) -> list[Turn]:
    """Load the turns after `seq`, without a transaction. Raises OvertakenError if the session's epoch has changed."""
    values = {"session": session.pk, "first": seq + 1, "last": session.last_seq, "epoch": session.epoch}
    rows = connection.execute(_SINCE, {"whole_up_to": _NO_LIMIT, "whole_from": 0, **values}).all()
    if len(rows) != session.last_seq - seq:
        raise OvertakenError
    return [_turn_from_row(row, session) for row in rows]


def _turn_from_row(row: Sequence[Any], session: Session) -> Turn:
    seq, format, kind, opens, tokenizer, tokens, created_at, body, clipped, *stored = row
    message = read_message(msgspec.json.decode(body), format)
    # An earlier release counted every image alike, and too low.
    if not clipped and (tokenizer != session.policy.tokenizer or (tokens >= LEAST_IMAGE_TOKENS and message.media)):
        tokens = message_tokens(message, counter(session.policy.tokenizer))
    # The query has no column for the digests unless they were asked for, and it is NULL if the turn has none.
    by_part = stored[0] if stored else None
    return Turn(seq, kind, message, tokens, created_at=created_at, digests=by_part or {}, clipped=clipped, opens=opens)


def outline(connection: Connection, pk: int, first: int, last: int) -> list[Outline]:
    """Return the outlines of the turns from `first` to `last`, in order."""
    rows = connection.execute(_OUTLINE_SPAN, {"session": pk, "first": first, "last": last})
    return [Outline._make(row) for row in rows]


def of_kind(
    connection: Connection, pk: int, kind: Kind, first: int, last: int, *, limit: int, newest: bool = True
) -> list[Outline]:
    """Return up to `limit` turns of one kind from `first` to `last`: newest first, or oldest first if not `newest`."""
    if first > last:
        return []
    rows = connection.execute(
        _of_kind_query(kind, newest), {"session": pk, "first": first, "last": last, "most": limit}
    )
    return [Outline._make(row) for row in rows]


@cache
def _of_kind_query(kind: Kind, newest: bool) -> Select[Any]:
    # The kind is a literal, not a parameter, so that a prepared plan can use that kind's partial index.
    is_kind = turns.c.kind == bindparam("kind", kind, literal_execute=True)
    return (
        _OUTLINE.where(is_kind, _IN_SPAN)
        .order_by(turns.c.seq.desc() if newest else turns.c.seq)
        .limit(bindparam("most"))
    )


def times(connection: Connection, pk: int, seqs: Collection[int]) -> dict[int, datetime]:
    """Return when each of these turns was said, or if its message does not tell, when it was posted."""
    query = select(turns.c.seq, func.coalesce(turns.c.created_at, turns.c.posted_at)).where(_IN_SESSION, _LISTED)
    return dict(connection.execute(query, {"session": pk, "seqs": list(seqs)}).tuples().all()) if seqs else {}


def lasting(connection: Connection, pk: int, first: int, last: int, *, limit: int) -> list[int]:
    """Return the newest of the turns from `first` to `last` that hold a provider's state."""
    return list(connection.scalars(_LASTING, {"session": pk, "first": first, "last": last, "most": limit}))


def heavy_through(connection: Connection, pk: int, first: int, last: int, most_bytes: int) -> int:
    """Return the newest turn from which on the big turns up to `last` have more than `most_bytes`, or 0."""
    span = {"session": pk, "first": first, "last": last, "most": most_bytes}
    return connection.scalar(_HEAVY_THROUGH, span) or 0


def next_opening(connection: Connection, pk: int, after: int) -> int | None:
    """Return the first turn after `after` that starts a group, or None."""
    opening: int | None = connection.scalar(_NEXT_OPENING, {"session": pk, "at": after})
    return opening


def first_within(connection: Connection, session: Session, *, after: int, from_round: int, from_total: int) -> int:
    """Return the first of the recent turns that should stay unsummarized.

    Those are the groups after turn `after` that are in round `from_round` or later, and that start at or after the
    running token total `from_total`. The result is never beyond the session's last turn.
    """
    span = {"session": session.pk, "first": after + 1, "last": session.last_seq}
    old = connection.scalar(_NEWEST_TOO_OLD, {**span, "from_round": from_round, "from_total": from_total})
    if old is None:
        return after + 1
    return min(next_opening(connection, session.pk, old) or session.last_seq, session.last_seq)


def first_of_rounds(connection: Connection, pk: int, first: int, last: int, rounds: int) -> int:
    """Return the first turn of the last `rounds` rounds, among the turns from `first` to `last`."""
    newest = outline(connection, pk, last, last)
    if not newest:
        return first
    span = {"session": pk, "first": first, "last": last, "from_total": 0}
    old = connection.scalar(_NEWEST_TOO_OLD, {**span, "from_round": newest[0].round - rounds + 1})
    return first if old is None else int(old) + 1


def group_start(connection: Connection, pk: int, seq: int) -> int:
    """Return the first turn of the group that turn `seq` belongs to."""
    return connection.scalar(_GROUP_START, {"session": pk, "at": seq}) or 1


def originals(
    connection: Connection, pk: int, first: int, last: int, *, max_bytes: int | None = None
) -> list[Original]:
    """Return the turns from `first` to `last` as posted.

    With `max_bytes`, stop after the turn that reaches that size.
    """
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


def original(connection: Connection, session: Session, seq: int) -> Original:
    """Return one turn as it was posted. Raises NotFoundError if there is none."""
    for found in originals(connection, session.pk, seq, seq):
        return found
    raise NotFoundError("turn_not_found", f"There is no turn {seq}: the session has {session.last_seq} turns.")


def all_originals(connection: Connection, pk: int, first: int = 1, last: int = SEQ) -> Iterator[Original]:
    """Yield the turns from `first` to `last` as they were posted, reading a page at a time."""
    while first <= last and (
        page := originals(connection, pk, first, min(last, first + PAGE_TURNS - 1), max_bytes=PAGE_BYTES)
    ):
        yield from page
        first = page[-1].seq + 1


def add_digests(connection: Connection, pk: int, made: Iterable[tuple[int, dict[int, Digest]]]) -> None:
    """Store digests. Each item of `made` is a turn's number and its digests, keyed by the index of the part."""
    rows: Sequence[dict[str, Any]] = [{"session": pk, "seq": seq, "by_part": by_part} for seq, by_part in made]
    if rows:
        connection.execute(insert(digests), rows)
