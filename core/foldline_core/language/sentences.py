"""The one sentence splitter, and cutting a text short without breaking a word."""

import re

import sentencex

ELLIPSIS = "…"
WINDOW_CHARS = 500
"""The library reads a line in pieces of this size, since its time grows steeply with the number of quotes."""

# A line that breaks off without a mark, before a small letter, was only wrapped.
_LINE = re.compile(r"(?:[^\n]|(?<=[\w,])\n(?=[a-z]))*+\n?")


def sentences(text: str) -> list[str]:
    """The sentences of a text, each with the white space after it, so that together they are the text.

    A line break ends a sentence, unless the text is wrapped. A quotation is never split.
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
    found = [""]
    for at in range(0, len(line), WINDOW_CHARS):
        # The last sentence of a window may go on in the next, so its end is read again.
        start, end = found[-1][:-WINDOW_CHARS], found.pop()[-WINDOW_CHARS:]
        window = end + line[at : at + WINDOW_CHARS]
        # The library's English rules know the sentence marks of every script, and only add abbreviations.
        first, *rest = sentencex.segment("en", window) or [window]
        found += [start + first, *rest]
    return found


def start_of(text: str, chars: int) -> str:
    """The text if it has at most `chars` characters, or else its start and an ellipsis."""
    if len(text) <= chars:
        return text
    cut = text.rfind(" ", chars // 2, chars - 1)
    return f"{text[: cut if cut > 0 else max(0, chars - 2)].rstrip()} {ELLIPSIS}"


def end_of(text: str, chars: int) -> str:
    """The text if it has at most `chars` characters, or else an ellipsis and its end."""
    return start_of(text[-chars - 1 :][::-1], chars)[::-1]


def ends_of(text: str, chars: int) -> str:
    """The text if it has at most `chars` characters, or else its start and its end around an ellipsis."""
    if len(text) <= chars:
        return text
    return start_of(text, chars * 2 // 3) + end_of(text, chars // 3).removeprefix(ELLIPSIS)
