"""Printing what the API gave. Users' text stays text: it can neither drive the terminal nor pass for markup."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, with the API's field names.")]

UNWRAPPED_COLUMNS = 100_000

# The control characters but tab and line ends, and those that reorder a line.
_UNSEEN = r"\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_CONTROL = re.compile(rf"[\x00-\x08\x0b\x0c\x0e-\x1f{_UNSEEN}]|\r(?!\n)")
_LEFT_BY_JSON = re.compile(f"[{_UNSEEN}]")


def harmless(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def print_json(value: object) -> None:
    import msgspec

    text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, indent=2)
    typer.echo(_LEFT_BY_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str | int]], *, right: Sequence[str] = ()) -> None:
    """A terminal gets its width's worth. A pipe gets one line a row. No headings, if all of them are empty."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, show_header=any(headings))
    for heading in headings:
        table.add_column(heading, justify="right" if heading in right else "left", overflow="fold")
    for row in rows:
        cells = (f"{cell:,}" if isinstance(cell, int) else harmless(" ".join(cell.split())) for cell in row)
        table.add_row(*map(Text, cells))
    console = Console(width=None if sys.stdout.isatty() else UNWRAPPED_COLUMNS)
    with console.capture() as drawn:
        console.print(table)
    typer.echo("\n".join(line.rstrip() for line in drawn.get().splitlines()))


def moment(time: datetime) -> str:
    return time.astimezone().strftime("%Y-%m-%d %H:%M")


def span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}-{last}"
