"""Digests of any other text: the sentences near the request's words, then its headings, its start and its end."""

import html
import re
from collections.abc import Iterator, Sequence
from heapq import nlargest

from foldline_core.digests.draft import MOST_LINES, Cut, Draft, counted, edge_scores
from foldline_core.digests.focus import Focus, relevance
from foldline_core.digests.values import shorten
from foldline_core.language.lexicon import WORDS, any_pattern
from foldline_core.language.sentences import sentences

ASKED, TROUBLE, HEADING, HEAD, TAIL, FIGURE = 6.0, 3.0, 2.0, 3.0, 2.0, 0.4
"""The score for each reason to keep a sentence."""
NEIGHBOUR_SHARE = 0.45
OPENING_CHARS = 48

# A long sentence is cut into runs of words, or failing that of characters.
_PIECE = re.compile(r"\S.{0,280}$|\S.{0,200}(?=[\s，])，?|\S.{0,200}")
_HEADING = re.compile("#{1,4} |" + any_pattern(WORDS.output.headings))
_TROUBLE = re.compile(any_pattern(WORDS.output.text_errors))
_DIGIT = re.compile(r"\d")
_PAGE = re.compile(r"<(?:!doctype html|html|body)\b", re.IGNORECASE)
_UNREAD = re.compile(r"<(script|style|svg)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)", re.IGNORECASE | re.DOTALL)
_BLOCK_TAG = re.compile(r"</?(?:p|div|br|li|tr|h\d|title|section|article)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"<[/!A-Za-z][^<>]*>")


def page_text(text: str) -> str | None:
    """Return the visible text of a web page, or None if `text` is not HTML."""
    if not _PAGE.search(text, 0, 200):
        return None
    return re.sub(r"[ \t]+", " ", html.unescape(_TAG.sub(" ", _BLOCK_TAG.sub("\n", _UNREAD.sub("", text)))))


def digest_prose(lines: Sequence[str], focus: Focus) -> Draft:
    pieces = [found for line in lines for sentence in sentences(line) for found in _PIECE.findall(sentence.strip())]
    opening = shorten(pieces[0], OPENING_CHARS) if pieces else ""
    return Draft(f"{counted(len(lines), 'line')}, “{opening}”", _cuts(pieces, focus), loose=True)


def _cuts(pieces: list[str], focus: Focus) -> Iterator[Cut]:
    scores = edge_scores(len(pieces), head=HEAD, tail=TAIL)
    for index, piece in enumerate(pieces):
        if _HEADING.match(piece):
            scores[index] = max(scores[index], HEADING)
        elif _TROUBLE.search(piece):
            scores[index] = max(scores[index], TROUBLE)
        scores[index] += FIGURE * bool(_DIGIT.search(piece))
    asked = relevance(pieces, focus)
    around: dict[int, float] = {}
    for index, score in asked.items():
        for near in range(max(0, index - 1), min(len(pieces), index + 3)):
            around[near] = max(around.get(near, 0), score * NEIGHBOUR_SHARE ** abs(near - index))
    for index, score in around.items():
        scores[index] += ASKED * score
    seen = set()
    for index in nlargest(MOST_LINES, range(len(pieces)), key=scores.__getitem__):
        if pieces[index] not in seen:
            seen.add(pieces[index])
            yield index, 0, pieces[index]
