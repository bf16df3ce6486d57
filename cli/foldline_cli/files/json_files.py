"""Reads JSON and JSON Lines files."""

import io
import json
import mimetypes
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NoReturn

from foldline_cli.errors import CommandError


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"JSON has no {name}. Write null")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)
_NOT_SPACE = re.compile(r"\S")


class JsonFile:
    """The JSON values in a file. JSON Lines are streamed, and each iteration starts again from the top."""

    def __init__(self, data: IO[bytes], name: str) -> None:
        self.name = name
        self._text = io.TextIOWrapper(data, json.detect_encoding(data.read(4)))

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        """Yield the line number and the value of each JSON value in the file."""
        self._text.seek(0)
        number = 0
        try:
            for number, line in enumerate(iter(self._text.readline, ""), 1):
                if not line.strip():
                    continue
                try:
                    value = _DECODER.decode(line)
                except json.JSONDecodeError:
                    yield from _values(line + self._text.read(), number)
                else:
                    yield number, value
        except UnicodeError as error:
            raise CommandError(self._other_kind() or f"{self.name} is not UTF-8. Save it as UTF-8.") from error
        except json.JSONDecodeError as error:
            place = f"line {number + error.lineno - 1}, column {error.colno}"
            problem = f"{self.name} is not JSON at {place}: {error.msg.removesuffix(' at')}."
            raise CommandError(self._other_kind() or problem) from error
        except (RecursionError, ValueError) as error:
            raise CommandError(f"{self.name} cannot be read from line {number} on: {error}.") from error

    def _other_kind(self) -> str | None:
        """Say what a file that is not JSON looks like, going by its name."""
        kind, packing = mimetypes.guess_type(self.name)
        if packing or "zip" in (kind or ""):
            return f"{self.name} looks like an archive. Unpack it, and give the JSON file, such as conversations.json."
        if kind and "json" not in kind and kind != "text/plain":
            return f"{self.name} looks like {kind}, and not like JSON. Give the conversation as a JSON file."
        return None


def _values(text: str, line: int) -> Iterator[tuple[int, Any]]:
    """Yield the values in the rest of a file, where one may span lines. `line` is the number of its first line."""
    start = end = 0
    while found := _NOT_SPACE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        value, end = _DECODER.raw_decode(text, start)
        yield line, value


@contextmanager
def open_json(path: Path) -> Iterator[JsonFile]:
    """Open a JSON file. The path `-` means standard input, which is copied to a temporary file if it is a pipe."""
    piped = str(path) == "-"
    try:
        source = sys.stdin.buffer if piped else path.open("rb")
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}.") from error
    name = "Standard input" if piped else str(path)
    with source:
        if source.seekable():
            yield JsonFile(source, name)
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(source, copy)
            copy.seek(0)
            yield JsonFile(copy, name)


def encode(value: Any) -> bytes:
    """Encode a value as compact UTF-8 JSON. A lone surrogate becomes U+FFFD, as it does in the API."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
