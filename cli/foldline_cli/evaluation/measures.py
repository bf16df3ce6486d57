"""The measures of what a context keeps and costs that need no model."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, NamedTuple

from foldline_cli.evaluation.actions import Action, words
from foldline_cli.evaluation.cases import text_of
from foldline_core.language.sentences import sentences
from foldline_core.messages.view import Message

Measure = Literal["identifiers", "evidence", "pins", "fidelity", "answers", "actions", "asks_again"]
Method = Literal["full", "window", "masking", "foldline"]

# This is broader than the workers' own pattern for identifiers, so that any which they miss count against them.
_TOKEN = re.compile(r"[A-Za-z0-9_](?:[A-Za-z0-9_./@:-]{2,198})[A-Za-z0-9_]")
_NOT_A_WORD = re.compile(r"[0-9_./@]|.[A-Z]")


class Subject(NamedTuple):
    """One row of the report: a way of building contexts, at one budget."""

    method: Method
    budget: int | None = None


FULL = Subject("full")


@dataclass
class Tally:
    """The running totals for one subject, over one conversation or many."""

    earned: dict[Measure, float] = field(default_factory=lambda: defaultdict(float))
    possible: dict[Measure, int] = field(default_factory=lambda: defaultdict(int))
    steps: int = 0
    over_budget: int = 0
    tokens: int = 0
    cached: int = 0
    model_cost: float = 0

    def score(self, measure: Measure, scores: Iterable[float]) -> None:
        for score in scores:
            self.earned[measure] += score
            self.possible[measure] += 1

    def share(self, measure: Measure) -> float | None:
        return self.earned[measure] / self.possible[measure] if self.possible[measure] else None

    def add(self, other: "Tally") -> None:
        for measure, possible in other.possible.items():
            self.earned[measure] += other.earned[measure]
            self.possible[measure] += possible
        self.steps += other.steps
        self.over_budget += other.over_budget
        self.tokens += other.tokens
        self.cached += other.cached
        self.model_cost += other.model_cost


def holds(context: Sequence[Message], text: str) -> bool:
    return any(text in text_of(message) for message in reversed(context))


def needed_identifiers(action: Action, history: Sequence[Message], prompt: Sequence[Message]) -> list[str]:
    """Return the identifiers in the action's arguments that appear in the history but not in the prompt."""
    used = {token for value in action.values for token in _TOKEN.findall(value) if _NOT_A_WORD.search(token)}
    return [token for token in used if holds(history, token) and not holds(prompt, token)]


def shared_prefix(before: Sequence[Message], now: Sequence[Message]) -> Sequence[Message]:
    """Return the leading messages that two contexts share, ignoring cache marks. A prompt cache would hold them."""
    same = ((a.role, a.name, a.parts) == (b.role, b.name, b.parts) for a, b in zip(before, now, strict=False))
    return now[: sum(takewhile(bool, same))]


def wording(messages: Sequence[Message]) -> str:
    """Reduce messages to their words, so that layout and escaping cannot hide a quotation."""
    return _spaced("\n".join(map(text_of, messages)))


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "


def evidence_share(evidence: Message, served: str) -> float:
    """Return the share of a turn, by length, that `served` quotes in whole sentences. `served` comes from `wording`."""
    said = [spaced for text in sentences(text_of(evidence)) if (spaced := _spaced(text)).strip()]
    return sum(len(sentence) for sentence in said if sentence in served) / max(1, sum(map(len, said)))


def answer_share(gold: str, reply: str) -> float:
    """Return the share of the right answer's words that the reply contains."""
    wanted = set(words(gold))
    return len(wanted & set(words(reply))) / len(wanted) if wanted else float(gold in reply)
