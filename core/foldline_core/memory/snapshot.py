"""What a version holds: the whole memory of a session up to its fold line. This is a stored format."""

from typing import Literal

from msgspec import Struct

LOCAL = "local"
"""The author of whatever code wrote with no model."""

Section = Literal["needs", "done", "open", "preferences", "background"]
LASTING_SECTIONS: tuple[Section, ...] = ("preferences", "open")
"""Their notes stay in force when their topic ends."""
FactKind = Literal["id", "path", "amount", "date", "name", "attribute", "relation", "intent", "action"]


class Note(Struct, frozen=True, omit_defaults=True):
    """One line of a summary."""

    text: str
    seq: int
    section: Section
    weight: float = 0.5
    """From 0 to 1, before any discount for age: what goes last when room is short."""
    speaker: str = ""
    date: str = ""
    author: str = LOCAL


class Fact(Struct, frozen=True, omit_defaults=True):
    """A value with its label. Facts with one owner make an entity; `action` is one still to be done."""

    label: str
    value: str
    seq: int
    kind: FactKind
    owner: str = ""
    owner_kind: str = ""
    many: bool = False
    """The label lists several values, so a newer one does not supersede this one."""
    weight: float = 0.5
    author: str = LOCAL
    done: bool = False
    """Of an action, in the record: the pending one with this owner and value was finished in this turn."""


class Pin(Struct, frozen=True, omit_defaults=True):
    """Words from a turn that a worker found worth keeping exactly."""

    id: str
    text: str
    seq: int
    reason: Literal["stressed", "confirmed", "completed"]
    key: str = ""


class Goal(Struct, frozen=True, omit_defaults=True):
    text: str
    seq: int
    conflicts: bool = False
    """Of a sub-goal: it goes against the goal."""


class Topic(Struct, frozen=True, omit_defaults=True):
    """A finished topic's archive, or `count` old ones rolled into one."""

    first: int
    last: int
    title: str
    notes: tuple[Note, ...] = ()
    author: str = LOCAL
    count: int = 1


class Memory(Struct, frozen=True, omit_defaults=True):
    through_seq: int = 0
    goal: Goal | None = None
    former_goals: tuple[Goal, ...] = ()
    subgoal: Goal | None = None
    pins: tuple[Pin, ...] = ()
    topics: tuple[Topic, ...] = ()
    working: tuple[Note, ...] = ()
    """The summary of the open topic."""
    facts: tuple[Fact, ...] = ()
    """Current values only. Every value ever learned is in the store's record."""
    last_reply: str = ""
    """The end of the reply just before the fold line, which the next request may answer or confirm. Never served."""
    subject: str = ""
    """The name that "it" stands for at the fold line. Never served."""
    released: tuple[int, ...] = ()
    """The latest turns from which something was let go on purpose, in order, so that an audit does not miss it."""
    superseded: tuple[int, ...] = ()
    """Likewise, the latest turns that gave a value which has since been replaced, or a task since done."""

    @property
    def notes(self) -> tuple[Note, ...]:
        """Of the archives, then of the working summary."""
        return (*(note for topic in self.topics for note in topic.notes), *self.working)
