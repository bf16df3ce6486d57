"""Finds and reads the text and Markdown files for a knowledge base."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from foldline_cli.errors import CommandError
from foldline_core.limits import DOCUMENT_CHARS, DOCUMENT_ID_CHARS

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst")
MOST_BYTES_PER_CHAR = 4

_HIDDEN = re.compile(r"(?:^|/)(?:\.|node_modules/)")
_TITLE = re.compile(r"\s*#[ \t]+(\S.*)")


def find_documents(paths: Sequence[Path]) -> dict[str, Path]:
    """Return the files by their ids. An id starts with the name of the file or folder given, wherever that is."""
    found: dict[str, Path] = {}
    for id, file in (each for path in paths for each in _files(path)):
        if not found.setdefault(id, file).samefile(file):
            raise CommandError(f"{found[id]} and {file} would both be the document {id}. Give a folder above both.")
    return found


def _files(path: Path) -> Iterator[tuple[str, Path]]:
    if not path.exists():
        raise CommandError(f"{path} does not exist.")
    if not path.is_dir():
        yield path.name, path
        return
    inside = (file.relative_to(path) for file in sorted(path.rglob("*")) if file.is_file())
    wanted = [file for file in inside if file.suffix.lower() in SUFFIXES and not _HIDDEN.search(file.as_posix())]
    if not wanted:
        raise CommandError(f"{path} has no file that ends in {', '.join(SUFFIXES)}.")
    yield from ((Path(path.resolve().name, file).as_posix(), path / file) for file in wanted)


def read_document(file: Path, encoding: str) -> tuple[str, str]:
    """Return the file's title, which is its opening heading or else its name, and its text."""
    if file.stat().st_size > DOCUMENT_CHARS * MOST_BYTES_PER_CHAR:
        raise CommandError(f"It is over the limit of {DOCUMENT_CHARS:,} characters. Split it.")
    try:
        text = file.read_text(encoding)
    except UnicodeError:
        name = encoding.removesuffix("-sig")
        raise CommandError(f"It is not {name} text. Convert it, or name its encoding with --encoding.") from None
    except LookupError:
        raise CommandError(f"--encoding: {encoding!r} is not a text encoding. Try utf-16 or cp1252.") from None
    if "\0" in text:
        raise CommandError("It has NUL characters, as binary and UTF-16 files do. Convert it, or give --encoding.")
    heading = _TITLE.match(text)
    return (heading[1].strip("# \t") if heading else file.stem)[:DOCUMENT_ID_CHARS], text
