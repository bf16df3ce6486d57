"""Presents the outcome of an evaluation as figures, a table and a plot."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any, get_args

import plotext  # type: ignore[import-untyped]

from foldline_cli.evaluation.measures import FULL, Measure, Subject, Tally
from foldline_cli.evaluation.replay import BUDGETED, Outcome, Trial
from foldline_core.policy import Prices
from foldline_core.usage.savings import PRICED_TOKENS

Row = dict[str, Any]

PLOT_SIZE = (76, 18)
MARKER_GAP_COLUMNS = 2.2
MEASURES: tuple[Measure, ...] = get_args(Measure)
_HEADS: dict[Measure, tuple[str, str]] = {
    "identifiers": ("Ids", "of the identifiers that calls took from the history, those in the context"),
    "evidence": ("Evidence", "of the turns that answer a question, how much is quoted in the context"),
    "pins": ("Pins", "pins in the context word for word"),
    "fidelity": ("Fidelity", "steps where the model acts as it does with the full history"),
    "answers": ("Answers", "of the words of a right answer, those in the model's answer"),
    "actions": ("Actions", "gold actions that the model takes"),
    "asks_again": ("Re-asks", "steps where it needlessly asks the user or repeats a call"),
}
_NAMES = {"full": "full history", "window": "window", "masking": "masking", "foldline": "Foldline"}
_MARKERS = {"full": "-", "window": "w", "masking": "m", "foldline": "F"}


def _costs(tally: Tally, prices: Prices) -> dict[str, float]:
    weighted = tally.cached * prices.cache_read + (tally.tokens - tally.cached) * prices.cache_write
    inputs = {"with_cache": weighted, "without_cache": tally.tokens}
    return {name: tokens * prices.agent_input / PRICED_TOKENS + tally.model_cost for name, tokens in inputs.items()}


def _row(subject: Subject, tally: Tally, full: Tally, prices: Prices) -> Row:
    costs, full_costs = _costs(tally, prices), _costs(full, prices)
    shares: Row = {measure: tally.share(measure) for measure in MEASURES}
    good = [share for measure, share in shares.items() if share is not None and measure != "asks_again"]
    return {
        **subject._asdict(),
        **shares,
        "quality": fmean(good) if good else None,
        "checks": {measure: tally.possible[measure] for measure in MEASURES},
        "tokens": round(tally.tokens / tally.steps) if tally.steps else None,
        "cacheable": tally.cached / tally.tokens if tally.tokens else None,
        "over_budget": tally.over_budget,
        "cost": {**costs, "models": tally.model_cost},
        "relative_cost": {name: cost / full_costs[name] if full_costs[name] else None for name, cost in costs.items()},
    }


def figures(outcome: Outcome, trial: Trial, conversations: int) -> dict[str, Any]:
    """Return the report that `--json` prints, and from which the table and the plot are drawn."""
    full, agent = outcome.tallies[FULL], trial.agent
    rows = [_row(subject, tally, full, trial.policy.prices) for subject, tally in outcome.tallies.items()]
    return {
        "conversations": conversations,
        "steps": full.steps,
        "policy": trial.policy.model_dump(exclude={"budget", "user"}),
        "model": {"name": agent.model, **agent.usage} if agent else None,
        "rows": rows,
        "notes": list(_notes(rows, outcome, trial)),
    }


def _notes(rows: Sequence[Row], outcome: Outcome, trial: Trial) -> Iterator[str]:
    steps = outcome.tallies[FULL].steps
    for row in rows:
        if row["over_budget"]:
            yield (
                f"At {row['budget']:,}, {_NAMES[row['method']]} is over the budget at {row['over_budget']:,} of "
                f"{steps:,} steps: it cannot hold the system prompt, the pins and the newest exchange."
            )
    dear = [row for row in rows if row["method"] == "foldline" and (row["relative_cost"]["with_cache"] or 0) >= 0.995]
    if dear:
        budgets = ", ".join(f"{row['budget']:,}" for row in dear)
        yield f"With a prompt cache, compression does not pay here at {budgets}: the full history costs no more."
    for row in rows:
        if spend := row["cost"]["models"]:
            share = spend / row["cost"]["with_cache"]
            yield f"At {row['budget']:,}, the server's models make up {share:.0%} of Foldline's cost."
    if not trial.recall and any(row["checks"]["evidence"] or row["checks"]["answers"] for row in rows):
        yield "Foldline got each question as `query`, but its costs are of steps with none. --recall prices that too."
    yield from (f"The workers reported: {error}" for error in sorted(outcome.worker_errors))
    if trial.agent:
        if not trial.agent.failures and rows[0]["fidelity"] is None:
            yield f"Fidelity was not measured: the history fits {min(trial.budgets):,} tokens at every step."
        for reason, times in trial.agent.failures.items():
            yield f"Left out of the figures: {times:,} calls at which the model {reason}."


def _measured(rows: Sequence[Row]) -> list[Measure]:
    return [measure for measure in MEASURES if any(row[measure] is not None for row in rows)]


def table(rows: Sequence[Row]) -> list[list[str]]:
    """Return the table's rows as text, with the headings first."""

    def percent(share: float | None) -> str:
        return "-" if share is None else f"{share:.0%}"

    measured = _measured(rows)
    lines = [["Budget", "Method", *(_HEADS[m][0] for m in measured), "Tokens", "Cacheable", "Cost", "No cache"]]
    for row in rows:
        tokens = "-" if row["tokens"] is None else f"{row['tokens']:,}"
        shares = [percent(row[measure]) for measure in measured]
        costs = map(percent, [row["cacheable"], *row["relative_cost"].values()])
        lines.append([f"{row['budget']:,}" if row["budget"] else "-", _NAMES[row["method"]], *shares, tokens, *costs])
    return lines


def legend(rows: Sequence[Row]) -> Iterator[str]:
    for measure in _measured(rows):
        head, meaning = _HEADS[measure]
        yield f"{head:<10} {meaning} (n = {max(row['checks'][measure] for row in rows):,})"
    yield "Tokens     in a context, on average"
    yield "Cacheable  tokens in a prefix that the step before had too"
    yield "Cost       input and Foldline's model spend against the full history, with a prompt cache"
    yield "No cache   the same with no prompt cache on either side"


def plot(rows: Sequence[Row]) -> str:
    """Plot quality against budget, or return "" if quality was not measured. `rows[0]` is the full history's."""
    budgets = sorted({row["budget"] for row in rows if row["budget"]})
    scored = [row for row in rows if row["budget"] and row["quality"] is not None]
    if not scored:
        return ""
    figure = plotext.figure
    figure.clear()
    plotext.terminal.limit(False, False)
    figure.plot_size(*PLOT_SIZE)
    # Shift each method sideways a little, so that equal figures do not hide each other.
    gap = len(budgets) / PLOT_SIZE[0] * MARKER_GAP_COLUMNS
    curves = {}
    for place, method in enumerate(BUDGETED, -1):
        if own := [row for row in scored if row["method"] == method]:
            x = [budgets.index(row["budget"]) + place * gap for row in own]
            curves[method] = x, [100 * row["quality"] for row in own]
    if (best := rows[0]["quality"]) is not None:
        figure.draw(figure.signal([-0.5, len(budgets) - 0.5], [100 * best] * 2, marker=_MARKERS["full"]).lines())
    for x, y in curves.values():
        figure.draw(figure.signal(x, y, marker="·").lines())
    for method, (x, y) in curves.items():
        figure.draw(figure.signal(x, y, marker=_MARKERS[method]))
    figure.ruler("x").lim(-0.5, len(budgets) - 0.5).ticks(range(len(budgets)), [f"{b:,}" for b in budgets])
    figure.ruler("y").lim(0, 100).ticks(range(0, 101, 25), [f"{share}%" for share in range(0, 101, 25)])
    heads = ", ".join(_HEADS[measure][0] for measure in _measured(rows) if measure != "asks_again")
    drawn = "\n".join(line.rstrip() for line in plotext.uncolorize(figure.build().string()).splitlines())
    key = "   ".join(f"{marker} {_NAMES[method]}" for method, marker in _MARKERS.items())
    return f"Quality ({'the mean of ' * (',' in heads)}{heads}) against budget\n{drawn}\n{key:^{PLOT_SIZE[0]}}".rstrip()
