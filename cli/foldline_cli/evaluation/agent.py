"""The model that plays the agent, and the tools that it is offered."""

import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

from foldline_cli.errors import CommandError
from foldline_cli.evaluation.actions import Action, action_of, recorded, tool_name
from foldline_cli.evaluation.cases import Case
from foldline_core import formats
from foldline_core.messages import Message
from foldline_core.pairing import pair
from foldline_core.settings import Settings, Tier
from foldline_worker.models.failures import ModelError, TooLongError
from foldline_worker.models.gateway import converse

_JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


class Agent:
    """Threads share it. It is reached as the strong tier would be."""

    def __init__(self, model: str, settings: Settings) -> None:
        key = settings.strong_api_key or settings.openai_api_key
        url = settings.strong_base_url or settings.openai_base_url
        self._tier = Tier("strong", model, url, key.get_secret_value() if key else None, settings.strong_window)
        self._timeout, self._lock = settings.model_timeout_seconds, threading.Lock()
        self.model = model
        self.usage = Counter(calls=0, input_tokens=0, output_tokens=0)
        self.failures: Counter[str] = Counter()

    def act(self, case: Case, context: Sequence[Message], tools: Sequence[dict[str, Any]] = ()) -> Action | None:
        """None if there is no answer. A model that has never answered stops the run."""
        messages = formats.write(pair(context, closed=True).messages, "openai").messages
        try:
            completion = converse(self._tier, messages, tools, self._timeout)
        except ModelError as error:
            too_long = isinstance(error, TooLongError)
            if not (too_long or self.usage["calls"]):
                raise CommandError(f"The model {self.model} {error}.") from error
            with self._lock:
                self.failures["found the context too long" if too_long else str(error)] += 1
            return None
        with self._lock:
            self.usage.update(calls=1, input_tokens=completion.input_tokens, output_tokens=completion.output_tokens)
        return action_of(case, completion.text.rpartition("</think>")[2], completion.calls)


def tools_of(case: Case) -> list[dict[str, Any]]:
    """The conversation's own, in any format. Without them, as much as its calls and gold actions show."""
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
