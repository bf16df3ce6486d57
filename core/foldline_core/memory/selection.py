"""Chooses the lines of a memory that are worth most within a number of tokens.

A line's *worth* is its note's weight, discounted for age. Lines with a claim get room first, and the rest is filled
greedily by worth. A line is always taken together with its *companions*, or not at all:

- its frames (`Note.needs`), without which it would be misread;
- the later lines that may revise it, so that an outdated statement is never served without its correction.

The numbers here were set by hand while reading sample output. Raising one line's share or worth always costs other
lines their place, so compare the results of `foldline eval` before and after a change.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache

from foldline_core.language.terms import key_terms
from foldline_core.language.tokens import Count, cached_count
from foldline_core.memory.layout import body_of, label_of, needs_own_date
from foldline_core.memory.lines import Claim, Line
from foldline_core.memory.snapshot import DETAILS, QUOTATIONS, Key, Memory, Note, NoteKind

SHARES: dict[Claim, float] = {"plan": 0.2, "goal": 0.6, "pin": 0.4, "instructions": 0.4, "test": 0.1}
"""The largest share of the allowance that each claim gets ahead of other lines, in the order of priority."""
UNREAD_SHARE = 0.5
"""The share of the remaining room for turns that no model has read yet. A model's notes come next."""

FADING: dict[NoteKind, float] = {
    "words": 0.04,
    "summary": 0.08,
    "pasted": 0.1,
    "reply": 0.1,
    "call": 0.12,
    "written": 0.18,
    "detail": 0.4,
}
"""How fast each kind of note loses worth, for each doubling of its age. What users said lasts longest."""
FIELD_FADING = 0.15
"""The slower rate for topical details, and for the fields of an object, from which later calls take their ids."""
FADING_TURNS = 20
"""The age, in turns, that counts as the first doubling."""
TOPICAL_GAIN = 1.6
"""The factor on the worth of a topical detail: one about an object or a file that the latest turns name."""
TOPICAL_LINES = 4
"""How many of the latest quotations and call notes are searched for such names."""
NOTED_SHARE = 0.7
"""The factor on the worth of a quotation or a call note whose turn a model has also written a note on."""
READ_EXCERPT_SHARE = 0.5
"""The factor on the worth of an excerpt from a result that a model has read."""

# Estimates of what an entry's turn number and its date cost. `Renderer.render` corrects for any error.
NUMBER_TOKENS = 3
DATE_TOKENS = 9
MOST_MISFITS = 40
"""A pass stops after this many lines that did not fit. More would fill the last few tokens, at a cost in time."""

_ESSENTIAL_CLAIMS: tuple[Claim, ...] = ("goal", "pin", "instructions")
"""The claims whose lines are taken with their direct companions only, if the whole chain does not fit."""


def _line_tokens(line: str, count: Count) -> int:
    return cached_count(line + "\n", count)


class Selector:
    """Ranks and chooses among the lines of one memory, which it refers to by their index in `lines`.

    `shown` is the text of the turns that are served beside the memory.
    """

    def __init__(self, memory: Memory, lines: Sequence[Line], count: Count, shown: str = "") -> None:
        self.lines = lines
        self._index_by_key: dict[Key, int] = {
            line.note.key: index for index, line in enumerate(lines) if line.note.part
        }
        self._revisers: dict[int, list[int]] = {}
        self._alike: dict[int, list[int]] = {}
        for index, line in enumerate(lines):
            for links, keys in ((self._revisers, line.note.revises), (self._alike, line.note.resembles)):
                for earlier in self._indexes_of(keys):
                    links.setdefault(earlier, []).append(index)
        self._link_model_notes()
        self.body_tokens = [
            _line_tokens(body_of(line.note), count) + DATE_TOKENS * needs_own_date(line) for line in lines
        ]
        self.label_tokens = [NUMBER_TOKENS + _line_tokens(label_of(line.note), count) for line in lines]
        self.overheads = [self._overheads(index) for index in range(len(lines))]
        self.worth = self._worth_of_lines(memory.through_seq, shown)

    def tokens(self, chosen: Iterable[int]) -> int:
        """Estimate the tokens that these lines take once they are laid out."""
        return _Choice(self).cost(list(chosen))

    def choose(self, allowance: int) -> list[int]:
        """Return the lines to serve within about `allowance` tokens."""
        choice = _Choice(self)
        best_first = sorted(
            range(len(self.lines)), key=lambda index: (-self.worth[index], -self.lines[index].note.seq, index)
        )

        def claiming(claim: Claim) -> list[int]:
            return [index for index in best_first if self.lines[index].claim == claim]

        for claim, share in SHARES.items():
            self._fill(choice, claiming(claim), min(allowance, choice.tokens + int(allowance * share)))
        self._fill(choice, claiming("unread"), choice.tokens + int((allowance - choice.tokens) * UNREAD_SHARE))
        self._fill(choice, claiming("model"), allowance)
        self._fill(choice, best_first, allowance)
        return list(choice.taken)

    def with_companions(self, first: int, taken: Collection[int], *, framed: bool = True) -> list[int]:
        """Return the line `first` and those that must be served with it, except any that are already `taken`.

        With `framed=False`, the frames of `first` itself are left out.
        """
        group = {first: None}
        # The lines that are served for their own content, and not merely as a frame.
        in_own_right = {first}
        waiting = [(first, framed)]
        while waiting:
            index, needs_frames = waiting.pop()
            # A frame does not bring its own frames, or every answer would bring the whole dialogue before it.
            frames = self._indexes_of(self.lines[index].note.needs) if needs_frames else []
            # Resemblance is followed for one step only, or it would tie a whole conversation together.
            alike = self._alike.get(index, ()) if index == first else ()
            for other in (*self._revisers.get(index, ()), *alike):
                if other not in in_own_right and other not in taken:
                    in_own_right.add(other)
                    group[other] = None
                    waiting.append((other, True))
            for other in frames:
                if other not in group and other not in taken:
                    group[other] = None
                    waiting.append((other, False))
        return [index for index in group if index not in taken]

    def _worth_of_lines(self, through_seq: int, shown: str) -> list[float]:
        lines = self.lines
        latest = [line.note.text for line in lines if line.note.kind in ("words", "call")][-TOPICAL_LINES:]
        latest_text = "\n".join([*latest, shown])
        is_named = cache(latest_text.__contains__)
        worth = [_worth(line.note, through_seq, is_topical=self._is_topical(line.note, is_named)) for line in lines]
        # Where a model has written notes, quotations and excerpts only fill the room that the notes leave.
        for index, share in _noted_shares(lines):
            worth[index] *= NOTED_SHARE * (1 - share)
        read_through = max((line.note.written for line in lines if line.claim == "model"), default=0)
        for index, line in enumerate(lines):
            if line.note.kind == "detail" and line.note.more and line.note.seq <= read_through:
                worth[index] *= READ_EXCERPT_SHARE
        return worth

    def _link_model_notes(self) -> None:
        """Make the lines that may revise a user's words revise a model's note on those words too.

        Only lines that came after the note count, since the model had already read the others.
        """
        by_turn: dict[int, list[int]] = {}
        for earlier, revisers in (*self._revisers.items(), *self._alike.items()):
            if self.lines[earlier].note.kind == "words":
                by_turn.setdefault(self.lines[earlier].note.seq, []).extend(revisers)
        for index, line in enumerate(self.lines):
            if line.note.written:
                later = (other for seq in (*line.note.also, line.note.seq) for other in by_turn.get(seq, ()))
                self._revisers[index] = [other for other in later if self.lines[other].note.seq > line.note.written]

    def _is_topical(self, note: Note, is_named: Callable[[str], bool]) -> bool:
        """Return whether the note is a detail of an object or a file that the latest text names."""
        if note.kind not in DETAILS:
            return False
        files = (name for index in self._indexes_of(note.needs) for name in self.lines[index].note.about if "." in name)
        return any(map(is_named, note.about or files))

    def _fill(self, choice: "_Choice", candidates: Iterable[int], limit: int) -> None:
        """Add to `choice`, in order, each candidate that fits with its companions within `limit` tokens in all."""
        misfits = 0
        for index in candidates:
            group = self.with_companions(index, choice.taken)
            cost = choice.cost(group)
            if self.lines[index].claim in _ESSENTIAL_CLAIMS and choice.tokens + cost > limit:
                # A long chain of links must not cost the agent a rule, so keep only the rule's direct companions.
                direct = (
                    index,
                    *self._indexes_of(self.lines[index].note.needs),
                    *self._revisers.get(index, ()),
                    *self._alike.get(index, ()),
                )
                group = [other for other in group if other in direct]
                cost = choice.cost(group)
            if choice.tokens + cost <= limit:
                choice.take(group, cost)
            elif (misfits := misfits + 1) == MOST_MISFITS:
                return

    def _overheads(self, index: int) -> tuple[tuple[object, int], ...]:
        """Return the line's costs besides its text, each under a key that the lines sharing that cost have too."""
        note = self.lines[index].note
        if note.kind == "plan":
            return ((index, 1),)
        if note.kind in DETAILS:
            return (((note.needs, note.speaker), self.label_tokens[index] - NUMBER_TOKENS),)
        entry = index if note.kind == "call" else (note.seq, note.speaker)
        return (entry, self.label_tokens[index]), (note.date, DATE_TOKENS if note.date else 0)

    def _indexes_of(self, keys: Iterable[Key]) -> list[int]:
        return [self._index_by_key[key] for key in keys if key in self._index_by_key]


class _Choice:
    """The lines taken so far, and their cost. A label or a date that several lines share is counted once."""

    def __init__(self, selector: Selector) -> None:
        self._selector = selector
        self.taken: dict[int, None] = {}
        self.tokens = 0
        self._paid: set[object] = set()

    def cost(self, group: Sequence[int]) -> int:
        """Return the tokens that taking these lines would add."""
        overheads = self._selector.overheads
        shared = {name: tokens for index in group for name, tokens in overheads[index] if name not in self._paid}
        return sum(self._selector.body_tokens[index] for index in group) + sum(shared.values())

    def take(self, group: Sequence[int], cost: int) -> None:
        self.tokens += cost
        self.taken.update(dict.fromkeys(group))
        self._paid.update(name for index in group for name, _ in self._selector.overheads[index])


def _noted_shares(lines: Sequence[Line]) -> Iterator[tuple[int, float]]:
    """Yield each quotation or call note whose turn a model has notes on, with the share of its terms in them."""
    noted: dict[int, set[str]] = {}
    for note in (line.note for line in lines if line.claim == "model"):
        for seq in (*note.also, note.seq):
            noted.setdefault(seq, set()).update(key_terms(note.text))
    for index, line in enumerate(lines if noted else ()):
        note = line.note
        said = noted.get(note.seq, set())
        if note.kind == "call":
            # A model's note about a call may cite only the turn of its result.
            said = said | noted.get(note.seq + 1, set())
        if said and note.kind in (*QUOTATIONS, "call") and (words := key_terms(note.text)):
            yield index, len(words & said) / len(words)


def _worth(note: Note, through_seq: int, *, is_topical: bool) -> float:
    """Return the note's weight, discounted for its age and raised if it is topical."""
    doublings = math.log2(1 + max(0, through_seq - note.seq) / FADING_TURNS)
    is_field = note.kind == "detail" and bool(note.about)
    fading = FIELD_FADING if is_topical or is_field else FADING.get(note.kind, 0)
    return note.weight * (TOPICAL_GAIN if is_topical else 1) / (1 + fading * doublings)
