"""Applies an audit's findings to a memory."""

from collections.abc import Sequence

from msgspec.structs import replace

from foldline_core.language.echoes import mask_echoes
from foldline_core.memory.findings import Finding
from foldline_core.memory.snapshot import Memory
from foldline_worker.summarizers.revising import revised


def repair(memory: Memory, findings: Sequence[Finding]) -> Memory:
    """Return the memory with the findings applied. It may be a later version than the one that was audited."""
    # Notes are matched by key and text, since a later version may have changed their weights.
    wrong = {(note.key, note.text) for finding in findings if (note := finding.remove_note)}
    gone: set[object] = {note for note in memory.notes if (note.key, note.text) in wrong}
    gone.update(entry for finding in findings for entry in (finding.remove_fact, finding.remove_pin) if entry)
    held = {(note.key, note.text) for note in memory.notes}
    # If a later version has already replaced a note, the audit's correction of it is out of date.
    current = [f for f in findings if not f.remove_note or (f.remove_note.key, f.remove_note.text) in held]
    # The user may have asked for a value to be forgotten while the audit was running.
    notes = [replace(n, text=mask_echoes(n.text, memory.masks)) for finding in current if (n := finding.add_note)]
    return revised(memory, gone, notes, [finding.add_pin for finding in findings if finding.add_pin])
