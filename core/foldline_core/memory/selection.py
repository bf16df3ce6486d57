"""Chooses the lines of a memory that are worth most within a number of tokens.

Two rules hold for every choice. A line comes with the lines that frame it. And no line is kept without the later
ones that may revise it, so where both do not fit, the older one goes.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache

from foldline_core.language.terms import key_terms
from foldline_core.language.tokens import Count
from foldline_core.memory.layout import body_of, label_of, needs_own_date
from foldline_core.memory.lines import Claim, Line
from foldline_core.memory.snapshot import DETAILS, QUOTATIONS, Key, Memory, Note, NoteKind

SHARES: dict[Claim, float] = {"plan": 0.2, "goal": 0.6, "pin": 0.4, "instructions": 0.4, "test": 0.1}
"""In this order, each kind of line takes up to this share of the room before the others compete by worth."""
UNREAD_SHARE = 0.5
"""Of what those leave, for the turns that no model has read yet. A model's notes then have first claim on the rest."""

FADING: dict[NoteKind, float] = {
    "words": 0.04,
    "summary": 0.08,
    "pasted": 0.1,
    "reply": 0.1,
    "call": 0.12,
    "written": 0.18,
    "detail": 0.4,
}
"""How fast a kind of line loses worth, for each doubling of its age. What users said lasts longest."""
FIELD_FADING = 0.15
"""The fields of a record last longer than other details, since later calls take their ids from them."""
FADING_TURNS = 20
"""The age at which the first doubling is complete."""
TOPICAL_GAIN = 1.6
"""For the fields of a record that the newest turns name."""
TOPICAL_LINES = 4
NOTED_SHARE = 0.7
"""Quotations fill the room that notes leave. One on a noted turn keeps this share of what the notes do not cover."""
READ_PASSAGE_SHARE = 0.5
"""For a few lines out of a result that a model has read whole. The record of the call keeps its worth."""

NUMBER_TOKENS = 3
DATE_TOKENS = 9
MOST_MISFITS = 40
"""The search ends after so many lines that did not fit."""

_STANDING: tuple[Claim, ...] = ("goal", "pin", "instructions")


@lru_cache(maxsize=20_000)
def line_tokens(line: str, count: Count) -> int:
    return count(line + "\n")


class Selector:
    """Lines are named by their index. `shown` is the text that is served beside the memory."""

    def __init__(self, memory: Memory, lines: Sequence[Line], count: Count, shown: str = "") -> None:
        self.lines = lines
        self._index: dict[Key, int] = {line.note.key: at for at, line in enumerate(lines) if line.note.part}
        self._revisers: dict[int, list[int]] = {}
        self._alike: dict[int, list[int]] = {}
        for at, line in enumerate(lines):
            for links, keys in ((self._revisers, line.note.revises), (self._alike, line.note.resembles)):
                for earlier in self._found(keys):
                    links.setdefault(earlier, []).append(at)
        self._link_notes()
        self.body_tokens = [
            line_tokens(body_of(line.note), count) + DATE_TOKENS * needs_own_date(line) for line in lines
        ]
        self.label_tokens = [NUMBER_TOKENS + line_tokens(label_of(line.note), count) for line in lines]
        latest = [line.note.text for line in lines if line.note.kind in ("words", "call")][-TOPICAL_LINES:]
        now = "\n".join([*latest, shown])
        self.worth = [_worth(line.note, memory.through_seq, self._is_topical(line.note, now)) for line in lines]
        for at, share in _covered(lines):
            self.worth[at] *= NOTED_SHARE * (1 - share)
        read_through = max((line.note.written for line in lines if line.claim == "model"), default=0)
        for at, line in enumerate(lines):
            if line.note.kind == "detail" and line.note.more and line.note.seq <= read_through:
                self.worth[at] *= READ_PASSAGE_SHARE

    def tokens(self, chosen: Iterable[int]) -> int:
        """About what these lines cost once they are laid out."""
        return _Choice(self).cost(list(chosen))

    def choose(self, allowance: int) -> list[int]:
        choice = _Choice(self)
        best_first = sorted(range(len(self.lines)), key=lambda at: (-self.worth[at], -self.lines[at].note.seq, at))

        def claiming(claim: Claim) -> list[int]:
            return [at for at in best_first if self.lines[at].claim == claim]

        for claim, share in SHARES.items():
            self._fill(choice, claiming(claim), min(allowance, choice.tokens + int(allowance * share)))
        self._fill(choice, claiming("unread"), choice.tokens + int((allowance - choice.tokens) * UNREAD_SHARE))
        self._fill(choice, claiming("model"), allowance)
        self._fill(choice, best_first, allowance)
        return list(choice.taken)

    def with_companions(self, first: int, taken: Collection[int], *, framed: bool = True) -> list[int]:
        """The line and those that have to come with it, less any that are `taken`."""
        group, whole, waiting = {first: None}, {first}, [(first, framed)]
        while waiting:
            at, is_read_for_itself = waiting.pop()
            # A frame does not bring its own frame along, or every answer would bring the whole dialogue before it.
            frames = self._found(self.lines[at].note.needs) if is_read_for_itself else []
            # Nor is mere likeness followed from line to line, or it would tie a whole talk together.
            alike = self._alike.get(at, ()) if at == first else ()
            for other in (*self._revisers.get(at, ()), *alike):
                if other not in whole and other not in taken:
                    whole.add(other)
                    group[other] = None
                    waiting.append((other, True))
            for other in frames:
                if other not in group and other not in taken:
                    group[other] = None
                    waiting.append((other, False))
        return [at for at in group if at not in taken]

    def _link_notes(self) -> None:
        """Words that may revise a turn, and that a model had not yet read, may revise its note on that turn too."""
        by_turn: dict[int, list[int]] = {}
        for earlier, revisers in (*self._revisers.items(), *self._alike.items()):
            if self.lines[earlier].note.kind == "words":
                by_turn.setdefault(self.lines[earlier].note.seq, []).extend(revisers)
        for at, line in enumerate(self.lines):
            if line.note.written:
                later = (other for seq in (*line.note.also, line.note.seq) for other in by_turn.get(seq, ()))
                self._revisers[at] = [other for other in later if self.lines[other].note.seq > line.note.written]

    def _is_topical(self, note: Note, now: str) -> bool:
        """Whether the newest turns name the record or the file that a detail is of."""
        if note.kind not in DETAILS:
            return False
        files = (name for at in self._found(note.needs) for name in self.lines[at].note.about if "." in name)
        return any(subject in now for subject in note.about or files)

    def _fill(self, choice: "_Choice", candidates: Iterable[int], limit: int) -> None:
        misfits = 0
        for at in candidates:
            group = self.with_companions(at, choice.taken)
            if self.lines[at].claim in _STANDING and choice.tokens + choice.cost(group) > limit:
                # A long chain of links must not cost the agent a rule. What may revise the rule itself still comes.
                direct = (
                    at,
                    *self._found(self.lines[at].note.needs),
                    *self._revisers.get(at, ()),
                    *self._alike.get(at, ()),
                )
                group = [other for other in group if other in direct]
            if choice.tokens + choice.cost(group) <= limit:
                choice.take(group)
            elif (misfits := misfits + 1) == MOST_MISFITS:
                return

    def _found(self, keys: Iterable[Key]) -> list[int]:
        return [self._index[key] for key in keys if key in self._index]


class _Choice:
    """The lines taken so far. A turn's number and speaker, and a day's date, are paid for once."""

    def __init__(self, selector: Selector) -> None:
        self._selector = selector
        self.taken: dict[int, None] = {}
        self.tokens = 0
        self._paid: set[object] = set()

    def cost(self, group: Sequence[int]) -> int:
        shared = {name: tokens for at in group for name, tokens in self._shared(at) if name not in self._paid}
        return sum(self._selector.body_tokens[at] for at in group) + sum(shared.values())

    def take(self, group: Sequence[int]) -> None:
        self.tokens += self.cost(group)
        self.taken.update(dict.fromkeys(group))
        self._paid.update(name for at in group for name, _ in self._shared(at))

    def _shared(self, at: int) -> tuple[tuple[object, int], ...]:
        note = self._selector.lines[at].note
        if note.kind == "plan":
            return ((at, 1),)
        if note.kind in DETAILS:
            return (((note.needs, note.speaker), self._selector.label_tokens[at] - NUMBER_TOKENS),)
        entry = at if note.kind == "call" else (note.seq, note.speaker)
        return (entry, self._selector.label_tokens[at]), (note.date, DATE_TOKENS if note.date else 0)


def _covered(lines: Sequence[Line]) -> Iterator[tuple[int, float]]:
    """The quotations and calls on whose turns a model has notes, each with the share of its terms that those have."""
    noted: dict[int, set[str]] = {}
    for note in (line.note for line in lines if line.claim == "model"):
        for seq in (*note.also, note.seq):
            noted.setdefault(seq, set()).update(key_terms(note.text))
    for at, line in enumerate(lines if noted else ()):
        note = line.note
        # A note on a call may name only the turn of its result.
        said = noted.get(note.seq, set()) | noted.get(note.seq + (note.kind == "call"), set())
        if said and note.kind in (*QUOTATIONS, "call") and (words := key_terms(note.text)):
            yield at, len(words & said) / len(words)


def _worth(note: Note, through_seq: int, is_topical: bool) -> float:
    doublings = math.log2(1 + max(0, through_seq - note.seq) / FADING_TURNS)
    fading = FIELD_FADING if is_topical or (note.kind == "detail" and note.about) else FADING.get(note.kind, 0)
    return note.weight * (TOPICAL_GAIN if is_topical else 1) / (1 + fading * doublings)
