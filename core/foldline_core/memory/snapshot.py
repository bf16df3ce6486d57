"""The `Memory` that a version holds: everything remembered of a session, up to its last summarized turn.

These structs are stored as JSON and written to export files, so their field names and defaults must not change. A `seq`
is always the number of a turn.
"""

from typing import Literal

from msgspec import Struct

LOCAL = "local"
"""The author of anything that code wrote without a model. Any other author is a model's name."""
CALLER = "caller"
"""The author of a line that the caller reworded. Such a line is added when a version is read, and not stored in it."""
OUTCOME_MARK = " → "
"""What stands between the call and its outcome in a call note."""
COPY_WEIGHT = 0.35
"""The weight of a model's note that merely copies its turn. Only heavier notes get priority over quotations.

It was set by hand, just below the lowest weight that a model can give.
"""
GOAL_CHARS = 8_000
"""The longest text of a goal. The middle of a longer request is cut out."""
PLAN_LABEL = "plan item"
"""The label of an `action` fact that comes from the agent's own plan or to-do call."""

Section = Literal[
    "needs", "done", "open", "preferences", "background", "task", "finding", "changed", "failed", "verified", "next"
]
STATE_SECTIONS: tuple[Section, ...] = ("task", "finding", "changed", "failed", "verified", "next")
"""The sections in which a model describes the state of an agent's work, in the order in which they are served."""
LASTING_SECTIONS: tuple[Section, ...] = ("preferences", "open")
"""The sections whose notes still apply after their topic has ended."""
FactKind = Literal["id", "path", "amount", "date", "name", "attribute", "relation", "intent", "action"]
NoteKind = Literal[
    "summary",  # A model's own words, or a sentence that an earlier release picked.
    "words",  # A quotation of a person or of a system message.
    "pasted",  # A quotation of text that a person passed on: a document, a mail, code or output.
    "reply",  # A quotation of the assistant.
    "call",  # A call note: one line with a tool call and its outcome.
    "written",  # Text from that call's arguments that did not fit on its line.
    "detail",  # A field or an excerpt of that call's result.
    "plan",  # One item of a plan or to-do call.
]
QUOTATIONS: tuple[NoteKind, ...] = ("words", "pasted", "reply")
DETAILS: tuple[NoteKind, ...] = ("written", "detail")
Ending = Literal["", "request", "reply", "question", "call", "command"]
"""The kind of the latest turn. A `command` is a call that the assistant wrote out in the text of its reply."""
AT_WORK: tuple[Ending, ...] = ("call", "command")
"""The endings which mean that the agent is in the middle of a tool loop."""
Key = tuple[int, int]
"""The `(seq, part)` that identifies a note made by code."""


class Note(Struct, frozen=True, omit_defaults=True):
    """One entry of the log: a quotation, a call note or one of its details, a plan item, or a model's note."""

    text: str
    seq: int
    section: Section
    """The section that a model chose. Notes made by code are always `background`."""
    weight: float = 0.5
    """The note's importance from 0 to 1, before any discount for age. Light notes go first when room is short."""
    speaker: str = ""
    """Who spoke. In a detail, this is the label instead, such as the name of a field."""
    date: str = ""
    author: str = LOCAL
    kind: NoteKind = "summary"
    part: int = 0
    """The note's position in its turn, from 1, or 0 for a `summary`. A gap means that words were left out."""
    more: bool = False
    """Whether the turn continues after this quotation. In a detail, whether it is an excerpt and not a field."""
    needs: tuple[Key, ...] = ()
    """The note's frames: the notes without which it would be misread, such as the question that it answers."""
    revises: tuple[Key, ...] = ()
    """Earlier notes that this one may correct. None of them is ever served without this one."""
    resembles: tuple[Key, ...] = ()
    """Earlier notes that may be about the same thing.

    This link is weaker than `revises`: the earlier note brings this one along only if it was chosen on its own merit,
    and not as the companion of a third.
    """
    about: tuple[str, ...] = ()
    """The files, commands and ids by which later calls are matched with this call note or detail.

    A plan item keeps its id and its state here.
    """
    claim: Literal["", "instructions", "test"] = ""
    """Marks standing instructions and the latest test result, which each have a reserved share of the room."""
    is_change: bool = False
    """Whether the call changed something, or may have because its tool is unknown."""
    repeats: int = 0
    """How many earlier turns with the same wording were dropped in favour of this one."""
    also: tuple[int, ...] = ()
    """In a model's note, the turns that it cites besides `seq`. They are all earlier."""
    written: int = 0
    """In a model's note, the last turn that the model had read when it wrote the note."""

    @property
    def key(self) -> Key:
        return self.seq, self.part


class Fact(Struct, frozen=True, omit_defaults=True):
    """A labelled value. Facts with the same owner form an entity, and an `action` fact is something to be done."""

    label: str
    value: str
    seq: int
    kind: FactKind
    owner: str = ""
    owner_kind: str = ""
    many: bool = False
    """Whether the label can have several values at once, so that a newer one does not supersede this one."""
    weight: float = 0.5
    author: str = LOCAL
    done: bool = False
    """In the fact history, marks that the pending action with this owner and value was finished in this turn."""
    sentence: str = ""
    """The sentence in which code found the value. Code stores it because it cannot tell whose value this is."""
    speaker: str = ""


class Pin(Struct, frozen=True, omit_defaults=True):
    """Whole sentences that a user stressed, kept word for word.

    The reasons `confirmed` and `completed` occur only in memories that earlier releases stored.
    """

    id: str
    text: str
    seq: int
    reason: Literal["stressed", "confirmed", "completed"]
    key: str = ""
    speaker: str = ""
    date: str = ""


class Goal(Struct, frozen=True, omit_defaults=True):
    """A user's request that the agent is working on."""

    text: str
    seq: int
    conflicts: bool = False
    """Whether a model found that this sub-goal goes against the goal."""
    speaker: str = ""
    date: str = ""
    """`speaker` and `date` are set only if a worker quoted the request, in which case the log has its words too."""
    steps: int = 0
    """How many rounds of tool calls the agent has made for this request."""


class Topic(Struct, frozen=True, omit_defaults=True):
    """The archive of a finished topic, which covers the turns `first` to `last`. It may merge `count` old topics."""

    first: int
    last: int
    title: str
    notes: tuple[Note, ...] = ()
    author: str = LOCAL
    count: int = 1


class Memory(Struct, frozen=True, omit_defaults=True):
    """Everything remembered of the turns up to `through_seq`."""

    through_seq: int = 0
    goal: Goal | None = None
    former_goals: tuple[Goal, ...] = ()
    subgoal: Goal | None = None
    """The latest request, until it replaces the goal or is dropped."""
    pins: tuple[Pin, ...] = ()
    topics: tuple[Topic, ...] = ()
    working: tuple[Note, ...] = ()
    """The notes of the open topic."""
    facts: tuple[Fact, ...] = ()
    """The current facts that a model or an earlier release found. The store's fact history has all the others."""
    released: tuple[int, ...] = ()
    """The latest turns whose pins were removed on purpose, in order, so that an audit does not restore them."""
    ending: Ending = ""
    """The kind of the last summarized turn, which the next turn may answer or interrupt."""
    secrets: tuple[tuple[int, int], ...] = ()
    """Fingerprints of the latest secrets, by which they are masked when they come up again."""
    forgotten: tuple[tuple[int, int], ...] = ()
    """Fingerprints of all the values that the user asked to have forgotten. They are masked as secrets are."""
    unread_from: int = 0
    """The first summarized turn that a model has yet to read, or 0 if there is none."""
    withheld_through: int = 0
    """The last turn that may hold a forgotten value. A fold serves no turn up to here verbatim."""
    # Only earlier releases wrote these three. They remain so that an old version reads back as it was stored.
    superseded: tuple[int, ...] = ()
    last_reply: str = ""
    subject: str = ""

    @property
    def masks(self) -> tuple[tuple[int, int], ...]:
        """The fingerprints of every value that must be masked."""
        return (*self.forgotten, *self.secrets)

    @property
    def read_through(self) -> int:
        """The last summarized turn that is not waiting for a model to read it."""
        return self.unread_from - 1 if self.unread_from else self.through_seq

    @property
    def notes(self) -> tuple[Note, ...]:
        """All notes: those of the finished topics, then those of the open one."""
        return (*(note for topic in self.topics for note in topic.notes), *self.working)
