import hashlib
from collections.abc import Iterator
from importlib.resources import as_file, files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from foldline_cli.errors import CommandError
from foldline_cli.files import transcript
from foldline_cli.files.json_files import JsonFile, encode, open_json
from foldline_core.messages.view import Format

if TYPE_CHECKING:
    from foldline import Foldline, FoldlineError


def import_(
    file: Annotated[
        Path | None,
        typer.Argument(help='A JSON list, {"messages": ...}, JSON Lines or an export; - is standard input.'),
    ] = None,
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="The session to fill. [default for an export: its own id]")
    ] = None,
    format: Annotated[Format | None, typer.Option(help="The messages' format. [default: openai]")] = None,
    example: Annotated[bool, typer.Option("--example", help="Import the example conversation, not a file.")] = False,
) -> None:
    """Post a conversation from a file, or restore an export. Running it again stores only what is new."""
    from foldline_cli.remote import connect
    from foldline_core.transfer.checks import is_header

    if example == (file is not None):
        raise CommandError("Give either a FILE or --example.")
    with (
        as_file(files("foldline_cli") / "example.json") as shipped,
        open_json(file or shipped) as source,
        connect() as client,
    ):
        _, first = next(_records(source), (0, None))
        if is_header(first):
            typer.echo(_restore(client, source, session))
        elif session is None:
            raise CommandError("Name the session to fill with --session ID.")
        else:
            typer.echo(_post(client, transcript.parse(source), session, format))


def _post(client: "Foldline", conversation: transcript.Transcript, id: str, format: Format | None) -> str:
    from foldline import FoldlineError
    from foldline_cli.terminal.progress import progress_bar

    session, total = client.session(id, format=format or conversation.format), len(conversation.messages)
    with progress_bar("Importing", total) as advance:
        for start, messages in transcript.batches(conversation.messages):
            try:
                session.post(messages, start=start, system=conversation.system if start == 1 else None)
            except FoldlineError as error:
                raise _in_terms_of_the_file(error, stored=start - 1) from error
            advance(len(messages))
    return f"Session {id} holds the {total:,} message{'s' * (total != 1)} of the conversation."


def _in_terms_of_the_file(error: "FoldlineError", stored: int) -> CommandError:
    """Restate an error about one batch, counting messages from the start of the file and saying how many are stored."""
    from foldline._posting import shift_index
    from foldline_cli.remote import describe

    problem = describe(shift_index(error, stored))
    if stored:
        problem += f" The first {stored:,} messages are stored; the same command goes on from there."
    return CommandError(problem)


def _records(file: JsonFile) -> Iterator[tuple[int, Any]]:
    """Yield each record with its line number. Records that `jq -s` has put in one list are accepted too."""
    return ((line, record) for line, value in file for record in (value if isinstance(value, list) else [value]))


def _restore(client: "Foldline", file: JsonFile, id: str | None) -> str:
    from foldline_cli.remote import session_path
    from foldline_cli.terminal.progress import progress_bar

    own_id, total, fingerprint = _check_export(file)
    session = client.session(own_id if id is None else id)
    path, stored = f"{session_path(session.id)}/import", 0
    with progress_bar("Importing", total) as advance:
        for start, records in transcript.batches(value for _, value in _records(file)):
            if start + len(records) - 1 > stored:
                params = {"file": fingerprint, "start": start}
                stored = client.request("POST", path, params=params, body=encode(records), repeatable=True)["records"]
            advance(len(records))
    state = session.info()
    memory = f"summary version {state.version}" if state.version else "no summary"
    return f"Session {session.id} holds the export: {state.last_seq:,} turns, {memory}."


def _check_export(file: JsonFile) -> tuple[str, int, str]:
    """Check the whole export, and return its session's id, its number of records and their hash.

    This runs before the upload, so that a damaged file stores nothing.
    """
    from foldline_core.errors import InvalidError
    from foldline_core.transfer.checks import read_record
    from foldline_core.transfer.records import End, Header

    id, number, record, digest = "", 0, None, hashlib.sha256()
    for number, (line, value) in enumerate(_records(file), 1):
        try:
            record = read_record(value, number)
        except InvalidError as error:
            raise CommandError(f"{file.name}, line {line}: {error.extra['fault']}.") from error
        id = record.id if isinstance(record, Header) else id
        digest.update(encode(value))
    if not isinstance(record, End):
        raise CommandError(f'{file.name} is cut short: it does not finish with the "end" record. Export it again.')
    return id, number, digest.hexdigest()
