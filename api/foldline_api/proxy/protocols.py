"""Where each provider's request keeps its history: reading it, and putting a context in its place.

The body is only split into its fields and messages. A message is decoded the first time that it is seen, and all that
is not the history is forwarded as the bytes that came.
"""

import hashlib
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from foldline_api.operations.matching import SentPrompt
from foldline_api.runtime.context_cache import LoadedFold
from foldline_api.web.bodies import parse
from foldline_core.errors import InvalidError
from foldline_core.language.unicode import without_lone_surrogates
from foldline_core.messages.conversion import read_message, write_messages
from foldline_core.messages.formats import CODECS
from foldline_core.messages.intake import Posted, accept_one
from foldline_core.messages.likeness import Likeness, likeness
from foldline_core.messages.validation import read_system
from foldline_core.messages.view import Format
from foldline_core.messages.wire.cache_marks import Mark, take_marks, with_mark

REMEMBERED_MESSAGES = 50_000
"""Between this many messages and twice as many are remembered, at about 350 bytes each. Set by hand."""

_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_EMPTY = (b"null", b"[]", b'""', b"{}")


class Protocol(NamedTuple):
    format: Format
    route: re.Pattern[str]
    history: str
    """The field that holds the messages."""
    system: tuple[str, ...] = ()
    """The spellings of the field that holds the system prompt, if there is one."""
    references: tuple[str, ...] = ()
    """The fields that refer to a history which the provider keeps. A request with one holds only part of it."""


PROTOCOLS = (
    Protocol("openai", re.compile(r".*/chat/completions/?"), "messages"),
    Protocol(
        "responses", re.compile(r".*/responses/?"), "input", ("instructions",), ("previous_response_id", "conversation")
    ),
    Protocol("anthropic", re.compile(r"(.*/v1)?/messages/?"), "messages", ("system",)),
    Protocol(
        "gemini",
        re.compile(r".*:(generateContent|streamGenerateContent)"),
        "contents",
        ("systemInstruction", "system_instruction"),
        ("cachedContent", "cached_content"),
    ),
)


def protocol_of(method: str, path: str) -> Protocol | None:
    """Return the protocol of a request that asks a model for a reply, and None for any other."""
    return next((each for each in PROTOCOLS if each.route.fullmatch(path)), None) if method == "POST" else None


class _Seen(NamedTuple):
    likeness: Likeness
    mark: Mark | None


class _SeenMessages:
    """Remembers messages by a hash of their bytes, in two generations. That is faster than keeping an LRU order."""

    def __init__(self) -> None:
        self._new: dict[bytes, _Seen] = {}
        self._old: dict[bytes, _Seen] = {}

    def get(self, key: bytes) -> _Seen | None:
        seen = self._new.get(key)
        if seen is None and (seen := self._old.get(key)):
            self.put(key, seen)
        return seen

    def put(self, key: bytes, seen: _Seen) -> None:
        if len(self._new) >= REMEMBERED_MESSAGES:
            self._old, self._new = self._new, {}
        self._new[key] = seen


_seen = {protocol.format: _SeenMessages() for protocol in PROTOCOLS}


class ModelRequest:
    """A request's body. Its methods raise FoldlineError or ValueError for one that cannot be read."""

    def __init__(self, protocol: Protocol, body: bytes) -> None:
        self._protocol, self.format = protocol, protocol.format
        try:
            self._fields = _FIELDS.decode(body)
        except msgspec.DecodeError:
            # Replacing lone surrogates in every body would take longer than splitting it.
            self._fields = _FIELDS.decode(without_lone_surrogates(body))
        history = self._fields.get(protocol.history, msgspec.Raw(b"[]"))
        messages = msgspec.json.decode(history, type=list[msgspec.Raw] | str)
        if isinstance(messages, str):
            messages = [msgspec.Raw(msgspec.json.encode(CODECS[self.format].new_message("user", messages)))]
        self._messages: list[msgspec.Raw] = messages
        self._keys = [hashlib.sha256(message).digest() for message in messages]
        self._known = list(map(_seen[self.format].get, self._keys))
        self._posted: dict[int, Posted] = {}

    def _field(self, *names: str) -> bytes:
        given = (bytes(self._fields[name]) for name in names if name in self._fields)
        return next((value for value in given if value not in _EMPTY), b"")

    @property
    def is_partial(self) -> bool:
        return bool(self._field(*self._protocol.references))

    @cached_property
    def has_tools(self) -> bool:
        # Codex declares its tools in the first item of its history.
        is_declared = bool(self._messages) and b'"additional_tools"' in bytes(self._messages[0])
        return is_declared or bool(self._field("tools", "functions"))

    @property
    def unseen_bytes(self) -> int:
        return sum(len(message) for message, seen in zip(self._messages, self._known, strict=True) if seen is None)

    def read(self) -> None:
        """Decode the messages that this process has not seen. Call this before anything below."""
        self._seen = [seen or self._see(index) for index, seen in enumerate(self._known)]
        roles = (seen.likeness.role for seen in self._seen)
        self._leading = next((index for index, role in enumerate(roles) if role != "system"), len(self._seen))
        self.turns = [seen.likeness for seen in self._seen[self._leading :]]
        prompt = [self._field(*self._protocol.system), *self._keys[: self._leading]]
        self.prompt_key = hashlib.sha256(b"".join(prompt)).digest()

    def _see(self, index: int) -> _Seen:
        posted, mark = self._accept(index)
        self._posted[index] = posted
        seen = _Seen(likeness(posted.message), mark)
        _seen[self.format].put(self._keys[index], seen)
        return seen

    def _accept(self, index: int) -> tuple[Posted, Mark | None]:
        raw, where = parse(bytes(self._messages[index])), f"{self._protocol.history}[{index}]"
        if not isinstance(raw, dict):
            raise InvalidError("invalid_message", f"{where} must be an object.")
        unmarked, mark = take_marks(raw)
        return accept_one(unmarked, self.format, where), mark

    def _stored_form(self, indexes: range) -> list[Posted]:
        return [self._posted.get(index) or self._accept(index)[0] for index in indexes]

    def posted_from(self, turn: int) -> list[Posted]:
        """Return the messages to store, from this index of `turns` on."""
        return self._stored_form(range(self._leading + turn, len(self._messages)))

    def bytes_from(self, turn: int) -> int:
        return sum(map(len, self._messages[self._leading + turn :]))

    @cached_property
    def prompt(self) -> SentPrompt:
        field = self._field(*self._protocol.system)
        apart = [take_marks(raw)[0] for raw in read_system(parse(field), self.format)] if field else []
        leading = self._stored_form(range(self._leading))
        return SentPrompt([read_message(raw, self.format) for raw in apart], leading)

    def with_context(self, loaded: LoadedFold) -> bytes:
        """Return the body with the context in place of the history. The system prompt stays the caller's own."""
        context, encoded, _ = loaded.encoded
        start = len(write_messages(loaded.prompt.messages, self.format).messages)
        messages: list[Any] = list(encoded[start:])
        self._place_marks(context.messages[start:], messages)
        return msgspec.json.encode(self._fields | {self._protocol.history: self._messages[: self._leading] + messages})

    def _place_marks(self, context: Sequence[Any], messages: list[Any]) -> None:
        """Put each of the caller's cache marks as far from the context's end as it was from the history's."""
        shift, text_type = len(context) - len(self._seen), CODECS[self.format].text_block_type
        for index, seen in enumerate(self._seen[self._leading :], self._leading):
            for place in range(max(0, index + shift), -1, -1) if seen.mark else ():
                if seen.mark and (marked := with_mark(context[place], seen.mark, text_type)):
                    messages[place] = marked
                    break
