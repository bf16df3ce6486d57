"""The memory message: the caller's anchors and pins, what the workers remember, and which turns are left out."""

import re
from collections.abc import Sequence

from foldline_core.context.plan import CallerPin

NAMED_RANGES = 24
INTRODUCTION = "Notes on this conversation so far, not a new request: excerpts in order. [n] is a turn number."
"""Released clients know a memory message by the first four words."""

_CLOSING = re.compile(r"<(?=\s{0,9}/\s{0,9}memory)", re.IGNORECASE)


def memory_message(
    anchors: Sequence[str],
    pins: Sequence[CallerPin],
    remembered: str,
    omitted: Sequence[tuple[int, int]],
    request: int = 0,
) -> str:
    """Empty if there is nothing to say. `request` is the latest one, where it is served after later turns' notes."""
    sections = []
    if anchors:
        sections.append("Fixed facts:\n" + "\n".join(f"- {anchor}" for anchor in anchors))
    if pins:
        sections.append("Pinned, word for word:\n" + "\n".join(map(_pin_line, pins)))
    if remembered:
        sections.append(f"Log:\n{remembered}" if sections else remembered)
    if omitted:
        sections.append(f"Left out: turns {_ranges(omitted)}.")
    if request:
        sections.append(f"The next message is turn {request}, the user's latest, repeated out of its order.")
    if not sections:
        return ""
    body = _CLOSING.sub("&lt;", "\n".join(sections))
    return f"<memory>\n{INTRODUCTION}\n{body}\n</memory>"


def _pin_line(pin: CallerPin) -> str:
    return f"- {f'{pin.key}: ' if pin.key else ''}{pin.text}{f' [{pin.seq}]' if pin.seq else ''}"


def _ranges(spans: Sequence[tuple[int, int]]) -> str:
    named = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in spans[:NAMED_RANGES])
    if len(spans) <= NAMED_RANGES:
        return named
    return f"{named} and some of {spans[NAMED_RANGES][0]}-{spans[-1][1]}"
