"""Facts from results that are not data: answers of a line, errors, source code, searches and the rest."""

import re
from collections.abc import Iterator
from itertools import islice

from foldline_core.digests.code import is_code
from foldline_core.digests.failures import CAUSE_LINE, LIBRARY_PATH
from foldline_core.digests.listings import SEARCH_HIT, is_listing, is_search
from foldline_core.digests.values import shorten
from foldline_core.identifiers import find_identifiers, identifier_kind, identifiers_in
from foldline_core.memory.snapshot import Fact
from foldline_worker.tool_facts.actions import Action
from foldline_worker.tool_facts.symbols import symbol_facts

ANSWER, ERROR, LABELLED, FOUND, FIGURE, READ = 1.0, 0.6, 0.6, 0.55, 0.25, 0.2
"""Weights. A result that is one identifier is just what the call was made for."""
EDGE_CHARS = 8_000
"""Read from each end of a long result."""
ANSWER_CHARS = 140
FEW_PATHS = 12
"""A search that names more files than this has not yet found one."""
ERROR_FRAMES = 2
MOST_LABELLED = 12

_FRAME_PATH = re.compile(r'File "([^"<]+)", line|at (?:\S+ \()?([\w./-]+):\d|([\w./-]+\.\w+):\d+: ')
_LABEL = re.compile(r"([^\W\d][\w-]{1,20}(?: [^\W\d]{1,15})?)(?: ?[:：=] ?| is | |)[\"'`]?$")
LABEL_CHARS = 44


def text_facts(text: str, action: Action, seq: int) -> Iterator[Fact]:
    if len(text) > 2 * EDGE_CHARS:
        text = text[:EDGE_CHARS].rpartition("\n")[0] + "\n" + text[-EDGE_CHARS:].partition("\n")[2] or text[:EDGE_CHARS]
    lines = [line for line in text.splitlines() if line.strip()]
    is_shell = bool(action.paths or action.commands or not action.tool)
    if not lines:
        return
    if len(lines) == 1 and len(text) <= ANSWER_CHARS and not is_shell:
        yield from _answer(lines[0].strip(), action, seq)
    elif causes := [line.strip() for line in lines if CAUSE_LINE.match(line.strip()[: 2 * ANSWER_CHARS])]:
        yield from _error(causes[-1], lines, seq)
    elif is_search(lines) or is_listing(lines):
        yield from _found(lines, seq)
    elif is_code(lines):
        yield from symbol_facts(text, action.file, seq, READ)
    else:
        yield from islice(_labelled(lines, action, seq, READ if is_shell else LABELLED), MOST_LABELLED)


def _answer(line: str, action: Action, seq: int) -> Iterator[Fact]:
    if kind := identifier_kind(line):
        yield Fact("result", line, seq, kind, action.description, weight=ANSWER)
    elif (has_ids := bool(identifiers_in(line))) or re.search(r"\d", line):
        yield Fact("result", line, seq, "attribute", action.description, weight=LABELLED if has_ids else FIGURE)


def _error(cause: str, lines: list[str], seq: int) -> Iterator[Fact]:
    yield Fact(
        "last error seen", shorten(cause.removeprefix("E ").strip(), ANSWER_CHARS), seq, "attribute", weight=ERROR
    )
    frames = (_FRAME_PATH.match(line.strip()[: 2 * ANSWER_CHARS]) for line in lines if not LIBRARY_PATH.search(line))
    paths = list(dict.fromkeys(frame[frame.lastindex or 0] for frame in frames if frame))
    for path in paths[-ERROR_FRAMES:]:
        yield Fact("files in errors", path, seq, "path", many=True, weight=ERROR)


def _found(lines: list[str], seq: int) -> Iterator[Fact]:
    hits = [SEARCH_HIT.fullmatch(line[: 2 * ANSWER_CHARS]) for line in lines]
    named = (hit["path"] if hit else line.strip() for hit, line in zip(hits, lines, strict=True))
    paths = [path for path in dict.fromkeys(named) if identifier_kind(path) == "path"]
    for path in paths if len(paths) <= FEW_PATHS else ():
        yield Fact("paths found", path, seq, "path", many=True, weight=FOUND)
    yield from symbol_facts(
        "\n".join(hit["text"] for hit in hits if hit), paths[0] if len(paths) == 1 else "", seq, READ
    )


def _labelled(lines: list[str], action: Action, seq: int, weight: float) -> Iterator[Fact]:
    """Identifiers with the word or two before them, as in `Booking reference: QX7T2B`. One without is no use."""
    owner = action.description or next(iter(action.commands), "")
    for line in lines:
        end = 0
        for found in find_identifiers(line):
            before = line[max(end, found.start - LABEL_CHARS) : found.start]
            end = found.start + len(found.value)
            if found.value not in owner and (label := _LABEL.search(before)):
                yield Fact(label[1], found.value, seq, found.kind, owner, many=True, weight=weight)
