from typing import Annotated

import typer

from foldline_cli.terminal.display import AsJson, print_json, print_table


def stats(
    session: Annotated[str, typer.Argument(metavar="ID", help="The session to report on.")],
    as_json: AsJson = False,
) -> None:
    """Show a session's tokens, model spend and net saving."""
    from foldline_cli.remote import connect

    with connect() as client:
        found = client.session(session).stats()
    if as_json:
        print_json(found)
        return
    print_table(
        ("", ""),
        [
            ("Posted", f"{found.turns:,} turns, {found.tokens_posted:,} tokens"),
            ("Reads", found.reads),
            ("Served", f"{found.tokens_served:,} tokens, {found.tokens_served_cacheable:,} of them cacheable"),
            ("Uncompressed", f"{found.tokens_full_history:,} tokens"),
        ],
    )
    if used := {tier: spend for tier, spend in found.model_spend.items() if spend.calls}:
        typer.echo()
        numbers = ("Calls", "Failures", "Input", "Output", "Cost")
        spent = (
            (tier, s.calls, s.failures, s.input_tokens, s.output_tokens, _cost(s.cost)) for tier, s in used.items()
        )
        print_table(("Model", *numbers), spent, right=numbers)
    if found.reads:
        typer.echo()
        costs = ("Full history", "Foldline", "Net saving", "Share")
        cases = {"without a prompt cache": found.without_cache, "with a prompt cache": found.with_cache}
        saved = (
            (case, _cost(s.full_history), _cost(s.foldline), _cost(s.net_saving), f"{s.share:z.0%}")
            for case, s in cases.items()
        )
        print_table(("Cost", *costs), saved, right=costs)


def _cost(amount: float) -> str:
    return f"{amount:z,.4f}"
