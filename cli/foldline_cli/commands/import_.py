import hashlib
from collections.abc import Callable
from dataclasses import replace
from importlib.resources import as_file, files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foldline_cli.errors import CommandError, one_line
from foldline_cli.files import transcript
from foldline_cli.files.json_files import JsonFile, encode, open_json
from foldline_cli.files.sources.source import Transcript
from foldline_core.messages.view import Format

if TYPE_CHECKING:
    from foldline import Foldline, FoldlineError


def import_(
    file: Annotated[
        Path | None,
        typer.Argument(help="Messages as JSON or JSON Lines, an export or a session log; - is standard input."),
    ] = None,
    session: Annotated[
        str | None,
        typer.Option(
            metavar="ID", help="The session to fill, or for many, their prefix. [default: the file's own ids]"
        ),
    ] = None,
    format: Annotated[
        Format | None, typer.Option(help="The messages' format. [default: the one that they show, or else openai]")
    ] = None,
    user: Annotated[str | None, typer.Option(help="The `user` of the sessions.")] = None,
    example: Annotated[bool, typer.Option("--example", help="Import the example conversation, not a file.")] = False,
) -> None:
    """Post the conversations in a file, or restore an export. Running it again stores only what is new.

    It also reads ChatGPT's and Claude's exports, the logs of Claude Code and Codex, and ShareGPT files.
    """
    from foldline_cli.remote import connect
    from foldline_core.transfer.checks import is_header

    if example == (file is not None):
        raise CommandError("Give either a FILE or --example.")
    with (
        as_file(files("foldline_cli") / "example.json") as shipped,
        open_json(file or shipped) as source,
        connect() as client,
    ):
        _, first = next(transcript.records(source), (0, None))
        if is_header(first):
            typer.echo(_restore(client, source, session, user))
        else:
            _post_all(client, _named(transcript.parse(source, format), session, file or shipped), user)


def _named(found: list[Transcript], session: str | None, file: Path) -> list[Transcript]:
    """Give each conversation the id of its session. One with no usable id of its own is named by its place."""
    if len(found) == 1:
        if session is None and not found[0].id:
            raise CommandError("Name the session to fill with --session ID.")
        return [replace(found[0], id=found[0].id if session is None else session)]
    ids = [each.id for each in found]
    has_ids = all(ids) and len(set(ids)) == len(ids) and not any("/" in id for id in ids)
    prefix = f"{session}-" if session else ""
    if has_ids:
        return [replace(each, id=prefix + each.id, parent=each.parent and prefix + each.parent) for each in found]
    if not session and str(file) == "-":
        raise CommandError("Give the sessions a prefix with --session ID.")
    return [replace(each, id=f"{session or file.stem}-{number}", parent="") for number, each in enumerate(found, 1)]


def _post_all(client: "Foldline", found: list[Transcript], user: str | None) -> None:
    """Post each conversation. One that the API refuses does not keep the others out."""
    from foldline_cli.terminal.display import harmless
    from foldline_cli.terminal.progress import progress_bar

    lines, failures = [], 0
    with progress_bar("Importing", sum(len(each.messages) for each in found)) as advance:
        for each in found:
            total = len(each.messages)
            try:
                _post(client, each, user, advance)
                lines.append(f"Session {each.id} holds the {total:,} message{'s' * (total != 1)} of the conversation.")
            except _RefusedError as error:
                if len(found) == 1:
                    raise
                failures += 1
                lines.append(f"Session {each.id} failed: {one_line(error)}")
    typer.echo(harmless("\n".join(lines)))
    if failures:
        raise CommandError(f"{failures:,} of the {len(found):,} conversations could not be imported.")


class _RefusedError(CommandError):
    """The API refused one conversation for what it holds."""


def _post(client: "Foldline", conversation: Transcript, user: str | None, advance: Callable[[int], None]) -> None:
    from foldline import FoldlineError

    session = client.session(conversation.id, format=conversation.format)
    for start, messages in transcript.batches(conversation.messages):
        try:
            session.post(messages, start=start, system=conversation.system if start == 1 else None)
        except FoldlineError as error:
            raise _in_terms_of_the_file(error, stored=start - 1) from error
        advance(len(messages))
    if user:
        session.configure(user=user)
    if conversation.parent:
        session.configure(parent=conversation.parent)


def _in_terms_of_the_file(error: "FoldlineError", stored: int) -> CommandError:
    """Restate an error about one batch, counting messages from the start of the file and saying how many are stored."""
    from foldline._posting import shift_index
    from foldline_cli.remote import describe

    problem = describe(shift_index(error, stored))
    if error.code == "turn_conflict":
        problem = f"messages[{error.extra['seq'] - 1}] differs from the session's turn. To keep both conversations, "
        problem += "give this one another id with --session."
    elif stored:
        problem += f" The first {stored:,} messages are stored; the same command goes on from there."
    return (_RefusedError if error.status in (409, 413, 422) else CommandError)(problem)


def _restore(client: "Foldline", file: JsonFile, id: str | None, user: str | None) -> str:
    from foldline_cli.remote import session_path
    from foldline_cli.terminal.progress import progress_bar

    own_id, total, fingerprint = _check_export(file)
    session = client.session(own_id if id is None else id)
    path, stored = f"{session_path(session.id)}/import", 0
    with progress_bar("Importing", total) as advance:
        for start, records in transcript.batches(value for _, value in transcript.records(file)):
            if start + len(records) - 1 > stored:
                params = {"file": fingerprint, "start": start}
                stored = client.request("POST", path, params=params, body=encode(records), repeatable=True)["records"]
            advance(len(records))
    state = session.configure(user=user) if user else session.info()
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
    for number, (line, value) in enumerate(transcript.records(file), 1):
        try:
            record = read_record(value, number)
        except InvalidError as error:
            raise CommandError(f"{file.name}, line {line}: {error.extra['fault']}.") from error
        id = record.id if isinstance(record, Header) else id
        digest.update(encode(value))
    if not isinstance(record, End):
        raise CommandError(f'{file.name} is cut short: it does not finish with the "end" record. Export it again.')
    return id, number, digest.hexdigest()
