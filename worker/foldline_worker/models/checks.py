"""What an answer is held against: the input that the model was given."""

import copy
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from foldline_core.language.terms import terms
from foldline_core.language.values import find_identifiers
from foldline_core.memory.snapshot import Note
from foldline_worker.models.failures import RejectedError
from foldline_worker.models.transcript import Line
from foldline_worker.prompts import from_data

TOOL_SPEAKER = "tool"
SCRIPT_SAMPLE_CHARS = 2_000
SCRIPT_LEAST_LETTERS = 20

_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_DOSE = re.compile(rf"(?<![\d.])({_NUMBER.pattern}) ?(?:(?:mg|mcg|µg|ml|iu)(?![a-z])|毫克|微克|毫升)", re.IGNORECASE)
_JSON_ESCAPE = re.compile(r"\\([nrt/\\])")


class Sources:
    """`told` is the rest of the prompt's data: earlier facts, anchors and the goal."""

    def __init__(self, lines: Sequence[Line], notes: Sequence[Note], told: Iterable[str]) -> None:
        self.lines = lines
        self._noted_output = {term for note in notes if note.speaker == TOOL_SPEAKER for term in terms(note.text)}
        told = [*told, *(note.text for note in notes)]
        text = from_data(" ".join([*(f"{line.date} {line.name} {line.text}" for line in lines), *told]))
        # A model reads through JSON's escapes: to it, `\nAB1234` is a line with an identifier.
        unescaped = _JSON_ESCAPE.sub(lambda escape: " " if escape[1].isalpha() else escape[1], text)
        self._text = (text if unescaped == text else f"{text} {unescaped}").lower()
        self._numbers = {_plain(number) for number in _NUMBER.findall(self._text)}

    def narrowed(self, lines: Sequence[Line]) -> "Sources":
        """The same input, of which only `lines` may be named as a source."""
        narrow = copy.copy(self)
        narrow.lines = lines
        return narrow

    def check_identifiers(self, text: str) -> None:
        """An amount may gain a currency sign or lose trailing zeros, as a price read from JSON does."""
        if any(_plain(number) not in self._numbers for number in _DOSE.findall(text)):
            raise RejectedError("it holds a dose that is nowhere in its input")
        for found in find_identifiers(text):
            if found.kind == "amount" and found.text[-1] not in "kKM":
                known = all(_plain(number) in self._numbers for number in _NUMBER.findall(found.text))
            else:
                known = holds(self._text, found.text.lower().removeprefix("#"))
            if not known:
                raise RejectedError("it holds an identifier that is nowhere in its input")

    def check_script(self, text: str) -> None:
        """Catches English notes of a Chinese or Russian talk. Languages that share an alphabet are the prompt's job."""
        spoken = _scripts(" ".join(line.text for line in self.lines if line.kind == "request"))
        for script, letters in spoken.most_common(1):
            is_clear = script != "LATIN" and letters >= max(SCRIPT_LEAST_LETTERS, spoken.total() / 2)
            if is_clear and script not in _scripts(text):
                raise RejectedError("it is not in the user's language")

    def locate(self, text: str, seq: int) -> Line:
        """The line that `text` comes from: of turn `seq` if that was shown, else the one most like it."""
        words = set(terms(text))
        cited = [line for line in self.lines if line.seq == seq]
        best = max(cited or self.lines, key=lambda line: (len(words & line.terms), line.by_principal))
        if not cited and not words & best.terms:
            raise RejectedError("it names a source turn that it was not shown")
        return best

    def is_tool_talk(self, text: str, carried: Iterable[str] = ()) -> bool:
        """Whether more of its words come only from tool output than from the user, whatever turn it names."""
        words = set(terms(text))
        theirs = words & set().union(*(line.terms for line in self.lines if line.by_principal), *map(terms, carried))
        tools = words & self._noted_output.union(*(line.terms for line in self.lines if line.kind == "output"))
        return len(tools - theirs) > len(theirs)


def holds(text: str, value: str) -> bool:
    """Whether `value` is in `text`, other than as a part of a longer word or number."""
    return re.search(rf"(?:(?<![a-z0-9])|(?=[^a-z0-9])){re.escape(value)}(?![0-9]|(?<=[a-z])[a-z])", text) is not None


def _plain(number: str) -> str:
    number = number.replace(",", "")
    return number.rstrip("0").rstrip(".") if "." in number else number


def _scripts(text: str) -> Counter[str]:
    return Counter(unicodedata.name(sign, "?").split()[0] for sign in text[:SCRIPT_SAMPLE_CHARS] if sign.isalpha())
