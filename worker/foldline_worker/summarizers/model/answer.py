"""The fast tier's answer, and the check of each of its items. An item that fails is dropped alone."""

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

WRITTEN_SHARE = 0.5
LEAST_WRITTEN_TOKENS = 200
"""An answer may grow the memory by that share of what the model read, or by this much if that is more."""
MOST_FACTS = 12
MOST_PINS = 4
FACT_WEIGHT = 0.15
"""Facts are for programs. The notes say the same to the agent, so a fact is served only where room is ample."""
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
    """The shape that a server is asked for."""

    notes: list[ProposedNote]
    retire: list[Retirement]
    pin: list[ProposedPin]
    forget: list[Forgetting]
    facts: list[ProposedFact]
    goal: int
    conflicts: bool


class Items(Struct):
    """The shape that is taken, so that a malformed item costs only itself."""

    notes: list[Any]
    retire: list[Any] = []
    pin: list[Any] = []
    forget: list[Any] = []
    facts: list[Any] = []
    goal: Any = 0
    conflicts: Any = False


class Checker:
    """`edit` holds the items that passed, and `dropped` says what was wrong with each of the others."""

    def __init__(
        self, memory: Memory, turns: Sequence[Turn], shown: Sequence[Entry], sources: Sources, author: str
    ) -> None:
        self._memory, self._shown, self._sources, self._author = memory, shown, sources, author
        self._requests = {turn.seq: turn for turn in turns if turn.kind == "request" and sources.of([turn.seq])}
        self._room = max(LEAST_WRITTEN_TOKENS, int(WRITTEN_SHARE * sum(line.tokens for line in sources.lines)))
        self.edit = Edit()
        self.dropped: list[str] = []
        self.passed = 0

    def check(self, items: Items) -> None:
        self._each("notes", items.notes, ProposedNote, self._note)
        self._each("retire", items.retire, Retirement, self._retirement)
        self._each("pin", items.pin[:MOST_PINS], ProposedPin, self._pin)
        self._each("forget", items.forget[:MOST_PINS], Forgetting, self._forgetting)
        self._each("facts", items.facts[:MOST_FACTS], ProposedFact, self._fact)
        self._each("goal", [items.goal] if items.goal else [], int, self._goal)
        subgoal = self._memory.subgoal
        if items.conflicts is True and subgoal and subgoal.seq in self._requests:
            self.edit.conflicting = subgoal.seq

    def _each(self, name: str, items: Sequence[Any], shape: type, take: Callable[[Any], None]) -> None:
        for number, item in enumerate(items, 1):
            try:
                if (proposal := item_of(item, shape)) is None:
                    raise ItemError("it is not in the form that was asked for")
                take(proposal)
                self.passed += 1
            except ItemError as fault:
                self.dropped.append(f"Item {number} of {name}: {fault}.")

    def _entries(self, numbers: Sequence[int]) -> list[Entry]:
        return [self._shown[number - 1] for number in numbers if 0 < number <= len(self._shown)]

    def _note(self, proposal: ProposedNote) -> None:
        olds = self._entries(proposal.replaces)
        note = checked_note(proposal, olds, self._shown, self._sources, self._author)
        # A rule may be reworded or merged into another, but only a person ends it.
        is_rule = note.section == "preferences"
        olds = [
            old
            for old in olds
            if (is_rule and isinstance(old, Note)) or may_overrule(turns_of(note), old, self._sources)
        ]
        olds = [old for old in olds if not isinstance(old, Pin) or self._speaks_of(note.seq, old)]
        growth = tokens_of([note]) - tokens_of(old for old in olds if old not in self.edit.removed)
        if growth > self._room:
            raise ItemError("the notes are too long for what was read")
        self._room -= growth
        self.edit.notes.append(note)
        self.edit.removed.update(dict.fromkeys(olds, note.seq))

    def _retirement(self, proposal: Retirement) -> None:
        old = next(iter(self._entries([proposal.entry])), None)
        if old is None or proposal.turn <= old.seq or not self._sources.of([proposal.turn]):
            raise ItemError("it needs an entry of the memory and a later turn")
        if not may_overrule([proposal.turn], old, self._sources):
            raise ItemError("only the user can lift the user's rule")
        if isinstance(old, Pin) and not self._speaks_of(proposal.turn, old):
            raise ItemError("that turn does not speak of this pin")
        self.edit.removed[old] = proposal.turn

    def _speaks_of(self, seq: int, pin: Pin) -> bool:
        """The turn follows the pin at once, or shares a word with it, if only by way of the turn that it answers."""
        said = frozenset[str]().union(*(line.terms for line in self._sources.of([seq])))
        if word_count(said) <= BARE_ANSWER_WORDS:
            said = said.union(*(line.terms for line in self._sources.of([seq - 1])))
        return seq > pin.seq and (seq <= pin.seq + 2 or bool(said & key_terms(pin.text)))

    def _pin(self, proposal: ProposedPin) -> None:
        words = from_data(proposal.words)
        for note, own_words in self._quoted(proposal.turn):
            said = [(sentence, from_data(sentence)) for sentence in sentences(own_words)]
            text = "".join(
                whole for whole, plain in said if plain and (plain in words or _is_most_of(words, plain))
            ).strip()
            if words and text and text in note.text:
                if not any(pin.seq == note.seq and text in pin.text for pin in self._memory.pins):
                    id = f"w{note.seq}-m{crc32(text.encode(errors='replace')):08x}"
                    self.edit.pins.append(Pin(id, text, note.seq, "stressed", speaker=note.speaker, date=note.date))
                return
        raise ItemError("these are not the user's own words in that turn")

    def _forgetting(self, proposal: Forgetting) -> None:
        value = from_data(proposal.value)
        said = (sentence for _, own_words in self._quoted(proposal.turn) for sentence in sentences(own_words))
        # Nothing brings a forgotten value back, so the model's word alone is not enough.
        if not any("forgetting" in cues_in(sentence) and "stress" not in cues_in(sentence) for sentence in said):
            raise ItemError("the user does not ask for that in this turn")
        spellings = self._sources.spellings(value) if len(value) in SECRET_CHARS and key_terms(value) else set()
        if not spellings:
            raise ItemError("the value is not in the input in this spelling")
        self.edit.forgotten.update(spellings)

    def _fact(self, proposal: ProposedFact) -> None:
        named = (proposal.entity, proposal.entity_kind, proposal.label, proposal.value)
        owner, owner_kind, label, value = (from_data(str(text)) for text in named)
        if not 0 < len(value) <= VALUE_CHARS or max(len(owner), len(owner_kind), len(label)) > LABEL_CHARS:
            raise ItemError("it is empty or too long")
        if not (lines := self._sources.of([proposal.turn])):
            raise ItemError("it names no turn that was shown")
        if unknown := self._sources.unknown_value(f"{owner} ; {value}", [proposal.turn]):
            raise ItemError(f"{unknown} is nowhere in the input")
        is_wish = any(line.by_principal for line in lines) and not self._sources.is_tool_talk(value)
        is_output = all(line.kind == "output" for line in lines)
        if (proposal.kind == "intent" and not is_wish) or (proposal.kind == "action" and is_output):
            raise ItemError("a tool's output cannot ask for anything")
        fact = Fact(
            label or proposal.kind,
            value,
            proposal.turn,
            proposal.kind,
            owner,
            owner_kind,
            weight=FACT_WEIGHT,
            author=self._author,
        )
        self.edit.facts.append(fact)

    def _goal(self, seq: int) -> None:
        self.edit.goal = request_in([note for note, _ in self._quoted(seq)])
        if not self.edit.goal:
            raise ItemError("that turn is no request of the user's")

    def _quoted(self, seq: int) -> list[tuple[Note, str]]:
        return quote_person(self._requests[seq], ()) if seq in self._requests else []


def _is_most_of(words: str, sentence: str) -> bool:
    return words in sentence and 2 * len(words) >= len(sentence)
