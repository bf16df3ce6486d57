import hashlib
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO, cast

import typer

from foldline_cli.errors import CommandError
from foldline_cli.files.json_files import JsonFile, encode
from foldline_cli.terminal.display import harmless

if TYPE_CHECKING:
    from foldline import Foldline


def export(
    sessions: Annotated[
        list[str] | None, typer.Argument(metavar="ID", help="The session. With --pairs any number, or none for all.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="[default: standard output]")
    ] = None,
    pairs: Annotated[
        bool, typer.Option("--pairs", help="Write (raw span, accepted summary) pairs, to fine-tune a fast tier on.")
    ] = False,
    author: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --pairs, only the summaries of this model, or of `local`.")
    ] = None,
) -> None:
    """Write a whole session as JSON Lines, which `foldline import` restores."""
    from foldline_cli.remote import connect

    ids = sessions or []
    if author and not pairs:
        raise CommandError("--author needs --pairs.")
    if len(ids) != 1 and not pairs:
        raise CommandError("Give one session ID: an export holds one session.")
    with connect() as client, _destination(output) as file:
        if pairs:
            _write_pairs(client, ids, author, file)
        else:
            client.session(ids[0]).export(file)


@contextmanager
def _destination(path: Path | None) -> Iterator[BinaryIO]:
    """Open the output. A file is readable only by its owner, and is replaced only once the export is complete."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        return
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as device:
                yield device
            return
        target = path.resolve()
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".foldline-") as folder:
            draft = Path(folder, target.name)
            draft.touch(0o600)
            with draft.open("wb") as file:
                yield file
            draft.replace(target)
    except OSError as error:
        raise CommandError(f"Cannot write {path}: {error.strerror}.") from error


def _write_pairs(client: "Foldline", ids: Sequence[str], author: str | None, file: BinaryIO) -> None:
    from foldline import NotFoundError
    from foldline_cli.files.training_pairs import examples
    from foldline_cli.stack.settings import load_settings

    settings, written = load_settings(), Counter[str]()
    seen: set[bytes] = set()  # Forks and copies share versions, and a repeated pair would count twice in training.
    for id in dict.fromkeys(ids) or [session.id for session in client.sessions() if session.version]:
        with tempfile.TemporaryFile() as copy:
            try:
                client.session(id).export(cast(BinaryIO, copy))
            except NotFoundError:
                if ids:
                    raise
                continue  # It was deleted since it was listed.
            copy.seek(0)
            for by, example in examples(JsonFile(copy, id), settings, author):
                line = encode(example) + b"\n"
                if (fingerprint := hashlib.sha256(line).digest()) not in seen:
                    seen.add(fingerprint)
                    file.write(line)
                    written[by] += 1
    if not written:
        whose = f" by {author}" if author else ""
        raise CommandError(f"There are no pairs: no accepted summary{whose} was found. `foldline show ID` lists them.")
    typer.echo(harmless(f"Pairs by author: {', '.join(f'{by} {n:,}' for by, n in written.most_common())}."), err=True)
