"""Digests of any other text: the passages around the words of the request, then its outline, start and end."""

import html
import re
from collections.abc import Iterator, Sequence
from heapq import nlargest

from foldline_core.digests.draft import MOST_LINES, Cut, Draft, counted, edge_scores
from foldline_core.digests.focus import Focus, relevance
from foldline_core.digests.values import shorten
from foldline_core.language.sentences import sentences

ASKED, TROUBLE, HEADING, HEAD, TAIL, FIGURE = 6.0, 3.0, 2.0, 3.0, 2.0, 0.4
"""What each reason to keep a passage is worth."""
NEIGHBOUR_SHARE = 0.45
OPENING_CHARS = 48

# A long sentence is cut into runs of words, or failing that of characters.
_PASSAGE = re.compile(r"\S.{0,280}$|\S.{0,200}(?=[\s，])，?|\S.{0,200}")
_HEADING = re.compile(r"#{1,4} |第.{1,4}[章节条]")
_TROUBLE = re.compile(r"\b(?:[Ee]rror|ERROR|[Ff]ailed|FAILED|[Ww]arning|WARNING|not found|denied)\b|错误|失败")
_DIGIT = re.compile(r"\d")
_PAGE = re.compile(r"<(?:!doctype html|html|body)\b", re.IGNORECASE)
_UNREAD = re.compile(r"<(script|style|svg)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)", re.IGNORECASE | re.DOTALL)
_BLOCK_TAG = re.compile(r"</?(?:p|div|br|li|tr|h\d|title|section|article)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"<[/!A-Za-z][^<>]*>")


def page_text(text: str) -> str | None:
    """What a reader would see of a web page, if `text` is one."""
    if not _PAGE.search(text, 0, 200):
        return None
    return re.sub(r"[ \t]+", " ", html.unescape(_TAG.sub(" ", _BLOCK_TAG.sub("\n", _UNREAD.sub("", text)))))


def digest_prose(lines: Sequence[str], focus: Focus) -> Draft:
    passages = [found for line in lines for sentence in sentences(line) for found in _PASSAGE.findall(sentence.strip())]
    opening = shorten(passages[0], OPENING_CHARS) if passages else ""
    return Draft(f"{counted(len(lines), 'line')}, “{opening}”", _cuts(passages, focus), loose=True)


def _cuts(passages: list[str], focus: Focus) -> Iterator[Cut]:
    scores = edge_scores(len(passages), head=HEAD, tail=TAIL)
    for index, passage in enumerate(passages):
        marked = HEADING if _HEADING.match(passage) else TROUBLE if _TROUBLE.search(passage) else 0
        scores[index] = max(scores[index], marked) + FIGURE * bool(_DIGIT.search(passage))
    asked = relevance(passages, focus)
    around: dict[int, float] = {}
    for index, score in asked.items():
        for near in range(max(0, index - 1), min(len(passages), index + 3)):
            around[near] = max(around.get(near, 0), score * NEIGHBOUR_SHARE ** abs(near - index))
    for index, score in around.items():
        scores[index] += ASKED * score
    seen = set()
    for index in nlargest(MOST_LINES, range(len(passages)), key=scores.__getitem__):
        if passages[index] not in seen:
            seen.add(passages[index])
            yield index, 0, passages[index]
