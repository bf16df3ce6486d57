"""Represents what an agent did at one step, and compares two such actions."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from foldline_cli.evaluation.cases import Case, GoldAction

ALIKE_SHARE = 0.5
"""Two text replies count as the same action if they share this much of their words. It was set by hand."""
TOOL_NAME_CHARS = 64

_FENCED = re.compile(r"```[^\n`]*\n(.*?)```", re.DOTALL)
# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")


@dataclass(frozen=True)
class Action:
    calls: tuple[tuple[str, Any], ...]
    """The name and arguments of each call. A command in a code block is a call with no name."""
    text: str

    def is_like(self, other: "Action") -> bool:
        if self.calls or other.calls:
            return len(self.calls) == len(other.calls) and all(call in other.calls for call in self.calls)
        ours, theirs = set(words(self.text)), set(words(other.text))
        return 2 * len(ours & theirs) >= ALIKE_SHARE * (len(ours) + len(theirs))

    def reaches(self, gold: GoldAction) -> bool:
        """Return whether one of the calls has the expected name and includes the expected arguments."""
        return any(
            name == tool_name(gold.name) and isinstance(given, dict) and _holds(given, gold.arguments)
            for name, given in self.calls
        )

    @property
    def asks(self) -> bool:
        """Whether the action is a question to the user."""
        return not self.calls and bool(re.search(r"\?(?!\w)|？", self.text))

    @property
    def values(self) -> Iterator[str]:
        """Every text and number among the arguments."""
        waiting = [arguments for _, arguments in self.calls]
        while waiting:
            value = waiting.pop()
            if isinstance(value, dict | list):
                waiting += value.values() if isinstance(value, dict) else value
            else:
                yield str(value)


def _holds(given: dict[str, Any], wanted: dict[str, Any]) -> bool:
    return all(key in given and given[key] == value for key, value in wanted.items())


def words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def tool_name(name: str) -> str:
    """Return the name in a form that providers accept for a tool."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:TOOL_NAME_CHARS]


def action_of(case: Case, text: str, calls: Sequence[tuple[str, str]]) -> Action:
    if calls:
        return Action(tuple((tool_name(name), _parsed(arguments)) for name, arguments in calls), text)
    commands = _FENCED.findall(text) if case.runs_code_blocks else ()
    return Action(tuple(("", command.strip()) for command in commands), text)


def recorded(case: Case, step: range) -> Action:
    """Return what the agent did at this step of the recorded conversation."""
    replies = [case.turns[i].message for i in step if case.turns[i].kind == "reply"]
    calls = [(call.name, call.arguments) for reply in replies for call in reply.calls]
    return action_of(case, "\n".join(reply.text for reply in replies), calls)


def _parsed(arguments: str) -> Any:
    try:
        return json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        return arguments


def steps_for(case: Case, gold: GoldAction) -> list[range]:
    """Return the steps at which to look for an expected action.

    That is the step at its `index` if it has one, or else the first at which the recorded agent took it, or else every
    step at which that agent used the same tool.
    """
    if gold.index is not None:
        return [step for step in case.steps if step.stop > gold.index][:1]
    actions = {step: recorded(case, step) for step in case.steps}
    right = [step for step, action in actions.items() if action.reaches(gold)]
    return right[:1] or [step for step, action in actions.items() if action.reaches(GoldAction(gold.name))]
