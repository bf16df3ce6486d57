"""Finds values in text: ids, paths, amounts, dates and the like, which must be repeated exactly or not at all.

The patterns use ASCII word boundaries, so a Chinese character ends a value just as a space does.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple, cast

from foldline_core.language.lexicon import MONTH_NUMBERS, WORDS, any_pattern, any_word

ValueKind = Literal["id", "path", "amount", "date", "time", "dose", "percentage", "clause"]
IDENTIFIER_KINDS = ("id", "path", "amount", "date")
"""The kinds that identify something by themselves. The others mean little without their sentence."""

# These limits were set by hand.
LONGEST_CHARS = 300
"""A longer match is data, such as base64, and not a value."""
MAX_MATCHES_TRIED = 8
"""How many occurrences `mentions` checks, which bounds its time on repetitive text."""


def _whole_word(words: Iterable[str]) -> str:
    """Return a pattern for any of the words, in any case, that does not stop in the middle of a longer word."""
    return f"(?i:{any_word(words)})(?![A-Za-z])"


_MONTH = _whole_word(MONTH_NUMBERS)
_CURRENCY_NAME = f"{any_word(WORDS.values.currency_scales)}?{_whole_word(WORDS.values.currencies)}"
_DOSE_UNIT = _whole_word(WORDS.values.doses)
_CLAUSE_NAME = _whole_word(WORDS.values.clauses)
_DAY = rf"\d\d?(?i:{any_word(WORDS.dates.ordinals)})?"
_BEFORE_MONTH = rf"(?:{any_word(WORDS.dates.before_month)}\ )?(?!{any_pattern(WORDS.dates.not_months)})"
_BEFORE_YEAR = rf"(?:,|\ {any_word(WORDS.dates.before_year)})?"
_INITIALS = re.escape("".join(sorted({word[0] for word in (*MONTH_NUMBERS, *WORDS.values.clauses)})))
_NUMBER = r"\d{1,15}+(?:[,.]\d{3}(?!\d)){0,5}+(?:\.\d{1,8}|,\d\d(?![\d,]))?+"
_CURRENCY = r"(?i:USD|EUR|GBP|CNY|RMB|JPY|CAD|AUD|CHF|INR|HKD)"
# A group's name is the kind of its value, except for `word`, which `_word_kind` judges. The lookaheads before the
# groups are there for speed: they skip characters that start no value, and ordinary words.
_CANDIDATE = re.compile(
    rf"""
    (?P<unspaced_clause>{any_pattern(WORDS.values.clause_patterns)})
    | (?=[\w$€£¥￥₹\#+~/.§{_INITIALS}])(?:(?P<price>[$€£¥￥₹]{_NUMBER}(?:[kKM]\b)?)
    | (?P<section>§\ ?\d{{1,4}}(?:\.\d{{1,3}}){{0,4}})
    | (?<!\w)(?![A-Z]?[a-z]++(?:[,;)\n]|\ [^\d]))(?:
        (?P<url>[a-z]{{2,12}}+://[\w\-.~:/?\#@!$&*+,;=%]++)
      | (?P<date>
            \d{{4}}-\d\d-\d\d(?:T\d\d:\d\d(?::\d\d(?:\.\d{{1,9}})?)?(?:Z|[+-]\d\d:\d\d)?)?(?![\w-]|\.\w)
          | (?:\d{{4}}/\d\d?/\d\d?|\d\d?/\d\d?/(?:\d\d){{1,2}}|\d\d?\.\d\d?\.(?:19|20)\d\d)(?![\w/]|\.\d)
          | {any_pattern(WORDS.dates.date_patterns)}
          | {_MONTH}\ {_DAY}\b(?:,?\ \d{{4}}\b)?
          | {_DAY}\ {_BEFORE_MONTH}{_MONTH}(?!\w)(?:{_BEFORE_YEAR}\ \d{{4}}\b)?)
      | (?P<amount>{_CURRENCY}\ {_NUMBER}
          | {_NUMBER}\ ?(?:{_CURRENCY}\b|[€£](?!\d)|{_CURRENCY_NAME}))
      | (?P<dose>{_NUMBER}\ ?{_DOSE_UNIT})
      | (?P<percentage>{_NUMBER}\ ?%)
      | (?P<time>{any_pattern(WORDS.dates.time_patterns)}|\d\d?:\d\d(?::\d\d)?(?![\w:]))
      | (?P<clause>{_CLAUSE_NAME}\ \d{{1,4}}(?:\.\d{{1,3}}){{0,4}}(?:\([a-z]\))?(?!\w))
      | (?P<word>(?![A-Z]?[a-z]++(?!\w|[./\\@+-]\w))
            (?:[A-Z]:\\|\#|\+(?=\d[\d-]{{7}})|~?/|\.{{1,2}}/|\.)?\w[\w./\\@+-]*+)
    ))""",
    re.ASCII | re.VERBOSE,
)
_KIND_OF_GROUP = {"price": "amount", "section": "clause", "unspaced_clause": "clause"}
_EXTENSIONS = (
    "py|pyi|pyx|ipynb|js|jsx|mjs|ts|tsx|vue|java|kt|scala|go|rs|rb|php|swift|cs|cc|cpp|hpp|c|h|sh|sql|html|css|scss"
    "|json|jsonl|yaml|yml|toml|ini|cfg|conf|env|lock|xml|proto|tf|md|rst|txt|log|csv|tsv|parquet|pdf|docx|xlsx|pptx"
    "|png|jpg|jpeg|gif|svg|zip|tar|gz|patch|diff"
)
_FILE = re.compile(rf"(?![A-Z][a-z]+\.js$).*\w\w\.(?:{_EXTENSIONS})|.*/\w\.(?:{_EXTENSIONS})")
_ROOTED = re.compile(r"[A-Z]:\\|~/|\.{1,2}/|/[\w.-]+/\w")
_EMAIL = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_UNIT = any_word([*WORDS.dates.ordinals, *WORDS.values.units])
# Words with digits that are not ids: "12kg", "3rd", "5-star", "covid-19", "mid-1990s".
_MEASURE = re.compile(
    rf"[\d.]+(?:-[\d.]+)?(?:{_UNIT}|s|[kKMGT]i?[Bb]?|[mck]?m|[mk]?g|m[lLs]|min|h|x|p|px)"
    r"|[\d.]+(?:-[A-Za-z]+)+|[A-Za-z]?[a-z]+(?:-[a-z]+)*-\d{1,2}s?|[a-z]+-\d{4}s"
)
# A long number that is not round, "#123", a version or an IP address, a phone number, or digit groups but not a range.
_NUMERIC_ID = re.compile(
    r"(?!\d{1,3}0{3,}$)\d{5,}|#\d{3,}|\d+(?:\.\d+){2,3}|\+\d[\d-]{7,}|(?!\d{1,4}-\d{1,4}$)\d{2,}(?:-\d{2,})+"
)
# A booking code without digits, such as XKQTRB.
_UNPRONOUNCEABLE = re.compile(r"(?=.*[^AEIOUY]{4})[A-Z]{6}")
_DIGIT, _LETTER = re.compile(r"\d"), re.compile(r"[A-Za-z]")


class Value(NamedTuple):
    text: str
    kind: ValueKind
    start: int


@lru_cache(maxsize=4096)
def _word_kind(word: str) -> ValueKind | None:
    """Return the kind of identifier that a single word is, or None for an ordinary word."""
    if not _LETTER.search(word):
        return "id" if _NUMERIC_ID.fullmatch(word) else None
    if "@" in word and _EMAIL.fullmatch(word):
        return "id"
    if _ROOTED.match(word) or _FILE.fullmatch(word):
        return "path"
    if "/" in word:
        # "and/or" and "input/output/error" are prose, while "src/app/" and "api/v2/users" are not.
        is_path = word.count("/") > 1 and (word.endswith("/") or bool(re.search(r"_|[a-z]\d|\w\w\.[a-z]", word)))
        return "path" if is_path else None
    if _DIGIT.search(word):
        return "id" if len(word) >= 4 and not _MEASURE.fullmatch(word) else None
    return "id" if "_" in word.strip("_") or _UNPRONOUNCEABLE.fullmatch(word) else None


def find_values(text: str) -> Iterator[Value]:
    """Yield every value in the text, in order. Anything that could be an ordinary word or number is left out."""
    for match in _CANDIDATE.finditer(text):
        value, start = match[0], match.start()
        if len(value) > LONGEST_CHARS:
            continue
        if match.lastgroup == "url":
            yield Value(value.rstrip(".,;:!?*"), "path", start)
        elif (group := match.lastgroup or "") != "word":
            yield Value(value, cast(ValueKind, _KIND_OF_GROUP.get(group, group)), start)
        elif kind := _word_kind(value := value.rstrip(".-+@\\")):
            yield Value(value, kind, start)
        elif "/" in value:
            for part in re.finditer(r"[^/]+", value):
                if kind := _word_kind(part[0]):
                    yield Value(part[0], kind, start + part.start())


def find_identifiers(text: str) -> Iterator[Value]:
    """Yield the values whose kind is one of `IDENTIFIER_KINDS`."""
    return (found for found in find_values(text) if found.kind in IDENTIFIER_KINDS)


def identifiers_in(text: str) -> list[str]:
    """Return the distinct identifiers of a text, in order and as written."""
    return list(dict.fromkeys(found.text for found in find_identifiers(text)))


def identifier_kind(value: str) -> ValueKind | None:
    """Return the kind of `value` if the whole of it is one identifier, or else None."""
    first = next(find_identifiers(value), None) if len(value) <= LONGEST_CHARS else None
    return first.kind if first and first.text == value else None


def mentions(text: str, value: str) -> bool:
    """Return whether `value` occurs in `text` other than as part of a longer word or number."""
    at = text.find(value)
    for _ in range(MAX_MATCHES_TRIED):
        if at < 0:
            break
        end = at + len(value)
        if not _joins(text[at - 1 : at], value[:1]) and not _joins(value[-1:], text[end : end + 1]):
            return True
        at = text.find(value, end)
    return False


def _joins(left: str, right: str) -> bool:
    """Return whether two adjacent characters belong to the same ASCII word."""
    pair = left + right
    return len(pair) == 2 and pair.isascii() and pair.replace("_", "a").isalnum()
