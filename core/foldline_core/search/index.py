"""The in-memory search index: a session's chunks as flat arrays, without their text."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple, get_args

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from foldline_core.messages.view import Role
from foldline_core.search.chunks import TERM_HASH, Chunk
from foldline_core.search.embedding import DIMENSIONS

ROLES: tuple[Role, ...] = get_args(Role)
# Vectors are quantized to one byte a component. That covers ±0.3, which a unit vector in 256 dimensions rarely passes.
_STEPS_PER_UNIT = 400
_ROWS_PER_PRODUCT = 256
_ROW = np.dtype(
    [("seq", "i8"), ("number", "i4"), ("role", "i1"), ("time", "f8"), ("speaker", "i4"), ("length", "i4")], align=True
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
        sizes = np.cumsum(lengths * TERM_HASH.itemsize + _ROW.itemsize + DIMENSIONS)
        start = np.searchsorted(seqs, seqs[np.searchsorted(sizes, self.size - size)], side="right")
        terms = self.terms[lengths[:start].sum() :]
        return Index(self.rows[start:].copy(), self.speakers, terms.copy(), self.vectors[start:].copy())

    def cosines(self, vector: NDArray[np.float32]) -> NDArray[np.float32]:
        products = np.empty(len(self.rows), dtype=np.float32)
        # Working in blocks keeps the float copy in the CPU's cache, and keeps BLAS from starting threads.
        for start in range(0, len(products), _ROWS_PER_PRODUCT):
            block = slice(start, start + _ROWS_PER_PRODUCT)
            np.matmul(self.vectors[block].astype(np.float32), vector, out=products[block])
        return products / np.float32(_STEPS_PER_UNIT)


def build_index(entries: Sequence[Entry]) -> Index:
    # Tools do not count as speakers, or a query with "flight" would favour every result of `search_flight`.
    names = ["" if entry.role == "tool" else entry.speaker for entry in entries]
    speakers = _numbered(names)
    rows = [
        (seq, number, ROLES.index(role), time, speakers[name], len(terms) // TERM_HASH.itemsize)
        for name, (seq, number, role, _, time, terms, _) in zip(names, entries, strict=True)
    ]
    halves = np.frombuffer(b"".join(entry.embedding or bytes(2 * DIMENSIONS) for entry in entries), dtype=">f2")
    steps = np.rint(halves.astype(np.float32) * _STEPS_PER_UNIT).clip(-127, 127)
    return Index(
        np.array(rows, dtype=_ROW),
        tuple(speakers),
        np.frombuffer(b"".join(entry.terms for entry in entries), dtype=TERM_HASH),
        steps.astype(np.int8).reshape(-1, DIMENSIONS),
    )


def index_chunks(chunks: Sequence[Chunk]) -> Index:
    entries = []
    for chunk in chunks:
        said = chunk.passage
        time = seconds(said.said_at) if said.said_at else None
        entries.append(Entry(said.seq, said.number, said.role, said.speaker, time, chunk.terms, chunk.embedding))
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
    return Index(rows, tuple(speakers), terms, np.concatenate([index.vectors for index in indexes]))


def seconds(moment: datetime) -> float:
    """Return the seconds since 1970. A time without a zone is taken as UTC."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _numbered(names: Iterable[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(dict.fromkeys(names))}
