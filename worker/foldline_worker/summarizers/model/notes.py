"""From a note that a model proposed to one that may enter the memory.

A model never rewrites the memory. It adds notes and names those that they replace, so what it leaves alone cannot
drift, and its output, which costs the most, is only what is new.
"""

from collections.abc import Sequence

from msgspec import Struct

from foldline_core.language.tokens import counter
from foldline_core.memory.snapshot import COPY_WEIGHT, Note, Pin, Section
from foldline_worker.llm.prompts import from_data
from foldline_worker.summarizers.model.entries import Entry, turns_of, wording
from foldline_worker.summarizers.model.sources import Sources

WEIGHTS = {1: 0.4, 2: 0.6, 3: 0.9}
ORDERS: tuple[Section, ...] = ("needs", "preferences", "task")
"""Only a person can be the source of a note in these sections."""
TOOL_SPEAKER = "tool"
LONGEST_NOTE_TOKENS = 120
MOST_TURNS = 6


class ItemError(Exception):
    """One item of an answer fails its check. The message goes to the model, and may quote the item."""


class ProposedNote(Struct):
    section: Section
    turns: list[int]
    text: str
    weight: int = 2
    replaces: list[int] = []


def checked_note(
    proposal: ProposedNote, olds: Sequence[Entry], shown: Sequence[Entry], sources: Sources, author: str
) -> Note:
    """`olds` are the entries that it replaces, and `shown` all those in the prompt. Raises ItemError."""
    text = from_data(proposal.text)
    if not text or counter()(text) > LONGEST_NOTE_TOKENS:
        raise ItemError("it is empty or too long")
    known = {line.seq for line in sources.lines}.union(*map(turns_of, shown))
    seqs = sorted(known.intersection(proposal.turns))
    if not seqs and (closest := sources.closest(text)):
        seqs = [closest.seq]
    if not seqs:
        raise ItemError("it names no turn that was shown")
    # A note that takes the place of others rests on their turns too, and stands after them.
    seqs = sorted({*seqs, *(old.seq for old in olds)})[-MOST_TURNS:]
    cited = [entry for entry in shown if entry in olds or entry.seq in seqs]
    if fault := sources.fault(text, seqs, " ".join(map(wording, cited))):
        raise ItemError(fault)

    lines, section, speaker = sources.of(seqs), proposal.section, ""
    if section in ORDERS:
        orders = [wording(entry) for entry in cited if not isinstance(entry, Note) or entry.section in ORDERS]
        if sources.is_tool_talk(text, orders):
            section, speaker = "background", TOOL_SPEAKER
        elif not orders and not any(line.by_principal for line in lines):
            section = "background"
    if section == "background" and _is_from_tool(cited, [line.kind for line in lines]):
        speaker = TOOL_SPEAKER
    dates = [*(old.date for old in cited if isinstance(old, Note)), *(line.date for line in lines)]
    # A copy of a turn's words adds nothing to the quotations, and must not push them out.
    is_copy = any(text.rstrip(".。") in from_data(line.text) for line in lines)
    own = COPY_WEIGHT if is_copy and section != "preferences" else WEIGHTS[min(max(proposal.weight, 1), 3)]
    # It weighs no less than what it replaces, so that it is not evicted where that would have stayed.
    weight = max([own, *(old.weight for old in olds if isinstance(old, Note))])
    written = sources.lines[-1].seq
    return Note(
        text, seqs[-1], section, weight, speaker, max(dates, default=""), author, also=tuple(seqs[:-1]), written=written
    )


def may_overrule(seqs: Sequence[int], old: Entry, sources: Sources) -> bool:
    """Only a person lifts a person's rule."""
    is_rule = old.section == "preferences" if isinstance(old, Note) else isinstance(old, Pin)
    return not is_rule or any(line.by_principal and line.seq >= old.seq for line in sources.of(seqs))


def _is_from_tool(cited: Sequence[Entry], kinds: Sequence[str]) -> bool:
    noted = any(isinstance(entry, Note) and entry.speaker == TOOL_SPEAKER for entry in cited)
    return (noted or "output" in kinds) and "request" not in kinds
