"""Finds the dates that a search query names, and scores turns by how close to them they were said."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import islice
from math import isnan

import numpy as np
from numpy.typing import NDArray

from foldline_core.language.lexicon import LANGUAGES, MONTH_NUMBERS, WORDS, any_pattern, any_word

# People mention an event for days afterwards, but announce it only shortly before. Both numbers were set by hand.
FADE_AFTER_DAYS = 7
FADE_BEFORE_DAYS = 2
MAX_PERIODS = 8

_SECONDS_PER_DAY = 86_400
_EPOCH = date(1970, 1, 1).toordinal()
_DAY = rf"(?P<day>\d\d?){any_word(WORDS.dates.ordinals)}?\b"
_YEAR = r"(?P<year>\d{4})\b"
_ISO_DATE = r"\b(?P<year>\d{4})[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?))?(?!\d)"


def _calendar_patterns() -> Iterator[str]:
    yield _ISO_DATE
    for language in LANGUAGES:
        month = rf"(?P<month>{any_word(' '.join(language.months).split())})\b\.?"
        for pattern in language.query_dates:
            yield any_pattern([pattern], day=_DAY, month=month, year=_YEAR)


_CALENDAR = [re.compile(pattern, re.ASCII) for pattern in _calendar_patterns()]
_COUNT = rf"(?<![a-z\d])(?P<count>\d{{1,3}}|{any_word(WORDS.query.counts)})"
_UNIT = f"(?P<unit>{any_word(WORDS.query.unit_days)})"
_AGO = [re.compile(any_pattern([pattern], count=_COUNT, unit=_UNIT)) for pattern in WORDS.query.ago]


def closeness(query: str, times: NDArray[np.float64]) -> NDArray[np.float64]:
    """Score each time (in seconds, or NaN) as 1 inside a period that the query names, fading to 0 away from it.

    "Yesterday", and a date with no year, are taken relative to the newest of the times.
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
    """Yield the first and last day, as ordinals, of each period that the query names."""
    for pattern in _CALENDAR:
        for found in pattern.finditer(query):
            with suppress(ValueError):
                yield _calendar_period(found.groupdict(), today)
        query = pattern.sub(" ", query)
    now = today.toordinal()
    for found in (found for pattern in _AGO for found in pattern.finditer(query)):
        count = WORDS.query.counts.get(found["count"]) or int(found["count"])
        unit_days = WORDS.query.unit_days[found["unit"]]
        middle, slack = now - count * unit_days, unit_days // 2
        yield middle - slack, middle + slack
    for phrase, (first, last) in WORDS.query.days_back.items():
        if phrase in query:
            yield now - first, now - last


def _calendar_period(named: dict[str, str], today: date) -> tuple[int, int]:
    month = int(named["month"]) if named["month"].isdigit() else MONTH_NUMBERS[named["month"]]
    year = int(named.get("year") or today.year - (month > today.month))
    first = date(year, month, int(named.get("day") or 1)).toordinal()
    if named.get("day"):
        return first, first
    next_month = date(year + month // 12, month % 12 + 1, 1)
    return first, next_month.toordinal() - 1
