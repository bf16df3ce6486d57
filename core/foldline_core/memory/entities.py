"""Arranges a session's fact history as the intents, entities and actions that the API returns."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from foldline_core.memory.current import CurrentFacts, FactKey, fact_key
from foldline_core.memory.snapshot import PLAN_LABEL, Fact, FactKind


class SourcedValue(BaseModel):
    value: str
    seq: int = Field(description="The turn that last gave this value.")
    author: str = Field(description="`local`, or the model that found it.")


class Attribute(SourcedValue):
    label: str
    kind: FactKind
    sentence: str = Field("", description="The sentence that holds the value, if it came from dialogue.")
    speaker: str = Field("", description="Who said that sentence. The value may well be about someone else.")
    earlier: list[SourcedValue] = Field(description="The values that this one superseded, oldest first.")


class Entity(BaseModel):
    name: str
    kind: str
    attributes: list[Attribute] = []
    relations: list[Attribute] = Field([], description="Each value names another entity.")


class Action(SourcedValue):
    owner: str
    done_seq: int | None = Field(None, description="The turn that reported it done.")


class Entities(BaseModel):
    intents: list[Attribute] = []
    entities: list[Entity] = []
    facts: list[Attribute] = Field([], description="Values that belong to no entity.")
    pending_actions: list[Action] = []
    finished_actions: list[Action] = []


def entities(history: Sequence[Fact]) -> Entities:
    """Return the current facts with their earlier values. `history` is every fact ever learned, in turn order."""
    current = CurrentFacts()
    for fact in history:
        current.add(fact)
    result = Entities()
    superseded: dict[tuple[FactKey, str], list[SourcedValue]] = {}
    for old, new in current.displaced:
        if new.done:
            result.finished_actions.append(_action(old, new.seq))
        else:
            earlier = superseded.pop((fact_key(old), old.value.casefold()), [])
            earlier.append(SourcedValue(value=old.value, seq=old.seq, author=old.author))
            superseded[fact_key(new), new.value.casefold()] = earlier

    named: dict[str, Entity] = {}
    latest_plan = max((fact.seq for fact in history if fact.label == PLAN_LABEL), default=0)
    for fact in current.facts():
        if fact.kind == "action":
            # An item that a later plan left out is neither pending nor known to be finished.
            if fact.label != PLAN_LABEL or fact.seq == latest_plan:
                result.pending_actions.append(_action(fact))
            continue
        earlier = superseded.get((fact_key(fact), fact.value.casefold()), [])
        attribute = Attribute(
            label=fact.label,
            value=fact.value,
            kind=fact.kind,
            sentence=fact.sentence,
            speaker=fact.speaker,
            seq=fact.seq,
            author=fact.author,
            earlier=earlier,
        )
        if fact.kind == "intent":
            result.intents.append(attribute)
        elif not fact.owner:
            result.facts.append(attribute)
        else:
            if not (entity := named.get(fact.owner.casefold())):
                entity = named[fact.owner.casefold()] = Entity(name=fact.owner, kind=fact.owner_kind)
            entity.kind = entity.kind or fact.owner_kind
            (entity.relations if fact.kind == "relation" else entity.attributes).append(attribute)
    result.entities = list(named.values())
    return result


def _action(fact: Fact, done_seq: int | None = None) -> Action:
    return Action(value=fact.value, owner=fact.owner, seq=fact.seq, author=fact.author, done_seq=done_seq)
