"""Prints the API's answers. Control characters and markup in users' text are shown, and never interpreted."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, with the API's field names.")]

UNWRAPPED_COLUMNS = 100_000

# Control characters other than tabs and line ends, and Unicode's bidirectional overrides.
_UNSEEN = r"\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_CONTROL = re.compile(rf"[\x00-\x08\x0b\x0c\x0e-\x1f{_UNSEEN}]|\r(?!\n)")
_LEFT_BY_JSON = re.compile(f"[{_UNSEEN}]")


def harmless(text: str) -> str:
    """Escape the characters with which a text could control the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def print_json(value: object) -> None:
    import msgspec

    text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, indent=2)
    typer.echo(_LEFT_BY_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str | int]], *, right: Sequence[str] = ()) -> None:
    """Print a table. Rows wrap in a terminal but not in a pipe. If all headings are empty, there is no header."""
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
