from collections.abc import Callable
from typing import TYPE_CHECKING

import typer

from foldline_cli.errors import CommandError, one_line
from foldline_cli.stack import tiers
from foldline_cli.stack.data_dir import DataDirOption, use_running_servers
from foldline_cli.stack.settings import load_settings
from foldline_core.errors import FoldlineError

if TYPE_CHECKING:
    from foldline_core.runtime.settings import Tier


def check(data_dir: DataDirOption = None) -> None:
    """Try the database, the broker and each model, and say what is wrong."""
    from foldline_cli.stack import diagnosis

    use_running_servers(data_dir)
    settings = load_settings()
    passed = [
        _report("database", lambda: diagnosis.database(settings.require("database_url")))
        and _report("schema", lambda: diagnosis.schema(settings.require("database_url"))),
        _report("broker", lambda: diagnosis.broker(settings.require("redis_url"))),
        _report("fast", lambda: _model(settings.tier("fast"))),
        _report("strong", lambda: _model(settings.tier("strong"))),
    ]
    for warning in tiers.warnings(settings):
        typer.echo(f"{typer.style('warn', fg='yellow')}  {'tiers':8}  {warning}")
    raise typer.Exit(0 if all(passed) else 1)


def _report(subject: str, attempt: Callable[[], str]) -> bool:
    """Run one check, print its result, and return whether it passed."""
    try:
        passed, finding = True, attempt()
    except (CommandError, FoldlineError) as error:
        passed, finding = False, one_line(error)
    verdict = typer.style("ok  ", fg="green") if passed else typer.style("FAIL", fg="red")
    typer.echo(f"{verdict}  {subject:8}  {finding}")
    return passed


def _model(tier: "Tier | None") -> str:
    if tier is None:
        return "no model is set; the local tier does this work"
    from foldline_worker.llm.probe import probe

    if problem := probe(tier):
        raise CommandError(f"{tiers.destination(tier)}: {problem}")
    return f"{tiers.destination(tier)}, answers"
