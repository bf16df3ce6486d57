"""The model that plays the agent, and the tools that it is offered."""

import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

from foldline_cli.errors import OptionError
from foldline_cli.evaluation.actions import Action, action_of, recorded, tool_name
from foldline_cli.evaluation.cases import Case, text_of
from foldline_core.language.tokens import counter
from foldline_core.messages.conversion import write_messages
from foldline_core.messages.pairing import pair
from foldline_core.messages.view import Message
from foldline_core.runtime.settings import Settings, Tier
from foldline_worker.llm.completions import was_cut
from foldline_worker.llm.failures import ModelError, TooLongError
from foldline_worker.llm.gateway import converse

_JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


class Agent:
    """Calls the model under test, at the strong tier's server. It is thread-safe."""

    def __init__(self, model: str, settings: Settings) -> None:
        key = settings.strong_api_key or settings.openai_api_key
        url = settings.strong_base_url or settings.openai_base_url
        self._tier = Tier("strong", model, url, key.get_secret_value() if key else None, settings.strong_window)
        self._timeout, self._lock = settings.model_timeout_seconds, threading.Lock()
        self.model = model
        self.usage = Counter(calls=0, input_tokens=0, output_tokens=0)
        self.failures: Counter[str] = Counter()

    def act(self, case: Case, context: Sequence[Message], tools: Sequence[dict[str, Any]] = ()) -> Action | None:
        """Return the model's next action, or None if its answer is unusable.

        Raises `OptionError` if the model fails before it has ever answered.
        """
        messages = write_messages(pair(context, closed=True).messages, "openai").messages
        try:
            completion = converse(self._tier, messages, tools, self._timeout)
        except TooLongError:
            self._leave_out("found the context too long")
            return None
        except ModelError as error:
            if not self.usage["calls"]:
                raise OptionError(f"The model {self.model} {error}.") from error
            self._leave_out(str(error))
            return None
        with self._lock:
            self.usage.update(calls=1, input_tokens=completion.input_tokens, output_tokens=completion.output_tokens)
        text = completion.text.rpartition("</think>")[2]
        if was_cut(completion.input_tokens, sum(map(counter(), map(text_of, context)))):
            self._leave_out("read only a part of the context. Give it a longer window")
        elif not completion.calls and (completion.fault or not text.strip()):
            # Two empty answers would otherwise count as the same action.
            self._leave_out(f"gave no usable answer: {completion.fault or 'it is only reasoning'}")
        else:
            return action_of(case, text, completion.calls)
        return None

    def _leave_out(self, reason: str) -> None:
        with self._lock:
            self.failures[reason] += 1


def tools_of(case: Case) -> list[dict[str, Any]]:
    """Return the conversation's tools in OpenAI's form.

    If it has none, infer them from its calls and expected actions.
    """
    given = [tool.get("function", tool) for tool in case.tools]
    functions = [
        {"name": tool["name"], "description": tool.get("description") or "", "parameters": schema}
        for tool in given
        if isinstance(tool, dict) and "name" in tool and (schema := tool.get("parameters") or tool.get("input_schema"))
    ]
    return [{"type": "function", "function": function} for function in functions or _inferred(case)]


def _inferred(case: Case) -> list[dict[str, Any]]:
    calls = [call for step in case.steps for call in recorded(case, step).calls]
    seen: dict[str, dict[str, Any]] = {}
    for name, arguments in [*calls, *((tool_name(gold.name), gold.arguments) for gold in case.actions)]:
        if name:
            seen.setdefault(name, {}).update(arguments if isinstance(arguments, dict) else {})
    return [{"name": name, "parameters": _schema(arguments)} for name, arguments in sorted(seen.items())]


def _schema(value: Any) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": _JSON_TYPES.get(type(value), "string")}
    if isinstance(value, dict):
        schema["properties"] = {name: _schema(item) for name, item in value.items()}
    elif isinstance(value, list):
        schema["items"] = _schema(value[0]) if value else {}
    return schema
