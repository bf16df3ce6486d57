from pathlib import Path
from typing import Annotated

import typer

from foldline_cli.errors import CommandError, one_line
from foldline_cli.terminal.confirmation import Yes, confirm
from foldline_cli.terminal.display import AsJson, harmless, print_json, print_table

app = typer.Typer(help="Fill, list and search knowledge bases.", no_args_is_help=True, rich_markup_mode=None)

Base = Annotated[str, typer.Argument(metavar="BASE", help="The knowledge base.")]


@app.command()
def add(
    base: Base,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Text and Markdown files, or their folders.")],
    encoding: Annotated[str, typer.Option(help="The files' encoding.", show_default="utf-8")] = "utf-8-sig",
) -> None:
    """Add documents to a base, or replace them. It is safe to run again: unchanged files are left as they are."""
    from foldline import FoldlineError
    from foldline_cli.files.documents import find_documents, read_document
    from foldline_cli.remote import connect
    from foldline_cli.terminal.progress import progress_bar

    files, failed, empty = find_documents(paths), 0, 0
    with connect() as client, progress_bar("Adding", len(files)) as advance:
        remote = client.knowledge(base)
        for id, file in files.items():
            try:
                title, text = read_document(file, encoding)
                if text.strip():
                    remote.put(id, text, title=title)
                else:
                    remote.remove(id)
                    empty += 1
            except (CommandError, OSError, FoldlineError) as error:
                if isinstance(error, FoldlineError) and error.status != 413:
                    raise
                typer.echo(harmless(f"foldline: {file}: {one_line(error)}"), err=True)
                failed += 1
            advance(1)
    if stored := len(files) - failed - empty:
        typer.echo(harmless(f"Stored {stored} of {len(files)} files in {base}. The workers now index what is new."))
    if empty:
        typer.echo(f"Empty files were left out: {empty}.")
    if failed:
        raise typer.Exit(1)


@app.command("list")
def list_(
    base: Annotated[str | None, typer.Argument(metavar="[BASE]", help="List this base's documents.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the knowledge bases, or the documents of one."""
    from foldline_cli.remote import connect

    with connect() as client:
        documents = client.knowledge(base).documents() if base else []
        bases = [] if base else client.knowledge_bases()
    if as_json:
        print_json({"documents": documents} if base else {"bases": bases})
    elif documents:
        rows = ((each.id, each.title, str(each.passages), "yes" if each.indexed else "no") for each in documents)
        print_table(("Document", "Title", "Passages", "Indexed"), rows)
    elif bases:
        states = [each.last_error or ("indexing" if each.pending else "ready") for each in bases]
        rows = ((b.name, str(b.documents), str(b.passages), state) for b, state in zip(bases, states, strict=True))
        print_table(("Base", "Documents", "Passages", "State"), rows)
    else:
        typer.echo("There are no documents. Add some with `foldline knowledge add BASE PATH...`.")


@app.command()
def search(
    base: Base,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="Keywords or a question.")],
    as_json: AsJson = False,
) -> None:
    """Find the passages of a base that best match a query."""
    from foldline_cli.remote import connect

    with connect() as client:
        hits = client.knowledge(base).search(query)
    if as_json:
        print_json({"hits": hits})
    elif hits:
        print_table(("Document", "Under", "Text"), ((hit.document, hit.heading, hit.text) for hit in hits))
    else:
        typer.echo("Nothing matches.")


@app.command()
def remove(
    base: Base,
    document: Annotated[str | None, typer.Argument(metavar="[DOCUMENT]", help="Only this document.")] = None,
    yes: Yes = False,
) -> None:
    """Delete a document, or a whole base."""
    from foldline_cli.remote import connect

    with connect() as client:
        remote = client.knowledge(base)
        if document is None:
            confirm(f"Delete the base {base} and its {len(remote.documents())} documents.", yes=yes)
            remote.delete()
        else:
            confirm(f"Delete the document {remote.get(document).id} from {base}.", yes=yes)
            remote.remove(document)
    typer.echo(harmless(f"Deleted {document or base}."))
