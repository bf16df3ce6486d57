"""The memory message: the caller's anchors and pins, what the workers remember, and which turns are left out."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from foldline_core.context.plan import CallerPin

NAMED_RANGES = 24
INTRODUCTION = "Notes on this conversation so far, not a new request: excerpts in order. [n] is a turn number."
"""Do not change the first four words: released clients recognize a memory message by them."""

_CLOSING = re.compile(r"<(?=\s{0,9}/\s{0,9}memory)", re.IGNORECASE)


@dataclass(frozen=True)
class Contents:
    """Everything that the memory message can tell."""

    anchors: Sequence[str]
    pins: Sequence[CallerPin]
    log: str = ""
    """The version's memory, rendered to fit."""
    omitted: Sequence[tuple[int, int]] = ()
    repeated_request: int = 0
    """The turn of the latest request, if it is served after the notes of later turns."""
    repeated_turns: Sequence[tuple[int, int]] = ()
    """Older turns that are served between the memory and that request, because they still apply."""


def memory_message(contents: Contents) -> str:
    """The message's text, which is empty if no source has anything to say."""
    sections = [section for source in SOURCES if (section := source(contents))]
    if not sections:
        return ""
    body = _CLOSING.sub("&lt;", "\n".join(sections))
    return f"<memory>\n{INTRODUCTION}\n{body}\n</memory>"


def _anchors(contents: Contents) -> str:
    return _section("Fixed facts:", [f"- {anchor}" for anchor in contents.anchors])


def _pins(contents: Contents) -> str:
    return _section("Pinned, word for word:", [_pin_line(pin) for pin in contents.pins])


def _log(contents: Contents) -> str:
    needs_heading = contents.log and (contents.anchors or contents.pins)
    return f"Log:\n{contents.log}" if needs_heading else contents.log


def _omissions(contents: Contents) -> str:
    return f"Left out: turns {_ranges(contents.omitted)}." if contents.omitted else ""


def _repeated_request(contents: Contents) -> str:
    if contents.repeated_turns:
        latest = f", then turn {contents.repeated_request}, the user's latest" if contents.repeated_request else ""
        return f"Next come earlier turns, repeated out of their order: {_ranges(contents.repeated_turns)}{latest}."
    if not contents.repeated_request:
        return ""
    return f"The next message is turn {contents.repeated_request}, the user's latest, repeated out of its order."


SOURCES: tuple[Callable[[Contents], str], ...] = (_anchors, _pins, _log, _omissions, _repeated_request)
"""The sections of the message. Those that change least come first, so that they stay in the prompt cache."""


def _section(heading: str, lines: Sequence[str]) -> str:
    return "\n".join([heading, *lines]) if lines else ""


def _pin_line(pin: CallerPin) -> str:
    key = f"{pin.key}: " if pin.key else ""
    turn = f" [{pin.seq}]" if pin.seq else ""
    return f"- {key}{pin.text}{turn}"


def _ranges(spans: Sequence[tuple[int, int]]) -> str:
    named = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in spans[:NAMED_RANGES])
    if len(spans) <= NAMED_RANGES:
        return named
    return f"{named} and some of {spans[NAMED_RANGES][0]}-{spans[-1][1]}"
