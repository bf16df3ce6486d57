"""Chooses the turns that a new fold loads, so that its work depends on the budget and not on the backlog."""

from collections.abc import Sequence
from typing import NamedTuple

from foldline_core.language.tokens import FRAMING_TOKENS
from foldline_core.messages.turns import Outline

ROOMS_LOADED = 2
"""Load twice the room, because shrinking can halve the turns, and tokenizers differ by less than that."""
FILLED_SHARE, FILLED_SLACK_TOKENS = 0.55, 8_000
"""Summarized turns fill no more of a fold than this share of the room, and these tokens besides."""
SHORTENED_TOKENS = 100
"""The assumed size of a big turn once it has been shortened."""


class Window(NamedTuple):
    first: int
    whole_from: int
    """Big turns before this one are loaded in their clipped form."""


def most_turns(room: int) -> int:
    """Return the most turns that could fit the room, if all were empty."""
    return room // FRAMING_TOKENS + 1


def choose_window(outlines: Sequence[Outline], room: int, through_seq: int) -> Window:
    """Choose the turns to load. `outlines` must end with the newest turn and include all of its group.

    The turns up to `through_seq` are in the memory, so they are needed only to fill the room that it leaves.
    """
    first = whole_from = outlines[-1].seq + 1
    shortened = whole = held = 0
    fillable = min(room, room * FILLED_SHARE + FILLED_SLACK_TOKENS)
    for turn in reversed(outlines):
        shortened += min(turn.tokens, SHORTENED_TOKENS)
        whole += min(turn.tokens, room)
        if whole <= room * ROOMS_LOADED:
            whole_from = turn.seq
        is_enough = shortened > room * ROOMS_LOADED or (turn.seq <= through_seq and held > fillable)
        if is_enough and first <= outlines[-1].seq:
            break
        if turn.opens or turn is outlines[0]:
            first, held = turn.seq, whole
    return Window(first, whole_from)
