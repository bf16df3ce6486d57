"""Running a model's calls to the search, expand and pin tools."""

import json
from collections.abc import Mapping
from typing import Any

from foldline._errors import FoldlineError
from foldline._messages import encode
from foldline._wire import Wire

SEARCH, EXPAND, PIN = TOOL_NAMES = ("foldline_search", "foldline_expand", "foldline_pin")
SEARCH_HITS = 5
MISTAKE = "Error: "
"""How a result starts that tells the model what it did wrong."""

_MISTAKES = (404, 409, 413, 422)
_LINES = ("keyword", "from_line", "to_line", "page")


def require_tool(name: str) -> None:
    if name not in TOOL_NAMES:
        raise FoldlineError("unknown_tool", f"{name!r} is no tool of Foldline's. They are {', '.join(TOOL_NAMES)}.")


async def run_tool(wire: Wire, path: str, name: str, arguments: str | Mapping[str, Any]) -> str:
    """Raises FoldlineError for whatever goes wrong; `is_mistake` tells which of those the model can put right."""
    require_tool(name)
    given = _arguments(arguments)
    if name == SEARCH:
        found = await wire.call("GET", f"{path}/search", {"limit": SEARCH_HITS} | _some(given, "q", "role", "limit"))
        hits = [_some(hit, "seq", "role", "speaker", "said_at", "text") for hit in found["hits"]]
        answer: dict[str, Any] = {"hits": hits}
    elif name == EXPAND:
        seq = str(given.get("seq"))
        if not (seq.isascii() and seq.isdecimal()):
            raise FoldlineError("invalid_request", "seq: give the turn's number.")
        text = await wire.call("GET", f"{path}/turns/{seq}/text", _some(given, *_LINES))
        answer = _some(text, *text)
    else:
        pin = await wire.call("POST", f"{path}/pins", body=encode(_some(given, "text", "key")))
        answer = {"pinned": pin["text"]}
    return json.dumps(answer, ensure_ascii=False)


def is_mistake(error: FoldlineError) -> bool:
    return error.code != "bad_answer" and (error.status in _MISTAKES or error.code in ("invalid_request", "not_json"))


def _arguments(arguments: str | Mapping[str, Any]) -> Mapping[str, Any]:
    try:
        given = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, Mapping):
        raise FoldlineError("invalid_request", "The arguments must be a JSON object.")
    return given


def _some(fields: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """Models fill the optional arguments that they do not want with null or nothing."""
    return {name: fields[name] for name in names if fields.get(name) not in (None, "")}
