import hashlib
import re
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
    from foldline import Foldline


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
    from foldline_cli.remote import told
    from foldline_cli.terminal.progress import progress_bar

    session, total = client.session(id, format=format or conversation.format), len(conversation.messages)
    with progress_bar("Importing", total) as advance:
        for start, messages in transcript.batches(conversation.messages):
            try:
                with told():
                    session.post(messages, start=start, system=conversation.system if start == 1 else None)
            except CommandError as error:
                raise CommandError(_in_terms_of_the_file(str(error), start - 1)) from error
            advance(len(messages))
    return f"Session {id} holds the {total:,} message{'s' * (total != 1)} of the conversation."


def _in_terms_of_the_file(problem: str, stored: int) -> str:
    """The API counts messages from the start of a request, and the reader from the start of the file."""
    if not stored:
        return problem
    problem = re.sub(r"messages\[(\d+)\]", lambda found: f"messages[{int(found[1]) + stored}]", problem)
    return f"{problem} The first {stored:,} messages are stored; the same command goes on from there."


def _records(file: JsonFile) -> Iterator[tuple[int, Any]]:
    """With their lines. An editor or `jq -s` may have made one list of them."""
    return ((line, record) for line, value in file for record in (value if isinstance(value, list) else [value]))


def _restore(client: "Foldline", file: JsonFile, id: str | None) -> str:
    from foldline_cli.remote import session_path
    from foldline_cli.terminal.progress import progress_bar

    own_id, total, fingerprint = _survey(file)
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


def _survey(file: JsonFile) -> tuple[str, int, str]:
    """The session's id, the number of records and their hash. A file cut short fails here, with nothing stored."""
    from foldline_core.errors import FoldlineError
    from foldline_core.transfer.checks import read_record
    from foldline_core.transfer.records import End, Header

    id, number, record, digest = "", 0, None, hashlib.sha256()
    for number, (line, value) in enumerate(_records(file), 1):
        try:
            record = read_record(value, number)
        except FoldlineError as error:
            raise CommandError(f"{file.name}, line {line}: {error.detail.partition(': ')[2]}") from error
        id = record.id if isinstance(record, Header) else id
        digest.update(encode(value))
    if not isinstance(record, End):
        raise CommandError(f'{file.name} is cut short: it does not finish with the "end" record. Export it again.')
    return id, number, digest.hexdigest()
