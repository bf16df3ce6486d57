"""Applies an audit's findings to a memory."""

from collections.abc import Sequence

from msgspec.structs import replace

from foldline_core.language.echoes import mask_echoes
from foldline_core.memory.findings import Finding
from foldline_core.memory.snapshot import Memory
from foldline_worker.summarizers.revising import revised


def repair(memory: Memory, findings: Sequence[Finding]) -> Memory:
    """An entry is known by its turn and its words, since a later fold may have changed its weight."""
    wrong = {(note.key, note.text) for finding in findings if (note := finding.remove_note)}
    gone: set[object] = {note for note in memory.notes if (note.key, note.text) in wrong}
    gone.update(entry for finding in findings for entry in (finding.remove_fact, finding.remove_pin) if entry)
    held = {(note.key, note.text) for note in memory.notes}
    # The correction of a note that a later fold has replaced is out of date too.
    current = [f for f in findings if not f.remove_note or (f.remove_note.key, f.remove_note.text) in held]
    # The user may have asked for a value to be forgotten while the audit was running.
    notes = [replace(n, text=mask_echoes(n.text, memory.masks)) for finding in current if (n := finding.add_note)]
    return revised(memory, gone, notes, [finding.add_pin for finding in findings if finding.add_pin])
