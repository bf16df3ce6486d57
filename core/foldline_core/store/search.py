"""Writing and reading the search index."""

import struct
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple, cast

import numpy as np
import psycopg
from msgspec.structs import astuple, replace
from numpy.typing import NDArray
from sqlalchemy import BigInteger, Connection, Float, Integer, LargeBinary, any_, bindparam, case, func, select, true
from sqlalchemy.dialects.postgresql import ARRAY

from foldline_core.longterm.scopes import index_keys, scope, scoped_terms
from foldline_core.messages.turns import Turn
from foldline_core.search.chunks import MAX_CHUNKS_PER_TURN, Chunk, Passage, hash_terms
from foldline_core.search.embedding import DIMENSIONS, ENGLISH
from foldline_core.search.index import QUESTION_CHARS, Entry
from foldline_core.search.relevance import rarity
from foldline_core.store import postings, tables, turns
from foldline_core.store.sessions import Session
from foldline_core.store.tables import chunks

# The limits below were set by hand. Higher ones make a single query slower and bigger.
PAGE_TURNS = 1_000
PAGE_CHUNKS = 3 * MAX_CHUNKS_PER_TURN
"""The most chunks in a page of the index. It must exceed the chunks of one turn, or paging could not advance."""
# The "tail" is the turns that no worker has indexed yet. A search scans at most this much of it, and misses the rest
# until it is indexed. Of a turn over TAIL_WHOLE_TOKENS, only the start and the end are scanned.
TAIL_TURNS = 200
TAIL_TOKENS = 30_000
TAIL_WHOLE_TOKENS = 10_000
# Recall searches this many of a user's other sessions: those with the best match of terms, and then the newest.
LIKELY_SESSIONS = 20
MATCHING_SESSIONS = 16
LIKELY_TERMS = 32

Key = tuple[int, int, int]
"""Identifies a chunk by its session's primary key, its turn and its number in that turn."""


class Page(NamedTuple):
    """The index entries of all turns from `first` to the last one that was asked for, in order."""

    first: int
    entries: list[Entry]


# pgvector's binary form of a halfvec is this header (the dimensions and an unused field), then the 16-bit floats.
_HALFVEC_HEADER = struct.pack(">hh", DIMENSIONS, 0)
_COPY = f"COPY chunks ({', '.join(chunks.c.keys())}) FROM STDIN (FORMAT BINARY)"
_COPY_TYPES = (
    "int8",
    "int4",
    "int4",
    "bool",
    "text",
    "text",
    "timestamptz",
    "text",
    "bytea",
    "text",
    "bytea",
    "int4[]",
)

_EMBEDDING_BYTES = func.substr(func.halfvec_send(chunks.c.embedding), len(_HALFVEC_HEADER) + 1, type_=LargeBinary)
_PAGE = (
    select(
        *chunks.c["seq", "number", "role", "speaker"],
        func.date_part("epoch", chunks.c.said_at, type_=Float),
        chunks.c.terms,
        # An embedding from another model is not comparable, so it is read as NULL.
        case((chunks.c.embedder == bindparam("embedder"), _EMBEDDING_BYTES)),
        case(((chunks.c.role == "user") & (func.length(chunks.c.text) <= QUESTION_CHARS), chunks.c.text)),
    )
    .where(chunks.c.session == bindparam("pk"), chunks.c.seq.between(bindparam("first"), bindparam("last")))
    .order_by(chunks.c.seq.desc(), chunks.c.number.desc())
    .limit(PAGE_CHUNKS)
)
_KEYS = (
    func.unnest(
        bindparam("pks", type_=ARRAY(BigInteger)),
        bindparam("seqs", type_=ARRAY(Integer)),
        bindparam("numbers", type_=ARRAY(Integer)),
    )
    .table_valued("pk", "seq", "number")
    .render_derived()
)
# The LIMIT forces one index lookup for each key, even before the planner has statistics for the table.
_KEYED = (
    select(*chunks.c["session", *Passage.__struct_fields__])
    .where(chunks.c.session == _KEYS.c.pk, chunks.c.seq == _KEYS.c.seq, chunks.c.number == _KEYS.c.number)
    .limit(1)
    .lateral()
)
_PASSAGES = select(_KEYED).select_from(_KEYS.join(_KEYED, true()))
_POSTED = select(*tables.turns.c["seq", "posted_at"]).where(
    tables.turns.c.session == bindparam("pk"), tables.turns.c.seq.between(bindparam("first"), bindparam("last"))
)


_USER_POSTINGS = postings.query(chunks.c.user_keys, *chunks.c["session", "seq"])
_OTHERS = select(tables.sessions).where(
    tables.sessions.c.tenant == bindparam("tenant"),
    tables.sessions.c.user_id == bindparam("user"),
    tables.sessions.c.pk != bindparam("pk"),
)
_NEWEST_OTHERS = _OTHERS.order_by(tables.sessions.c.pk.desc()).limit(LIKELY_SESSIONS)
_LISTED_OTHERS = _OTHERS.where(tables.sessions.c.pk == any_(bindparam("pks", type_=ARRAY(BigInteger))))


def user_keys(session: Session, terms: bytes) -> list[int] | None:
    """Return the keys of a chunk in the inverted index of its session's user, or None if there is no user."""
    return index_keys(scope(session.tenant, session.user_id), terms) if session.user_id else None


def insert_chunks(connection: Connection, session: Session, prepared: Sequence[Chunk]) -> None:
    """Add chunks, which must be in turn order, to the index. One with no time gets the time its turn was posted."""
    if not prepared:
        return
    posted = _posted_times(connection, session.pk, prepared[0].passage.seq, prepared[-1].passage.seq)
    driver = cast("psycopg.Connection", connection.connection.driver_connection)
    with driver.cursor() as cursor, cursor.copy(_COPY) as copy:
        copy.set_types(_COPY_TYPES)
        for chunk in prepared:
            dated = replace(chunk.passage, said_at=chunk.passage.said_at or posted[chunk.passage.seq])
            embedding, keys = _HALFVEC_HEADER + chunk.embedding, user_keys(session, chunk.terms)
            copy.write_row((session.pk, *astuple(dated), chunk.terms, ENGLISH.name, embedding, keys))


def page_back(connection: Connection, pk: int, first: int, last: int, embedder: str) -> Page:
    """Return the index entries of as many whole turns as fit in a page, going back from `last` towards `first`."""
    first = max(first, last - PAGE_TURNS + 1)
    rows = connection.execute(_PAGE, {"pk": pk, "first": first, "last": last, "embedder": embedder}).all()
    entries = list(map(Entry._make, rows))[::-1]
    if len(entries) < PAGE_CHUNKS:
        return Page(first, entries)
    # The page is full, so its oldest turn may be incomplete. Leave that turn for the next page.
    first = entries[0].seq + 1
    return Page(first, [entry for entry in entries if entry.seq >= first])


def passages(connection: Connection, keys: Sequence[Key]) -> dict[Key, Passage]:
    """Return the passages with these keys, leaving out any that no longer exist."""
    if not keys:
        return {}
    pks, seqs, numbers = zip(*keys, strict=True)
    columns = {"pks": list(pks), "seqs": list(seqs), "numbers": list(numbers)}
    return {(pk, row[0], row[1]): Passage(*row) for pk, *row in connection.execute(_PASSAGES, columns).all()}


def tail(connection: Connection, session: Session, first: int, last: int) -> list[Turn]:
    """Return the newest turns from `first` to `last`, as many as one search may scan, with `created_at` filled in."""
    room, seqs = TAIL_TOKENS, []
    for outline in reversed(turns.outline(connection, session.pk, max(first, last - TAIL_TURNS + 1), last)):
        room -= min(outline.tokens, TAIL_WHOLE_TOKENS)
        if room < 0:
            break
        seqs.append(outline.seq)
    loaded = turns.load(connection, session, seqs, digested=False, whole_up_to=TAIL_WHOLE_TOKENS)
    posted = _posted_times(connection, session.pk, loaded[0].seq, last) if loaded else {}
    return [replace(turn, created_at=turn.created_at or posted.get(turn.seq)) for turn in loaded]


def indexed_among(connection: Connection, pk: int, hashes: NDArray[np.uint32], *, except_seq: int) -> set[int]:
    """Return those of the hashed terms that the index has for any turn but one."""
    query = select(chunks.c.terms).where(chunks.c.session == pk, chunks.c.seq != except_seq)
    found: set[int] = set()
    for page in connection.scalars(query.execution_options(yield_per=PAGE_TURNS)).partitions():
        found.update(np.intersect1d(np.frombuffer(b"".join(page), hashes.dtype), hashes).tolist())
    return found


def recent_sessions(connection: Connection, tenant: str, user: str, limit: int) -> list[Session]:
    """Return a user's sessions, the most recently active first."""
    table = tables.sessions
    query = select(table).where(table.c.tenant == tenant, table.c.user_id == user)
    rows = connection.execute(query.order_by(table.c.active_at.desc(), table.c.pk.desc()).limit(limit))
    return [Session._make(row) for row in rows]


def likely_sessions(connection: Connection, session: Session, terms: Sequence[str]) -> list[Session]:
    """Return the user's other sessions that are most worth searching for these terms, the likeliest first."""
    values = {"tenant": session.tenant, "user": session.user_id, "pk": session.pk}
    newest = list(map(Session._make, connection.execute(_NEWEST_OTHERS, values)))
    if len(newest) < LIKELY_SESSIONS:
        return newest
    keys = scoped_terms(scope(session.tenant, session.user_id), hash_terms(sorted(terms, key=len)[-LIKELY_TERMS:]))
    by_turn = Counter[Any]()
    for found in postings.read(connection, _USER_POSTINGS, [[key] for key in keys]):
        by_turn.update(dict.fromkeys(found, rarity(len(found), 0)))
    pks = list(dict.fromkeys(pk for (pk, _), _ in by_turn.most_common() if pk != session.pk))[:MATCHING_SESSIONS]
    matching = sorted(
        map(Session._make, connection.execute(_LISTED_OTHERS, values | {"pks": pks})),
        key=lambda each: pks.index(each.pk),
    )
    return list({each.pk: each for each in (*matching, *newest)}.values())[:LIKELY_SESSIONS]


def _posted_times(connection: Connection, pk: int, first: int, last: int) -> dict[int, datetime]:
    return {row.seq: row.posted_at for row in connection.execute(_POSTED, {"pk": pk, "first": first, "last": last})}
