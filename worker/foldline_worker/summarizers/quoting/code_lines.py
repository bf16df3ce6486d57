"""Chooses the most informative lines of code: those with the most identifiers not yet shown, for their length."""

import re
from collections.abc import Iterator, Sequence

from foldline_core.language.sentences import ELLIPSIS

LINE_BREAK = " ⏎ "
MOST_LINES = 200
LINE_COST_CHARS = 20
"""This is added to each line's length, so that a whole statement beats a fragment with one name."""

_WORD = re.compile(r"[A-Za-z_][\w.]*")


def informative_lines(lines: Sequence[tuple[int, str]], sizes: Sequence[int]) -> Iterator[str]:
    """For each size in characters, yield the best remaining lines, joined in order. `lines` holds numbers and texts."""
    names = {line: _names(line[1]) for line in lines[:MOST_LINES]}
    for size in sizes:
        taken = []
        while fitting := [line for line in names if names[line] and len(line[1]) <= size]:
            best = max(fitting, key=lambda line: len(names[line]) / (len(line[1]) + LINE_COST_CHARS))
            taken.append(best)
            size -= len(best[1]) + len(LINE_BREAK)
            shown = names.pop(best)
            names = {line: unseen - shown for line, unseen in names.items()}
        if taken:
            yield _joined(sorted(taken))


def _names(line: str) -> frozenset[str]:
    """Return the words that look like identifiers: those with an underscore, a dot or a capital inside."""
    words = (word.strip(".") for word in _WORD.findall(line))
    return frozenset(word for word in words if "_" in word or "." in word or not (word.islower() or word.istitle()))


def _joined(lines: Sequence[tuple[int, str]]) -> str:
    text, before = "", None
    for place, line in lines:
        gap = LINE_BREAK if before == place - 1 else f" {ELLIPSIS} "
        text, before = f"{text}{gap}{line}" if text else line, place
    return text
