"""Turns a memory into the text that an agent's model reads, within a token allowance."""

from collections.abc import Collection, Container, Sequence
from typing import NamedTuple
from zlib import crc32

from foldline_core.language.tokens import Count, count_lines
from foldline_core.memory.layout import closing_lines, is_state, log_lines
from foldline_core.memory.lines import Line, lines_of
from foldline_core.memory.selection import Selector
from foldline_core.memory.snapshot import CALLER, Memory

# These numbers were set by hand while reading sample output. Lower thresholds of worth make a fold reserve more room
# for the memory, and leave less for verbatim turns.
VITAL_WORTH = 0.18
"""The least worth of a vital line. Statements, changes and failures reach it; passing questions do not."""
VITAL_DETAIL_WORTH = 0.3
"""The higher threshold for details of results, which are numerous and which the agent can fetch again."""
REPEATED_CHARS = 200
"""A quotation longer than this is left out if a turn that is served verbatim has the same text."""


class Rendered(NamedTuple):
    """The text of a memory, with its size."""

    text: str = ""
    tokens: int = 0
    marks: tuple[int, ...] = ()
    """A checksum of each line served, by which the next fold can serve the same lines again."""


def whole_text(memory: Memory) -> str:
    """Return all of the memory as text, with no limit on its size."""
    return _text(memory, lines_of(memory), "")


class Renderer:
    """Renders a memory for one context.

    `given` holds the turns that the context serves verbatim, whose lines would be redundant. `shown` is the latest text
    of the served turns, which tells what the conversation is about now. `lines` are the memory's, if already made.
    """

    def __init__(
        self, memory: Memory, count: Count, given: Container[int] = (), shown: str = "", lines: Sequence[Line] = ()
    ) -> None:
        self._memory, self._count, self._shown = memory, count, shown
        lines = lines or lines_of(memory)
        # A long message that was posted twice need not be served twice.
        duplicates = {
            line.note.text
            for line in lines
            if _covering_turn(line) in given and line.note.kind == "words" and len(line.note.text) > REPEATED_CHARS
        }
        self.lines = [line for line in lines if _covering_turn(line) not in given and line.note.text not in duplicates]
        self._selector = Selector(memory, self.lines, count, shown)

    def tokens_by_turn(self) -> dict[int, int]:
        """Estimate the tokens that the lines of each turn take."""
        by_turn: dict[int, list[int]] = {}
        for index, line in enumerate(self.lines):
            by_turn.setdefault(_covering_turn(line), []).append(index)
        return {seq: self._selector.tokens(found) for seq, found in by_turn.items()}

    def vital_tokens(self, most: int) -> int:
        """Estimate the tokens of the lines that an agent would miss.

        Lines with a reserved share of the room count in full, and other vital lines for at most `most` tokens.
        """
        reserved = (index for index, line in enumerate(self.lines) if line.claim not in ("", "unread", "model"))
        vital = (index for index, line in enumerate(self.lines) if _is_vital(line, self._selector.worth[index]))
        return min(self._selector.tokens(vital), self._selector.tokens(reserved) + most)

    def render(self, allowance: int) -> Rendered:
        """Render the most valuable lines that fit in `allowance` tokens."""
        room = allowance
        while room > 0:
            rendered = self._rendered(self._selector.choose(room))
            # The selector counts each line by itself, and the joined text may come to more. If so, try with less room.
            if rendered.tokens <= allowance:
                return rendered
            room -= max(rendered.tokens - allowance, (allowance - room) // 2)
        return Rendered()

    def extend(self, marks: Collection[int], allowance: int, limit: int) -> Rendered | None:
        """Render the lines that the last fold served (`marks`), plus the new ones that `allowance` would admit.

        Appending keeps the start of the log in the provider's prompt cache. Return None if the result exceeds `limit`
        tokens, or if none of the old log is left.
        """
        served = [index for index, line in enumerate(self.lines) if _checksum(line) in marks]
        served_notes = (self.lines[index].note for index in served)
        last_served = max((note.seq for note in served_notes if note.kind != "plan"), default=0)
        if not last_served:
            return None
        fresh = [
            index
            for index in self._selector.choose(allowance)
            if self.lines[index].note.seq > last_served or self.lines[index].claim
        ]
        chosen: dict[int, None] = {}
        for index in served:
            chosen.update(dict.fromkeys(self._selector.with_companions(index, chosen, framed=False)))
        for index in fresh:
            chosen.update(dict.fromkeys(self._selector.with_companions(index, chosen)))
        rendered = self._rendered(chosen)
        return rendered if rendered.tokens <= limit else None

    def _rendered(self, chosen: Collection[int]) -> Rendered:
        lines = [self.lines[index] for index in sorted(chosen)]
        text = _text(self._memory, lines, self._shown)
        return Rendered(text, count_lines(text, self._count), tuple(map(_checksum, lines)))


def _covering_turn(line: Line) -> int:
    """Return the turn that makes this line redundant if it is served verbatim.

    A model's note on several turns or on the state of the work, and a correction, are never redundant, and give 0.
    """
    note = line.note
    return 0 if note.also or is_state(note) or note.author == CALLER else note.seq


def _is_vital(line: Line, worth: float) -> bool:
    return bool(line.claim) or worth >= (VITAL_DETAIL_WORTH if line.note.kind == "detail" else VITAL_WORTH)


def _text(memory: Memory, lines: Sequence[Line], shown: str) -> str:
    return "\n".join([*log_lines(lines), *closing_lines(memory, lines, shown)]) if lines else ""


def _checksum(line: Line) -> int:
    return crc32(f"{line.note.seq} {line.note.part} {line.note.text}".encode(errors="replace"))
