import re
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from foldline_cli.errors import CommandError
from foldline_cli.files.json_files import open_json
from foldline_cli.terminal.display import harmless, print_json, print_table
from foldline_core.messages.view import Format

if TYPE_CHECKING:
    from foldline_core.policy import Policy

BUDGETS = [2_000, 4_000, 8_000]


def eval_(
    file: Annotated[Path, typer.Argument(help="JSON Lines with one conversation a line; - is standard input.")],
    budget: Annotated[
        list[int] | None,
        typer.Option(min=1, help="In tokens; repeat it for several. [default: the policy's, else 2000, 4000 and 8000]"),
    ] = None,
    policy: Annotated[
        str | None, typer.Option(metavar="JSON", help="The policy to test: a JSON object, or a file that holds one.")
    ] = None,
    recall: Annotated[bool, typer.Option("--recall", help="Give the latest request as `query` at every step.")] = False,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Also measure what this model does with each context.")
    ] = None,
    samples: Annotated[int, typer.Option(min=1, help="Steps, and questions, of each conversation for --model.")] = 5,
    limit: Annotated[int | None, typer.Option(min=1, help="Replay only this many conversations.")] = None,
    jobs: Annotated[int, typer.Option(min=1, max=64, help="Conversations to replay at once.")] = 4,
    format: Annotated[Format | None, typer.Option(help="The messages' format. [default: openai]")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Test a policy on your own conversations, beside the full history, a sliding window and masking."""
    from foldline_cli.evaluation.cases import read_cases
    from foldline_cli.evaluation.replay import Trial, progress_steps, replay_all
    from foldline_cli.evaluation.report import figures
    from foldline_cli.remote import connect
    from foldline_cli.terminal.progress import progress_bar

    chosen = _read_policy(policy)
    budgets = sorted(set(budget or ([chosen.budget] if "budget" in chosen.model_fields_set else BUDGETS)))
    with open_json(file) as source:
        cases = read_cases(source, format, limit)
    if not any(map(progress_steps, cases)):
        raise CommandError(f"{source.name} has nothing to measure: no reply by the assistant, and no question.")
    agent = None
    if model:
        from foldline_cli.evaluation.agent import Agent
        from foldline_cli.stack.settings import load_settings

        agent = Agent(model, load_settings())
    trial = Trial(chosen, budgets, recall, agent, samples)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    with connect() as client, progress_bar("Replaying", sum(map(progress_steps, cases))) as advance:
        client.sessions(limit=1)  # Report a wrong URL or key here, before it could be blamed on a conversation.
        outcome = replay_all(client, cases, trial, jobs, lambda: advance(1))
    report = figures(outcome, trial, len(cases))
    if as_json:
        print_json(report)
    else:
        _print(report)


def _interrupt(*_: object) -> None:
    typer.echo("Deleting the scratch sessions…", err=True)
    raise KeyboardInterrupt


def _read_policy(given: str | None) -> "Policy":
    from pydantic import ValidationError

    from foldline_core.policy import Policy

    try:
        if given is None or re.match(r"\s*\{", given):
            return Policy.model_validate_json(given or "{}")
        with open_json(Path(given)) as file:
            values = [value for _, value in file]
        return Policy.model_validate(values[0] if len(values) == 1 else values)
    except ValidationError as error:
        faults = (": ".join([*map(str, fault["loc"][:2]), fault["msg"]]) for fault in error.errors())
        raise CommandError(f"--policy: {'; '.join(faults)}.") from error


def _print(report: dict[str, Any]) -> None:
    from foldline_cli.evaluation.report import legend, plot, table

    rows, count, steps, model = report["rows"], report["conversations"], report["steps"], report["model"]
    typer.echo(f"{count:,} conversation{'s' * (count != 1)}, {steps:,} step{'s' * (steps != 1)}\n")
    headings, *lines = table(rows)
    print_table(headings, lines, right=[heading for heading in headings if heading != "Method"])
    notes = list(report["notes"])
    if model:
        used = f"{model['input_tokens']:,} tokens in and {model['output_tokens']:,} out"
        notes.append(f"The model {model['name']} answered {model['calls']:,} calls, with {used}.")
    no_plot = "There is no plot of quality: the conversations have no calls, evidence or pins to measure it by."
    for paragraph in filter(None, ["\n".join(legend(rows)), plot(rows) or no_plot, "\n".join(notes)]):
        typer.echo(harmless(f"\n{paragraph}"))
