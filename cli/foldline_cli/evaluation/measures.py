"""What a context keeps and costs, measured with no judge."""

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

# Wider than the pattern with which the workers pick identifiers, so that what they overlook counts against them.
_TOKEN = re.compile(r"[A-Za-z0-9_](?:[A-Za-z0-9_./@:-]{2,198})[A-Za-z0-9_]")
_NOT_A_WORD = re.compile(r"[0-9_./@]|.[A-Z]")


class Subject(NamedTuple):
    method: Method
    budget: int | None = None


FULL = Subject("full")


@dataclass
class Tally:
    """Sums for one subject, over one conversation or many."""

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
    """Those in the call's arguments that the agent can only have taken from the history."""
    used = {token for value in action.values for token in _TOKEN.findall(value) if _NOT_A_WORD.search(token)}
    return [token for token in used if holds(history, token) and not holds(prompt, token)]


def shared_prefix(before: Sequence[Message], now: Sequence[Message]) -> Sequence[Message]:
    """The leading messages that a prompt cache would know. Cache marks are no part of them."""
    same = ((a.role, a.name, a.parts) == (b.role, b.name, b.parts) for a, b in zip(before, now, strict=False))
    return now[: sum(takewhile(bool, same))]


def wording(messages: Sequence[Message]) -> str:
    """Their words alone, so that neither layout nor escaping hides a quotation."""
    return _spaced("\n".join(map(text_of, messages)))


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "


def evidence_share(evidence: Message, served: str) -> float:
    """How much of a turn, by length, is in sentences that the `wording` of a context quotes whole."""
    said = [spaced for text in sentences(text_of(evidence)) if (spaced := _spaced(text)).strip()]
    return sum(len(sentence) for sentence in said if sentence in served) / max(1, sum(map(len, said)))


def answer_share(gold: str, reply: str) -> float:
    """How many of the right answer's words the reply has."""
    wanted = set(words(gold))
    return len(wanted & set(words(reply))) / len(wanted) if wanted else float(gold in reply)
