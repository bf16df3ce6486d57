"""The audit that needs no model: every quotation and pin must match its turn, and no pin or correction may be lost.

It quotes the raw turns afresh, and compares the result with the stored memory.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from foldline_core.language.cues import cues_in
from foldline_core.language.secrets import MASK
from foldline_core.language.sentences import ELLIPSIS, start_of
from foldline_core.memory.findings import Finding
from foldline_core.memory.snapshot import LOCAL, QUOTATIONS, Memory, Note, Pin
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Text
from foldline_worker.audit.repair import repair
from foldline_worker.summarizers.brief import Brief
from foldline_worker.summarizers.quoting import quote
from foldline_worker.summarizers.quoting.pins import is_restated
from foldline_worker.summarizers.releases import is_released

QUOTE_CHARS = 160
"""The longest quotation in the message of a finding."""

_GAP = re.compile(f"{re.escape(MASK)}|{ELLIPSIS}")


def check_quotations(memory: Memory, turns: Sequence[Turn], brief: Brief) -> list[Finding]:
    """Return the faults of `memory` in one span of raw turns that it has summarized.

    An ordinary quotation that is missing is no fault, since it may have been evicted for lack of room.
    """
    by_seq = {turn.seq: turn for turn in turns}
    earlier = tuple(note for note in memory.notes if note.part and note.seq < turns[0].seq)
    # Calls and results take the longest to quote, and none of these checks needs them.
    spoken = [turn for turn in turns if turn.kind != "output" and not turn.message.calls]
    before = Memory(through_seq=turns[0].seq - 1, working=earlier, secrets=memory.secrets, forgotten=memory.forgotten)
    fresh, _ = quote(before, spoken, brief)
    wrong = [*_misquotations(memory, fresh, by_seq), *_wrong_pins(memory, fresh, by_seq)]
    held: list[Note | Pin] = [*memory.notes, *memory.pins]
    if any(_is_from_earlier_release(entry) for entry in held if entry.seq in by_seq):
        return wrong
    repaired = repair(memory, wrong)
    return [*wrong, *_lost_pins(repaired, fresh), *_lost_corrections(repaired, fresh)]


def is_said_in(text: str, turn: Turn) -> bool:
    """Return whether the turn has this text word for word, apart from whitespace, masked secrets and ellipses."""
    said = _plain(" ".join(part.text for part in turn.message.parts if isinstance(part, Text)))
    position = 0
    for piece in map(_plain, _GAP.split(text)):
        if (position := said.find(piece, position)) < 0:
            return False
        position += len(piece)
    return True


def in_quotes(text: str) -> str:
    """Return the start of the text in quotation marks, for a message."""
    return f'"{start_of(text, QUOTE_CHARS)}"'


def _plain(text: str) -> str:
    return "".join(text.replace("\0", "").split())


def _is_from_earlier_release(entry: Note | Pin) -> bool:
    """Return whether an earlier release made the entry. It chose by other rules, so what it omitted is not lost."""
    return not entry.speaker if isinstance(entry, Pin) else entry.author == LOCAL and not entry.part


def _misquotations(memory: Memory, fresh: Memory, turns: dict[int, Turn]) -> Iterator[Finding]:
    requoted = {note.key: note for note in fresh.working}
    for note in memory.notes:
        turn = turns.get(note.seq)
        if turn is None or turn.clipped or note.kind not in QUOTATIONS:
            continue
        if (note.kind == "reply") != (turn.kind == "reply") or not is_said_in(note.text, turn):
            right = requoted.get(note.key)
            text = f"The quotation {in_quotes(note.text)} is not what turn {note.seq} says."
            yield Finding(
                "contradicted" if right else "unsupported",
                serious=True,
                text=text,
                seq=note.seq,
                remove_note=note,
                add_note=right,
            )


def _wrong_pins(memory: Memory, fresh: Memory, turns: dict[int, Turn]) -> Iterator[Finding]:
    requoted = {pin.id: pin for pin in fresh.pins}
    for pin in memory.pins:
        turn = turns.get(pin.seq)
        if turn and pin.speaker and not turn.clipped and not is_said_in(pin.text, turn):
            right = requoted.get(pin.id)
            text = f"The pin {in_quotes(pin.text)} is not what turn {pin.seq} says."
            yield Finding(
                "contradicted" if right else "unsupported",
                serious=True,
                text=text,
                seq=pin.seq,
                remove_pin=pin,
                add_pin=right,
            )


def _lost_pins(memory: Memory, fresh: Memory) -> Iterator[Finding]:
    for pin in fresh.pins:
        is_held = any(pin.id == held.id or is_restated(pin, held) for held in memory.pins)
        if not is_held and not is_released(memory, pin.seq):
            text = f"The pin {in_quotes(pin.text)} was lost."
            yield Finding("missing", serious=True, text=text, seq=pin.seq, add_pin=pin)


def _lost_corrections(memory: Memory, fresh: Memory) -> Iterator[Finding]:
    """Yield a finding for each correction that is missing while the words that it corrects are still held."""
    held = {note.key for note in memory.notes if note.part}
    for note in fresh.working:
        corrected = sorted(held.intersection(note.revises))
        if note.kind == "words" and note.key not in held and corrected and "correction" in cues_in(note.text):
            held.add(note.key)
            text = f"{in_quotes(note.text)} was lost, and may correct turn {corrected[-1][0]}."
            yield Finding("missing", serious=True, text=text, seq=note.seq, add_note=replace(note, repeats=0))
