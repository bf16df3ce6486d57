"""Finds the turns at which a new topic starts."""

from collections.abc import Sequence

from msgspec import Struct

from foldline_core.messages.turns import Turn
from foldline_worker.topics.candidates import LOOKAHEAD, LOOKBACK, Candidates
from foldline_worker.topics.odds import probability, shipped_weights

__all__ = ["LOOKAHEAD", "LOOKBACK", "Shift", "find_shifts"]

LIKELY_PROBABILITY = 0.55
"""It is above one half, because splitting a topic loses more than joining two does."""
DOUBTFUL_PROBABILITIES = (0.4, 0.7)


class Shift(Struct, frozen=True):
    seq: int
    """The first turn of the new topic."""
    probability: float

    @property
    def likely(self) -> bool:
        """The verdict when no model is asked."""
        return self.probability >= LIKELY_PROBABILITY

    @property
    def doubtful(self) -> bool:
        """Close enough to the threshold, on either side, to be worth asking a model."""
        low, high = DOUBTFUL_PROBABILITIES
        return low <= self.probability < high


def find_shifts(turns: Sequence[Turn], *, first: int, last: int, topic_start: int) -> list[Shift]:
    """Judge the turns numbered `first` to `last` as topic starts, and return the likely and the doubtful ones in order.

    `turns` are consecutive, from up to LOOKBACK before `first` to up to LOOKAHEAD after `last`. `topic_start` is the
    start of the topic that is open before `first`. The result does not depend on how a history is split into calls.
    Each likely shift opens the topic that later turns are judged against, so a caller that overrules `likely` should
    call again from the turn after.
    """
    candidates = Candidates(turns)
    shifts = []
    for index, turn in enumerate(turns):
        if first <= turn.seq <= last and (candidate := candidates.at(index, topic_start)):
            shift = Shift(turn.seq, probability(candidate, shipped_weights()))
            if shift.likely or shift.doubtful:
                shifts.append(shift)
            if shift.likely:
                topic_start = turn.seq
    return shifts
