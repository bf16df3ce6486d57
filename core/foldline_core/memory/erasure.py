"""Takes what came from an erased turn out of a memory, and out of the other things that workers wrote.

Two rules find it. Whatever names the turn, or the call and results that it belongs to, goes by its origin. A model may
also have used the turn without naming it, so whatever has one of the turn's *telling* terms goes too.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from foldline_core.language.secrets import ERASED
from foldline_core.language.terms import terms
from foldline_core.memory.audited_spans import AuditedSpan
from foldline_core.memory.corrections import Correction
from foldline_core.memory.findings import Finding
from foldline_core.memory.snapshot import OUTCOME_MARK, QUOTATIONS, Fact, Goal, Memory, Note, Pin

REWORDING_SHARE = 0.5
"""Two texts are wordings of one if at least this share of their terms is in both. It was set by hand."""


@dataclass(frozen=True)
class Trace:
    """What is needed to recognize an erased turn's content. Each `clean_*` method returns its argument without it."""

    seq: int
    group: range
    """The turns of its group."""
    is_output: bool
    terms: frozenset[str]
    telling: frozenset[str]
    """Those of its terms that are not everyday words, and that no other turn has."""

    secrets: frozenset[str] = frozenset()

    def has_secret(self, text: str) -> bool:
        return any(secret in text for secret in self.secrets)

    def is_repeated_by(self, text: str) -> bool:
        """Return whether the text is another wording of the turn, or has a secret of it."""
        own = set(terms(text))
        is_reworded = len(own & self.terms) >= REWORDING_SHARE * len(own | self.terms) and self.is_told_by(text)
        return is_reworded or self.has_secret(text)

    def is_told_by(self, *texts: str) -> bool:
        return not self.telling.isdisjoint(terms(" ".join(texts)))

    def _is_shared_with(self, *texts: str) -> bool:
        """Return whether the texts have any of the turn's terms. A turn with no terms, such as "no", matches all."""
        return not self.terms or not self.terms.isdisjoint(terms(" ".join(texts)))

    def clean_memory(self, memory: Memory) -> Memory:
        topics = tuple(
            replace(topic, title=self.clean_title(topic.title, topic.first, topic.last), notes=self._notes(topic.notes))
            for topic in memory.topics
        )
        return replace(
            memory,
            goal=self._goal(memory.goal),
            subgoal=self._goal(memory.subgoal),
            former_goals=tuple(filter(self._goal, memory.former_goals)),
            pins=tuple(filter(self._pin, memory.pins)),
            topics=topics,
            working=self._notes(memory.working),
            facts=self.clean_facts(memory.facts),
            last_reply="",
            subject="",
        )

    def clean_title(self, title: str, first: int, last: int) -> str:
        """Return the title that was made from the turns `first` to `last`, or "" if it has to go."""
        is_from_turn = first <= self.seq <= last and self._is_shared_with(title)
        return "" if is_from_turn or self.is_told_by(title) else title

    def clean_facts(self, facts: Iterable[Fact]) -> tuple[Fact, ...]:
        def is_from_turn(fact: Fact) -> bool:
            texts = (fact.owner, fact.owner_kind, fact.label, fact.value, fact.sentence)
            if fact.seq in self.group:
                return fact.seq == self.seq or self._is_shared_with(*texts)
            return self.is_told_by(*texts)

        return tuple(fact for fact in facts if not is_from_turn(fact))

    def clean_sentence(self, text: str) -> str:
        """Return a sentence that Foldline wrote about the memory, such as a reason for a review, or a placeholder."""
        return ERASED if self.is_told_by(text) or str(self.seq) in terms(text) else text

    def clean_finding(self, finding: Finding) -> Finding:
        notes = tuple(filter(None, (finding.remove_note, finding.add_note)))
        facts = tuple(filter(None, (finding.remove_fact, finding.add_fact)))
        is_clean = (
            finding.seq != self.seq
            and self.clean_sentence(finding.text) == finding.text
            and (self._notes(notes), self.clean_facts(facts)) == (notes, facts)
        )
        return finding if is_clean else Finding(finding.kind, finding.serious, ERASED, finding.seq)

    def clean_span(self, span: AuditedSpan) -> AuditedSpan:
        title = self.clean_title(span.title, span.first, span.last)
        return replace(span, title=title, notes=self._notes(span.notes), replaced=self._notes(span.replaced))

    def clean_correction(self, correction: Correction) -> Correction | None:
        """Return the correction, or None if its line is gone. A new wording that has to go leaves the line struck."""
        note = self._note(correction.item.note)
        if note is None:
            return None
        keeps_text = note == correction.item.note and not self.is_told_by(correction.text)
        return Correction(replace(correction.item, note=note), correction.text if keeps_text else "")

    def keeps(self, note: Note) -> bool:
        return self._note(note) == note

    def _notes(self, notes: Iterable[Note]) -> tuple[Note, ...]:
        return tuple(filter(None, map(self._note, notes)))

    def _note(self, note: Note) -> Note | None:
        if note.seq == self.seq or self.seq in note.also:
            return None
        if note.kind in QUOTATIONS:
            return note
        if not note.part and any(seq in self.group for seq in (*note.also, note.seq)):
            return None
        if self.is_output and note.seq in self.group and note.kind == "call":
            return self._without_outcome(note)
        if self.is_output and note.seq in self.group and note.kind == "detail":
            return None if self._is_shared_with(note.speaker, note.text, *note.about) else note
        return None if self.is_told_by(note.speaker, note.text) else note

    def _without_outcome(self, note: Note) -> Note:
        """Keep the record that a call was made, so that the agent does not make it again, but not what it returned."""
        call, _, outcome = note.text.partition(OUTCOME_MARK)
        # The first subject is the call's own signature. The others may be ids that the result gave.
        about = (*note.about[:1], *(subject for subject in note.about[1:] if subject in call))
        text = f"{call}{OUTCOME_MARK}{ERASED}" if outcome and self._is_shared_with(outcome) else note.text
        return replace(note, text=text, about=about)

    def _goal(self, goal: Goal | None) -> Goal | None:
        return goal if goal and goal.seq != self.seq and (goal.speaker or not self.is_told_by(goal.text)) else None

    def _pin(self, pin: Pin) -> bool:
        return pin.seq != self.seq and bool(pin.speaker or not self.is_told_by(pin.text))
