"""What a model does with each context: the measures that need `--model`."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from foldline_cli.evaluation.actions import Action, recorded, steps_for
from foldline_cli.evaluation.agent import Agent, tools_of
from foldline_cli.evaluation.cases import Case, Question
from foldline_cli.evaluation.measures import FULL, Subject, Tally, answer_share
from foldline_core.messages.view import Message, user_text

T = TypeVar("T")
Contexts = Mapping[Subject, Sequence[Message]]

ASKING = "Answer from the conversation above, in a few words: {question}"


def spread(items: Sequence[T], most: int) -> list[T]:
    """Pick at most `most` evenly spaced items, ending with the last."""
    taken = min(most, len(items))
    return [items[(i + 1) * len(items) // taken - 1] for i in range(taken)]


class Judge:
    """Scores a model on one conversation. `crowded` lists the steps whose history exceeds the smallest budget."""

    def __init__(
        self, agent: Agent, case: Case, tallies: Mapping[Subject, Tally], crowded: Sequence[range], samples: int
    ) -> None:
        self._agent, self._case, self._tallies, self._tools = agent, case, tallies, tools_of(case)
        self._sampled = set(spread(crowded, samples))
        self._questions = spread([qa for qa in case.questions if qa.answer not in (None, "")], samples)
        self._gold = [(gold, steps) for gold in case.actions if (steps := steps_for(case, gold))]
        self._done: dict[Subject, dict[range, Action]] = {subject: {} for subject in tallies}

    def step(self, step: range, contexts: Contexts) -> None:
        if step not in self._sampled and not any(step in steps for _, steps in self._gold):
            return
        actions = self._ask(contexts, self._tools)
        for subject, action in actions.items():
            self._done[subject][step] = action
        # The reference is a second call with the full history, so that row shows how consistent the model is.
        reference = self._agent.act(self._case, contexts[FULL], self._tools) if step in self._sampled else None
        if reference:
            made = [
                call for old in self._case.steps if old.start < step.start for call in recorded(self._case, old).calls
            ]
            for subject, action in actions.items():
                self._tallies[subject].score("fidelity", [action.is_like(reference)])
                self._tallies[subject].score("asks_again", [_asks_again(action, reference, made)])

    def question(self, qa: Question, contexts: Contexts) -> None:
        if any(qa is chosen for chosen in self._questions):
            asking = user_text(ASKING.format(question=qa.question))
            for subject, action in self._ask({s: [*context, asking] for s, context in contexts.items()}, ()).items():
                self._tallies[subject].score("answers", [answer_share(str(qa.answer), action.text)])

    def finish(self) -> None:
        for subject, done in self._done.items():
            for gold, steps in self._gold:
                if tries := [done[step] for step in steps if step in done]:
                    self._tallies[subject].score("actions", [any(action.reaches(gold) for action in tries)])

    def _ask(self, contexts: Contexts, tools: Sequence[dict[str, Any]]) -> dict[Subject, Action]:
        """Ask the model to act on each context. Identical contexts share one call."""
        answers: dict[object, Action | None] = {}
        actions = {}
        for subject, context in contexts.items():
            key = tuple((message.role, message.name, message.parts) for message in context)
            if key not in answers:
                answers[key] = self._agent.act(self._case, context, tools)
            if action := answers[key]:
                actions[subject] = action
        return actions


def _asks_again(action: Action, reference: Action, made: Sequence[tuple[str, Any]]) -> bool:
    """Return whether the action asks the user or repeats an earlier call, when the reference action does not."""
    repeats = any(call in made and call not in reference.calls for call in action.calls)
    return repeats or (action.asks and not reference.asks)
