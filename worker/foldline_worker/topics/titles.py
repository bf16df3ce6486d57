"""Names a topic from its first turns."""

from collections.abc import Sequence

from foldline_core.turns import Turn


def title(turns: Sequence[Turn]) -> str:
    """A short title on one line."""
    text = next((turn.message.text for turn in turns if turn.kind == "request"), "")
    return " ".join(text[:200].replace("\0", " ").split()[:8])[:60] or "Untitled"
