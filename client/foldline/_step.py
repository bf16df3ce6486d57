"""The work behind `Session.step` and `Session.sync`: make the session match the caller's history, then read from it.

The client's history cache is used only to avoid posting messages twice. Turns are removed only when the server itself
reports that it holds different turns, or more turns, than the history.
"""

import json
import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from foldline._errors import ConflictError, FoldlineError
from foldline._history_cache import PostedHistory
from foldline._messages import EncodedMessages, encode, system_message
from foldline._posting import post
from foldline._transport import Transport
from foldline.types import Context, SessionInfo, Turn

T = TypeVar("T", Context, SessionInfo)

ATTEMPTS = 5
"""How often a step starts over when another writer changes the session in the middle of it. Set by hand."""

# The text that marks a context's memory message, or the shortened form of turn `seq`, as it looks in encoded JSON.
# The check has to match on text: the messages of a context carry no field of Foldline's, because they go straight to a
# provider, and they may come back through another process. tests/client/test_step.py checks it against the server.
_CONTEXT_MARKERS = (
    rb"<memory>\\nNotes on this conversation",
    rb"turn %(seq)d (shortened|left out)",
    rb"_shortened\W+turn %(seq)d\b",
)

log = logging.getLogger("foldline")


@dataclass
class Step:
    """One call of `step` or `sync`. `path` is the session's URL path."""

    transport: Transport
    path: str
    history: EncodedMessages
    system: object
    may_rewind: bool
    policy: Mapping[str, object]

    def __post_init__(self) -> None:
        if not (self.history.encoded or self.system):
            raise FoldlineError("invalid_request", "history: it is empty. To empty a session, rewind or delete it.")
        # The prompt is handled apart from the turns, because a change to it must not count as an edit of the history.
        self.turns = self.history.encoded[self.history.prompt_length :]
        self.hashes = [hash(turn) for turn in self.turns]

    async def context(self, query: str | None) -> Context:
        params = {"format": self.history.format, "budget": self.policy.get("budget"), "query": query}
        return await self._sync_and_read(Context, f"{self.path}/context", params)

    async def info(self) -> SessionInfo:
        return await self._sync_and_read(SessionInfo, self.path, {})

    async def _sync_and_read(self, kind: type[T], path: str, params: Mapping[str, object]) -> T:
        """Make the session match the history and GET `path`. Start over if the result shows another writer's change."""
        cache = self.transport.connection.history_cache
        cached = cache.get(self.path)
        for attempt in range(ATTEMPTS):
            try:
                if attempt == 0 and cached and self._may_only_append(cached):
                    # The usual case takes two requests: this POST and the GET below.
                    epoch, prompt_turns = cached.epoch, cached.prompt_turns
                    await self._post(prompt_turns, skip=self._common_prefix_length(cached))
                else:
                    epoch, prompt_turns = await self._reconcile(cached)
            except ConflictError as error:
                if error.code not in ("turn_conflict", "sequence_gap"):
                    raise
                continue
            result = await self.transport.get(kind, path, params)
            if result.epoch == epoch and result.last_seq == prompt_turns + len(self.turns):
                cache.put(self.path, PostedHistory(epoch, prompt_turns, self.hashes, self.policy))
                return result
            cached = None
        detail = "Something else keeps writing another history to this session. Give each conversation its own id."
        raise ConflictError("session_changing", detail)

    def _may_only_append(self, cached: PostedHistory) -> bool:
        """Return whether a plain POST is worth trying: the policy is unchanged and the history has not shrunk."""
        return cached.policy == self.policy and len(cached.hashes) <= len(self.hashes)

    async def _reconcile(self, cached: PostedHistory | None) -> tuple[str, int]:
        """Set the policy and make the session match the history, rewinding it if necessary.

        Returns the session's epoch, and how many of its first turns are the system prompt.
        """
        # The PUT creates the session if it is missing. With an empty policy it changes nothing else.
        answer = await self.transport.call("PUT", self.path, body=encode(self.policy))
        info = self.transport.convert(SessionInfo, answer)
        already_posted = 0
        if not info.last_seq:
            prompt_turns = self.history.prompt_length
            if prompt := self.history.encoded[:prompt_turns]:
                await post(self.transport, self.path, prompt, self.history.format, start=1)
        elif cached and cached.epoch == info.epoch:
            prompt_turns = cached.prompt_turns
            already_posted = self._common_prefix_length(cached)
        else:
            prompt_turns = await self._count_prompt_turns(info.last_seq)

        try:
            await self._post(prompt_turns, skip=already_posted)
            matching = len(self.turns)
        except ConflictError as error:
            if error.code != "turn_conflict":
                raise
            matching = error.extra["seq"] - prompt_turns - 1
            self._reject_context_as_history(index=matching, seq=error.extra["seq"])
        if prompt_turns + matching < info.last_seq:
            info = await self._rewind(prompt_turns, matching, info)
            await self._post(prompt_turns, skip=matching)
        return info.epoch, prompt_turns

    def _common_prefix_length(self, cached: PostedHistory) -> int:
        """Return how many of the first turns are the same as in the history that was posted last."""
        for i, (old, new) in enumerate(zip(cached.hashes, self.hashes, strict=False)):
            if old != new:
                return i
        return min(len(cached.hashes), len(self.hashes))

    async def _count_prompt_turns(self, last_seq: int) -> int:
        """Ask the server how many of the session's first turns are system messages."""
        for seq in range(1, last_seq + 1):
            page = await self.transport.call("GET", f"{self.path}/turns", {"from": seq, "to": seq})
            if [turn.kind for turn in self.transport.convert(list[Turn], page["turns"])] != ["system"]:
                return seq - 1
        return last_seq

    async def _post(self, prompt_turns: int, *, skip: int) -> None:
        """Post all turns but the first `skip`. The prompt is always sent, since another process may have changed it."""
        format, encoded, prompt_length = self.history
        prompt: object = self.system or []
        if prompt_length:
            from_argument = [system_message(self.system, format)] if self.system else []
            prompt = [*from_argument, *map(json.loads, encoded[:prompt_length])]
        await post(
            self.transport,
            self.path,
            self.turns[skip:],
            format,
            start=prompt_turns + skip + 1,
            system=prompt,
            first_index=prompt_length + skip,
        )

    def _reject_context_as_history(self, *, index: int, seq: int) -> None:
        """Raise if the message that differs from the stored turn `seq` was copied from a context.

        A context that is passed back as the history looks like an edit. Accepting it would replace the original turns
        with their own summary.
        """
        if re.search(b"|".join(_CONTEXT_MARKERS) % {b"seq": seq}, self.turns[index]):
            where = f"messages[{self.history.prompt_length + index}]"
            detail = f"{where} is from a context. Give `step` your own full history, never its result."
            raise ConflictError("context_as_history", detail, extra={"seq": seq})

    async def _rewind(self, prompt_turns: int, matching: int, info: SessionInfo) -> SessionInfo:
        """Take back, into a branch, the stored turns that come after the prompt and the first `matching` turns."""
        first = prompt_turns + matching + 1
        if not self.may_rewind:
            detail = f"The history differs from the session at turn {first} of {info.last_seq}, and `rewind` is False."
            raise ConflictError("history_differs", detail, extra={"seq": first, "last_seq": info.last_seq})
        # When no turn matches, the caller has probably passed only the newest messages by mistake.
        level = logging.INFO if matching else logging.WARNING
        message = "Session %r: turns %d to %d are not in the history. They are kept as a branch, which can be restored."
        log.log(level, message, info.id, first, info.last_seq)
        answer = await self.transport.call("DELETE", f"{self.path}/turns", {"from": first, "branch": True})
        return self.transport.convert(SessionInfo, answer)
