"""The local tier, which builds the memory without a model.

It quotes people, notes each tool call, and ranks both, but never says what any of it means. The weights and thresholds
in this package were set by hand, by reading memories and by the exam in docs/evaluation.md.
"""

from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile

from msgspec.structs import replace

from foldline_core.language.sentences import sentences, start_of
from foldline_core.language.values import find_values
from foldline_core.memory.snapshot import AT_WORK, Ending, Fact, FactKind, Memory, Note
from foldline_core.messages.erasure import is_erased
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Result
from foldline_worker.summarizers.brief import Brief
from foldline_worker.summarizers.masking import masked
from foldline_worker.summarizers.quoting import goals, weights
from foldline_worker.summarizers.quoting.actions import ends_with_command, native_action, typed_actions
from foldline_worker.summarizers.quoting.calls import Exchange, exchanges_of, log_call
from foldline_worker.summarizers.quoting.dialogue import Occasion, asks, quote_assistant, quote_person
from foldline_worker.summarizers.quoting.links import is_supposed, link_reply, link_words
from foldline_worker.summarizers.quoting.log import Log
from foldline_worker.summarizers.quoting.pins import is_restated, pins_in

__all__ = ["quote"]

MOST_PINS = 200
FACTS_PER_NOTE = 12
INTENT_CHARS = 300

_FACT_KINDS: dict[str, FactKind] = {"id": "id", "path": "path", "amount": "amount", "date": "date", "time": "date"}


def quote(memory: Memory, turns: Sequence[Turn], brief: Brief) -> tuple[Memory, list[Fact]]:
    """Add whole groups of new turns to the memory. Returns the new memory, and the facts found, in turn order."""
    turns = [turn for turn in turns if turn.seq > memory.through_seq]
    if not turns:
        return memory, []
    through_seq = turns[-1].seq
    # Every context holds the system prompt anyway.
    turns = list(dropwhile(lambda turn: turn.kind == "system", turns)) if turns[0].seq == 1 else turns
    asked = " ".join(note.text for note in memory.notes if note.seq == memory.through_seq and note.kind == "reply")
    turns, secrets = masked(turns, memory, asked)
    reader = _Reader(memory, brief)
    for at, turn in enumerate(turns):
        if is_erased(turn.message):
            continue
        if turn.kind == "reply":
            reader.read_reply(turn, turns[at + 1 :])
        elif turn.kind != "output":
            reader.read_person(turn)
    logged = reader.log.memory()
    memory = replace(
        reader.memory, topics=logged.topics, working=logged.working, through_seq=through_seq, secrets=secrets
    )
    return memory, sorted(reader.facts, key=lambda fact: fact.seq)


class _Reader:
    """Reads turns in order.

    It keeps the goal, the pins and how the last turn ended in `memory`, and the notes in `log`.
    """

    def __init__(self, memory: Memory, brief: Brief) -> None:
        self.memory, self.log = memory, Log(memory)
        self.facts: list[Fact] = []
        self._keywords = brief.profile.keywords

    def read_person(self, turn: Turn) -> None:
        notes, pins = [], list(self.memory.pins)
        for note, own_words in quote_person(turn, self._keywords):
            if turn.kind == "request" and not self.memory.goal and not self.memory.former_goals:
                note = replace(note, weight=weights.as_opening(note.weight))
            notes.append(link_words(self.log, note))
            self.log.add(notes[-1])
            stressed = [] if is_supposed(self.log, notes[-1]) else pins_in(note, own_words)
            pins += (pin for pin in stressed if not any(is_restated(pin, held) for held in pins))
            self.facts += _values_in(note) if note.kind == "words" and not notes[-1].repeats else ()
        self.memory = replace(self.memory, pins=tuple(pins[-MOST_PINS:]))
        if turn.kind == "request":
            memory = goals.after_request(self.memory, notes, is_routine=any(note.repeats for note in notes[:1]))
            if (request := memory.subgoal or memory.goal) and request.seq == turn.seq:
                said = start_of(request.text, INTENT_CHARS)
                self.facts.append(Fact("request", said, turn.seq, "intent", speaker=request.speaker))
            self.memory = replace(memory, ending=memory.ending if memory.ending in AT_WORK else "request")

    def read_reply(self, turn: Turn, following: Sequence[Turn]) -> None:
        group = list(takewhile(lambda later: not later.opens, following))
        words, exchanges = self._exchanges(turn, group)
        occasion: Occasion = "chat"
        if exchanges or any(later.message.calls for later in group):
            occasion = "step"
        elif self.memory.ending in AT_WORK:
            occasion = "report"
        # A command with no output may only have been suggested, so the words around it are weighed as a report.
        is_offer = bool(exchanges) and not turn.message.calls and exchanges[0].result is None
        notes = quote_assistant(turn, words, "report" if is_offer else occasion, self._keywords)
        for note in notes:
            self.log.add(link_reply(self.log, note, answers=occasion == "chat"))
            self.facts += _values_in(note) if occasion != "step" else ()
        for exchange in exchanges:
            self.facts += log_call(self.log, turn, exchange)
        ending: Ending = "reply"
        if occasion == "step":
            ending = "command" if exchanges and not turn.message.calls else "call"
        elif any(asks(note.text) for note in notes):
            ending = "question"
        self.memory = replace(goals.after_step(self.memory) if exchanges else self.memory, ending=ending)

    def _exchanges(self, turn: Turn, group: Sequence[Turn]) -> tuple[str, list[Exchange]]:
        """Return the reply's words and its calls. Code with no output after it is no call, except in a tool loop."""
        message = turn.message
        if message.calls:
            actions_by_id = [(call.id, native_action(call)) for call in message.calls]
            return message.text, exchanges_of(actions_by_id, [turn, *group])
        output = next((later for later in group[:1] if later.kind == "output" and not later.message.results), None)
        if output is None and not (self.memory.ending == "command" and ends_with_command(message.text)):
            return message.text, []
        words, actions = typed_actions(message.text)
        if output is None:
            return words, [Exchange(action, None) for action in actions]
        # Several calls of one reply share one message of output, so each is given all of it.
        result = Result("", output.message.text)
        return words, [Exchange(action, result, output.seq, output.digests.get(0)) for action in actions]


def _values_in(note: Note) -> Iterator[Fact]:
    """Yield each value in a note with its sentence and speaker. Code does not decide whose it is, or if it holds."""
    found = ((value, sentence) for sentence in sentences(note.text) for value in find_values(sentence))
    for (value, sentence), _ in zip(found, range(FACTS_PER_NOTE), strict=False):
        kind = _FACT_KINDS.get(value.kind, "attribute")
        yield Fact(value.kind, value.text, note.seq, kind, many=True, sentence=sentence.strip(), speaker=note.speaker)
