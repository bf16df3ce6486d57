"""Prepares a turn for the search index. A *chunk* is a passage together with its terms and its embedding."""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import filterfalse
from zlib import crc32

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from foldline_core.language.secrets import mask
from foldline_core.language.unicode import storable
from foldline_core.messages.turns import Kind, Turn
from foldline_core.messages.view import Call, Media, Opaque, Part, Result, Role, Text
from foldline_core.search.embedding import embed
from foldline_core.search.passages import PASSAGE_CHARS, search_terms, split

# A huge turn gets longer chunks instead of more, so its rows and embeddings are bounded while its terms are all kept.
MAX_CHUNKS_PER_TURN = 512
MAX_SPEAKER_CHARS = 40
TERM_HASH = np.dtype("<u4")

ROLE_OF_KIND: dict[Kind, Role] = {"system": "system", "request": "user", "reply": "assistant", "output": "tool"}
# An MCP host may put its own prefix before a tool's name.
_RECALL_TOOLS = ("foldline_search", "foldline_expand")
_RECALL_ANSWER = re.compile(
    r'\{"hits": ?\[\{"seq": ?\d+, ?(?:"score": ?[\d.]+, ?)?"role": ?"'
    r'|\{"seq": ?\d+, ?"role": ?"\w+", ?"(?:text|lines)":|\{"recalled": ?\['
)
_JSON_START = re.compile(r'\s*(?:\[\s*)*[{"]')
_JSON_ESCAPE = re.compile(r'(?:\\u[0-9a-fA-F]{4})++|\\[nrt"/\\]')


class Passage(Struct, frozen=True):
    """A piece of a turn's text, with secrets masked. `number` counts the turn's passages from 0."""

    seq: int
    number: int
    last: bool
    role: Role
    speaker: str
    said_at: datetime | None
    text: str


class Chunk(Struct, frozen=True):
    passage: Passage
    terms: bytes
    """The hash of each term, repeats included."""
    embedding: bytes
    """Big-endian half floats, as pgvector keeps them."""


def prepare_chunks(turns: Sequence[Turn]) -> list[Chunk]:
    passages = [passage for turn in turns for passage in _passages(turn)]
    vectors = embed([passage.text for passage in passages]).astype(">f2")
    return [
        Chunk(passage, hash_terms(search_terms(passage.text)).tobytes(), vector.tobytes())
        for passage, vector in zip(passages, vectors, strict=True)
    ]


def hash_terms(found: Iterable[str]) -> NDArray[np.uint32]:
    return np.fromiter(map(crc32, map(str.encode, found)), dtype=TERM_HASH)


def written_parts(parts: Iterable[Part]) -> list[str]:
    """Return the texts of what was said, called and returned, as posted. Reasoning is left out."""
    written = []
    for part in parts:
        match part:
            case Text() | Result() | Opaque():
                written.append(part.text)
            case Call():
                written += [f"called {part.name} with", part.arguments]
            case Media():
                written.append(f"({part.kind} {part.filename})" if part.filename else f"({part.kind})")
    return [text for text in written if text]


def _passages(turn: Turn) -> list[Passage]:
    by_role: dict[Role, list[Part]] = {}
    for part in filterfalse(_is_echo, turn.message.parts):
        # A result that shares a message with the user's words must not be attributed to the user.
        by_role.setdefault("tool" if isinstance(part, Result) else ROLE_OF_KIND[turn.kind], []).append(part)
    texts = {
        role: mask(_storable("\n".join(map(_unescaped, written_parts(parts))))).strip()
        for role, parts in by_role.items()
    }
    size = max(PASSAGE_CHARS, 2 * sum(map(len, texts.values())) // (MAX_CHUNKS_PER_TURN - 2) + 2)
    pieces = [(role, piece) for role, text in texts.items() if text for piece in split(text, size)]
    speaker = _speaker(turn.message.name[: 10 * MAX_SPEAKER_CHARS])
    return [
        Passage(
            turn.seq,
            number,
            last=number == len(pieces) - 1,
            role=role,
            speaker=speaker,
            said_at=turn.created_at,
            text=piece,
        )
        for number, (role, piece) in enumerate(pieces)
    ]


def _is_echo(part: Part) -> bool:
    """Return whether the part is a call to Foldline's search tools, or its result.

    These are not indexed: they would match their own query best, and only repeat other turns.
    """
    if isinstance(part, Call):
        return part.name.endswith(_RECALL_TOOLS)
    return isinstance(part, Result) and bool(_RECALL_ANSWER.match(part.text))


@lru_cache(maxsize=1024)
def _speaker(name: str) -> str:
    return " ".join(mask(_storable(name)).split())[:MAX_SPEAKER_CHARS]


def _unescaped(text: str) -> str:
    """Decode the escapes in JSON, which would hide words from search, as in `\\u5317\\u4eac` or `\\nerror`."""
    if "\\" not in text or not _JSON_START.match(text):
        return text
    return _JSON_ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), text)


def _storable(text: str) -> str:
    """Like `storable`, but a NUL still separates the words on its two sides."""
    return storable(text.replace("\0", " "))
