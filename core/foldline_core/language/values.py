"""The one value finder: ids, paths, amounts, dates and the like, which have to be repeated exactly or not at all.

Patterns are ASCII, so a Chinese character ends a value just as a space does.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple, cast

from foldline_core.language.lexicon import LANGUAGES

ValueKind = Literal["id", "path", "amount", "date", "time", "dose", "percentage", "clause"]
IDENTIFIER_KINDS = ("id", "path", "amount", "date")
"""The kinds that name a thing by themselves. The others need their sentence."""

LONGEST_CHARS = 300
"""A longer run is data, such as base64, and no name for anything."""
MAX_MATCHES_TRIED = 8


def _any_of(words: Iterable[str]) -> str:
    """A pattern for any of the words, in any case, that does not stop in the middle of a longer word."""
    longest_first = sorted(set(words), key=lambda word: (-len(word), word))
    return f"(?i:{'|'.join(map(re.escape, longest_first))})(?![A-Za-z])"


_MONTH = _any_of(name for language in LANGUAGES for names in language.months for name in names.split())
_CURRENCY_NAME = _any_of(name for language in LANGUAGES for name in language.currencies)
_DOSE_UNIT = _any_of(name for language in LANGUAGES for name in language.doses)
_CLAUSE_NAME = _any_of(name for language in LANGUAGES for name in language.clauses)
_DAY = r"\d\d?(?i:st|nd|rd|th)?"
_NUMBER = r"\d{1,15}+(?:[,.]\d{3}(?!\d)){0,5}+(?:\.\d{1,8}|,\d\d(?![\d,]))?+"
_CURRENCY = r"(?i:USD|EUR|GBP|CNY|RMB|JPY|CAD|AUD|CHF|INR|HKD)"
_CANDIDATE = re.compile(
    rf"""
    (?=[\w$€£¥￥₹\#+~/.§第])(?:(?P<price>[$€£¥￥₹]{_NUMBER}(?:[kKM]\b)?)
    | (?P<section>§\ ?\d{{1,4}}(?:\.\d{{1,3}}){{0,4}}|第[\d.一二三四五六七八九十百]{{1,8}}[条款])
    | (?<!\w)(?![A-Z]?[a-z]++(?:[,;)\n]|\ [^\d]))(?:
        (?P<url>[a-z]{{2,12}}+://[\w\-.~:/?\#@!$&*+,;=%]++)
      | (?P<date>
            \d{{4}}-\d\d-\d\d(?:T\d\d:\d\d(?::\d\d(?:\.\d{{1,9}})?)?(?:Z|[+-]\d\d:\d\d)?)?(?![\w-]|\.\w)
          | (?:\d{{4}}/\d\d?/\d\d?|\d\d?/\d\d?/(?:\d\d){{1,2}}|\d\d?\.\d\d?\.(?:19|20)\d\d)(?![\w/]|\.\d)
          | (?:\d{{4}}年)?\d\d?月\d\d?[日号]
          | {_MONTH}\ {_DAY}\b(?:,?\ \d{{4}}\b)?
          | {_DAY}\ (?:of\ |de\ )?(?!may\ [a-z]){_MONTH}\b(?:(?:,|\ de)?\ \d{{4}}\b)?)
      | (?P<amount>{_CURRENCY}\ {_NUMBER}
          | {_NUMBER}\ ?(?:{_CURRENCY}\b|[€£](?!\d)|[万亿]?{_CURRENCY_NAME}))
      | (?P<dose>{_NUMBER}\ ?{_DOSE_UNIT})
      | (?P<percentage>{_NUMBER}\ ?%)
      | (?P<time>\d\d?(?:[:.]\d\d)?\ ?(?i:[ap]m\b|[ap]\.m\.)|\d\d?:\d\d(?::\d\d)?(?![\w:])|\d\d?[点時](?:半|\d\d?分)?)
      | (?P<clause>{_CLAUSE_NAME}\ \d{{1,4}}(?:\.\d{{1,3}}){{0,4}}(?:\([a-z]\))?(?!\w))
      | (?P<word>(?![A-Z]?[a-z]++(?!\w|[./\\@+-]\w))
            (?:[A-Z]:\\|\#|\+(?=\d[\d-]{{7}})|~?/|\.{{1,2}}/|\.)?\w[\w./\\@+-]*+)
    ))""",
    re.ASCII | re.VERBOSE,
)
_KIND_OF_GROUP = {"price": "amount", "section": "clause"}
_EXTENSIONS = (
    "py|pyi|pyx|ipynb|js|jsx|mjs|ts|tsx|vue|java|kt|scala|go|rs|rb|php|swift|cs|cc|cpp|hpp|c|h|sh|sql|html|css|scss"
    "|json|jsonl|yaml|yml|toml|ini|cfg|conf|env|lock|xml|proto|tf|md|rst|txt|log|csv|tsv|parquet|pdf|docx|xlsx|pptx"
    "|png|jpg|jpeg|gif|svg|zip|tar|gz|patch|diff"
)
_FILE = re.compile(rf"(?![A-Z][a-z]+\.js$).*\w\w\.(?:{_EXTENSIONS})|.*/\w\.(?:{_EXTENSIONS})")
_ROOTED = re.compile(r"[A-Z]:\\|~/|\.{1,2}/|/[\w.-]+/\w")
_EMAIL = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_MEASURE = re.compile(
    r"[\d.]+(?:-[\d.]+)?(?:st|nd|rd|th|s|am|pm|AM|PM|[kKMGT]i?[Bb]?|[mck]?m|[mk]?g|m[lLs]|lbs?|oz|ft|mph|min|h|hrs?|x|p|px)"
    r"|[\d.]+(?:-[A-Za-z]+)+|[A-Za-z]?[a-z]+(?:-[a-z]+)*-\d{1,2}s?|[a-z]+-\d{4}s"
)
_NUMERIC_ID = re.compile(
    r"(?!\d{1,3}0{3,}$)\d{5,}|#\d{3,}|\d+(?:\.\d+){2,3}|\+\d[\d-]{7,}|(?!\d{1,4}-\d{1,4}$)\d{2,}(?:-\d{2,})+"
)
_UNPRONOUNCEABLE = re.compile(r"(?=.*[^AEIOUY]{4})[A-Z]{6}")
_DIGIT, _LETTER = re.compile(r"\d"), re.compile(r"[A-Za-z]")


class Value(NamedTuple):
    text: str
    kind: ValueKind
    start: int


@lru_cache(maxsize=4096)
def _word_kind(word: str) -> ValueKind | None:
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
    """Every occurrence, in order. What could as well be an ordinary word or a small number is left out."""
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
    return (found for found in find_values(text) if found.kind in IDENTIFIER_KINDS)


def identifiers_in(text: str) -> list[str]:
    """The distinct identifiers of a text, in order and as written."""
    return list(dict.fromkeys(found.text for found in find_identifiers(text)))


def identifier_kind(value: str) -> ValueKind | None:
    """What `value` is, if the whole of it is one identifier."""
    first = next(find_identifiers(value), None) if len(value) <= LONGEST_CHARS else None
    return first.kind if first and first.text == value else None


def mentions(text: str, value: str) -> bool:
    """Whether `value` stands in `text`, and not as part of a longer word or number."""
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
    pair = left + right
    return len(pair) == 2 and pair.isascii() and pair.replace("_", "a").isalnum()
