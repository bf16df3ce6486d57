"""The one sentence splitter, and cutting a text short without breaking a word."""

import re

import sentencex

ELLIPSIS = "…"

# A line that breaks off without a mark, before a small letter, was only wrapped.
_LINE = re.compile(r"(?:[^\n]|(?<=[\w,])\n(?=[a-z]))*+\n?")


def sentences(text: str) -> list[str]:
    """The sentences of a text, each with the white space after it, so that together they are the text.

    A line break ends a sentence, unless the text is wrapped. A quotation is never split.
    """
    found: list[str] = []
    for line in filter(None, _LINE.findall(text)):
        # The library's English rules know the sentence marks of every script, and only add abbreviations.
        for piece in sentencex.segment("en", line) or [line]:
            if found and piece.isspace():
                found[-1] += piece
            else:
                found.append(piece)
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
