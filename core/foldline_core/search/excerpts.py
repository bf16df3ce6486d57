"""Reading one big turn a bounded piece at a time: by page, by line range or by keyword."""

import json
import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from foldline_core.errors import InvalidError
from foldline_core.search.passages import ELLIPSIS

DEFAULT_PAGE_CHARS = 4_000
MIN_PAGE_CHARS = 500
MAX_PAGE_CHARS = 100_000
MAX_KEYWORD_CHARS = 200
# What is shown on each side of a keyword in a line too long to show whole, such as minified JSON.
KEYWORD_MARGIN_CHARS = 200
GAP = "--"


class Excerpt(Struct, frozen=True):
    text: str
    more: bool
    """Another page follows."""
    matches: int | None = None


def read_excerpt(
    text: str,
    *,
    page: int = 1,
    page_chars: int = DEFAULT_PAGE_CHARS,
    from_line: int | None = None,
    to_line: int | None = None,
    keyword: str | None = None,
    around: int = 1,
) -> Excerpt:
    """One page of the text, of a range of its lines, or of the places in them that hold the keyword.

    Without a keyword the pages join up to exactly the text chosen. With one they read like `grep -inF -C around`.
    """
    first = from_line or 1
    if to_line is not None and to_line < first:
        raise InvalidError("bad_range", f"to_line: {to_line} is before from_line {first}. Swap them.")
    if first > (lines := count_lines(text)):
        raise InvalidError("bad_range", f"from_line: the turn ends at line {lines}. Start at or before it.")
    start = _skip_lines(text, 0, first - 1)
    text = text[start : len(text) if to_line is None else _skip_lines(text, start, to_line - first + 1)]
    matches = None
    if keyword:
        # Inside JSON, the keyword may be escaped.
        pattern = re.compile(f"{re.escape(keyword)}|{re.escape(json.dumps(keyword)[1:-1])}", re.IGNORECASE)
        matches = sum(1 for _ in pattern.finditer(text))
        text = _until(_grep(text, pattern, first, around), (page + 1) * page_chars)
    pages = list(islice(_page_spans(text, page_chars), page + 1))
    if page > len(pages):
        raise InvalidError("bad_range", f"page: the last page is {len(pages)}. Ask for it or an earlier one.")
    return Excerpt(text[pages[page - 1]], len(pages) > page, matches)


def count_lines(text: str) -> int:
    return text.count("\n") + (not text.endswith("\n"))


def _skip_lines(text: str, at: int, lines: int) -> int:
    for _ in range(lines):
        if not (at := text.find("\n", at) + 1):
            return len(text)
    return at


def _page_spans(text: str, size: int) -> Iterator[slice]:
    start = 0
    while len(text) - start > size:
        end = text.rfind("\n", start + size // 2, start + size) + 1 or start + size
        yield slice(start, end)
        start = end
    yield slice(start, None)


def _until(lines: Iterator[str], size: int) -> str:
    taken = []
    for line in lines:
        taken.append(line + "\n")
        size -= len(line) + 1
        if size < 0:
            break
    return "".join(taken)


def _grep(text: str, pattern: re.Pattern[str], number: int, around: int) -> Iterator[str]:
    """Yield lines as grep does, with `12:` before a match and `13-` before context. `number` is the first line's."""
    at, begun = 0, False
    while at < len(text) and (found := pattern.search(text, at)):
        start, before = max(at, text.rfind("\n", at, found.start()) + 1), 0
        while before < around and start > at:
            start, before = max(at, text.rfind("\n", at, start - 1) + 1), before + 1
        if begun and start > at:
            yield GAP
        number += text.count("\n", at, start)
        at, begun, left = start, True, before + 1 + around
        while left and at < len(text):
            end = _skip_lines(text, at, 1)
            line = text[at:end].rstrip("\r\n")
            if pattern.search(line):
                yield from (f"{number}:{window}" for window in _windows(line, pattern))
                left = around
            else:
                yield f"{number}-{_window(line, 0, KEYWORD_MARGIN_CHARS)}"
                left -= 1
            at, number = end, number + 1


def _windows(line: str, pattern: re.Pattern[str]) -> Iterator[str]:
    if len(line) <= 2 * KEYWORD_MARGIN_CHARS:
        yield line
        return
    end = 0
    for found in pattern.finditer(line):
        if found.end() > end:
            end = found.end() + KEYWORD_MARGIN_CHARS
            yield _window(line, max(0, found.start() - KEYWORD_MARGIN_CHARS), end)


def _window(line: str, start: int, end: int) -> str:
    return ELLIPSIS * (start > 0) + line[start:end] + ELLIPSIS * (end < len(line))
