"""Trims a sentence to the phrase that names its subject: "Hi, could you help me plan a trip?" to "Plan a trip"."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import accumulate

from msgspec import Struct

from foldline_core.language.cues import is_courtesy
from foldline_core.language.lexicon import WORDS, any_pattern, any_word
from foldline_worker.topics.cues import CHANGE_OF_SUBJECT, GREETING

MAX_COLUMNS = 64
"""The widest that a title may be. A Chinese character takes two columns."""
MIN_COLUMNS = 14
"""A clause narrower than this is too short to stand for its sentence."""


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_WORDS = WORDS.titles
_NAME = r"(?-i:[A-Z])\w+"
_FULL_GREETING = f"{GREETING}{any_pattern(_WORDS.greeting_endings)}?{any_pattern(_WORDS.addressees, name=_NAME)}?"
_LEAD_IN = any_pattern([_FULL_GREETING, CHANGE_OF_SUBJECT, *_WORDS.lead_ins], name=_NAME)
_PREAMBLE = _pattern(rf"(?:{_LEAD_IN}[\s,.!:;，。！：—–]*)*")
_WISH = _pattern(any_pattern(_WORDS.wishes))
_QUANTIFIER = _pattern(any_pattern(_WORDS.quantifiers))
_COURTESY = _pattern(f"(?:[ ,，]*{any_pattern(_WORDS.courtesies)}){{1,3}}$|{any_pattern(_WORDS.final_particles)}$")
_QUESTION_PARTICLE = _pattern(f"{any_word(_WORDS.question_particles)}$")
_STOPS = " .!?,;。！？，；"
_CLAUSE_START = _pattern(f"{any_pattern(_WORDS.clause_starts)}|, |[，：]|: ")
_CLAUSE_END = _pattern(rf"[,;:] | [-—–] | \(|[，；：—（]|{any_pattern(_WORDS.clause_ends)}")
_DETAIL = _pattern(any_pattern(_WORDS.details))
_DANGLING = _pattern(f"(?: {any_word(_WORDS.dangling_words)})+$")


class Phrase(Struct, frozen=True):
    text: str
    is_wish: bool
    is_question: bool
    """Whether the phrase came from a question that is no wish."""


def phrases_of(sentence: str) -> Iterator[Phrase]:
    """Yield the sentence's phrases, splitting it before each clause with a wish. A mere greeting yields none."""
    sentence = _PREAMBLE.sub("", sentence, count=1)
    cuts = [found for found in _CLAUSE_START.finditer(sentence) if _WISH.match(sentence, found.end())]
    starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(sentence)]
    return filter(None, (_phrase(sentence[start:end]) for start, end in zip(starts, ends, strict=True)))


def _phrase(clause: str) -> Phrase | None:
    start = 0
    while wish := _WISH.match(clause, start):
        start = wish.end()
    is_wish = start > 0
    if is_wish and (some := _QUANTIFIER.match(clause, start)):
        start = some.end()
    text = _COURTESY.sub("", clause[start:].rstrip(_STOPS)).strip(_STOPS)
    text = _QUESTION_PARTICLE.sub("", text) if is_wish else text
    only_introduces = text.endswith((":", "：")) and not is_wish
    if only_introduces or not any(map(str.isalpha, text)) or is_courtesy(text):
        return None
    return Phrase(_capitalized(_shortened(text.rstrip(":："))), is_wish, not is_wish and clause.endswith(("?", "？")))


def _capitalized(text: str) -> str:
    """A name from code, such as `parse_args` or `iOS`, keeps its case."""
    word = text.partition(" ")[0]
    return text[0].title() + text[1:] if word.islower() and re.sub("['’,-]", "", word).isalpha() else text


def _shortened(text: str) -> str:
    """Cut a text to `MAX_COLUMNS`: after a clause if possible, or else before a detail, or else between words."""
    room = sum(width <= MAX_COLUMNS for width in accumulate(map(columns, text[:MAX_COLUMNS])))
    if room == len(text):
        return text
    for pattern, least in ((_CLAUSE_END, MIN_COLUMNS), (_DETAIL, 2 * MIN_COLUMNS)):
        heads = [text[: found.start()] for found in pattern.finditer(text) if found.start() <= room]
        if heads and columns(head := _DANGLING.sub("", heads[-1]).rstrip(" ,")) >= least:
            return head
    words = text[:room].rpartition(" ")[0]
    return _DANGLING.sub("", words if len(words) > room // 2 else text[: room - 1]).rstrip(" ,、") + "…"


def columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
