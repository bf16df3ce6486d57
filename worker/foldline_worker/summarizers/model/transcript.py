"""Lays out turns for a prompt, as numbered lines of escaped text, each short enough to fit in any chunk."""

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

# These limits were set by hand. Higher ones make every call cost more, and lower ones hide more from the model.
SPEECH_TOKENS = 12_000
"""The most that a model reads of one message. It gets the start and the end of a longer one."""
OUTPUT_TOKENS = 1_500
"""The most that a model reads of one result. It gets the digest of a longer one."""
OUTPUTS_PER_WINDOW = 10
"""In a small window, results are cut further, so that this many would fit."""
SYSTEM_TOKENS = 300
LINE_TOKENS = 450
NAME_CHARS = 40
CHARS_PER_TOKEN = 8
"""A generous ratio, by which a result can be seen to be too long without tokenizing it."""

_ROLES: dict[Kind, str] = {"system": "system", "request": "user", "reply": "assistant", "output": "tool"}


class Sizes(NamedTuple):
    """The most tokens that a model reads of each kind of text."""

    speech: int
    output: int
    arguments: int


def sizes_for(window: int) -> Sizes:
    """Return the limits for a model with this context window."""
    output = min(OUTPUT_TOKENS, window // OUTPUTS_PER_WINDOW)
    return Sizes(speech=SPEECH_TOKENS, output=output, arguments=output // 2)


@dataclass(frozen=True)
class Line:
    """One line of a transcript. A long turn, or one with several parts, has several."""

    seq: int
    kind: Kind
    name: str
    text: str
    date: str

    @property
    def by_principal(self) -> bool:
        """Whether the line is from someone who may instruct the agent: a user or the system prompt."""
        return self.kind in ("request", "system")

    @property
    def shown(self) -> str:
        """The line as it appears in a prompt."""
        name = f" ({self.name})" if self.name else ""
        return f"#{self.seq} {_ROLES[self.kind]}{name}: {self.text}"

    @cached_property
    def tokens(self) -> int:
        return counter()(self.shown) + 1

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(f"{self.name} {self.text}"))


def lines_of(turns: Sequence[Turn], sizes: Sizes) -> list[Line]:
    """Return the transcript of these turns, which must be masked already.

    Reasoning is left out, and media are only named. The leading system prompt is skipped, since every context has it.
    """
    lines: list[Line] = []
    leading = bool(turns) and turns[0].seq == 1
    for turn in turns:
        leading = leading and turn.kind == "system"
        if leading:
            continue
        name = as_data(turn.message.name)[:NAME_CHARS].translate({ord(sign): " " for sign in "():"})
        date = turn.created_at.date().isoformat() if turn.created_at else ""
        for kind, text in _texts_of(turn, sizes):
            lines += (Line(turn.seq, kind, name, piece, date) for piece in _pieces(as_data(text)))
    return lines


def show(lines: Sequence[Line], headings: Mapping[int, str] | None = None) -> list[str]:
    """Return the lines as text, with the date wherever it changes, and each of `headings` before its turn."""
    shown, date, waiting = [], "", dict(headings or {})
    for line in lines:
        if line.seq in waiting:
            shown.append(waiting.pop(line.seq))
        if line.date and line.date != date:
            date = line.date
            shown.append(f"[{with_weekday(date)}]")
        shown.append(line.shown)
    return shown


def count_fitting(lines: Sequence[Line], tokens: int) -> int:
    """Return how many leading lines fit in `tokens`. One line always counts, so that reading makes progress."""
    for taken, line in enumerate(lines):
        tokens -= line.tokens
        if tokens < 0:
            return max(1, taken)
    return len(lines)


def session_lines(brief: Brief) -> list[str]:
    """Return a prompt's `<session>` block: the profile's focus, and the policy's instructions and anchors."""
    told = [
        ("Focus", brief.profile.focus),
        ("Kinds of entity", ", ".join(brief.profile.entity_kinds)),
        ("Instructions", brief.policy.instructions),
        *(("Fixed fact", anchor) for anchor in brief.policy.anchor_lines),
    ]
    return [f"{label}: {as_data(text)}" for label, text in told if text]


def _texts_of(turn: Turn, sizes: Sizes) -> Iterator[tuple[Kind, str]]:
    """Yield each part of the turn as text within its size limit, with the role under which it is shown."""
    count = counter()
    for index, part in enumerate(turn.message.parts):
        if isinstance(part, Result) or (isinstance(part, Text) and turn.kind == "output"):
            text = part.text
            if len(text) > sizes.output * CHARS_PER_TOKEN or count(text) > sizes.output:
                text = fit_digest(turn.digests.get(index) or make_digest(text), turn.seq, sizes.output, count)
            # A result is shown as tool output even inside a user's message, so that it does not gain the user's
            # authority.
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
    """Halve the text, at a space or a Chinese punctuation mark if possible, until each piece fits on a line."""
    if counter()(text) <= LINE_TOKENS:
        return [text] if text else []
    middle = len(text) // 2
    gap = max(text.rfind(sign, middle // 2, middle) for sign in " 。，")
    cut = gap + 1 if gap > 0 else middle
    return _pieces(text[:cut].rstrip()) + _pieces(text[cut:])
