"""Digests of unified diffs: which files changed and by how much, then where, then the changed lines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from foldline_core.digests.draft import Draft, best_lines, counted
from foldline_core.digests.focus import Focus, relevance

FILE, HUNK, CHANGE, CONTEXT = 10.0, 5.0, 4.0, 1.0
"""The score of each kind of line. Scores fall along a file, so that every file gets its first changes in."""
FADE = 0.02
GENERATED_SHARE = 0.2

_HUNK = re.compile(r"@@ -\d{1,9}(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@")
_START = re.compile(r"^(?:diff --git |\+\+\+ .*\n@@ -\d)", re.MULTILINE)
_NOISE = ("index ", "--- ", "\\ No newline", "similarity index")
_GENERATED = re.compile(r"(?:\.lock|-lock\.\w+|\.min\.\w+|\.snap|\.sum)$")


@dataclass(slots=True)
class _File:
    path: str
    line: int
    added: int = 0
    removed: int = 0


def is_diff(text: str) -> bool:
    return bool(_START.search(text, 0, 4_000))


def digest_diff(lines: Sequence[str], focus: Focus) -> Draft:
    """Digest a diff. `lines` must include the blank ones, because a hunk's header counts them."""
    kept: list[str] = []
    scores: list[float] = []
    files: list[_File] = []
    old = new = 0
    for line in lines:
        worth = CONTEXT
        # Inside a hunk, only its line counts distinguish a removed `-- comment` from the next file's header.
        if files and (old > 0 or new > 0) and line[:1] in "+- ":
            added, removed = line.startswith("+"), line.startswith("-")
            old, new = old - (not added), new - (not removed)
            files[-1].added += added
            files[-1].removed += removed
            worth = CHANGE if added or removed else CONTEXT
        elif hunk := _HUNK.match(line):
            old, new, worth = int(hunk[1] or 1), int(hunk[2] or 1), HUNK
        elif line.startswith(("diff --git ", "+++ ")):
            path = line.rpartition(" b/")[2].removeprefix("+++ ").partition("\t")[0]
            if files and path in (files[-1].path, "/dev/null"):
                continue
            files.append(_File(path, len(kept)))
        elif line.startswith(_NOISE):
            continue
        else:
            worth = HUNK
        if line[1:].strip():
            share = GENERATED_SHARE if files and _GENERATED.search(files[-1].path[-20:]) else 1
            scores.append(share * worth / (1 + FADE * (len(kept) - (files[-1].line if files else 0))))
            kept.append(line)
    for index, score in relevance(kept, focus).items():
        scores[index] += score
    for file in files:
        kept[file.line], scores[file.line] = f"{file.path} (+{file.added} -{file.removed})", FILE
    totals = f"+{sum(file.added for file in files)} -{sum(file.removed for file in files)}"
    return Draft(f"diff of {counted(len(files), 'file')}, {totals}", best_lines(kept, scores))
