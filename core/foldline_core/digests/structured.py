"""Digests of JSON and other structured data: objects as `key=value` lines, lists as tables with one header."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from foldline_core.digests.draft import HEADLINE_CHARS, Cut, Draft, counted
from foldline_core.digests.focus import Focus, excerpt, relevance
from foldline_core.digests.rows import Flattened, Name, Role, Row, Table, flatten, key_words, own_id, role, written
from foldline_core.digests.values import Data, shorten

RANKS = {
    Role.ERROR: 0.0,
    Role.ID: 1.0,
    Role.NAME: 2.0,
    Role.STATUS: 2.0,
    Role.TIME: 2.2,
    Role.AMOUNT: 2.4,
    Role.DETAIL: 3.0,
    Role.PROSE: 4.0,
    Role.LINK: 6.0,
    Role.EMPTY: 8.0,
}
"""The base rank of a field, by its role. Lower ranks are kept first. The `_RANK` numbers below are added to it."""
NESTING_RANK = 0.2
FOREIGN_RANK = 1.2
"""Added for ids and names in a nested object, since they belong to something else."""
REPEAT_RANK = 0.25
"""Added for each earlier field of the same role, so that ten timestamps do not all come before the one price."""
ASKED_RANK = -0.9
SIDE_RANK = 1.3
"""Added for every table but the bulkiest, so that its ids come after that table's names and times."""
OVERVIEW_RANK = 2.5
FIRST_DETAIL_RANK = 2.5
"""The rank of a table's first column with no known role, since early columns tend to matter most."""
BULK_RANK = 0.5
"""Added for each doubling of the number of values that share one cell."""
BLOCK_RANK = 1.6
BLOCK_ROWS = 25
"""A long table is ranked in blocks of this many rows, so that the first rows get details before the last get ids."""
SHOWN_ROWS = 600
OVERVIEW_ROWS = 12
"""A table with more rows than this also gets ranges and counts."""
CATEGORIES = 6
CELL_VALUES = 12
CELL_CHARS = 140
FIELD_CHARS = 300
KEY_CHARS = 40
HEADLINE_VALUE_CHARS = 70


class _Entry(NamedTuple):
    """Pieces that share one rank. The entries of one line are printed in the order of their ranks."""

    rank: float
    cells: Iterable[tuple[int, str]]
    """The line and the text of each piece."""
    lead: str = ""
    """What opens the line, if this is the first entry on it."""
    separator: str = "; "


def digest_data(data: Data, focus: Focus) -> Draft:
    flat = flatten(data.value)
    headline, in_headline = _headline(flat)
    for name in in_headline:
        del flat.fields[name]
    entries = [_Entry(RANKS[Role.DETAIL], [(0, excerpt(data.wrapper, focus, CELL_CHARS))])] if data.wrapper else []
    groups = dict.fromkeys(_group(name, flat) for name in flat.fields)
    lines = {group: line for line, group in enumerate(groups, 1)}
    entries += _field_entries(flat, lines, focus)
    line = len(lines) + 1
    bulkiest = max((table.bulk for table in flat.tables), default=0)
    headers = set()
    for table in flat.tables:
        if table.size > 1:
            headers.add(line + 1)
        side = SIDE_RANK * (table.bulk < bulkiest)
        entries += (entry._replace(rank=entry.rank + side) for entry in _table_entries(table, line, focus))
        line += 1 if table.size == 1 else 2 + min(len(table.rows), SHOWN_ROWS)
    return Draft(headline, _cuts(sorted(entries, key=lambda entry: entry.rank)), headers=frozenset(headers))


def _cuts(entries: Sequence[_Entry]) -> Iterator[Cut]:
    widths: Counter[int] = Counter()
    for entry in entries:
        for line, text in entry.cells:
            opening = entry.separator if widths[line] else entry.lead
            yield line, widths[line], opening + text
            widths[line] += 1


def _label(name: Name) -> str:
    return ".".join(shorten(key, KEY_CHARS) for key in name[-2:])


def _headline(flat: Flattened) -> tuple[str, list[Name]]:
    """Return a headline with any error, the id, the status and the longest list, and the fields that it shows whole."""
    scalars = {name: values[0] for name, values in flat.fields.items() if name not in flat.lists}
    roles = {name: role(name, value) for name, value in scalars.items()}
    error = next((name for name, found in reversed(roles.items()) if found is Role.ERROR), None)
    status = next((name for name, found in roles.items() if found is Role.STATUS and len(name) == 1), None)
    names = [name for name in dict.fromkeys((error, own_id(flat), status)) if name]
    texts = {name: written(scalars[name]) for name in names}
    shown = [f"{_label(name)}={excerpt(text, (), HEADLINE_VALUE_CHARS)}" for name, text in texts.items()]
    whole = [name for name, text in texts.items() if len(text) <= HEADLINE_VALUE_CHARS]
    if len(", ".join(shown)) > HEADLINE_CHARS - KEY_CHARS:
        whole = []
    sizes = [(table.size, table.name) for table in flat.tables]
    sizes += [(len(values), name) for name, values in flat.fields.items() if name in flat.lists]
    if sizes:
        size, name = max(sizes, key=lambda pair: pair[0])
        shown.append(f"{size} {_label(name[-1:])}" if name else counted(size, "item"))
    return ", ".join(shown) or counted(len(flat.fields), "field"), whole


class _Ranker:
    def __init__(self, focus: Focus) -> None:
        self._focus = focus
        self._seen: Counter[tuple[Role, bool]] = Counter()

    def rank(self, name: Name, found: Role) -> float:
        repeats = self._seen[found, len(name) > 1]
        self._seen[found, len(name) > 1] += 1
        if found is Role.NAME:
            repeats //= 2  # A person's name comes in two fields.
        rank = RANKS[found] + NESTING_RANK * max(0, len(name) - 1)
        rank += REPEAT_RANK * min(repeats, 6) * (found < Role.DETAIL)
        rank += FOREIGN_RANK * (len(name) > 1 and found in (Role.ID, Role.NAME))
        asked = found > Role.TIME and any(word.startswith(self._focus) for key in name[-1:] for word in key_words(key))
        return max(rank + ASKED_RANK, RANKS[Role.AMOUNT] + REPEAT_RANK * (found > Role.AMOUNT)) if asked else rank


def _group(name: Name, flat: Flattened) -> Name:
    """A list has a line of its own. Other fields share the line of the object that holds them."""
    return name if name in flat.lists and flat.fields[name] else name[:-1]


def _field_entries(flat: Flattened, lines: dict[Name, int], focus: Focus) -> Iterator[_Entry]:
    ranker = _Ranker(focus)
    asked = relevance([f"{name[-1:]} {values[:1]}"[:FIELD_CHARS] for name, values in flat.fields.items()], focus)
    for index, (name, values) in enumerate(flat.fields.items()):
        group = _group(name, flat)
        line, lead = lines[group], f"{_label(group)}: " if group else ""
        found = role(name, values[0]) if values else Role.EMPTY
        rank = ranker.rank(name, found)
        if name in flat.lists and values:
            lead = f"{_label(group) or 'items'} ({len(values)}): "
            values = values[:SHOWN_ROWS]
            texts = [excerpt(written(value), focus, CELL_CHARS) for value in values]
            separator = "; " if any("," in text for text in texts) else ", "
            for start in range(0, len(texts), BLOCK_ROWS):
                cells = [(line, text) for text in texts[start : start + BLOCK_ROWS]]
                yield _Entry(rank + BLOCK_RANK * start / BLOCK_ROWS, cells, lead, separator)
        else:
            value = excerpt(written(values[0]), focus, FIELD_CHARS) if values else "[]"
            rank += ASKED_RANK * asked.get(index, 0) * (found < Role.LINK)
            yield _Entry(rank, [(line, f"{_label(name[-1:]) or 'value'}={value}")], lead)


def _cell(row: Row, name: Name, focus: Focus) -> str:
    values = row.get(name, ())
    texts = [excerpt(written(value), focus, CELL_CHARS).replace("|", "\\|") for value in values[:CELL_VALUES]]
    more = f",+{len(values) - CELL_VALUES} more" if len(values) > CELL_VALUES else ""
    return shorten(",".join(texts), 2 * CELL_CHARS) + more


def _table_entries(table: Table, first_line: int, focus: Focus) -> Iterator[_Entry]:
    """Yield a table's entries: a line with its name and overview, a line of column names, and a line for each row."""
    columns = table.columns()
    title = f"{_label(table.name) or 'items'} ({table.size})"
    ranker = _Ranker(focus)
    nesting = NESTING_RANK * max(0, len(table.name) - 1)
    ranks = {
        name: ranker.rank(name, found) + nesting + BULK_RANK * math.log2(max(1, len(table.rows[0].get(name, ())) / 2))
        for name, found in columns.items()
    }
    if table.size == 1:
        for name, rank in ranks.items():
            yield _Entry(
                rank, [(first_line, f"{_label(name) or 'value'}={_cell(table.rows[0], name, focus)}")], f"{title}: "
            )
        return
    varied = []
    overviews = []
    for name in sorted(ranks, key=ranks.__getitem__):
        first = table.rows[0].get(name)
        if all(row.get(name) == first for row in table.rows):
            text = f"all {_label(name) or 'value'}={_cell(table.rows[0], name, focus)}"
            overviews.append(_Entry(max(ranks[name], RANKS[Role.STATUS]), [(first_line, text)]))
            continue
        varied.append(name)
        if (
            table.size > OVERVIEW_ROWS
            and columns[name] < Role.PROSE
            and (text := _overview(table, name, columns[name]))
        ):
            rank = min(ranks[name], OVERVIEW_RANK) - 2 if table.size > BLOCK_ROWS else OVERVIEW_RANK + ranks[name]
            overviews.append(_Entry(rank, [(first_line, f"{_label(name)} {text}")]))
    is_whole_answer = not table.name or table.size > BLOCK_ROWS
    opening = [RANKS[Role.ID] + nesting] if is_whole_answer else ranks.values()
    yield _Entry(min([*opening, *(entry.rank for entry in overviews)], default=0), [(first_line, title)])
    yield from overviews
    if not varied:
        return
    # The best-ranked column identifies the rows. An error column cannot, since an error means nothing alone.
    naming = next((name for name in varied if columns[name] is not Role.ERROR), varied[0])
    if is_whole_answer:
        ranks[naming] = min(ranks[naming], RANKS[Role.ID] + nesting)
    if detail := next((name for name in varied if columns[name] is Role.DETAIL and len(name) == 1), None):
        ranks[detail] = min(ranks[detail], FIRST_DETAIL_RANK + nesting)
    order = _row_order(table, columns, focus)[:SHOWN_ROWS]
    lines = {index: line for line, index in enumerate(sorted(order), first_line + 2)}

    def cells(name: Name, indexes: list[int]) -> Iterator[tuple[int, str]]:
        return ((lines[index], _cell(table.rows[index], name, focus)) for index in indexes)

    for name in (naming, *(name for name in varied if name != naming)):
        rank = max(ranks[name], ranks[naming])
        yield _Entry(rank, [(first_line + 1, _label(name) or "value")], "", "|")
        for block, start in enumerate(range(0, len(order), BLOCK_ROWS)):
            yield _Entry(rank + BLOCK_RANK * block**0.5, cells(name, order[start : start + BLOCK_ROWS]), "", "|")


def _overview(table: Table, name: Name, found: Role) -> str:
    """Summarize a column of a long table by its commonest values or its range, or return ""."""
    values = [value for row in table.rows for value in row.get(name, ()) if value is not None]
    if found is Role.ID or not values:
        return ""
    partial = f" (first {len(table.rows)})" if len(table.rows) < table.size else ""
    counts = Counter(map(written, values))
    if len(counts) <= min(CATEGORIES * 2, len(values) // 3):
        listed = (f"{shorten(value, KEY_CHARS)} ×{times}" for value, times in counts.most_common(CATEGORIES))
        return ", ".join(listed) + ", …" * (len(counts) > CATEGORIES) + partial
    if all(isinstance(value, int | float) for value in values):
        return f"{min(values)} to {max(values)}{partial}"
    if found is Role.TIME:
        return f"{shorten(min(counts), KEY_CHARS)} to {shorten(max(counts), KEY_CHARS)}{partial}"
    return ""


def _row_order(table: Table, columns: dict[Name, Role], focus: Focus) -> list[int]:
    """In a long table, rows that were asked about, hold an error or have a rare status come before the others."""
    indexes = list(range(len(table.rows)))
    if len(indexes) <= BLOCK_ROWS:
        return indexes
    scores: Counter[int] = Counter()
    interest = relevance([str(list(row.values()))[: FIELD_CHARS * 2] for row in table.rows], focus)
    for name, found in columns.items():
        if found in (Role.ERROR, Role.STATUS):
            firsts: list[Any] = [row.get(name, [None])[0] for row in table.rows]
            counts = Counter(firsts)
            for index, value in enumerate(firsts):
                scores[index] += bool(value) if found is Role.ERROR else counts[value] * 10 <= len(firsts)
    return sorted(indexes, key=lambda index: -interest.get(index, 0) - min(scores[index], 1) / 2)
