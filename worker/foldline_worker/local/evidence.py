"""Tests a claim, which may be a paraphrase, against the turns that it is said to come from."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Literal, NamedTuple

from foldline_core.speech import has_han
from foldline_core.terms import terms
from foldline_core.turns import Turn
from foldline_worker.local.sentences import SENTENCE_CHARS, Sentence, Speech, read_sentence

# Of a longer turn only the ends are searched; a claim about it gets the benefit of the doubt.
TURN_CHARS = 200_000
TERMS_CHARS = 20_000
# Shares of a claim's terms.
SOURCE_SHARE = 0.5
SAME_WORDS_SHARE = 0.75
GROUNDED_SHARE = 0.25
MIN_JUDGED_TERMS = 3
# A claim may draw on the turns this near to the one that it cites.
NEAR_TURNS = 2

_NUMBER = re.compile(r"\d{1,30}(?:,\d{3}(?!\d)){0,6}(?:\.\d{1,9})?")
_CLOCK = re.compile(r"(?<!\d)(\d\d?)(?::\d\d| ?[ap]\.?m| o.clock| in the|点)")
_NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty",
    "- first second third fourth fifth sixth seventh eighth ninth tenth",
    "- once twice",
    "- january february march april may june july august september october november december",
)
_SPELLED = {word: str(n) for words in _NUMBER_WORDS for n, word in enumerate(words.split())} | {
    word: str(n)
    for n, word in zip(
        range(30, 110, 10), ["thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety", "hundred"], strict=True
    )
}
_WORD = re.compile(r"[a-z]+")
_NUMBER_ZH = re.compile("[零一二两三四五六七八九十百千万]{1,12}")
_DIGITS_ZH = {digit: n for n, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
_UNITS_ZH = {"十": 10, "百": 100, "千": 1_000}
_ISO_DATE = re.compile(r"\d{4}-\d\d(?:-\d\d)?|\d{4}年")
_CLAUSES = re.compile(r"[,;，；]| but | and | so |但是?")
_REPORTING = frozenset(
    terms("user assistant customer said says asked asks wants mentioned stated noted 用户 助手 表示 提到 希望")
)


class Doubt(NamedTuple):
    kind: Literal["contradicted", "unsupported"]
    reason: str
    source: tuple[Speech, Sentence] | None
    """What was really said."""


def numbers_in(text: str) -> set[str]:
    return {f"{Decimal(number.replace(',', '')).normalize():f}" for number in _NUMBER.findall(text)}


def _numbers_meant(text: str) -> set[str]:
    """Also those that a paraphrase may write in digits: numbers in words, and hours on the other clock."""
    numbers = numbers_in(text) | {_SPELLED[word] for word in _WORD.findall(text) if word in _SPELLED}
    for hour in _CLOCK.findall(text):
        numbers |= {"0", str((int(hour) + 12) % 24)}
    return numbers | {str(_number_zh(run)) for run in _NUMBER_ZH.findall(text)}


def _number_zh(run: str) -> int:
    total = digit = 0
    for char in run:
        if char == "万":
            total, digit = (total + digit or 1) * 10_000, 0
        elif char in _UNITS_ZH:
            total, digit = total + (digit or 1) * _UNITS_ZH[char], 0
        else:
            digit = _DIGITS_ZH[char]
    return total + digit


class Evidence:
    """One span of raw turns, with `known`: text from outside it that a claim may also draw on."""

    def __init__(self, turns: Sequence[Turn], spoken: Sequence[Speech], known: Iterable[str]) -> None:
        self._texts = {turn.seq: _whole_text(turn) for turn in turns}
        self._clipped = {turn.seq for turn in turns if turn.clipped or len(self._texts[turn.seq]) >= TURN_CHARS}
        self._is_dated = any(turn.created_at for turn in turns)
        self._known = "\n".join(known).lower()
        self._all = "\n".join([*self._texts.values(), self._known])
        self._spoken = {speech.turn.seq: speech for speech in spoken}

    # A claim that quotes its turn needs neither of these.
    @cached_property
    def _numbers(self) -> set[str]:
        return _numbers_meant(self._all)

    @cached_property
    def _terms(self) -> set[str]:
        return {term for text in (*self._texts.values(), self._known) for term in terms(text[:TERMS_CHARS])}

    def quotes(self, text: str, seq: int) -> bool:
        """The turn has these very words."""
        speech = self._spoken.get(seq)
        said = " ".join(sentence.text for sentence in speech.sentences) if speech else ""
        return text in said or text.lower() in self._texts.get(seq, "")

    def doubt(self, text: str, seq: int) -> Doubt | None:
        if self.quotes(text, seq) or not self._clipped.isdisjoint(self._near(seq)):
            return None
        claim = read_sentence((_ISO_DATE.sub("", text) if self._is_dated else text)[: 2 * SENTENCE_CHARS])
        words = claim.gist - _REPORTING
        share, source = self._source(words, seq)
        if novel := self._novel_values(claim):
            kind: Literal["contradicted", "unsupported"] = (
                "contradicted" if source and source[1].values else "unsupported"
            )
            return Doubt(kind, f"no turn has {', '.join(novel)}", source)
        if source and share >= SAME_WORDS_SHARE and (reason := self._differs(claim, source[1], seq)):
            return Doubt("contradicted", reason, source)
        if len(words) >= MIN_JUDGED_TERMS * (2 if has_han(text) else 1):
            grounded = len(words & self._terms) / len(words)
            if grounded < GROUNDED_SHARE / (2 if has_han(text) else 1):
                return Doubt("unsupported", "no turn speaks of this", None)
        return None

    def _near(self, seq: int) -> range:
        return range(seq - NEAR_TURNS, seq + NEAR_TURNS + 1)

    def _said_near(self, seq: int) -> list[tuple[Speech, Sentence]]:
        speeches = [self._spoken[near] for near in self._near(seq) if near in self._spoken]
        speeches.sort(key=lambda speech: abs(speech.turn.seq - seq))
        return [(speech, sentence) for speech in speeches for sentence in speech.sentences]

    def _source(self, words: frozenset[str], seq: int) -> tuple[float, tuple[Speech, Sentence] | None]:
        words = frozenset(word for word in words if not any(map(str.isdigit, word)))
        best = max(self._said_near(seq), key=lambda said: len(words & said[1].terms), default=None)
        share = len(words & best[1].terms) / len(words) if best and words else 0.0
        return share, best if share >= SOURCE_SHARE else None

    def _novel_values(self, claim: Sentence) -> list[str]:
        novel = sorted(numbers_in(claim.text) - self._numbers)
        for value in claim.values:
            text = value.text.lower()
            if value.shape in ("id", "path") and not text[0].isdigit() and text.lstrip("#") not in self._all:
                novel = [*(number for number in novel if number not in text), value.text]
            elif value.shape == "name" and text not in self._all:
                # Chinese names are cut out by guesswork, so a few of their characters may be a paraphrase's own.
                parts = set(terms(text)) - _REPORTING
                if len(parts - self._terms) > (len(parts) // 2 if has_han(text) else 0):
                    novel.append(value.text)
        return novel

    def _differs(self, claim: Sentence, source: Sentence, seq: int) -> str:
        """Of a claim in nearly the words of its source."""
        if _flips(claim, source) and all(
            _flips(claim, said) for _, said in self._said_near(seq) if _echoes(claim, said)
        ):
            return "the turn says the opposite"
        near = "\n".join(self._texts.get(at, "") for at in self._near(seq))
        swapped = sorted(numbers_in(claim.text) - _numbers_meant(near))
        if swapped and numbers_in(source.text) - numbers_in(claim.text):
            return f"the turn does not say {', '.join(swapped)}"
        lost = {value.shape for value in source.values if value.text.lower() not in claim.text.lower()}
        names = [v.text for v in claim.values if v.shape == "name" and v.text.isascii() and v.text.lower() not in near]
        return f"the turn does not say {', '.join(names)}" if names and "name" in lost else ""


def _echoes(claim: Sentence, said: Sentence) -> bool:
    words = claim.gist - _REPORTING
    return not said.is_question and len(words & said.terms) >= SAME_WORDS_SHARE * len(words)


def _flips(claim: Sentence, source: Sentence) -> bool:
    """One denies what the other states. Only the clauses that they share count."""
    if source.is_question or claim.is_question:
        return False
    return _denies(claim, source.terms) != _denies(source, claim.terms)


def _denies(sentence: Sentence, other: frozenset[str]) -> bool:
    clauses = map(read_sentence, _CLAUSES.split(sentence.text)) if sentence.negations else ()
    return any(clause.negations and 2 * len(clause.gist & other) >= len(clause.gist) > 0 for clause in clauses)


def _whole_text(turn: Turn) -> str:
    message = turn.message
    parts = [message.name, message.text, *(f"{call.name} {call.arguments}" for call in message.calls)]
    text = "\n".join([*parts, *(result.text for result in message.results)])
    if len(text) > TURN_CHARS:
        text = text[: TURN_CHARS // 2] + "\n" + text[-TURN_CHARS // 2 :]
    return text.replace("\0", "").lower()
