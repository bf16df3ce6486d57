"""Turns as a model reads them: numbered lines of escaped, masked text, none of them long."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from foldline_core.digests.fit import clip, clip_arguments, fit_digest
from foldline_core.digests.make import make_digest
from foldline_core.language.terms import terms
from foldline_core.language.tokens import counter
from foldline_core.memory.layout import with_weekday
from foldline_core.messages.turns import Kind, Turn
from foldline_core.messages.view import Call, Media, Result, Text
from foldline_worker.llm.prompts import as_data
from foldline_worker.summarizers.brief import Brief

SPEECH_TOKENS = 12_000
"""Of a longer text, a model reads the head and the tail."""
OUTPUT_TOKENS = 1_500
"""Beyond this, more of a result seldom changes a note, and its digest is read."""
OUTPUTS_PER_WINDOW = 10
SYSTEM_TOKENS = 300
LINE_TOKENS = 450
NAME_CHARS = 40
# Beyond this, a result is over its allowance for sure and is not worth counting.
CHARS_PER_TOKEN = 8

_ROLES: dict[Kind, str] = {"system": "system", "request": "user", "reply": "assistant", "output": "tool"}


class Sizes(NamedTuple):
    """The most tokens that a model reads of each kind of text."""

    speech: int
    output: int
    arguments: int


def sizes_for(window: int) -> Sizes:
    output = min(OUTPUT_TOKENS, window // OUTPUTS_PER_WINDOW)
    return Sizes(SPEECH_TOKENS, output, output // 2)


@dataclass(frozen=True)
class Line:
    seq: int
    kind: Kind
    name: str
    text: str
    date: str

    @property
    def by_principal(self) -> bool:
        """Said by someone who may give the agent orders."""
        return self.kind in ("request", "system")

    @property
    def shown(self) -> str:
        return f"#{self.seq} {_ROLES[self.kind]}{f' ({self.name})' if self.name else ''}: {self.text}"

    @cached_property
    def tokens(self) -> int:
        return counter()(self.shown) + 1

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(f"{self.name} {self.text}"))


def lines_of(turns: Sequence[Turn], sizes: Sizes) -> list[Line]:
    """Reasoning and media are left out. The leading system prompt too: every context holds it anyway."""
    lines: list[Line] = []
    leading = bool(turns) and turns[0].seq == 1
    for turn in turns:
        leading = leading and turn.kind == "system"
        if leading:
            continue
        name = as_data(turn.message.name)[:NAME_CHARS].translate({ord(sign): " " for sign in "():"})
        date = turn.created_at.date().isoformat() if turn.created_at else ""
        for kind, text in _said(turn, sizes):
            lines += (Line(turn.seq, kind, name, piece, date) for piece in _pieces(as_data(text)))
    return lines


def show(lines: Sequence[Line], headings: Mapping[int, str] | None = None) -> list[str]:
    """With the date wherever it changes, and each of `headings` before its turn."""
    shown, date, waiting = [], "", dict(headings or {})
    for line in lines:
        if line.seq in waiting:
            shown.append(waiting.pop(line.seq))
        if line.date and line.date != date:
            date = line.date
            shown.append(f"[{with_weekday(date)}]")
        shown.append(line.shown)
    return shown


def head(lines: Sequence[Line], tokens: int) -> int:
    """How many leading lines fit in `tokens`; at least one, so that work always moves."""
    for taken, line in enumerate(lines):
        tokens -= line.tokens
        if tokens < 0:
            return max(1, taken)
    return len(lines)


def session_lines(brief: Brief) -> list[str]:
    """What every summarizer prompt says of the session."""
    told = [
        ("Focus", brief.profile.focus),
        ("Kinds of entity", ", ".join(brief.profile.entity_kinds)),
        ("Instructions", brief.policy.instructions),
        *(("Fixed fact", anchor) for anchor in brief.policy.anchor_lines),
    ]
    return [f"{label}: {as_data(text)}" for label, text in told if text]


def _said(turn: Turn, sizes: Sizes) -> Iterator[tuple[Kind, str]]:
    count = counter()
    for index, part in enumerate(turn.message.parts):
        if isinstance(part, Result) or (isinstance(part, Text) and turn.kind == "output"):
            text = part.text
            if len(text) > sizes.output * CHARS_PER_TOKEN or count(text) > sizes.output:
                text = fit_digest(turn.digests.get(index) or make_digest(text), turn.seq, sizes.output, count)
            # A result that shares a message with the user's words must not borrow their authority.
            yield "output", f"[failed] {text}" if isinstance(part, Result) and part.is_error else text
        elif isinstance(part, Text):
            allowance = min(SYSTEM_TOKENS, sizes.speech) if turn.kind == "system" else sizes.speech
            yield turn.kind, clip(part.text, turn.seq, allowance, count)
        elif isinstance(part, Call):
            arguments = clip_arguments(part.arguments, turn.seq, sizes.arguments, count)
            yield "reply", f"[calls {part.name[: 2 * NAME_CHARS]}] {arguments}"
        elif isinstance(part, Media):
            yield turn.kind, f"[{part.kind}]"


def _pieces(text: str) -> list[str]:
    """Split near the middle, at a space or a Chinese stop where there is one, until each piece is a line."""
    if counter()(text) <= LINE_TOKENS:
        return [text] if text else []
    middle = len(text) // 2
    gap = max(text.rfind(sign, middle // 2, middle) for sign in " 。，")
    cut = gap + 1 if gap > 0 else middle
    return _pieces(text[:cut].rstrip()) + _pieces(text[cut:])
