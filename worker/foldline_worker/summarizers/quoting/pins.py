"""Finds the workers' pins: whole sentences that a person stressed, in their own words."""

import re
from collections.abc import Iterator

from foldline_core.language.cues import cues_in, has_question_mark
from foldline_core.language.sentences import sentences
from foldline_core.language.terms import key_terms
from foldline_core.memory.snapshot import Note, Pin

PINS_PER_NOTE = 6
PINNED_EXCERPTS = 3
"""Only this many excerpts of a message can give pins. Further in, an order is more likely from a pasted document."""

_QUOTED = re.compile(r'"[^"]*"?|“[^”]*”?|「[^」]*」?|『[^』]*』?|«[^»]*»?|(?<!\w)[\'‘].*?[\'’](?!\w)', re.DOTALL)
_INTRODUCTION = re.compile(r"[:：](?!\d)")


def pins_in(note: Note, own_words: str) -> Iterator[Pin]:
    """Yield a quotation's pins. An id depends only on the place in the turn, and not on how turns are batched."""
    if note.part > PINNED_EXCERPTS or "stress" not in cues_in(own_words):
        return
    said = sentences(own_words)
    pinned = 0
    for at, sentence in enumerate(said):
        unquoted = _QUOTED.sub(" ", sentence)
        lead, *introduced = _INTRODUCTION.split(unquoted, maxsplit=1)
        # After "she wrote:" or "pretend that …" the words that follow may not be the speaker's own.
        if not cues_in(lead).isdisjoint(("supposition", "passing_on")) and "stress" not in cues_in(lead):
            return
        if "idiom" in cues_in(lead):
            continue
        if "stress" not in cues_in(f"{lead}:" if introduced else lead) or has_question_mark(sentence):
            if introduced:
                return
            continue
        needs_next = len(key_terms(sentence)) < 2 or sentence.rstrip().endswith((":", "："))
        text = "".join(said[at : at + 1 + needs_next]).strip()
        if text in note.text and pinned < PINS_PER_NOTE:
            pinned += 1
            place = at + 1 if note.part == 1 else f"{note.part}.{at + 1}"
            yield Pin(f"w{note.seq}-{place}", text, note.seq, "stressed", speaker=note.speaker, date=note.date)


def is_restated(pin: Pin, earlier: Pin) -> bool:
    """Return whether a pin repeats an earlier one. With a word like "tomorrow", it must also be from the same day."""
    is_same_day = pin.date == earlier.date or "relative_day" not in cues_in(pin.text)
    return is_same_day and (pin.speaker, pin.text.casefold()) == (earlier.speaker, earlier.text.casefold())
