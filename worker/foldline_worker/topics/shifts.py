"""Finds the turns at which a new topic starts."""

from collections.abc import Sequence

from msgspec import Struct

from foldline_core.embedding import embed
from foldline_core.turns import Turn

LOOKBACK = 24
LOOKAHEAD = 3


class Shift(Struct, frozen=True):
    seq: int
    probability: float

    @property
    def likely(self) -> bool:
        return self.probability >= 0.5

    @property
    def doubtful(self) -> bool:
        return 0.4 <= self.probability < 0.6


def find_shifts(turns: Sequence[Turn], *, first: int, last: int, topic_start: int) -> list[Shift]:
    """Judge the turns numbered `first` to `last` as topic starts, and return the likely and the doubtful ones."""
    shifts = []
    for i, turn in enumerate(turns):
        if first <= turn.seq <= last and turn.kind == "request" and i and turn.seq >= topic_start + 4:
            if turns[i - 1].kind != "reply" or turns[i - 1].message.calls:
                continue
            sides = turns[max(0, i - 4) : i], turns[i : i + LOOKAHEAD + 1]
            before, after = embed([" ".join(t.message.text[:400] for t in side) for side in sides])
            if (similarity := float(before @ after)) < 0.25:
                shifts.append(Shift(turn.seq, min(1.0, 0.75 - similarity)))
                topic_start = turn.seq
    return shifts
