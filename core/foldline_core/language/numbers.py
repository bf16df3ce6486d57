"""The numbers in a text, however they are spelled."""

import re
import warnings
from collections.abc import Container
from decimal import Decimal
from itertools import combinations, product

from text_to_num import alpha2digit

from foldline_core.language.lexicon import LANGUAGES

MOST_OPERANDS = 24
ROUNDING = Decimal("0.006")

_SCALES = {
    "k": 10**3,
    "mil": 10**3,
    "千": 10**3,
    "万": 10**4,
    "m": 10**6,
    "million": 10**6,
    "millones": 10**6,
    "亿": 10**8,
}
_NUMBER = re.compile(rf"(\d{{1,20}}(?:[,.]\d{{1,9}}){{0,6}}) ?(?:({'|'.join(_SCALES)})(?![a-z]))?")
_NAME = re.compile(r"(?<![a-z0-9])[a-z]+\d[a-z0-9]*")
_DOTTED_THOUSANDS = re.compile(r"\d{1,3}(?:\.\d{3})+(?:,\d+)?|\d+,\d\d?")
_HAN_NUMERAL = re.compile("[零一二两三四五六七八九十百千万亿]")
_CLOCK = re.compile(r"(?<!\d)(\d\d?)(?::\d\d| ?[ap]\.?m| o.clock| in the|[点時])")
_MONTHS = {name: str(n) for lang in LANGUAGES for n, names in enumerate(lang.months, 1) for name in names.split()}
_WORD = re.compile(r"[^\W\d_]+")


def numbers_meant(text: str) -> set[str]:
    """Each number of a text in every reading, in one plain form: digits, words, months, and hours on either clock."""
    text = text.lower()
    spelled = "\n".join(_in_digits(text, language.number_words) for language in LANGUAGES if language.number_words)
    numbers = {_MONTHS[word] for word in _WORD.findall(text) if word in _MONTHS}
    for found in _NUMBER.finditer(f"{text}\n{spelled}"):
        # A comma may also stand between two numbers, as in a row of CSV.
        numbers.update(_readings(found), *(_plain(part) for part in found[1].split(",")))
    for hour in _CLOCK.findall(spelled):
        numbers |= {"0", str((int(hour) + 12) % 24)}
    return numbers


def unknown_numbers(text: str, known: Container[str]) -> list[str]:
    """The numbers that the text writes in digits, and of which no reading is `known`."""
    readings = (_readings(found) for found in _NUMBER.finditer(_NAME.sub("", text.lower())))
    return [found[0] for found in readings if found and not any(number in known for number in found)]


def follows_from(number: str, text: str) -> bool:
    """Whether one step of arithmetic on the text's numbers gives this one."""
    given = [Decimal(found[0]) for found in map(_readings, _NUMBER.finditer(text.lower())) if found]
    given = list(dict.fromkeys(given))[:MOST_OPERANDS]
    results = [sum(three, Decimal()) for three in combinations(given, 3)]
    for a, b in product(given, repeat=2):
        results += [a + b, a - b, a * b, a * b / 100, *([a / b] if b else [])]
    return any(abs(result - Decimal(number)) < ROUNDING for result in results)


def _readings(found: re.Match[str]) -> list[str]:
    """With commas between the thousands and then with dots there, each also times a scale such as "k"."""
    digits = found[1]
    numbers = [*_plain(digits.replace(",", "")), *_plain(digits.replace(".", "").replace(",", "."))]
    if not _DOTTED_THOUSANDS.fullmatch(digits):
        numbers = numbers[:1]
    scale = _SCALES.get(found[2], 1)
    return [*(f"{(Decimal(number) * scale).normalize():f}" for number in numbers if scale > 1), *numbers]


def _plain(digits: str) -> list[str]:
    return [f"{Decimal(digits).normalize():f}"] if digits.count(".") < 2 else []


def _in_digits(text: str, language: str) -> str:
    if language != "zh":
        return str(alpha2digit(text, language, 0))
    if not _HAN_NUMERAL.search(text):
        return ""
    # The import takes a tenth of a second, which only a Chinese conversation should pay.
    import cn2an

    with warnings.catch_warnings(action="ignore"):
        return str(cn2an.transform(text, "cn2an"))
