"""What a request's headers say about its conversation: Foldline's own headers, and those of known clients."""

import hashlib
import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import parse_qsl

import msgspec

from foldline_api.operations.matching import Conversation
from foldline_api.web.routing import ID_PATTERN
from foldline_core.errors import InvalidError
from foldline_core.limits import ID_CHARS, MAX_BUDGET
from foldline_core.runtime.settings import OWN_CALL_HEADER

Headers = Mapping[bytes, bytes]

OWN_PREFIX = b"x-foldline-"
"""No header that starts with this is forwarded."""
CLIENT_ID_CHARS = 80

_CREDENTIALS = (b"authorization", b"x-api-key", b"api-key", b"x-goog-api-key")
# These always offer tools in a step of the conversation, and never in a request for a title or a summary.
_CODING_AGENTS = re.compile(rb"opencode|claude-cli|GeminiCLI|codex", re.IGNORECASE)
_SIDE_CLASSES = (b"compaction", b"auxiliary")
_NOT_IN_ID = re.compile(r"[^\w.:-]", re.ASCII)


class ClientIds(NamedTuple):
    own: str = ""
    parent: str = ""


class _TurnMetadata(msgspec.Struct):
    request_kind: str = "turn"


def conversation_of(headers: Headers, query: bytes, tenant: str, upstream: str, default_budget: int) -> Conversation:
    """Read the headers. Raises InvalidError if one of Foldline's own is not valid."""
    name, user = _label(headers, "X-Foldline-Session", ID_PATTERN), _label(headers, "X-Foldline-User", r"^[^\x00]+$")
    ids = _client_ids(headers)
    keys = [*map(headers.get, _CREDENTIALS), dict(parse_qsl(query.decode("latin-1"))).get("key")]
    parent = ids.parent
    if name and parent:
        # A sub-agent's requests have the same custom headers as its parent's.
        name, parent = f"{name[: ID_CHARS - len(ids.own) - 1]}.{ids.own}", name
    return Conversation(
        tenant=tenant,
        scope=hashlib.sha256(msgspec.json.encode([tenant, upstream, user, keys])).digest(),
        name=name,
        client_id="" if name else ids.own,
        parent=parent,
        user=user or None,
        budget=_budget(headers) or default_budget,
        profile="coding" if _is_coding_agent(headers) else None,
    )


def is_side_request(headers: Headers, *, has_tools: bool) -> bool:
    """Return whether the sender says that this is no step of a conversation, or is known not to send such steps."""
    if OWN_CALL_HEADER.lower().encode() in headers or headers.get(b"x-claude-code-request-class") in _SIDE_CLASSES:
        return True
    try:
        kind = msgspec.json.decode(headers.get(b"x-codex-turn-metadata", b"{}"), type=_TurnMetadata).request_kind
    except (ValueError, RecursionError):
        kind = "turn"
    return kind != "turn" or (not has_tools and _is_coding_agent(headers))


def _is_coding_agent(headers: Headers) -> bool:
    return bool(_CODING_AGENTS.search(headers.get(b"user-agent", b"")))


def _client_ids(headers: Headers) -> ClientIds:
    def id_in(header: bytes) -> str:
        given = headers.get(header, b"").decode("latin-1")
        if len(given) <= CLIENT_ID_CHARS and not _NOT_IN_ID.search(given):
            return given
        return hashlib.sha256(given.encode()).hexdigest()[:32]

    if thread := id_in(b"thread-id"):
        return ClientIds(thread, id_in(b"x-codex-parent-thread-id"))
    if session := id_in(b"x-claude-code-session-id"):
        agent = id_in(b"x-claude-code-agent-id")
        return ClientIds(f"{session}.{agent}", session) if agent else ClientIds(session)
    own = id_in(b"x-session-id")
    return ClientIds(own, id_in(b"x-parent-session-id") if own else "")


def _label(headers: Headers, name: str, pattern: str) -> str:
    given = headers.get(name.lower().encode(), b"")
    text = given.decode(errors="ignore")
    if given and (text.encode() != given or len(text) > ID_CHARS or not re.match(pattern, text)):
        rule = " and no slash" if pattern == ID_PATTERN else ""
        raise InvalidError("invalid_request", f"{name}: give UTF-8 text of at most {ID_CHARS} characters{rule}.")
    return text


def _budget(headers: Headers) -> int | None:
    given = headers.get(b"x-foldline-budget")
    if given and not (given.isdigit() and len(given) < 10 and 1 <= int(given) <= MAX_BUDGET):
        raise InvalidError("invalid_request", f"X-Foldline-Budget: give a number of tokens from 1 to {MAX_BUDGET:,}.")
    return int(given) if given else None
