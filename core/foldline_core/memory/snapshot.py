"""What a version holds: the whole memory of a session up to its fold line. This is a stored format."""

from typing import Literal

from msgspec import Struct

LOCAL = "local"
"""The author of whatever code wrote with no model."""
COPY_WEIGHT = 0.35
"""Of a model's note that only copies its turn. Any weightier note has first claim on the room."""
GOAL_CHARS = 8_000
"""Of a longer request, the goal holds the two ends."""
PLAN_LABEL = "plan item"
"""The label of an action that comes from an agent's own plan or to-do call."""

Section = Literal[
    "needs", "done", "open", "preferences", "background", "task", "finding", "changed", "failed", "verified", "next"
]
STATE_SECTIONS: tuple[Section, ...] = ("task", "finding", "changed", "failed", "verified", "next")
"""A model's notes in these sections are the state of an agent's work."""
LASTING_SECTIONS: tuple[Section, ...] = ("preferences", "open")
"""Their notes stay in force when their topic ends."""
FactKind = Literal["id", "path", "amount", "date", "name", "attribute", "relation", "intent", "action"]
NoteKind = Literal[
    "summary",  # A model's own words, or a sentence that an earlier release picked.
    "words",  # A quotation of a person or of a system message.
    "pasted",  # A quotation of text that a person passed on: a document, a mail, code or output.
    "reply",  # A quotation of the assistant.
    "call",  # The record of a call, with its outcome.
    "written",  # More of that call's arguments.
    "detail",  # More of its result.
    "plan",  # The items of a plan or to-do call.
]
QUOTATIONS: tuple[NoteKind, ...] = ("words", "pasted", "reply")
DETAILS: tuple[NoteKind, ...] = ("written", "detail")
Ending = Literal["", "request", "reply", "question", "call", "command"]
"""What the assistant or the user did last. A `command` is a call that the assistant wrote out in its reply."""
AT_WORK: tuple[Ending, ...] = ("call", "command")
Key = tuple[int, int]
"""Names a note that code made, by its turn and its part."""


class Note(Struct, frozen=True, omit_defaults=True):
    """One entry of the log: a quotation, the record of a call, or a model's note."""

    text: str
    seq: int
    section: Section
    """Only a model sorts its notes. Code files all of its own under `background`."""
    weight: float = 0.5
    """From 0 to 1, before any discount for age: the lightest notes go first when room is short."""
    speaker: str = ""
    date: str = ""
    author: str = LOCAL
    kind: NoteKind = "summary"
    part: int = 0
    """Its place in the turn, from 1. Between quotations whose parts are not neighbours, words were left out."""
    more: bool = False
    """The turn goes on after this quotation, or a detail is one passage of a longer text."""
    needs: tuple[Key, ...] = ()
    """The notes without which this one would be misread, such as the question that it answers."""
    revises: tuple[Key, ...] = ()
    """Earlier notes that this one may correct. None of them is ever kept without this one."""
    resembles: tuple[Key, ...] = ()
    """Earlier notes that may be about the same thing. One that is kept for its own sake brings this one along."""
    about: tuple[str, ...] = ()
    """Of a call or a detail: the files, commands and ids by which later calls are matched with it."""
    claim: Literal["", "instructions", "test"] = ""
    """Standing instructions, and the latest test result, have a share of the room to themselves."""
    is_change: bool = False
    """Of a call: it changed something, or its tool is unknown and may have."""
    repeats: int = 0
    """How many earlier turns with the same wording were dropped in favour of this one."""
    also: tuple[int, ...] = ()
    """Of a model's note: the earlier turns that it rests on too."""
    written: int = 0
    """Of a model's note: the last turn that the model had read."""

    @property
    def key(self) -> Key:
        return self.seq, self.part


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
    sentence: str = ""
    """Of a value that code found in dialogue: the sentence that holds it, in place of a guessed owner."""
    speaker: str = ""


class Pin(Struct, frozen=True, omit_defaults=True):
    """Whole sentences that a user stressed. Only earlier releases made pins for the other two reasons."""

    id: str
    text: str
    seq: int
    reason: Literal["stressed", "confirmed", "completed"]
    key: str = ""
    speaker: str = ""
    date: str = ""


class Goal(Struct, frozen=True, omit_defaults=True):
    text: str
    seq: int
    conflicts: bool = False
    """Of a sub-goal: a model found that it goes against the goal."""
    speaker: str = ""
    date: str = ""
    """The speaker and the day are set where code quoted the request, whose words are then in the log too."""
    steps: int = 0
    """How many rounds of calls the agent has made since."""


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
    """The notes of the open topic."""
    facts: tuple[Fact, ...] = ()
    """The current values that a model found, or an earlier release did. The store's record has every fact."""
    released: tuple[int, ...] = ()
    """The latest turns whose pins were let go on purpose, in order, so that an audit does not miss them."""
    ending: Ending = ""
    """What the last folded turn was, which the next one may answer or interrupt."""
    secrets: tuple[tuple[int, int], ...] = ()
    """Fingerprints of the latest secrets named, by which their echoes are masked."""
    forgotten: tuple[tuple[int, int], ...] = ()
    """Likewise, of all the values that the user asked to have forgotten."""
    unread_from: int = 0
    """The first folded turn that still waits for a model, or 0 if none does."""
    withheld_through: int = 0
    """The turns up to here may hold a value that the user asked to have forgotten, so no fold serves them whole."""
    superseded: tuple[int, ...] = ()
    last_reply: str = ""
    subject: str = ""
    """Earlier releases wrote these three. They are kept so that an old version reads back as it was stored."""

    @property
    def masks(self) -> tuple[tuple[int, int], ...]:
        return (*self.forgotten, *self.secrets)

    @property
    def read_through(self) -> int:
        """The last turn that does not wait for a model."""
        return self.unread_from - 1 if self.unread_from else self.through_seq

    @property
    def notes(self) -> tuple[Note, ...]:
        """Of the archives, then of the open topic."""
        return (*(note for topic in self.topics for note in topic.notes), *self.working)
