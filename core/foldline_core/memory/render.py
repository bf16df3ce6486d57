"""A memory as the text that a model reads."""

from collections.abc import Collection, Container, Sequence
from typing import NamedTuple
from zlib import crc32

from foldline_core.language.tokens import Count
from foldline_core.memory.layout import closing_lines, is_state, log_lines
from foldline_core.memory.lines import Line, lines_of
from foldline_core.memory.selection import Selector
from foldline_core.memory.snapshot import Memory

VITAL_WORTH = 0.18
"""A line worth this much is a statement, a change or a failure, and not a passing question or a repeat."""
VITAL_DETAIL_WORTH = 0.3
"""The details of results are many, and can be read again."""
REPEATED_CHARS = 200


class Rendered(NamedTuple):
    text: str = ""
    tokens: int = 0
    marks: tuple[int, ...] = ()
    """A checksum of each line served, by which the next fold keeps the same ones."""


def whole_text(memory: Memory) -> str:
    return _text(memory, lines_of(memory), "")


class Renderer:
    """Renders a memory beside the turns that a context serves: those `given` whole, and all with the text `shown`."""

    def __init__(self, memory: Memory, count: Count, given: Container[int] = (), shown: str = "") -> None:
        self._memory, self._count, self._shown = memory, count, shown
        lines = lines_of(memory)
        # A long message that was sent twice need not be served twice.
        again = {
            line.note.text
            for line in lines
            if _turn_of(line) in given and line.note.kind == "words" and len(line.note.text) > REPEATED_CHARS
        }
        self.lines = [line for line in lines if _turn_of(line) not in given and line.note.text not in again]
        self._selector = Selector(memory, self.lines, count, shown)

    def tokens_by_turn(self) -> dict[int, int]:
        """About what all the lines of each turn cost."""
        by_turn: dict[int, list[int]] = {}
        for at, line in enumerate(self.lines):
            by_turn.setdefault(_turn_of(line), []).append(at)
        return {seq: self._selector.tokens(found) for seq, found in by_turn.items()}

    def vital_tokens(self, most: int) -> int:
        """About what the lines cost that an agent would miss: those with a claim, and up to `most` tokens of others."""
        claimed = self._selector.tokens(
            at for at, line in enumerate(self.lines) if line.claim not in ("", "unread", "model")
        )
        vital = (at for at, line in enumerate(self.lines) if _is_vital(line, self._selector.worth[at]))
        return min(self._selector.tokens(vital), claimed + most)

    def render(self, allowance: int) -> Rendered:
        """The best lines that fit `allowance`."""
        room = allowance
        while room > 0:
            rendered = self._rendered(self._selector.choose(room))
            # Lines are priced one by one, and no tokenizer promises that their sum is the whole.
            if rendered.tokens <= allowance:
                return rendered
            room -= max(rendered.tokens - allowance, (allowance - room) // 2)
        return Rendered()

    def extend(self, marks: Collection[int], allowance: int, limit: int) -> Rendered | None:
        """The lines that the last fold served, and after them the new ones that would earn a place in `allowance`.

        The start of the log then stays in the prompt cache. None means that the log has outgrown `limit`.
        """
        served = [at for at, line in enumerate(self.lines) if _mark(line) in marks]
        end = max((self.lines[at].note.seq for at in served if self.lines[at].note.kind != "plan"), default=0)
        if not end:
            return None
        fresh = [at for at in self._selector.choose(allowance) if self.lines[at].note.seq > end or self.lines[at].claim]
        chosen: dict[int, None] = {}
        for at in served:
            chosen.update(dict.fromkeys(self._selector.with_companions(at, chosen, framed=False)))
        for at in fresh:
            chosen.update(dict.fromkeys(self._selector.with_companions(at, chosen)))
        rendered = self._rendered(chosen)
        return rendered if rendered.tokens <= limit else None

    def _rendered(self, chosen: Collection[int]) -> Rendered:
        lines = [self.lines[at] for at in sorted(chosen)]
        text = _text(self._memory, lines, self._shown)
        return Rendered(text, self._count(text), tuple(map(_mark, lines)))


def _turn_of(line: Line) -> int:
    """The turn that makes the line needless if it is served whole, or 0 for a model's note that says more."""
    return 0 if line.note.also or is_state(line.note) else line.note.seq


def _is_vital(line: Line, worth: float) -> bool:
    return bool(line.claim) or worth >= (VITAL_DETAIL_WORTH if line.note.kind == "detail" else VITAL_WORTH)


def _text(memory: Memory, lines: Sequence[Line], shown: str) -> str:
    return "\n".join([*log_lines(lines), *closing_lines(memory, lines, shown)]) if lines else ""


def _mark(line: Line) -> int:
    return crc32(f"{line.note.seq} {line.note.part} {line.note.text}".encode(errors="replace"))
