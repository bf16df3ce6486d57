"""Checks a note that a model proposed, and turns it into a `Note`.

A model never rewrites the whole memory. It adds notes and names the ones that they replace. What it leaves alone
therefore cannot drift, and it is paid only for new output.
"""

from collections.abc import Sequence

from msgspec import Struct

from foldline_core.language.tokens import counter
from foldline_core.memory.snapshot import COPY_WEIGHT, Note, Pin, Section
from foldline_worker.llm.prompts import from_data
from foldline_worker.summarizers.model.entries import Entry, turns_of, wording
from foldline_worker.summarizers.model.sources import Sources
from foldline_worker.summarizers.model.transcript import Line

WEIGHTS = {1: 0.4, 2: 0.6, 3: 0.9}
"""The `Note.weight` for each level of importance that a model can give.

They were set by hand on the scale of `quoting/weights.py`, so that even a minor note outranks a plain statement.
"""
INSTRUCTION_SECTIONS: tuple[Section, ...] = ("needs", "preferences", "task")
"""The sections that an agent takes as instructions. To resist prompt injection, they must come from a person."""
TOOL_SPEAKER = "tool"
LONGEST_NOTE_TOKENS = 120
"""Set by hand at several times the length that the prompt asks for, so that only runaway notes fail."""
MOST_TURNS = 6
"""A note keeps only this many of its latest turns, or repeated merging would grow the list without limit."""


class ItemError(Exception):
    """One item of an answer failed its check. The message is for the model only, and may quote the item."""


class ProposedNote(Struct):
    """A note as the model gives it. `replaces` holds the numbers of entries in the prompt."""

    section: Section
    turns: list[int]
    text: str
    weight: int = 2
    replaces: list[int] = []


def checked_note(
    proposal: ProposedNote, replaced: Sequence[Entry], shown: Sequence[Entry], sources: Sources, author: str
) -> Note:
    """Return the proposal as a note, or raise ItemError if the input does not support it.

    `replaced` holds the entries that it replaces, and `shown` all the entries in the prompt.
    """
    text = from_data(proposal.text)
    if not text or counter()(text) > LONGEST_NOTE_TOKENS:
        raise ItemError("it is empty or too long")
    known = {line.seq for line in sources.lines}.union(*map(turns_of, shown))
    seqs = sorted(known.intersection(proposal.turns))
    if not seqs and (closest := sources.closest(text)):
        seqs = [closest.seq]
    if not seqs:
        raise ItemError("it names no turn that was shown")
    # A note inherits the turns of the entries that it replaces, so that it is never placed before them in the log.
    seqs = sorted({*seqs, *(old.seq for old in replaced)})[-MOST_TURNS:]
    cited = [entry for entry in shown if entry in replaced or entry.seq in seqs]
    if fault := sources.fault(text, seqs, " ".join(map(wording, cited))):
        raise ItemError(fault)

    lines = sources.of(seqs)
    section, speaker = _attribution(proposal.section, text, cited, lines, sources)
    dates = [*(old.date for old in cited if isinstance(old, Note)), *(line.date for line in lines)]
    # A copy of a turn's words adds nothing to the quotations, and must not push them out.
    is_copy = any(text.rstrip(".。") in from_data(line.text) for line in lines)
    level = min(max(proposal.weight, 1), 3)
    own_weight = COPY_WEIGHT if is_copy and section != "preferences" else WEIGHTS[level]
    # A note weighs at least as much as those it replaces, so that it is not evicted where they would have stayed.
    weight = max([own_weight, *(old.weight for old in replaced if isinstance(old, Note))])
    return Note(
        text,
        seqs[-1],
        section,
        weight=weight,
        speaker=speaker,
        date=max(dates, default=""),
        author=author,
        also=tuple(seqs[:-1]),
        written=sources.lines[-1].seq,
    )


def _attribution(
    section: Section, text: str, cited: Sequence[Entry], lines: Sequence[Line], sources: Sources
) -> tuple[Section, str]:
    """Return a note's section and speaker. An instruction that no person gave is demoted to `background`."""
    if section in INSTRUCTION_SECTIONS:
        instructions = [
            wording(entry) for entry in cited if not isinstance(entry, Note) or entry.section in INSTRUCTION_SECTIONS
        ]
        if sources.is_mostly_from_tools(text, instructions):
            return "background", TOOL_SPEAKER
        if not instructions and not any(line.by_principal for line in lines):
            section = "background"
    if section == "background" and _is_from_tool(cited, [line.kind for line in lines]):
        return section, TOOL_SPEAKER
    return section, ""


def may_overrule(seqs: Sequence[int], old: Entry, sources: Sources) -> bool:
    """Return whether these turns may end the entry. Only a person's words can end a pin or a preference."""
    is_rule = old.section == "preferences" if isinstance(old, Note) else isinstance(old, Pin)
    return not is_rule or any(line.by_principal and line.seq >= old.seq for line in sources.of(seqs))


def _is_from_tool(cited: Sequence[Entry], kinds: Sequence[str]) -> bool:
    """Return whether a note rests on tool output, directly or through another note, and on no user's turn."""
    noted = any(isinstance(entry, Note) and entry.speaker == TOOL_SPEAKER for entry in cited)
    return (noted or "output" in kinds) and "request" not in kinds
