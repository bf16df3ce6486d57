"""The part of a memory that a model may act on, as the numbered lines of a prompt."""

from collections.abc import Iterable, Sequence

from foldline_core.language.tokens import counter
from foldline_core.memory.snapshot import LOCAL, Fact, Memory, Note, Pin
from foldline_worker.llm.prompts import as_data

Entry = Note | Fact | Pin

FRAMING_TOKENS = 8


def entries_of(memory: Memory) -> list[Entry]:
    """In the order in which they were written, so that the start of the list stays in the provider's cache."""
    notes = [note for note in memory.notes if not note.part]
    entries: list[Entry] = [*memory.pins, *notes, *(fact for fact in memory.facts if fact.author != LOCAL)]
    return sorted(entries, key=written_at)


def written_at(entry: Entry) -> int:
    """The last turn that its author had read."""
    return max(entry.seq, entry.written) if isinstance(entry, Note) else entry.seq


def wording(entry: Entry) -> str:
    return f"{entry.owner} {entry.label}: {entry.value}".strip() if isinstance(entry, Fact) else entry.text


def turns_of(entry: Entry) -> tuple[int, ...]:
    return (*entry.also, entry.seq) if isinstance(entry, Note) else (entry.seq,)


def tokens_of(entries: Iterable[Entry]) -> int:
    return sum(counter()(wording(entry)) + FRAMING_TOKENS for entry in entries)


def best_within(entries: Sequence[Entry], tokens: int) -> list[Entry]:
    """In their order, those that new turns are most likely to settle or correct: open ones, weighty ones, new ones."""
    chosen = set()
    for entry in sorted(entries, key=_urgency, reverse=True):
        if (cost := tokens_of([entry])) <= tokens:
            tokens -= cost
            chosen.add(entry)
    return [entry for entry in entries if entry in chosen]


def is_pending(entry: Entry) -> bool:
    if isinstance(entry, Note):
        return entry.section in ("open", "next")
    return isinstance(entry, Fact) and entry.kind == "action"


def show_entry(number: int, entry: Entry) -> str:
    if isinstance(entry, Note):
        sort: str = entry.section
    else:
        sort = entry.kind if isinstance(entry, Fact) else "pin"
    return f"{number}. {sort} #{','.join(map(str, turns_of(entry)))}: {as_data(wording(entry))}"


def _urgency(entry: Entry) -> tuple[bool, float, int]:
    return is_pending(entry), 1 if isinstance(entry, Pin) else entry.weight, entry.seq
