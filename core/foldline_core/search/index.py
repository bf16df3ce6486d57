"""The in-memory search index: a session's chunks as flat arrays, without their text."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple, get_args

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from foldline_core.language.cues import cues_in
from foldline_core.language.lexicon import WORDS, any_pattern
from foldline_core.messages.view import Role
from foldline_core.search.chunks import TERM_HASH, Chunk

ROLES: tuple[Role, ...] = get_args(Role)
# Vectors are quantized to one byte a component. A row's `step` is the size of one unit, or 0 if it has no vector.
_MOST_STEPS = 127
_ROWS_PER_PRODUCT = 256
QUESTION_CHARS = 100
"""A user's passage of this length with a question mark is taken to ask, and to tell little. Set by hand."""
_QUESTION_MARK = re.compile("[?？؟]")
_REQUEST = re.compile(f"(?<![a-z]){any_pattern(WORDS.output.requests)}", re.IGNORECASE)
_ROW = np.dtype(
    [
        ("seq", "i8"),
        ("number", "i4"),
        ("role", "i1"),
        ("time", "f8"),
        ("speaker", "i4"),
        ("length", "i4"),
        ("step", "f4"),
        ("asks", "?"),
    ],
    align=True,
)


class Entry(NamedTuple):
    seq: int
    number: int
    role: Role
    speaker: str
    time: float | None
    """Seconds since 1970."""
    terms: bytes
    embedding: bytes | None
    """The embedding, or None if a different embedder made it."""
    request: str | None = None
    """The text, if it is a user's and has at most `QUESTION_CHARS` characters."""


class Index(Struct, frozen=True):
    """Chunks in the order of the conversation. `terms` holds each row's `length` hashes, one row after another."""

    rows: NDArray[Any]
    speakers: tuple[str, ...]
    terms: NDArray[np.uint32]
    vectors: NDArray[np.int8]

    @property
    def size(self) -> int:
        """The index's size in bytes."""
        return self.rows.nbytes + self.terms.nbytes + self.vectors.nbytes

    def newest(self, size: int) -> "Index":
        """The last whole turns that fit `size` bytes."""
        if self.size <= size:
            return self
        seqs, lengths = self.rows["seq"], self.rows["length"]
        sizes = np.cumsum(lengths * TERM_HASH.itemsize + _ROW.itemsize + self.vectors.shape[1])
        start = np.searchsorted(seqs, seqs[np.searchsorted(sizes, self.size - size)], side="right")
        terms = self.terms[lengths[:start].sum() :]
        return Index(self.rows[start:].copy(), self.speakers, terms.copy(), self.vectors[start:].copy())

    def cosines(self, vector: NDArray[np.float32] | None) -> NDArray[np.float32]:
        """Return each row's cosine with a unit vector, or 0 where either is missing."""
        products = np.zeros(len(self.rows), dtype=np.float32)
        if vector is None or len(vector) != self.vectors.shape[1]:
            return products
        # Working in blocks keeps the float copy in the CPU's cache, and keeps BLAS from starting threads.
        for start in range(0, len(products), _ROWS_PER_PRODUCT):
            block = slice(start, start + _ROWS_PER_PRODUCT)
            np.matmul(self.vectors[block].astype(np.float32), vector, out=products[block])
        products *= self.rows["step"]
        return products

    def before(self, seq: int) -> "Index":
        end = np.searchsorted(self.rows["seq"], seq)
        return Index(self.rows[:end], self.speakers, self.terms[: self.rows["length"][:end].sum()], self.vectors[:end])


def build_index(entries: Sequence[Entry]) -> Index:
    # Tools do not count as speakers, or a query with "flight" would favour every result of `search_flight`.
    names = ["" if entry.role == "tool" else entry.speaker for entry in entries]
    speakers = _numbered(names)
    size = max((len(entry.embedding or b"") for entry in entries), default=0)
    packed = (entry.embedding if entry.embedding and len(entry.embedding) == size else bytes(size) for entry in entries)
    vectors = np.frombuffer(b"".join(packed), dtype=">f2").astype(np.float32).reshape(len(entries), size // 2)
    steps = np.abs(vectors).max(axis=1, initial=0) / _MOST_STEPS
    rows = [
        (seq, number, ROLES.index(role), time, speakers[name], len(terms) // TERM_HASH.itemsize, step, _asks(request))
        for name, step, (seq, number, role, _, time, terms, _, request) in zip(names, steps, entries, strict=True)
    ]
    return Index(
        np.array(rows, dtype=_ROW),
        tuple(speakers),
        np.frombuffer(b"".join(entry.terms for entry in entries), dtype=TERM_HASH),
        np.rint(vectors / np.maximum(steps, 1e-9)[:, None]).astype(np.int8),
    )


def _asks(request: str | None) -> bool:
    """Return whether a user's turn asks for something. A request with a number or a rule may itself be the answer."""
    if request is None or _QUESTION_MARK.search(request):
        return request is not None
    is_plain_request = _REQUEST.search(request) and not any(map(str.isdigit, request))
    return bool(is_plain_request) and cues_in(request).isdisjoint(("rule", "stress", "trait"))


def index_chunks(chunks: Sequence[Chunk], *, with_vectors: bool = True) -> Index:
    entries = []
    for chunk in chunks:
        said = chunk.passage
        time = seconds(said.said_at) if said.said_at else None
        embedding = chunk.embedding if with_vectors else None
        request = said.text if said.role == "user" and len(said.text) <= QUESTION_CHARS else None
        entries.append(Entry(said.seq, said.number, said.role, said.speaker, time, chunk.terms, embedding, request))
    return build_index(entries)


def join_indexes(indexes: Sequence[Index]) -> Index:
    """Concatenate one or more indexes of consecutive turns."""
    if len(indexes) == 1:
        return indexes[0]
    speakers = _numbered(speaker for index in indexes for speaker in index.speakers)
    rows = np.concatenate([index.rows for index in indexes])
    rows["speaker"] = np.concatenate(
        [np.array([speakers[name] for name in index.speakers], dtype=int)[index.rows["speaker"]] for index in indexes]
    )
    terms = np.concatenate([index.terms for index in indexes])
    # An index in which no row has a vector has no columns for one.
    width = max(index.vectors.shape[1] for index in indexes)
    vectors = (
        each.vectors if each.vectors.shape[1] == width else np.zeros((len(each.rows), width), np.int8)
        for each in indexes
    )
    return Index(rows, tuple(speakers), terms, np.concatenate(list(vectors)))


def seconds(moment: datetime) -> float:
    """Return the seconds since 1970. A time without a zone is taken as UTC."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _numbered(names: Iterable[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(dict.fromkeys(names))}
