"""The entries that a model may replace or retire: pins, and the notes and facts that a model wrote.

A prompt lists them by number. Quotations and call notes are not among them, so a model cannot alter those.
"""

from collections.abc import Iterable, Sequence

from foldline_core.language.tokens import counter
from foldline_core.memory.snapshot import LOCAL, Fact, Memory, Note, Pin
from foldline_worker.llm.prompts import as_data

Entry = Note | Fact | Pin

FRAMING_TOKENS = 8
"""An estimate of what an entry's number, section and turns add to its text in a prompt."""


def entries_of(memory: Memory) -> list[Entry]:
    """Return the entries in the order in which they were written, which keeps a prompt's start cacheable."""
    notes = [note for note in memory.notes if not note.part]
    entries: list[Entry] = [*memory.pins, *notes, *(fact for fact in memory.facts if fact.author != LOCAL)]
    return sorted(entries, key=written_at)


def written_at(entry: Entry) -> int:
    """Return the last turn that the entry's author had read."""
    return max(entry.seq, entry.written) if isinstance(entry, Note) else entry.seq


def wording(entry: Entry) -> str:
    """Return the entry as plain text."""
    return f"{entry.owner} {entry.label}: {entry.value}".strip() if isinstance(entry, Fact) else entry.text


def turns_of(entry: Entry) -> tuple[int, ...]:
    """Return the turns that the entry cites."""
    return (*entry.also, entry.seq) if isinstance(entry, Note) else (entry.seq,)


def tokens_of(entries: Iterable[Entry]) -> int:
    """Estimate the tokens that these entries take in a prompt."""
    return sum(counter()(wording(entry)) + FRAMING_TOKENS for entry in entries)


def best_within(entries: Sequence[Entry], tokens: int) -> list[Entry]:
    """Return the entries that fit in `tokens`, in their original order.

    Those that new turns are most likely to settle or correct are chosen first: pending, then heavy, then recent ones.
    """
    chosen = set()
    for entry in sorted(entries, key=_urgency, reverse=True):
        if (cost := tokens_of([entry])) <= tokens:
            tokens -= cost
            chosen.add(entry)
    return [entry for entry in entries if entry in chosen]


def is_pending(entry: Entry) -> bool:
    """Return whether the entry describes something that is still to be done."""
    if isinstance(entry, Note):
        return entry.section in ("open", "next")
    return isinstance(entry, Fact) and entry.kind == "action"


def show_entry(number: int, entry: Entry) -> str:
    """Return the entry as a line of a prompt, such as `3. open #12,14: Renew the passport.`"""
    if isinstance(entry, Note):
        category: str = entry.section
    elif isinstance(entry, Fact):
        category = entry.kind
    else:
        category = "pin"
    turns = ",".join(map(str, turns_of(entry)))
    return f"{number}. {category} #{turns}: {as_data(wording(entry))}"


def _urgency(entry: Entry) -> tuple[bool, float, int]:
    return is_pending(entry), 1 if isinstance(entry, Pin) else entry.weight, entry.seq
