"""Digests of logs: each kind of line once, with its count and a real example, errors and rare lines first."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from foldline_core.digests.draft import Cut, Draft, counted
from foldline_core.digests.focus import Focus, relevance
from foldline_core.digests.values import shorten
from foldline_core.language.lexicon import WORDS, any_pattern, any_word

SAMPLE_LINES = 200
FEWEST_LINES = 6
STAMPED_SHARE = 0.4
"""A text is a log if this share of its lines has a time or a level. The rest may be stack traces."""
REPEATS = 4
"""Text without timestamps is a log too, if it has this many lines for each kind."""
HEADER_COLUMNS = 8
READ_CHARS = 400
EXAMPLE_CHARS = 170
VALUE_CHARS = 44
MOST_KINDS = 3_000
KIND_WORDS = 24
VARIANTS = 5
"""Kinds that differ in only one word are merged if that word has this many values, since it is then a variable."""

_TIME = re.compile(
    r"\d\d?:\d\d:\d\d?|\d{4}[-/.]\d\d[-/.]\d\d|\d\d/\d\d/\d\d|(?<![\w.-])1\d{9}(?:\d{3})?(?![\w-])|^\d{6}$"
)
_LEVELS = "TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|ERR|SEVERE|CRITICAL|CRIT|FATAL|PANIC"
_LEVEL = re.compile(rf"\b(?:{_LEVELS})\b|\[(?i:{_LEVELS})\]|\blevel=\w+")
_LEADING_LEVEL = re.compile(
    rf"(?:\S+\s+){{0,4}}?(?:\[?({_LEVELS})\]?:?|\[((?i:{_LEVELS})) *\]|level=(\w+))\s+"
    r"|(?:\d+\s+){0,2}([VDIWEF]|Info|Warning|Error)\s+"
)
_SOURCE = re.compile(r"(?:(?:[-|:]|\d+|\[(?:[^\[\]]|\[[^\[\]]*\])*+\]:?|\w+(?:[.$]\w+)+:)\s+)*+")
_HOST = re.compile(r"[\w./@-]+ (?=[\w./()-]+(?:\[\d+\])?: )")
_VARIABLE = re.compile(
    r"""(?<![^\s=:("'])[~.]*/\S+|(?<![\w.-])(?:[\w.-]*\d[\w.-]*+|[\w.-]++:\d|[\w-]++(?:\.[\w-]++){2,}+"""
    r"""(?<!Error)(?<!Exception)|[\w-]++\.[a-z]{2,4}\b)""",
    re.ASCII,
)
_CALENDAR = re.compile(rf"\b(?:{any_word(WORDS.output.timestamp_words)}|[KMGT]i?B)\b")
_WORD = re.compile(r"[^\W\d_]+")
_STATUS = re.compile(r'HTTP/[\d.]+"? (?:status: )?([1-5]\d\d)\b')
_TROUBLE = re.compile(any_pattern(WORDS.output.log_errors))
_LEADER = re.compile(r"[.=_*-]{4,}")
_LONG_VALUE = re.compile(rf"[!-~]{{{VALUE_CHARS + 1},}}")
_SEVERITIES = {"W": 1, "E": 2, "S": 2, "C": 3, "F": 3, "P": 3}
"""The severity of each log level, by its first letter."""


@dataclass(slots=True)
class _Kind:
    """A group of log lines that differ only in variable parts, such as numbers, paths and times."""

    example: str
    severity: int
    first: str
    last: str
    """The whole first and last lines of the kind."""
    count: int = 0


def _sample(lines: Sequence[str]) -> Sequence[str]:
    return [line[:READ_CHARS] for line in lines[:: len(lines) // SAMPLE_LINES + 1]]


def is_stamped(lines: Sequence[str]) -> bool:
    heads = [line[:60] for line in _sample(lines)]
    stamped = sum(bool(_TIME.search(head) or _LEVEL.search(head)) for head in heads)
    return len(lines) >= FEWEST_LINES and stamped >= STAMPED_SHARE * len(heads)


def is_repetitive(lines: Sequence[str]) -> bool:
    sample = _sample(lines)
    return len(sample) >= FEWEST_LINES * REPEATS and len(set(map(_words, sample))) * REPEATS <= len(sample)


def _words(message: str) -> tuple[str, ...]:
    fixed = _CALENDAR.sub("", _VARIABLE.sub("", message))
    return (*_STATUS.findall(message), *list(dict.fromkeys(_WORD.findall(fixed)))[:KIND_WORDS])


def _stamp_pattern(lines: Sequence[str]) -> re.Pattern[str]:
    """Matches a line up to the last column in which most lines have a date or a time."""
    rows = [line.replace("|", " ").split()[:HEADER_COLUMNS] for line in _sample(lines)]
    stamps = Counter(column for row in rows for column, word in enumerate(row) if _TIME.search(word))
    most = max(stamps.values(), default=0)
    columns = [column for column, times in stamps.items() if times >= max(0.8 * most, STAMPED_SHARE * len(rows))]
    if not columns:
        return re.compile("")
    return re.compile(
        rf"\s*+(?:[^\s|]++[\s|]++){{{max(columns)}}}(?=[^\s|]*\d)[^\s|]++[\s|]++(?:(?:[+-]?\d{{4}}\]|[AP]M)\s+)?"
    )


def _message(rest: str) -> tuple[str, int]:
    """Return the message after a timestamp, without its host, thread and logger, and its severity from 0 to 3."""
    level = ""
    if found := _LEADING_LEVEL.match(rest):
        level, rest = found[found.lastindex or 0], rest[found.end() :]
    elif found := _HOST.match(rest):
        rest = rest[found.end() :]
    message = " ".join(_LEADER.sub(" ", _SOURCE.sub("", rest, count=1) or rest).split())
    severity = _SEVERITIES.get(level[:1].upper(), 0)
    if severity:
        return f"{level} {message}", severity
    if status := _STATUS.search(message):
        return message, {"4": 1, "5": 2}.get(status[1][0], 0)
    if not _TROUBLE.search(message.lower()):
        return message, 0
    return message, 1 if level else 2


def _kinds(lines: Sequence[str], stamp: re.Pattern[str]) -> list[_Kind]:
    kinds: dict[tuple[str, ...], _Kind] = {}
    # Most lines differ from an earlier one only in their digits, and need not be read again.
    known: dict[tuple[bytes, str], _Kind] = {}
    for line in lines:
        found = stamp.match(line := line[:READ_CHARS])
        rest = line[found.end() :] if found else line
        status = _STATUS.search(rest)
        outline = rest.encode().translate(None, b"0123456789"), status[1] if status else ""
        if (kind := known.get(outline)) is None:
            message, severity = _message(rest)
            key = (str(severity), *_words(message))
            if key not in kinds and len(kinds) >= MOST_KINDS * (1 + severity):
                key = key[:1]
                message = f"(other kinds) {message}"
            kind = known[outline] = kinds.setdefault(key, _Kind(message, severity, line, line))
        kind.count += 1
        kind.last = line
    return _merge_variants(kinds)


def _merge_variants(kinds: dict[tuple[str, ...], _Kind]) -> list[_Kind]:
    families = defaultdict(list)
    for key in kinds:
        # The severity and the first word are never the variable, and a message of two words is too short to judge.
        for at in range(2, len(key) if len(key) > 3 else 0):
            families[key[:at], key[at + 1 :]].append(key)
    for family in families.values():
        if len(left := [key for key in family if key in kinds]) >= VARIANTS:
            kept = kinds[left[0]]
            for key in left[1:]:
                merged = kinds.pop(key)
                kept.count += merged.count
                kept.last = merged.last
    return list(kinds.values())


def _when(line: str, stamp: re.Pattern[str]) -> str:
    """Return the date and time from a line's header."""
    found = stamp.match(line)
    words = found[0].replace("|", " ").split() if found else []
    return shorten(
        " ".join(word for word in words[-3:] if _TIME.search(word) or len(words) <= 3).strip("[]"), VALUE_CHARS
    )


def digest_log(lines: Sequence[str], focus: Focus) -> Draft:
    stamp = _stamp_pattern(lines)
    kinds = _kinds(lines, stamp)
    errors = sum(kind.count for kind in kinds if kind.severity > 1)
    headline = f"log, {counted(len(lines), 'line')} of {counted(len(kinds), 'kind')}"
    return Draft(
        f"{headline}, {counted(errors, 'error')}" if errors else headline, _cuts(kinds, lines, stamp, focus), loose=True
    )


def _cuts(kinds: list[_Kind], lines: Sequence[str], stamp: re.Pattern[str], focus: Focus) -> Iterator[Cut]:
    asked = relevance([kind.example for kind in kinds], focus)
    examples = [_example(kind.example) for kind in kinds]
    commonest = {kind.severity: kind for kind in sorted(kinds, key=lambda kind: kind.count)}

    def worth(index: int) -> float:
        kind = kinds[index]
        # The commonest line of each severity shows what the system was doing, and the last line how it ended.
        is_typical_or_last = kind is commonest[kind.severity] or kind.last == lines[-1][:READ_CHARS]
        rarity: float = kind.count**-0.5
        return (
            min(kind.severity, 2.5)
            + 2 * asked.get(index, 0)
            + is_typical_or_last
            + rarity / 2
            - len(examples[index]) / EXAMPLE_CHARS
        )

    order = sorted(range(len(kinds)), key=worth, reverse=True)
    for index in order:
        yield index, 0, f"{kinds[index].count}× {examples[index]}"
    for index in order:
        kind = kinds[index]
        if times := list(dict.fromkeys(filter(None, (_when(kind.first, stamp), _when(kind.last, stamp))))):
            yield index, 1, f" [{' to '.join(times)}]"
    for index in order:
        last = kinds[index].last
        message, _ = _message(stamp.sub("", last, count=1) if stamp.match(last) else last)
        if (example := _example(message)) != examples[index]:
            yield index, 2, f" (last: {example})"


def _example(message: str) -> str:
    return shorten(
        _LONG_VALUE.sub(lambda value: f"{value[0][: VALUE_CHARS // 2]}…{value[0][-VALUE_CHARS // 2 :]}", message),
        EXAMPLE_CHARS,
    )
