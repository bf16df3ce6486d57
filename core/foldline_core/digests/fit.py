"""Cuts results and calls to an allowance of tokens.

This runs inside a read, so its work depends only on the allowance.
"""

import json
from collections.abc import Sequence
from itertools import groupby, islice
from typing import Any

from foldline_core.digests.digest import Digest, Piece, ToolCall
from foldline_core.digests.values import leaves, parse_arguments, shorten
from foldline_core.language.secrets import scrub
from foldline_core.language.tokens import Count

WINDOW_CHARS_PER_TOKEN = 8
"""A clip reads this many characters for each token allowed: more than nearly any text needs."""
HEAD_SHARE = 0.6
NOTICE_TOKENS = 7
PASSED_LINES = 6
FULL_SHARE = 0.94
"""A digest that fills this share of its allowance is not fitted again to use the rest."""
STRING_CHARS = (2_000, 600, 200, 80, 40)
"""The lengths that the strings in a call's arguments are cut to, one after another until the call fits."""
CHARS_PER_LISTED_ITEM = 20
DESCRIBED_RUNS = 8
DESCRIBED_VALUES = 3
DESCRIBED_VALUE_CHARS = 60


def stub(seq: int, digest: Digest | None, tokens: int) -> str:
    """Return the one line that replaces a result of `tokens` tokens."""
    return f"[turn {seq} left out: {digest.headline if digest else f'{tokens} tokens'}]"


def fit_digest(digest: Digest, seq: int, allowance: int, count: Count) -> str:
    """Return as much of a digest as fits `allowance`. If nothing does, return its stub, even if that is over."""
    heading = f"[turn {seq} shortened: {digest.headline}]"
    overhead = count(heading) + NOTICE_TOKENS
    best, room, may_grow = stub(seq, digest, 0), allowance - overhead, True
    # The stored token counts are only estimates: tokens merge where pieces meet, and `count` may be another tokenizer.
    while taken := _take(digest, room):
        text = f"{heading}\n{_print(taken)}{_notice(digest.pieces, taken)}"
        spent, stored = count(text), sum(piece.tokens for piece in taken)
        room = stored * (allowance - overhead) // max(1, spent - overhead)
        if spent > allowance:
            room = min(room, stored - 1)
        elif not may_grow or spent >= FULL_SHARE * allowance or len(taken) == len(digest.pieces):
            return text
        else:
            best = text
        may_grow = False
    return best


def digest_parts(digest: Digest, rooms: Sequence[int]) -> list[str]:
    """Split a digest into the text that fits the first room, and the text that each larger room adds."""
    parts: list[str] = []
    given: set[Piece] = set()
    for room in rooms:
        added = [piece for piece in _take(digest, room) if piece not in given]
        is_bare_header = not given and not digest.loose and len({piece.line for piece in added}) == 1
        if added and (not is_bare_header or room == rooms[-1]):
            parts.append(_print(added))
            given.update(added)
    return parts


def _take(digest: Digest, room: int) -> list[Piece]:
    taken = []
    passed: set[int] = set()
    for piece in digest.pieces:
        if piece.tokens <= room and piece.line not in passed:
            taken.append(piece)
            room -= piece.tokens
        elif digest.loose and len(passed) < PASSED_LINES:
            passed.add(piece.line)
        else:
            break
    return taken


def _print(pieces: Sequence[Piece]) -> str:
    """Join pieces, which include their own separators. An ellipsis marks each place where lines are missing."""
    printed: list[str] = []
    previous = None
    for piece in sorted(pieces, key=lambda piece: (piece.line, piece.column)):
        if previous is not None and piece.line != previous:
            printed.append("\n" if piece.line == previous + 1 else " …\n")
        printed.append(piece.text)
        previous = piece.line
    return "".join(printed)


def _notice(pieces: Sequence[Piece], taken: Sequence[Piece]) -> str:
    if len(taken) == len(pieces):
        return ""
    missing = {piece.line for piece in pieces} - {piece.line for piece in taken}
    return f"\n[{len(missing)}+ lines left out]" if missing else "\n[details left out]"


def clip(text: str, seq: int, allowance: int, count: Count) -> str:
    """Return the text if it fits, or else its start and end around a marker.

    The marker alone may exceed `allowance`.
    """
    window = max(0, allowance) * WINDOW_CHARS_PER_TOKEN
    if len(text) <= window and count(text) <= allowance:
        return text
    marker = f"[… turn {seq} shortened …]"
    room = allowance - count(marker) - 2
    # Mask secrets before cutting, since half of a key would not be recognized.
    start, end = scrub(text[:window]), scrub(text[max(0, len(text) - window) :])
    chars = min(window // 2, len(start) - 1) if len(text) > window else len(start) - 1
    while room > 0 and chars > 0:
        split = int(chars * HEAD_SHARE)
        head, tail = start[:split], end[max(0, len(end) - chars + split) :]
        clipped = f"{_whole_words(head)}\n{marker}\n{_whole_words(tail[::-1])[::-1]}".strip()
        spent = count(clipped)
        if spent <= allowance:
            return clipped
        chars = min(chars - 1, chars * room // (spent - allowance + room))
    return marker


def _whole_words(head: str) -> str:
    """Drop a partial last line or word if that loses little, because half of an id would be read as a wrong id."""
    for boundary, reach in (("\n", len(head) // 5), (" ", 40), (",", 40)):
        if (cut := head.rfind(boundary, max(0, len(head) - reach))) >= 0:
            return head[:cut]
    return head


def clip_arguments(arguments: str, seq: int, allowance: int, count: Count) -> str:
    """Shorten a call's arguments to `allowance`. A JSON object stays an object, and loses its long values first."""
    window = max(0, allowance) * WINDOW_CHARS_PER_TOKEN
    if len(arguments) <= window and count(arguments) <= allowance:
        return arguments
    fields = parse_arguments(arguments)
    if fields is None:
        return clip(arguments, seq, allowance, count)
    note = {"_shortened": f"turn {seq}"}

    def fitting(kept: dict[str, Any]) -> str:
        text = _dump(kept | note)
        return text if len(text) <= window and count(text := scrub(text)) <= allowance else ""

    for chars in (window // 4, *(chars for chars in STRING_CHARS if chars < window // 4)):
        kept = {key: _cut(value, chars, depth=4) for key, value in islice(fields.items(), max(0, allowance))}
        if text := fitting(kept):
            return text
    cheapest = sorted(kept, key=lambda key: len(_dump([key, kept[key]])))
    while cheapest:
        del cheapest[len(cheapest) * 3 // 4 :]
        chosen = set(cheapest)
        if text := fitting({key: value for key, value in kept.items() if key in chosen}):
            return text
    return _dump(note)


def _dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _cut(value: Any, chars: int, depth: int) -> Any:
    if isinstance(value, str):
        return value if len(value) <= chars else shorten(scrub(value[: chars * 2]), chars)
    if not isinstance(value, list | dict):
        return value
    if not depth:
        return "…"
    most = max(2, chars // CHARS_PER_LISTED_ITEM)
    if isinstance(value, list):
        return [_cut(item, chars, depth - 1) for item in value[:most]] + ["…"] * (len(value) > most)
    return {key: _cut(item, chars, depth - 1) for key, item in islice(value.items(), most * 2)}


def describe_calls(calls: Sequence[ToolCall]) -> str:
    """Describe calls in one line, such as `get_order(A17), (B22); refund(A17, 30)`. A long list loses its middle."""
    runs = [(name, list(run)) for name, run in groupby(calls, key=lambda call: call.name)]
    if len(runs) <= DESCRIBED_RUNS:
        return "; ".join(_describe_run(*run) for run in runs)
    half = DESCRIBED_RUNS // 2
    between = f"{sum(len(run) for _, run in runs[half:-half])} more calls"
    return "; ".join(
        [*(_describe_run(*run) for run in runs[:half]), between, *(_describe_run(*run) for run in runs[-half:])]
    )


def _describe_run(name: str, calls: list[ToolCall]) -> str:
    shown = dict.fromkeys(f"({key_arguments(call)})" for call in calls[:DESCRIBED_VALUES])
    times = f" ×{len(calls)}" if len(calls) > len(shown) else ""
    return f"{shorten(scrub(name), DESCRIBED_VALUE_CHARS)}{', '.join(shown)}{times}"


def key_arguments(call: ToolCall) -> str:
    """The first few values of a call, on one short line."""
    fields = parse_arguments(call.arguments)
    values: list[str] = []
    for path, value in leaves(call.arguments if fields is None else fields):
        if value not in ("", None) and not isinstance(value, bool):
            # Mask the value together with its key, which is how a password is recognized.
            name = f"{path[-1]}=" if path else ""
            text = scrub(f"{name}{str(value)[: DESCRIBED_VALUE_CHARS * 4]}").removeprefix(name)
            values.append(shorten(" ".join(text.split()), DESCRIBED_VALUE_CHARS))
        if len(values) == DESCRIBED_VALUES:
            break
    return ", ".join(values)
