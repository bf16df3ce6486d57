"""Reading structured data out of tool text: JSON, JSON Lines or a Python repr, bare or behind a short wrapper."""

import ast
import csv
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from foldline_core.language.unicode import storable, without_lone_surrogates

Path = tuple[str | int, ...]

WRAPPER_CHARS = 400
REPR_CHARS = 500_000
"""Python's parser takes a hundred times the memory of its input, so a longer repr is read as text."""
TABLE_SHARE = 0.95
"""A text is a table if about this share of its lines are rows, allowing a few for its header and rules."""
DEEPEST = 12
"""The deepest level of nesting that is read."""

_OPENING = re.compile(r"""\{\s*["'\d]|\[\s*[\[{("'\d-]""")
_RULE = re.compile(r"[-+|=: ]+")
_COLUMN_NAME = re.compile(r"[^\W\d][\w ()%$/.-]{0,39}")
_NUMBER = re.compile(r"-?[0-9]{1,15}(?:\.[0-9]{1,15})?")
_DECODER = json.JSONDecoder(strict=False)


class Data(NamedTuple):
    value: Any
    wrapper: str
    """The text before and after the value."""


def parse_data(text: str) -> Data | None:
    """The list or object that makes up most of `text`. Several in a row come back as one list."""
    starts = [opening.start() for opening in _OPENING.finditer(text, 0, WRAPPER_CHARS)][:3]
    if not starts:
        return None
    text = without_lone_surrogates(text.encode()).decode()
    for start in starts:
        value, end = _json_values(text, start) or _python_value(text, start) or (None, 0)
        wrapper = f"{text[:start].strip()} {text[end:].strip()}".strip()
        if end and len(wrapper) <= min(2 * WRAPPER_CHARS, end - start):
            return Data(value, wrapper)
    return None


def _json_values(text: str, at: int) -> tuple[Any, int] | None:
    values = []
    while text.startswith(("{", "["), at):
        try:
            value, at = _DECODER.raw_decode(text, at)
        except (ValueError, RecursionError):
            break
        values.append(value)
        while text[at : at + 1].isspace():
            at += 1
    if not values:
        return None
    return values[0] if len(values) == 1 else values, at


def _python_value(text: str, start: int) -> tuple[Any, int] | None:
    end = text.rfind("}" if text[start] == "{" else "]") + 1
    if end - start > REPR_CHARS or len(text) - end > WRAPPER_CHARS:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text[start:end], mode="eval").body
        return (_literal(tree), end) if isinstance(tree, ast.Dict | ast.List) else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _literal(node: ast.expr | None) -> Any:
    """Like `ast.literal_eval`, but `Row(id=1)` is an object and `Decimal('1.5')` is its text."""
    match node:
        case ast.Constant(value=str() as text):
            return storable(text)  # Python has more ways than JSON to spell a surrogate.
        case ast.Constant(value=bool() | float() | None as value):
            return value
        case ast.Constant(value=int() as number):
            return int(str(number))  # `str` raises ValueError for a number that is too long to print later.
        case ast.List() | ast.Tuple() | ast.Set():
            return [_literal(item) for item in node.elts]
        case ast.Dict():
            return {str(_literal(key)): _literal(item) for key, item in zip(node.keys, node.values, strict=True)}
        case ast.Call(args=[], keywords=[_, *_]):
            return {str(keyword.arg): _literal(keyword.value) for keyword in node.keywords}
        case ast.Call(args=[ast.Constant() as only], keywords=[]):
            return _literal(only)
        case _:
            return ast.unparse(node) if node else None


def parse_table(lines: Sequence[str]) -> Data | None:
    """The rows of CSV, TSV, Markdown or a SQL client's table, as objects named by its first line."""
    for delimiter in ",\t|;":
        if delimiter not in lines[0] and not _RULE.fullmatch(lines[0]):
            continue
        rows = csv.reader((line.strip(" |") for line in lines if not _RULE.fullmatch(line)), delimiter=delimiter)
        try:
            names = [name.strip() for name in next(rows, ())]
            if len(names) < 2 or len(set(names)) < len(names) or not all(map(_COLUMN_NAME.fullmatch, names)):
                continue
            items = [dict(zip(names, map(_scalar, row), strict=True)) for row in rows if len(row) == len(names)]
        except csv.Error:
            continue
        if len(items) >= max(3, TABLE_SHARE * len(lines) - 4):
            return Data(items, "")
    return None


def _scalar(cell: str) -> str | float:
    """Return the cell as a number if that prints the same, so that `007` and `1.50` stay text."""
    cell = cell.strip()
    if not _NUMBER.fullmatch(cell):
        return cell
    number = float(cell) if "." in cell else int(cell)
    return number if str(number) == cell else cell


def parse_arguments(arguments: str) -> dict[str, Any] | None:
    try:
        value = json.loads(without_lone_surrogates(arguments.encode()).decode())
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yield each scalar after the keys and indexes that lead to it."""
    if not isinstance(value, dict | list):
        yield path, value
    elif len(path) < DEEPEST:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))


def shorten(text: str, chars: int) -> str:
    """Cut a text to at most `chars` characters. A path keeps its end, and prose is cut between words."""
    if len(text) <= chars:
        return text
    if "/" in text and " " not in text:
        return "…" + text[len(text) - chars + 1 :]
    cut = text.rfind(" ", chars * 2 // 3, chars)
    return text[: cut if cut > 0 else max(0, chars - 1)] + "…"
