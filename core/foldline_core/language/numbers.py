"""Reads the numbers in a text, so that a number in a model's note can be checked against the turns it cites."""

import re
import warnings
from collections.abc import Container, Iterator
from decimal import Decimal
from itertools import combinations, product

from text_to_num import alpha2digit

from foldline_core.language.lexicon import LANGUAGES, MONTH_NUMBERS, WORDS, any_pattern, any_word

MAX_OPERANDS = 24
"""How many of a text's numbers `follows_from` combines. Set by hand: the work grows with the cube of this."""
ROUNDING = Decimal("0.006")
"""A result may be off by this much, which allows for rounding to two decimal places."""

_SCALES = WORDS.values.scales
_NUMBER = re.compile(rf"(\d{{1,20}}(?:[,.]\d{{1,9}}){{0,6}}) ?(?:({any_word(_SCALES)})(?![a-z]))?")
_NAME_WITH_DIGITS = re.compile(r"(?<![a-z0-9])[a-z]+\d[a-z0-9]*")
_DECIMAL_COMMA_STYLE = re.compile(r"\d{1,3}(?:\.\d{3})+(?:,\d+)?|\d+,\d\d?")
_HOUR = re.compile(rf"(?<!\d)(\d\d?)(?::\d\d|{any_pattern(WORDS.dates.hour_marks)})")
_WORD = re.compile(r"[^\W\d_]+")


def numbers_meant(text: str) -> set[str]:
    """Return every number that the text could mean, each as plain decimal digits.

    That includes numbers written as words, the numbers of named months, and hours on both the 12- and 24-hour clock.
    """
    text = text.lower()
    converted = "\n".join(_with_words_as_digits(text))
    numbers = {str(MONTH_NUMBERS[word]) for word in _WORD.findall(text) if word in MONTH_NUMBERS}
    for found in _NUMBER.finditer(f"{text}\n{converted}"):
        numbers.update(_readings(found))
        # A comma may also separate two numbers, as in a row of CSV.
        for part in found[1].split(","):
            numbers.update(_normalized(part))
    for hour in _HOUR.findall(converted):
        # "3 pm" may be repeated as "15:00", which also has a zero for the minutes.
        numbers |= {"0", str((int(hour) + 12) % 24)}
    return numbers


def unknown_numbers(text: str, known: Container[str]) -> list[str]:
    """Return the numbers that the text writes in digits and that are not `known` in any reading."""
    unknown = []
    for found in _NUMBER.finditer(_NAME_WITH_DIGITS.sub("", text.lower())):
        readings = _readings(found)
        if readings and not any(number in known for number in readings):
            unknown.append(readings[0])
    return unknown


def follows_from(number: str, text: str) -> bool:
    """Return whether one step of arithmetic on the text's numbers gives `number`. A sum may have three terms."""
    given = [Decimal(readings[0]) for readings in map(_readings, _NUMBER.finditer(text.lower())) if readings]
    given = list(dict.fromkeys(given))[:MAX_OPERANDS]
    results = [sum(three, Decimal()) for three in combinations(given, 3)]
    for a, b in product(given, repeat=2):
        results += [a + b, a - b, a * b, a * b / 100]
        if b:
            results.append(a / b)
    return any(abs(result - Decimal(number)) < ROUNDING for result in results)


def _readings(found: re.Match[str]) -> list[str]:
    """Return the possible values of a `_NUMBER` match, the likeliest first.

    "1.500" is 1.5 in English and 1500 in Spanish. "2k" gives 2000 and then 2.
    """
    digits = found[1]
    numbers = _normalized(digits.replace(",", "")) + _normalized(digits.replace(".", "").replace(",", "."))
    if not _DECIMAL_COMMA_STYLE.fullmatch(digits):
        numbers = numbers[:1]
    if not found[2]:
        return numbers
    scaled = [f"{(Decimal(number) * _SCALES[found[2]]).normalize():f}" for number in numbers]
    return scaled + numbers


def _normalized(digits: str) -> list[str]:
    """Return the number without needless zeros, or an empty list for something like "1.2.3"."""
    return [f"{Decimal(digits).normalize():f}"] if digits.count(".") < 2 else []


def _with_words_as_digits(text: str) -> Iterator[str]:
    """Yield a copy of the text for each language that can convert its number words to digits."""
    for language in LANGUAGES:
        if language.text2num:
            yield str(alpha2digit(text, language.text2num, 0))
        if any(numeral in text for numeral in language.han_numerals):
            # The import takes a tenth of a second, so it waits until a text needs it.
            import cn2an

            with warnings.catch_warnings(action="ignore"):
                converted = str(cn2an.transform(text, "cn2an"))
            yield converted
