"""The days that a query is about."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import islice
from math import isnan

import numpy as np
from numpy.typing import NDArray

# People tell of a thing for days afterwards, and announce it only shortly before.
FADE_AFTER_DAYS = 7
FADE_BEFORE_DAYS = 2
MAX_PERIODS = 8

_SECONDS_PER_DAY = 86_400
_EPOCH = date(1970, 1, 1).toordinal()
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>\d{4})\b"
# Most exact first. A month's name needs a number or a preposition beside it: "may" and "march" are verbs too.
_CALENDAR = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"\b(?P<year>\d{4})[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?))?(?!\d)",
        r"(?:(?P<year>\d{4}) ?年 ?)?(?P<month>\d\d?) ?月 ?(?:(?P<day>\d\d?) ?[日号])?",
        rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
        rf"\b{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
        rf"\b{_MONTH},? {_YEAR}",
        rf"\b(?:in|during|of|last|early|mid|late)[ -]{_MONTH}",
    )
]
_NUMBERS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "一": 1, "两": 2, "三": 3}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "天": 1, "周": 7, "个月": 30}
_AGO = re.compile(rf"(?<![a-z\d])(\d{{1,3}}|{'|'.join(_NUMBERS)}) ?({'|'.join(_UNIT_DAYS)})(?:s? ago|前)")
_DAYS_BACK = {
    "yesterday": (1, 1),
    "昨天": (1, 1),
    "前天": (2, 2),
    "last week": (11, 3),
    "上周": (11, 3),
    "last month": (45, 15),
    "上个月": (45, 15),
}


def closeness(query: str, times: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each time (in seconds, or NaN), 1 inside a period that the query names, fading to 0 away from it.

    "Yesterday", and a date without a year, count back from the newest of the times.
    """
    close = np.zeros(len(times))
    if isnan(newest := np.fmax.reduce(times, initial=np.nan)):
        return close
    today = date.fromordinal(min(max(1, int(newest // _SECONDS_PER_DAY) + _EPOCH), date.max.toordinal()))
    for first, last in islice(_periods(query.lower(), today), MAX_PERIODS):
        days = np.floor(times / _SECONDS_PER_DAY) + _EPOCH
        distance = np.maximum((first - days) / FADE_BEFORE_DAYS, (days - last) / FADE_AFTER_DAYS)
        close = np.fmax(close, np.exp(-distance.clip(0, 50)))
    return close


def _periods(query: str, today: date) -> Iterator[tuple[int, int]]:
    for pattern in _CALENDAR:
        for found in pattern.finditer(query):
            with suppress(ValueError):
                yield _calendar_period(found.groupdict(), today)
        query = pattern.sub(" ", query)
    now = today.toordinal()
    for number, unit in _AGO.findall(query):
        middle, slack = now - (_NUMBERS.get(number) or int(number)) * _UNIT_DAYS[unit], _UNIT_DAYS[unit] // 2
        yield middle - slack, middle + slack
    yield from ((now - first, now - last) for words, (first, last) in _DAYS_BACK.items() if words in query)


def _calendar_period(named: dict[str, str], today: date) -> tuple[int, int]:
    month = int(named["month"]) if named["month"].isdigit() else _MONTHS.index(named["month"][:3]) + 1
    year = int(named.get("year") or today.year - (month > today.month))
    first = date(year, month, int(named.get("day") or 1)).toordinal()
    return first, first if named.get("day") else date(year + month // 12, month % 12 + 1, 1).toordinal() - 1
