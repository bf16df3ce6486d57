"""The items of a plan or to-do call, with the states that the agent gave them."""

import re
from typing import Any, NamedTuple

from foldline_core.digests.rows import key_words, written
from foldline_core.language.sentences import start_of
from foldline_worker.summarizers.quoting.actions import Action

MOST_TASKS = 50
TASK_CHARS = 300

_PLAN_WORDS = frozenset({"todo", "todos", "todowrite", "plan", "checklist", "progress"})
_STATE_WORDS = frozenset({"status", "state", "done", "completed", "complete", "checked", "finished"})
_FINISHED = frozenset({"done", "completed", "complete", "finished", "x"})
_WORK_STATES = frozenset({"todo", "to_do", "doing", "in_progress", "in-progress", "not_started", "not-started"})
_CHECKBOX = re.compile(r"^\s*(?:[-*]|\d+[.)])? ?\[(.)\] +(.+)$", re.MULTILINE)


class Task(NamedTuple):
    text: str
    state: str
    id: str = ""

    @property
    def is_finished(self) -> bool:
        return self.state.lower() in _FINISHED


class Plan(NamedTuple):
    items: list[Task]
    argument: str
    """The name of the argument that holds the plan. A call may have other arguments too."""
    is_partial: bool
    """Whether the call amends the previous plan instead of replacing it."""


def plan_of(action: Action) -> Plan | None:
    if action.script and not any(_PLAN_WORDS.intersection(key_words(key)) for key in action.arguments):
        return None
    for key, value in action.arguments.items():
        is_named = not _PLAN_WORDS.isdisjoint((*action.verbs, *key_words(key)))
        items = _items(value, is_named)
        is_cleared = value == [] and not _PLAN_WORDS.isdisjoint(key_words(key))
        is_work = any(item.state.lower() in _WORK_STATES for item in items) or (
            key in ("steps", "tasks") and _are_marked(items)
        )
        if is_cleared or (items and (is_named or is_work)):
            return Plan(items[:MOST_TASKS], key, action.arguments.get("merge") is True)
    return None


def _are_marked(items: list[Task]) -> bool:
    return all(item.state.lower() in (*_FINISHED, "pending") for item in items)


def _items(value: Any, is_named: bool) -> list[Task]:
    if isinstance(value, str):
        boxes = _CHECKBOX.findall(value) if is_named else []
        return [Task(start_of(text, TASK_CHARS), mark.strip() or " ") for mark, text in boxes]
    if not isinstance(value, list):
        return []
    if is_named and all(isinstance(row, str) and " " in row for row in value):
        return _items("\n".join(value), is_named) or [Task(start_of(row, TASK_CHARS), "") for row in value]
    items = [_item(row) for row in value if isinstance(row, dict)]
    return [item for item in items if item] if all(items) else []


def _item(row: dict[str, Any]) -> Task | None:
    key = next((key for key in row if not _STATE_WORDS.isdisjoint(key_words(key))), None)
    texts = [value for name, value in row.items() if name not in (key, "id") and isinstance(value, str)]
    if key is None or not (texts or "id" in row):
        return None
    state = row[key]
    if isinstance(state, bool):
        state = key if state else f"not {key}"
    text = next((text for text in texts if " " in text), max(texts, key=len, default=""))
    return Task(start_of(text, TASK_CHARS), start_of(written(state), 30), start_of(written(row.get("id", "")), 30))
