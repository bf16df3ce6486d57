"""Merges the facts of one user's sessions, and notes the session that each value came from."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace
from pydantic import BaseModel

from foldline_core.limits import SEQ
from foldline_core.memory.entities import Action, Attribute, Entity, SourcedValue, entities
from foldline_core.memory.snapshot import Fact


class UserValue(SourcedValue):
    session: str


class UserAttribute(Attribute):
    session: str
    earlier: list[UserValue]  # type: ignore[assignment]


class UserEntity(Entity):
    attributes: list[UserAttribute]  # type: ignore[assignment]
    relations: list[UserAttribute]  # type: ignore[assignment]


class UserAction(Action):
    session: str
    done_session: str | None = None


class UserEntities(BaseModel):
    intents: list[UserAttribute]
    entities: list[UserEntity]
    facts: list[UserAttribute]
    pending_actions: list[UserAction]
    finished_actions: list[UserAction]


def user_entities(facts: Mapping[str, Sequence[Fact]]) -> UserEntities:
    """Merge sessions' facts.

    `facts` maps each session's id to its facts in turn order, with the oldest session first.
    """
    ids, stride = list(facts), SEQ + 1
    # Renumber the facts as one long conversation, so that newer ones replace older ones as they do within a session.
    joined = [replace(fact, seq=place * stride + fact.seq) for place, id in enumerate(ids) for fact in facts[id]]

    def sourced(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(sourced, value))
        if not isinstance(value, dict):
            return value
        fields = {name: sourced(field) for name, field in value.items()}
        for seq, session in (("seq", "session"), ("done_seq", "done_session")):
            if fields.get(seq):
                fields[session], fields[seq] = ids[fields[seq] // stride], fields[seq] % stride
        return fields

    return UserEntities.model_validate(sourced(entities(joined).model_dump()))
