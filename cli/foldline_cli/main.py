"""The `foldline` command."""

import sys

import typer

from foldline_cli.commands import (
    api,
    beat,
    branches,
    check,
    context,
    erase,
    eval_,
    export,
    flower,
    import_,
    keys,
    knowledge,
    mcp,
    memory,
    migrate,
    run,
    search,
    sessions,
    show,
    stats,
    up,
    worker,
)
from foldline_cli.errors import CommandError, one_line
from foldline_core.errors import FoldlineError

app = typer.Typer(
    help="Background context compression for LLM agents.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(up.up)
app.command(context_settings={"allow_interspersed_args": False})(run.run)
app.command("import")(import_.import_)
app.command()(export.export)
app.command()(context.context)
app.command()(sessions.sessions)
app.command()(show.show)
app.command()(search.search)
app.command()(stats.stats)
app.command()(memory.memory)
app.command()(memory.correct)
app.command()(memory.strike)
app.command()(erase.erase)
app.command()(branches.branches)
app.command()(branches.restore)
app.add_typer(knowledge.app, name="knowledge")
app.command("eval")(eval_.eval_)
app.command()(mcp.mcp)
app.add_typer(keys.app, name="keys")
app.command()(check.check)
app.command()(api.api)
app.command()(worker.worker)
app.command()(beat.beat)
app.command()(flower.flower)
app.command()(migrate.migrate)


def main() -> None:
    try:
        app(prog_name="foldline")
    except (CommandError, FoldlineError, OSError) as error:
        sys.exit(f"foldline: {one_line(error)}")
