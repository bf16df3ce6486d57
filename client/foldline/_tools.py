"""Running a model's calls to the search, expand and pin tools."""

import json
from collections.abc import Mapping
from typing import Any

from foldline._errors import FoldlineError
from foldline._messages import encode
from foldline._transport import Transport

SEARCH, EXPAND, PIN = TOOL_NAMES = ("foldline_search", "foldline_expand", "foldline_pin")
SEARCH_HITS = 5
"""The default number of hits for a model's search. Set by hand: each hit takes up room in the agent's context."""
ERROR_PREFIX = "Error: "
"""The start of a tool result that tells the model what was wrong with its call."""

_MISTAKE_STATUSES = (404, 409, 413, 422)
_EXPAND_OPTIONS = ("keyword", "from_line", "to_line", "page")


def require_tool(name: str) -> None:
    """Raise unless `name` is the name of one of Foldline's tools."""
    if name not in TOOL_NAMES:
        raise FoldlineError("unknown_tool", f"{name!r} is not a Foldline tool. The tools are {', '.join(TOOL_NAMES)}.")


async def run_tool(transport: Transport, path: str, name: str, arguments: str | Mapping[str, Any]) -> str:
    """Run a tool call on the session at `path`, and return the result as JSON text. Raises FoldlineError on failure."""
    require_tool(name)
    given = _parse_arguments(arguments)
    answer: dict[str, Any]
    if name == SEARCH and given.get("scope"):
        params = {"limit": SEARCH_HITS} | _non_empty(given, "q", "scope", "limit")
        answer = {"recalled": (await transport.call("GET", f"{path}/lookup", params))["lines"]}
    elif name == SEARCH:
        params = {"limit": SEARCH_HITS} | _non_empty(given, "q", "role", "limit")
        found = await transport.call("GET", f"{path}/search", params)
        hits = [_non_empty(hit, "seq", "role", "speaker", "said_at", "text") for hit in found["hits"]]
        answer = {"hits": hits}
    elif name == EXPAND:
        seq = str(given.get("seq"))
        if not (seq.isascii() and seq.isdecimal()):
            raise FoldlineError("invalid_request", "seq: give the turn's number.")
        text = await transport.call("GET", f"{path}/turns/{seq}/text", _non_empty(given, *_EXPAND_OPTIONS))
        answer = _non_empty(text, *text)
    else:
        pin = await transport.call("POST", f"{path}/pins", body=encode(_non_empty(given, "text", "key")))
        answer = {"pinned": pin["text"], **_non_empty(pin, "warning")}
    return json.dumps(answer, ensure_ascii=False)


def is_model_mistake(error: FoldlineError) -> bool:
    """Return whether the model could avoid this error by calling the tool with other arguments."""
    if error.code == "bad_answer":
        return False
    return error.status in _MISTAKE_STATUSES or error.code in ("invalid_request", "not_json")


def _parse_arguments(arguments: str | Mapping[str, Any]) -> Mapping[str, Any]:
    try:
        given = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, Mapping):
        raise FoldlineError("invalid_request", "The arguments must be a JSON object.")
    return given


def _non_empty(fields: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """Return the named fields that have a value. Models often send null or "" for optional arguments."""
    return {name: fields[name] for name in names if fields.get(name) not in (None, "")}
