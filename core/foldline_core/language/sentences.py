"""Splits text into sentences, and shortens text without breaking a word."""

import re
from collections.abc import Iterable
from itertools import pairwise

import sentencex

ELLIPSIS = "…"
WINDOW_CHARS = 500
"""A line goes to sentencex in windows of this size, because its time grows steeply with the number of quotes."""

# One line, continued past a line break that falls between a word or a comma and a small letter, as in wrapped text.
_LINE = re.compile(r"(?:[^\n]|(?<=[\w,])\n(?=[a-z]))*+\n?")


def sentences(text: str) -> list[str]:
    """Split a text into sentences that keep their trailing white space, so that they join up to the text.

    A line break ends a sentence, unless the text is only wrapped there. Text in quotation marks is not split.
    """
    found: list[str] = []
    for line in filter(None, _LINE.findall(text)):
        for piece in _segments(line):
            if found and piece.isspace():
                found[-1] += piece
            else:
                found.append(piece)
    return found


def _segments(line: str) -> list[str]:
    """Split one line into sentences, a window at a time."""
    found = [""]
    for at in range(0, len(line), WINDOW_CHARS):
        # The last sentence so far may continue in this window, so its end is segmented again.
        start, end = found[-1][:-WINDOW_CHARS], found.pop()[-WINDOW_CHARS:]
        window = end + line[at : at + WINDOW_CHARS]
        # "en" serves every language: it has the sentence marks of all scripts, and only adds English abbreviations.
        first, *rest = _cut_at(window, sentencex.segment("en", window))
        found += [start + first, *rest]
    return found


def _cut_at(text: str, found: Iterable[str]) -> list[str]:
    """Cut the text where each of these sentences starts. The pure Python sentencex drops the spaces between them."""
    starts, end = [], 0
    for sentence in found:
        if (start := text.find(sentence, end)) >= 0:
            starts.append(start)
            end = start + len(sentence)
    return [text[start:stop] for start, stop in pairwise([0, *starts[1:], len(text)])]


def start_of(text: str, chars: int) -> str:
    """Return the text if it has at most `chars` characters, or else its start and an ellipsis."""
    if len(text) <= chars:
        return text
    cut = text.rfind(" ", chars // 2, chars - 1)
    if cut <= 0:
        cut = max(0, chars - 2)
    return f"{text[:cut].rstrip()} {ELLIPSIS}"


def end_of(text: str, chars: int) -> str:
    """Return the text if it has at most `chars` characters, or else an ellipsis and its end."""
    return start_of(text[-chars - 1 :][::-1], chars)[::-1]


def ends_of(text: str, chars: int) -> str:
    """Return the text if it has at most `chars` characters, or else its start and its end around an ellipsis."""
    if len(text) <= chars:
        return text
    return start_of(text, chars * 2 // 3) + end_of(text, chars // 3).removeprefix(ELLIPSIS)
