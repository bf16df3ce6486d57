"""Replays conversations step by step, through Foldline and every baseline."""

import secrets
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from foldline import Foldline
from foldline_cli.errors import CommandError, OptionError
from foldline_cli.evaluation import measures
from foldline_cli.evaluation.actions import recorded
from foldline_cli.evaluation.baselines import Baselines
from foldline_cli.evaluation.cases import Case, Question
from foldline_cli.evaluation.measures import FULL, Method, Subject, Tally
from foldline_cli.evaluation.scratch import Scratch, StoppedError
from foldline_cli.remote import client_errors
from foldline_core.language.tokens import counter
from foldline_core.messages.view import Message
from foldline_core.policy import Policy

if TYPE_CHECKING:
    from foldline_cli.evaluation.agent import Agent
    from foldline_cli.evaluation.judging import Judge

Contexts = dict[Subject, Sequence[Message]]

BUDGETED: tuple[Method, ...] = ("window", "masking", "foldline")


@dataclass(frozen=True)
class Trial:
    """The options of one `foldline eval` run."""

    policy: Policy
    budgets: Sequence[int]
    recall: bool = False
    agent: "Agent | None" = None
    samples: int = 0

    @property
    def subjects(self) -> list[Subject]:
        return [FULL, *(Subject(method, budget) for budget in self.budgets for method in BUDGETED)]


@dataclass
class Outcome:
    tallies: dict[Subject, Tally]
    worker_errors: set[str] = field(default_factory=set)


def progress_steps(case: Case) -> int:
    """Return how many times the replay of this conversation reports progress."""
    return len(case.steps) + len(case.questions)


def replay_all(client: Foldline, cases: Sequence[Case], trial: Trial, jobs: int, tick: Callable[[], None]) -> Outcome:
    """Replay the conversations, `jobs` at a time. The scratch sessions are deleted even after a failure."""
    total, stop = Outcome({subject: Tally() for subject in trial.subjects}), threading.Event()
    run = f"eval-{secrets.token_hex(6)}"

    def replay(number: int, case: Case) -> Outcome:
        chosen = trial.policy.model_dump(exclude_unset=True, exclude={"user"})
        try:
            with client_errors(), ExitStack() as cleanup:
                scratches = {
                    budget: cleanup.enter_context(
                        Scratch(client, f"{run}-{number}-{budget}", case, chosen | {"budget": budget}, stop)
                    )
                    for budget in trial.budgets
                }
                return _Replay(case, trial, scratches, stop).run(tick)
        except OptionError:
            raise
        except CommandError as error:
            raise CommandError(f"{case.where}: {error}") from error

    pool = ThreadPoolExecutor(jobs)
    try:
        for done in as_completed([pool.submit(replay, number, case) for number, case in enumerate(cases, 1)]):
            outcome = done.result()
            total.worker_errors |= outcome.worker_errors
            for subject, tally in outcome.tallies.items():
                total.tallies[subject].add(tally)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
    return total


class _Replay:
    def __init__(self, case: Case, trial: Trial, scratches: dict[int, Scratch], stop: threading.Event) -> None:
        self._case, self._trial, self._scratches, self._stop = case, trial, scratches, stop
        self._baselines = Baselines(case, counter(trial.policy.tokenizer))
        self._tallies = {subject: Tally() for subject in trial.subjects}
        self._before: Contexts = {}
        self._judge = self._new_judge(trial.agent) if trial.agent else None

    def _new_judge(self, agent: "Agent") -> "Judge":
        from foldline_cli.evaluation.judging import Judge  # The model SDK takes a second to import.

        room, full = self._trial.policy.room(min(self._trial.budgets)), self._baselines.full
        crowded = [step for step in self._case.steps if self._baselines.tokens(full(step.start)) > room]
        return Judge(agent, self._case, self._tallies, crowded, self._trial.samples)

    def run(self, tick: Callable[[], None]) -> Outcome:
        for step in self._case.steps:
            self._step(step)
            tick()
        # Take the model spend now, since work caused by the last turns and the questions serves no step.
        for budget, scratch in self._scratches.items():
            self._tallies[Subject("foldline", budget)].model_cost = scratch.model_cost()
        end = len(self._case.turns)
        self._advance(end)
        baselines = self._baseline_contexts(end)
        self._score_pins(end, baselines | self._served())
        wordings = {subject: measures.wording(context) for subject, context in baselines.items()}
        for qa in self._case.questions:
            self._question(qa, baselines, wordings)
            tick()
        if self._judge:
            self._judge.finish()
        return Outcome(self._tallies, {error for s in self._scratches.values() if (error := s.last_error())})

    def _advance(self, upto: int) -> None:
        for scratch in self._scratches.values():
            scratch.post(upto)
        for scratch in self._scratches.values():
            scratch.settle()

    def _baseline_contexts(self, upto: int) -> Contexts:
        contexts: Contexts = {FULL: self._baselines.full(upto)}
        for budget in self._trial.budgets:
            room = self._trial.policy.room(budget)
            contexts[Subject("window", budget)] = self._baselines.window(upto, room)
            contexts[Subject("masking", budget)] = self._baselines.masking(upto, room)
        return contexts

    def _served(self, query: str = "") -> Contexts:
        if self._stop.is_set():
            raise StoppedError
        return {Subject("foldline", budget): scratch.context(query) for budget, scratch in self._scratches.items()}

    def _step(self, step: range) -> None:
        case = self._case
        self._advance(step.start)
        requests = (turn.message.text for turn in reversed(case.turns[: step.start]) if turn.kind == "request")
        contexts = self._baseline_contexts(step.start) | self._served(next(requests, "") if self._trial.recall else "")
        needed = measures.needed_identifiers(recorded(case, step), contexts[FULL], case.prompt)
        for subject, context in contexts.items():
            tally, tokens = self._tallies[subject], self._baselines.tokens(context)
            tally.steps += 1
            tally.tokens += tokens
            tally.cached += self._baselines.tokens(measures.shared_prefix(self._before.get(subject, ()), context))
            tally.over_budget += bool(subject.budget and tokens > self._trial.policy.room(subject.budget))
            tally.score("identifiers", (measures.holds(context, value) for value in needed))
        self._score_pins(step.start, contexts)
        self._before = contexts
        if self._judge:
            self._judge.step(step, contexts)

    def _score_pins(self, upto: int, contexts: Contexts) -> None:
        pins = [pin.text for pin in self._case.pins if pin.after <= upto]
        pins += [turn.pin for turn in self._case.turns[:upto] if turn.pin]
        for subject, context in contexts.items():
            self._tallies[subject].score("pins", (measures.holds(context, text) for text in pins))

    def _question(self, qa: Question, baselines: Contexts, wordings: dict[Subject, str]) -> None:
        served = self._served(qa.question)
        cited = (self._case.turns[index].message for index in qa.evidence or ())
        if evidence := [message for message in cited if measures.wording([message]).strip()]:
            for subject, wording in (wordings | {s: measures.wording(c) for s, c in served.items()}).items():
                shares = [measures.evidence_share(message, wording) for message in evidence]
                self._tallies[subject].score("evidence", [sum(shares) / len(shares)])
        if self._judge:
            self._judge.question(qa, baselines | served)
