"""Digests of source code: signatures with their line numbers, the lines asked about, the head and the tail."""

import re
from collections.abc import Sequence

from foldline_core.digests.draft import LINE_CHARS, Draft, best_lines, counted, edge_scores
from foldline_core.digests.focus import Focus, relevance

SIGNATURE, ASKED, HEAD, TAIL = 4.0, 4.0, 3.5, 3.0
"""The score of each kind of line."""
INDENT_COST = 0.05
BANNER_SHARE = 0.2
"""In numbered output, a line with no number is the tool's banner or prompt, and keeps this share of its score."""
BODY_LINES = 12
"""A line that matches the request also raises the scores of about this many lines after it."""
SAMPLE_LINES = 100
CODE_SHARE = 0.35

NUMBERED = re.compile(r" *(\d{1,7})(?:\t|[:|→-](?!\d)| *$)")
DEFINITION = re.compile(
    r"""\s*+(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|internal|static|final|abstract|async)\ )*+
    (?:(?:def|class|function\*?|fn|struct|enum|trait|impl|interface|type|module|fun|func(?:\ \([^()]*\))?)
        \ (?P<name>\w+)(?=\ ?[(<{:=\[]|$|\ (?:extends|implements|struct|interface|for)\b)
      | (?:const|let)\ (?P<bound>\w+)\ =\ (?:async\ )?(?:\([^()]*\)\ =>|function)
      | (?!(?:return|else|new|await|raise|throw)\b)
        (?:[\w:<>\[\],*&]++\ ){1,3}\*?(?P<typed>[\w:]++)\([^;()]*\)[\w\ ,]*\{$)""",
    re.VERBOSE,
)
_STATEMENT = re.compile(
    r"[;{}(\[,:)]$|^\s*(?:import|from|return|package|using|#include|//|@\w)|^\s*[\w.\[\]]+ [-+:]?= "
)


def split_number(line: str) -> tuple[str, str]:
    """Split a line into its number, as `cat -n` or `grep -n` prints it, and the rest."""
    found = NUMBERED.match(line)
    return (found[1], line[found.end() :]) if found else ("", line)


def is_code(lines: Sequence[str]) -> bool:
    sample = [split_number(line[:LINE_CHARS]) for line in lines[:: len(lines) // SAMPLE_LINES + 1]]
    numbered = sum(bool(number) for number, _ in sample)
    statements = sum(bool(_STATEMENT.search(text)) for _, text in sample)
    return numbered * 2 > len(sample) or statements > CODE_SHARE * len(sample)


def has_definitions(lines: Sequence[str]) -> bool:
    return any(DEFINITION.match(split_number(line[:LINE_CHARS])[1]) for line in lines[:SAMPLE_LINES])


def digest_code(lines: Sequence[str], focus: Focus, *, whole_file: bool) -> Draft:
    """Digest source code. `lines` must include the blank ones. In a `whole_file`, signatures get line numbers added."""
    split = [split_number(line[: 2 * LINE_CHARS]) for line in lines]
    numbers = [number for number, _ in split if number]
    numbered = len(numbers) * 2 > len(lines)
    if not numbered:
        split = [("", line[: 2 * LINE_CHARS]) for line in lines]
    rows = [(position, number, text) for position, (number, text) in enumerate(split, 1) if text.strip()]
    scores = edge_scores(len(rows), head=HEAD, tail=TAIL)
    asked = relevance([text for _, _, text in rows], focus)
    shown = []
    interest = 0.0
    for index, (position, number, text) in enumerate(rows):
        interest *= 1 - 1 / BODY_LINES
        own = ASKED * asked.get(index, 0)
        if DEFINITION.match(text):
            interest = own
            own += SIGNATURE - INDENT_COST * (len(text) - len(text.lstrip()))
            if whole_file and not numbered:
                number = f"{position}:"
        scores[index] = max(scores[index], own, interest)
        interest = max(interest, ASKED * asked.get(index, 0) / 2)
        if numbered and not number:
            scores[index] *= BANNER_SHARE
        shown.append(f"{number} {text}" if number else text)
    size = f"lines {numbers[0]}-{numbers[-1]}" if numbered else counted(len(lines), "line")
    return Draft(f"code, {size}", best_lines(shown, scores), loose=True, is_code=True)
