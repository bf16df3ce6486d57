"""The numbers in a text, however they are spelled."""

import re
import warnings
from decimal import Decimal

from text_to_num import alpha2digit

from foldline_core.language.lexicon import LANGUAGES

_NUMBER = re.compile(r"\d{1,30}(?:,\d{3}(?!\d)){0,6}(?:\.\d{1,9})?")
_HAN_NUMERAL = re.compile("[零一二两三四五六七八九十百千万亿]")
_CLOCK = re.compile(r"(?<!\d)(\d\d?)(?::\d\d| ?[ap]\.?m| o.clock| in the|[点時])")
_MONTHS = {name: str(n) for lang in LANGUAGES for n, names in enumerate(lang.months, 1) for name in names.split()}
_WORD = re.compile(r"[^\W\d_]+")


def numbers_in(text: str) -> set[str]:
    """The numbers that are written in digits, each in one plain form: "1,500.00" gives "1500"."""
    return {f"{Decimal(number.replace(',', '')).normalize():f}" for number in _NUMBER.findall(text)}


def numbers_meant(text: str) -> set[str]:
    """Also those that a paraphrase may write in digits: number words, months, and hours on the other clock."""
    text = text.lower()
    spelled = "\n".join(_in_digits(text, language.number_words) for language in LANGUAGES if language.number_words)
    numbers = (
        numbers_in(text) | numbers_in(spelled) | {_MONTHS[word] for word in _WORD.findall(text) if word in _MONTHS}
    )
    for hour in _CLOCK.findall(spelled):
        numbers |= {"0", str((int(hour) + 12) % 24)}
    return numbers


def _in_digits(text: str, language: str) -> str:
    if language != "zh":
        return str(alpha2digit(text, language, 0))
    if not _HAN_NUMERAL.search(text):
        return ""
    # The import takes a tenth of a second, which only a Chinese conversation should pay.
    import cn2an

    with warnings.catch_warnings(action="ignore"):
        return str(cn2an.transform(text, "cn2an"))
