"""Checks a model's text against the input that the model was given, to catch inventions.

A *fault* is certain enough to drop the item. A *doubt* is only a hint, which an audit shows to the strong tier.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from foldline_core.language.cues import cues_in
from foldline_core.language.lexicon import UNSPACED
from foldline_core.language.numbers import follows_from, numbers_meant, unknown_numbers
from foldline_core.language.sentences import sentences
from foldline_core.language.terms import key_terms, terms, word_count
from foldline_core.language.values import Value, find_values
from foldline_worker.llm.prompts import from_data
from foldline_worker.summarizers.model.transcript import Line

# These thresholds were set by hand while reading models' answers. Stricter ones drop faithful paraphrases, and looser
# ones let inventions through.
GROUNDED_SHARE = 0.3
"""The least share of an item's word roots that must occur in the input."""
SOURCE_SHARE = 0.6
"""The share of an item's terms that a sentence must have to count as its source."""
FEWEST_JUDGED_WORDS = 3
"""A shorter item is checked only for its values."""
ROOT_CHARS = 5

_JSON_ESCAPE = re.compile(r"\\([nrt/\\])")
_NAME_PART = re.compile(r"[a-z0-9]+")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]").match
_YEAR = re.compile(r"\d{4}")
_CLAUSE_END = re.compile("[,;，；、]")


class Sources:
    """The input of one prompt: the transcript's `lines`, and in `other_blocks` the session, request and memory."""

    def __init__(self, lines: Sequence[Line], other_blocks: Iterable[str]) -> None:
        self.lines = lines
        transcript = from_data(" ".join(f"{line.date} {line.name} {line.text}" for line in lines))
        text = f"{transcript} {from_data(' '.join(other_blocks))}"
        # A model reads `\nAB1234` in JSON as the identifier `AB1234`, so the unescaped text counts as input too.
        unescaped = _JSON_ESCAPE.sub(lambda escape: " " if escape[1].isalpha() else escape[1], text)
        self._cased = text if unescaped == text else f"{text} {unescaped}"
        self._text = self._cased.lower()

    @cached_property
    def _numbers(self) -> set[str]:
        return numbers_meant(self._text)

    @cached_property
    def _roots(self) -> set[str]:
        return _roots_of(terms(self._text))

    @cached_property
    def _name_parts(self) -> set[str]:
        return set(_NAME_PART.findall(self._text))

    def of(self, seqs: Collection[int]) -> list[Line]:
        """Return the transcript's lines for these turns."""
        return [line for line in self.lines if line.seq in seqs]

    def has(self, words: str) -> bool:
        """Return whether the input contains these words, in any letter case, and not just inside longer words."""
        return words.lower() in self._text and self._name_parts.issuperset(_NAME_PART.findall(words.lower()))

    def spellings(self, words: str) -> set[str]:
        """Return each form in which the input has these words, ignoring letter case in the search."""
        return set(re.findall(re.escape(words), self._cased, re.IGNORECASE)) if self.has(words) else set()

    def closest(self, text: str) -> Line | None:
        """Return the line that shares most terms with the text, or None if no line shares any."""
        words = key_terms(text)
        best = max(self.lines, key=lambda line: (len(words & line.terms), line.by_principal))
        return best if words & best.terms else None

    def unknown_value(self, text: str, seqs: Collection[int] = (), earlier: str = "") -> str:
        """Return the first value in the text that the model seems to have invented, or "" if there is none.

        A value is known if it is anywhere in the input, or if it is a sum or a date that could be worked out from the
        turns `seqs` or the text `earlier`.
        """
        basis = " ".join([*(line.text for line in self.of(seqs)), earlier])
        is_dated = any(line.date for line in self.of(seqs)) or not cues_in(basis).isdisjoint(("day", "relative_day"))
        return next((found.text for found in find_values(text) if not self._is_known(found, basis, is_dated)), "")

    def fault(self, text: str, seqs: Collection[int], earlier: str = "") -> str:
        """Return why the text must be dropped, or "" if it passes. `earlier` is the text of the entries it cites."""
        if value := self.unknown_value(text, seqs, earlier):
            return f"{value} is nowhere in the input"
        words = frozenset(term for term in key_terms(text) if not any(map(str.isdigit, term)))
        roots = _roots_of(words)
        if word_count(words) >= FEWEST_JUDGED_WORDS and len(roots & self._roots) < GROUNDED_SHARE * len(roots):
            return "the turns do not speak of this, or not in this language"
        return ""

    def doubt(self, text: str, seqs: Collection[int]) -> str:
        """Return how the text seems to disagree with the turns `seqs`, or "" if it does not."""
        said = from_data("\n".join(f"{line.date} {line.text}" for line in self.of(seqs)))
        if numbers := unknown_numbers(text, numbers_meant(said)):
            return f"its turns do not have {', '.join(numbers)}"
        words = key_terms(text)
        alike = [source for source in sentences(said) if len(words & key_terms(source)) >= SOURCE_SHARE * len(words)]
        if alike and all(_denies(text, source) != _denies(source, text) for source in alike):
            return "its turns seem to say the opposite"
        return ""

    def is_mostly_from_tools(self, text: str, instructions: Iterable[str] = ()) -> bool:
        """Return whether more of the text's words come only from tool output than from people.

        This ignores the turns that the model cited, which an injected instruction could falsify. The words of earlier
        `instructions` count as people's.
        """
        words = set(terms(text))
        from_people = words & set().union(
            *(line.terms for line in self.lines if line.by_principal), *map(terms, instructions)
        )
        from_tools = words & set().union(*(line.terms for line in self.lines if line.kind == "output"))
        return len(from_tools - from_people) > len(from_people)

    def _is_known(self, value: Value, basis: str, is_dated: bool) -> bool:
        """Return whether the input supports the value. `basis` is the text from which it may have been derived."""
        written = value.text.lower()
        if value.kind in ("id", "path"):
            # A model may join what the input has apart, as in `module.function`, or add a hyphen to a code.
            pieces = _NAME_PART.findall(written)
            is_joined = self._name_parts.issuperset(pieces) and not all(map(str.isdigit, pieces))
            is_number = written.isdigit() and self._has_numbers(written, basis)
            return is_joined or is_number or "".join(pieces) in self._name_parts or self.has(written.lstrip("#"))
        if value.kind == "date":
            return is_dated or not unknown_numbers(_YEAR.sub("", written), self._numbers)
        if value.kind == "dose":
            return not unknown_numbers(written, self._numbers)
        # A time may be derived from a duration or a time zone, so it is left for the audit to judge.
        return value.kind == "time" or self._has_numbers(written, basis)

    def _has_numbers(self, written: str, basis: str) -> bool:
        return all(follows_from(number, basis) for number in unknown_numbers(written, self._numbers))


def _roots_of(found: Iterable[str]) -> set[str]:
    """Return the parts of words that survive inflection: their first letters, or single characters in Chinese."""
    return {root for term in found for root in (term if _IS_UNSPACED(term) else [term[:ROOT_CHARS]])}


def _denies(sentence: str, other: str) -> bool:
    """Return whether a clause of the sentence negates something that `other` speaks of."""
    denials = (key_terms(clause) for clause in _CLAUSE_END.split(sentence) if "negation" in cues_in(clause))
    return any(denied and len(denied & key_terms(other)) >= SOURCE_SHARE * len(denied) for denied in denials)
