"""The word lists of every language, read from `words/`. To add a language, add its file there.

No language is detected. The lists of all languages apply to every text, since people mix languages freely.
"""

import tomllib
from importlib.resources import files
from typing import Literal

import msgspec
from msgspec import Struct

Cue = Literal[
    "stress",  # The speaker asks for this to be remembered.
    "rule",  # A limit, an order or a preference.
    "correction",
    "supposition",  # What follows may be a what-if or a role play.
    "negation",
    "personal",  # The speaker talks about themselves.
    "question",
    "asking",  # A request for an answer that has no question mark.
    "assent",
    "carrying_on",  # A request to go on with the work in hand.
    "passing_on",  # What follows may be someone else's text.
    "forgetting",  # A request to forget something.
    "idiom",  # It only looks like stress.
    "commitment",  # A promise, a report of an action, or advice.
    "refusal",
    "finding",
    "next_step",  # An agent announces what it is about to do.
    "courtesy",
    "day",
    "relative_day",  # Its meaning changes from one day to the next.
    "number",
    "obligation",  # The wording of a contract.
]


class PasswordWords(Struct, frozen=True, forbid_unknown_fields=True):
    """The parts of "the password (name) for the bank (qualifier) is (link) …"."""

    names: list[str]
    links: list[str]
    vague_names: list[str] = []
    """Names with other meanings too. They count only before a value that no dictionary has."""
    prepositions: list[str] = []
    """Links such as the "to" of "change it to", which also count only before such a value."""
    qualifiers: list[str] = []
    states: list[str] = []
    """Words that describe a password and are not one, as in "the password is incorrect"."""


class Language(Struct, frozen=True, forbid_unknown_fields=True):
    cues: dict[Cue, list[str]]
    """Phrases. One that starts with `^` counts only at the start of a clause."""
    password: PasswordWords
    stop: str = ""
    """Words that search ignores in every language, so none may be a meaningful word of another."""
    light: str = ""
    """Words too common to tell what a text is about."""
    openers: list[str] = []
    """Words that may stand before the start of a clause."""
    months: list[str] = []
    """The spellings of each month, from January on."""
    currencies: list[str] = []
    doses: list[str] = []
    clauses: list[str] = []
    """What a numbered part of a contract is called."""
    number_words: str = ""
    """The language's code for the library that reads numbers written in words."""


LANGUAGES = [
    msgspec.convert(tomllib.loads(file.read_text(encoding="utf-8")), Language)
    for file in sorted(files("foldline_core.language").joinpath("words").iterdir(), key=lambda file: file.name)
    if file.name.endswith(".toml")
]

UNSPACED = "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0002ebef\u3040-\u30fa\u30fc-\u30ff\uac00-\ud7af\u0e01-\u0e4e"
"""The scripts that are read by character and not by word: Han, kana, Hangul and Thai."""
