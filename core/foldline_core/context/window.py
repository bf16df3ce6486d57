"""Which turns a new fold loads, so that its work follows the budget and not the backlog."""

from collections.abc import Sequence
from typing import NamedTuple

from foldline_core.language.tokens import FRAMING_TOKENS
from foldline_core.messages.turns import Outline

ROOMS_LOADED = 2
"""The ladder can halve what it is given, and tokenizers differ by less than that."""
SHORTENED_TOKENS = 100
"""What a big turn is taken to cost once the ladder has shortened it."""


class Window(NamedTuple):
    first: int
    whole_from: int
    """Big turns before this one are loaded as their stand-ins."""


def most_turns(room: int) -> int:
    return room // FRAMING_TOKENS + 1


def choose_window(outlines: Sequence[Outline], room: int, through_seq: int) -> Window:
    """`outlines` ends with the newest turn and holds all of its group.

    The turns up to `through_seq` are in the memory, and are needed only to fill the room that it leaves.
    """
    first = whole_from = outlines[-1].seq + 1
    shortened = whole = held = 0
    for turn in reversed(outlines):
        shortened += min(turn.tokens, SHORTENED_TOKENS)
        whole += min(turn.tokens, room)
        if whole <= room * ROOMS_LOADED:
            whole_from = turn.seq
        is_enough = shortened > room * ROOMS_LOADED or (turn.seq <= through_seq and held > room)
        if is_enough and first <= outlines[-1].seq:
            break
        if turn.opens or turn is outlines[0]:
            first, held = turn.seq, whole
    return Window(first, whole_from)
