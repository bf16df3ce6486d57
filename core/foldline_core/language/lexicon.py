"""Loads the words of every language from `words/`, and builds regular expressions from them.

To add a language, add one file to `words/`; `words/en.toml` explains each key. No language is detected: the words of
all languages apply to every text, because people mix languages freely.
"""

import re
from collections.abc import Iterable
from functools import reduce
from importlib.resources import files
from typing import Any

import msgspec

from foldline_core.language.word_file import Cue, Language, Section, Words

__all__ = ["LANGUAGES", "MONTH_NUMBERS", "UNSPACED", "WORDS", "Cue", "any_pattern", "any_word"]

UNSPACED = "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0002ebef\u3040-\u30fa\u30fc-\u30ff\uac00-\ud7af\u0e01-\u0e4e"
"""The character ranges of the scripts that are read by character and not by word: Han, kana, Hangul and Thai."""

_NEVER_MATCHES = "(?!)"


def any_pattern(patterns: Iterable[str], **placeholders: str) -> str:
    """Return a group that matches any of the patterns, tried in order, with each `{placeholder}` filled in.

    The group never matches if there are no patterns. Spaces in it are literal, even inside a verbose expression.
    """
    source = "|".join(patterns) or _NEVER_MATCHES
    for name, replacement in placeholders.items():
        source = source.replace(f"{{{name}}}", replacement)
    return f"(?-x:{source})"


def any_word(words: Iterable[str]) -> str:
    """Return a group that matches any of the literal words, the longest first."""
    longest_first = sorted(set(words), key=lambda word: (-len(word), word))
    return any_pattern(map(re.escape, longest_first))


def _load_languages() -> list[Language]:
    languages = []
    for file in sorted(files("foldline_core.language").joinpath("words").iterdir(), key=lambda file: file.name):
        if file.name.endswith(".toml"):
            try:
                languages.append(msgspec.toml.decode(file.read_bytes(), type=Language))
            except msgspec.DecodeError as error:
                raise ValueError(f"words/{file.name}: {error}. See words/en.toml for the keys.") from error
    return languages


def _merge(first: Any, second: Any) -> Any:
    """Combine two languages' values of one key. Lists and strings of words are joined, and tables merged by key."""
    match first:
        case Section():
            names = first.__struct_fields__
            return type(first)(**{name: _merge(getattr(first, name), getattr(second, name)) for name in names})
        case dict():
            shared = {key: _merge(first[key], second[key]) for key in first if key in second}
            return first | second | shared
        case list():
            return first + second
        case str():
            return f"{first} {second}"
        case _:
            return first


LANGUAGES = _load_languages()
"""Each language by itself, in the order of the file names."""

WORDS: Words = reduce(_merge, LANGUAGES, Words())
"""The words of all languages together. Where two give different numbers for one word, the first file wins."""

MONTH_NUMBERS = {
    name: number
    for language in LANGUAGES
    for number, spellings in enumerate(language.months, 1)
    for name in spellings.split()
}
"""Every spelling of every month, with its number from 1 to 12."""
