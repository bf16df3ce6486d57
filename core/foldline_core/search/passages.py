"""Cutting a long text into passages, and choosing among them."""

import re
from collections.abc import Iterator, Mapping

from foldline_core.language.terms import terms

PASSAGE_CHARS = 700
ELLIPSIS = "…"

# The places to cut at, best first. Even the last of them keep a word or an identifier in one piece.
_BREAKS = (("\n\n",), ("\n",), (". ", "? ", "! ", "。", "？", "！", "},"), ("; ", ", ", "；", "，", '",'), (" ", ","))
_HAN = re.compile("[\u3400-\u9fff]")


def search_terms(text: str) -> list[str]:
    """Return the text's `terms`, plus each Chinese character, since many Chinese words are one character long."""
    return terms(text) if text.isascii() else terms(text) + terms(" ".join(_HAN.findall(text)))


def split(text: str, size: int = PASSAGE_CHARS) -> Iterator[str]:
    """Pieces that join up to `text`. Each is at most `size` characters, and all but the last at least half that."""
    start = 0
    while len(text) - start > size:
        end = _cut(text, start + size // 2, start + size)
        yield text[start:end]
        start = end
    yield text[start:]


def best_passage(text: str, weights: Mapping[str, float], size: int = PASSAGE_CHARS) -> str:
    """Return the text if it fits `size`, or else the part with the greatest weight of terms, with its cuts marked."""
    if len(text) <= size:
        return text
    pieces = list(split(text, size // 2 - 1))
    held = [weights.keys() & search_terms(piece) for piece in pieces]

    def weight(found: set[str]) -> float:
        return sum(sorted(weights[term] for term in found))

    # Between equal pairs take the one that opens with the match: what follows a keyword is usually its value.
    best = max(range(len(pieces) - 1), key=lambda i: (weight(held[i] | held[i + 1]), weight(held[i])))
    return mark_cuts(pieces[best] + pieces[best + 1], before=best > 0, after=best + 2 < len(pieces))


def mark_cuts(text: str, *, before: bool, after: bool) -> str:
    text = text.strip()
    opening = ELLIPSIS if before and not text.startswith(ELLIPSIS) else ""
    return opening + text + (ELLIPSIS if after and not text.endswith(ELLIPSIS) else "")


def _cut(text: str, earliest: int, latest: int) -> int:
    for marks in _BREAKS:
        ends = [at + len(mark) for mark in marks if (at := text.rfind(mark, earliest, latest)) >= 0]
        if ends:
            return max(ends)
    return latest
