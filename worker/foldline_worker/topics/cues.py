"""Finds the phrases with which people open, continue and close a subject. They are listed in `language/words/`."""

import re
from enum import IntFlag, auto

from foldline_core.language.lexicon import WORDS, any_pattern

EDGE_CHARS = 160
"""How much of each end of a turn is read for cues."""


class Cue(IntFlag):
    GREETS = auto()
    CHANGES_SUBJECT = auto()
    """Says outright that the subject is another one."""
    MOVES_ON = auto()
    WANTS = auto()
    SEEKS = auto()
    """Wants something not yet named: "a hotel", not "the hotel"."""
    RESPONDS = auto()
    AMENDS = auto()
    """Orders a next step on work that is already there."""
    REFERS_BACK = auto()
    THANKS = auto()
    TAKES_LEAVE = auto()
    OFFERS_MORE = auto()
    ASKS = auto()


_WORDS = WORDS.topics
_FILLERS = rf"(?:{any_pattern(_WORDS.fillers)}\W{{1,3}}){{0,3}}"

GREETING = any_pattern(_WORDS.greets)
CHANGE_OF_SUBJECT = any_pattern(_WORDS.changes_subject)

_AT_START = {
    Cue.GREETS: GREETING,
    Cue.CHANGES_SUBJECT: _FILLERS + CHANGE_OF_SUBJECT,
    Cue.RESPONDS: any_pattern(_WORDS.responds),
    Cue.AMENDS: any_pattern(_WORDS.amends, fillers=_FILLERS),
}
_NEAR_START = {
    Cue.MOVES_ON: any_pattern(_WORDS.moves_on, fillers=_FILLERS),
    Cue.WANTS: any_pattern(_WORDS.wants),
    Cue.SEEKS: any_pattern(_WORDS.seeks),
    Cue.REFERS_BACK: any_pattern(_WORDS.refers_back),
    Cue.THANKS: any_pattern(_WORDS.thanks),
}
# These count only in short turns, because a long answer that ends with "good luck" closes nothing.
_IN_SHORT_TURNS = {
    Cue.TAKES_LEAVE: any_pattern(_WORDS.takes_leave),
    Cue.OFFERS_MORE: any_pattern(_WORDS.offers_more),
}

_STARTS = [(cue.value, re.compile(pattern).match) for cue, pattern in _AT_START.items()]
_HEADS = [(cue.value, re.compile(pattern).search) for cue, pattern in _NEAR_START.items()]
_CLOSINGS = [(cue.value, re.compile(pattern).search) for cue, pattern in _IN_SHORT_TURNS.items()]
_QUESTION = re.compile(f"[?？]|{any_pattern(_WORDS.asks)}")


def cues_in(text: str, *, is_request: bool) -> Cue:
    """The cues at the two ends of a turn; of a reply, only how it closes. The cost does not grow with its length."""
    found = 0
    if is_request:
        head = text[:EDGE_CHARS].lower()
        found += sum(bit for bit, finds in (*_STARTS, *_HEADS) if finds(head))
    if len(text) <= 2 * EDGE_CHARS:
        found += sum(bit for bit, finds in _CLOSINGS if finds(text.lower()))
    # "Anything else?" ends a subject, where any other question holds it open.
    if not found & Cue.OFFERS_MORE.value and _QUESTION.search(text[-EDGE_CHARS:].lower()):
        found += Cue.ASKS.value
    return Cue(found)
