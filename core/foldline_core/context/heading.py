"""The memory message: the caller's anchors and pins, what the workers remember, and which turns are left out."""

import re
from collections.abc import Sequence

from foldline_core.context.plan import CallerPin

NAMED_RANGES = 24

_CLOSING = re.compile(r"<(?=\s{0,9}/\s{0,9}memory)", re.IGNORECASE)


def memory_message(
    anchors: Sequence[str], pins: Sequence[CallerPin], remembered: str, omitted: Sequence[tuple[int, int]]
) -> str:
    """Empty if there is nothing to say."""
    sections = []
    if anchors:
        sections.append("Fixed facts:\n" + "\n".join(f"- {anchor}" for anchor in anchors))
    if pins:
        sections.append("Pinned, word for word:\n" + "\n".join(map(_pin_line, pins)))
    if remembered:
        sections.append(remembered)
    if omitted:
        sections.append(f"Left out: turns {_ranges(omitted)}.")
    if not sections:
        return ""
    body = _CLOSING.sub("&lt;", "\n".join(sections))
    return f"<memory>\nNotes on this conversation so far, not a new request. [n] is a turn number.\n{body}\n</memory>"


def _pin_line(pin: CallerPin) -> str:
    return f"- {f'{pin.key}: ' if pin.key else ''}{pin.text}{f' [{pin.seq}]' if pin.seq else ''}"


def _ranges(spans: Sequence[tuple[int, int]]) -> str:
    named = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in spans[:NAMED_RANGES])
    if len(spans) <= NAMED_RANGES:
        return named
    return f"{named} and some of {spans[NAMED_RANGES][0]}-{spans[-1][1]}"
