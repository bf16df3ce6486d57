"""Defines the fast tier's answer, and checks its items one by one, so that a bad item does not spoil the rest.

The structs' fields are the JSON that `llm/prompts/summary.md` asks for, and that file explains them.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal
from zlib import crc32

from msgspec import Struct

from foldline_core.language.cues import cues_in
from foldline_core.language.echoes import SECRET_CHARS
from foldline_core.language.sentences import sentences
from foldline_core.language.terms import key_terms, word_count
from foldline_core.memory.snapshot import Fact, Memory, Note, Pin
from foldline_core.messages.turns import Turn
from foldline_worker.llm.answers import item_of
from foldline_worker.llm.prompts import from_data
from foldline_worker.summarizers.model.edits import Edit
from foldline_worker.summarizers.model.entries import Entry, tokens_of, turns_of
from foldline_worker.summarizers.model.notes import ItemError, ProposedNote, checked_note, may_overrule
from foldline_worker.summarizers.model.sources import Sources
from foldline_worker.summarizers.quoting.dialogue import quote_person
from foldline_worker.summarizers.quoting.goals import request_in
from foldline_worker.summarizers.quoting.links import BARE_ANSWER_WORDS

# These limits were set by hand. They bound what a runaway or manipulated model can add to the memory.
WRITTEN_SHARE = 0.5
"""An answer may grow the memory by this share of the tokens that the model read."""
LEAST_WRITTEN_TOKENS = 200
"""The growth that is allowed however little the model read."""
MOST_FACTS = 12
MOST_PINS = 4
FACT_WEIGHT = 0.15
"""Facts are mainly for programs, and the notes tell the agent the same, so they are served only in spare room."""
LABEL_CHARS = 80
VALUE_CHARS = 300


class Retirement(Struct):
    entry: int
    turn: int


class ProposedPin(Struct):
    turn: int
    words: str


class Forgetting(Struct):
    turn: int
    value: str


class ProposedFact(Struct):
    kind: Literal["attribute", "relation", "intent", "action"]
    turn: int
    entity: str = ""
    entity_kind: str = ""
    label: str = ""
    value: str | float | int | bool = ""


class Answer(Struct):
    """The shape that the server is asked for."""

    notes: list[ProposedNote]
    retire: list[Retirement]
    pin: list[ProposedPin]
    forget: list[Forgetting]
    facts: list[ProposedFact]
    goal: int
    conflicts: bool


class Items(Struct):
    """The looser shape in which an answer is parsed, so that a malformed item can be dropped by itself."""

    notes: list[Any]
    retire: list[Any] = []
    pin: list[Any] = []
    forget: list[Any] = []
    facts: list[Any] = []
    goal: Any = 0
    conflicts: Any = False


class Checker:
    """Checks one answer. Afterwards `edit` holds the items that passed, and `dropped` says why the others failed.

    `shown` holds the memory's entries as the prompt numbered them, and `author` is the model's name.
    """

    def __init__(
        self, memory: Memory, turns: Sequence[Turn], shown: Sequence[Entry], sources: Sources, author: str
    ) -> None:
        self._memory, self._shown, self._sources, self._author = memory, shown, sources, author
        self._requests = {turn.seq: turn for turn in turns if turn.kind == "request" and sources.of([turn.seq])}
        self._tokens_left = max(LEAST_WRITTEN_TOKENS, int(WRITTEN_SHARE * sum(line.tokens for line in sources.lines)))
        self.edit = Edit()
        self.dropped: list[str] = []
        self.passed = 0

    def check(self, items: Items) -> None:
        self._check_each("notes", items.notes, ProposedNote, self._take_note)
        self._check_each("retire", items.retire, Retirement, self._take_retirement)
        self._check_each("pin", items.pin[:MOST_PINS], ProposedPin, self._take_pin)
        self._check_each("forget", items.forget[:MOST_PINS], Forgetting, self._take_forgetting)
        self._check_each("facts", items.facts[:MOST_FACTS], ProposedFact, self._take_fact)
        self._check_each("goal", [items.goal] if items.goal else [], int, self._take_goal)
        subgoal = self._memory.subgoal
        if items.conflicts is True and subgoal and subgoal.seq in self._requests:
            self.edit.conflicting = subgoal.seq

    def _check_each(self, name: str, items: Sequence[Any], shape: type, take: Callable[[Any], None]) -> None:
        """Pass each item to `take`, which adds it to the edit or raises ItemError."""
        for number, item in enumerate(items, 1):
            try:
                if (proposal := item_of(item, shape)) is None:
                    raise ItemError("it is not in the form that was asked for")
                take(proposal)
                self.passed += 1
            except ItemError as fault:
                self.dropped.append(f"Item {number} of {name}: {fault}.")

    def _entries(self, numbers: Sequence[int]) -> list[Entry]:
        """Return the entries with these numbers in the prompt, skipping any number that does not exist."""
        return [self._shown[number - 1] for number in numbers if 0 < number <= len(self._shown)]

    def _take_note(self, proposal: ProposedNote) -> None:
        replaced = self._entries(proposal.replaces)
        note = checked_note(proposal, replaced, self._shown, self._sources, self._author)
        # A model may reword a user's rule or merge it into another, but only the user can end it.
        is_rule = note.section == "preferences"
        replaced = [
            old
            for old in replaced
            if (is_rule and isinstance(old, Note)) or may_overrule(turns_of(note), old, self._sources)
        ]
        replaced = [old for old in replaced if not isinstance(old, Pin) or self._refers_to(note.seq, old)]
        growth = tokens_of([note]) - tokens_of(old for old in replaced if old not in self.edit.removed)
        if growth > self._tokens_left:
            raise ItemError("the notes are too long for what was read")
        self._tokens_left -= growth
        self.edit.notes.append(note)
        self.edit.removed.update(dict.fromkeys(replaced, note.seq))

    def _take_retirement(self, proposal: Retirement) -> None:
        old = next(iter(self._entries([proposal.entry])), None)
        if old is None or proposal.turn <= old.seq or not self._sources.of([proposal.turn]):
            raise ItemError("it needs an entry of the memory and a later turn")
        if not may_overrule([proposal.turn], old, self._sources):
            raise ItemError("only the user can lift the user's rule")
        if isinstance(old, Pin) and not self._refers_to(proposal.turn, old):
            raise ItemError("that turn does not speak of this pin")
        self.edit.removed[old] = proposal.turn

    def _refers_to(self, seq: int, pin: Pin) -> bool:
        """Return whether the turn could be about the pin: it comes right after the pin, or shares a term with it.

        For a bare answer such as "yes", the terms of the turn before it count too.
        """
        said = frozenset[str]().union(*(line.terms for line in self._sources.of([seq])))
        if word_count(said) <= BARE_ANSWER_WORDS:
            said = said.union(*(line.terms for line in self._sources.of([seq - 1])))
        return seq > pin.seq and (seq <= pin.seq + 2 or bool(said & key_terms(pin.text)))

    def _take_pin(self, proposal: ProposedPin) -> None:
        """Pin the user's own sentences that match the proposed words, so that the model's wording is never pinned."""
        words = from_data(proposal.words)
        for note, own_words in self._quoted(proposal.turn):
            text = "".join(
                sentence for sentence in sentences(own_words) if _matches(words, from_data(sentence))
            ).strip()
            if words and text and text in note.text:
                if not any(pin.seq == note.seq and text in pin.text for pin in self._memory.pins):
                    id = f"w{note.seq}-m{crc32(text.encode(errors='replace')):08x}"
                    self.edit.pins.append(Pin(id, text, note.seq, "stressed", speaker=note.speaker, date=note.date))
                return
        raise ItemError("these are not the user's own words in that turn")

    def _take_forgetting(self, proposal: Forgetting) -> None:
        value = from_data(proposal.value)
        said = (sentence for _, own_words in self._quoted(proposal.turn) for sentence in sentences(own_words))
        # Forgetting cannot be undone, so the user's own words must ask for it. "Don't forget" is stress instead.
        if not any("forgetting" in cues_in(sentence) and "stress" not in cues_in(sentence) for sentence in said):
            raise ItemError("the user does not ask for that in this turn")
        spellings = self._sources.spellings(value) if len(value) in SECRET_CHARS and key_terms(value) else set()
        if not spellings:
            raise ItemError("the value is not in the input in this spelling")
        self.edit.forgotten.update(spellings)

    def _take_fact(self, proposal: ProposedFact) -> None:
        named = (proposal.entity, proposal.entity_kind, proposal.label, proposal.value)
        owner, owner_kind, label, value = (from_data(str(text)) for text in named)
        if not 0 < len(value) <= VALUE_CHARS or max(len(owner), len(owner_kind), len(label)) > LABEL_CHARS:
            raise ItemError("it is empty or too long")
        if not (lines := self._sources.of([proposal.turn])):
            raise ItemError("it names no turn that was shown")
        if unknown := self._sources.unknown_value(f"{owner} ; {value}", [proposal.turn]):
            raise ItemError(f"{unknown} is nowhere in the input")
        is_from_user = any(line.by_principal for line in lines) and not self._sources.is_mostly_from_tools(value)
        is_output = all(line.kind == "output" for line in lines)
        if (proposal.kind == "intent" and not is_from_user) or (proposal.kind == "action" and is_output):
            raise ItemError("a tool's output cannot ask for anything")
        fact = Fact(
            label=label or proposal.kind,
            value=value,
            seq=proposal.turn,
            kind=proposal.kind,
            owner=owner,
            owner_kind=owner_kind,
            weight=FACT_WEIGHT,
            author=self._author,
        )
        self.edit.facts.append(fact)

    def _take_goal(self, seq: int) -> None:
        self.edit.goal = request_in([note for note, _ in self._quoted(seq)])
        if not self.edit.goal:
            raise ItemError("that turn is no request of the user's")

    def _quoted(self, seq: int) -> list[tuple[Note, str]]:
        """Return the quotations of a request that was shown, each with the words that are the speaker's own."""
        return quote_person(self._requests[seq], keywords=()) if seq in self._requests else []


def _matches(words: str, sentence: str) -> bool:
    """Return whether the proposed words contain the sentence, or make up at least half of it."""
    if not sentence:
        return False
    return sentence in words or (words in sentence and 2 * len(words) >= len(sentence))
