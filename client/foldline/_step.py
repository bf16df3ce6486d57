"""One step of an agent: make the session equal to the caller's history, and read the context.

What the client remembers only spares it from posting turns again. A turn is taken back on the server's word alone.
"""

import json
import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from foldline._errors import ConflictError, FoldlineError
from foldline._messages import Messages, encode, system_message
from foldline._mirrors import Mirror
from foldline._posting import post
from foldline._wire import Wire
from foldline.types import Context, SessionInfo, Turn

T = TypeVar("T", Context, SessionInfo)

ATTEMPTS = 5

# How a context marks its memory message, and a turn that it has shortened.
_SERVED = rb"<memory>\\nNotes on this conversation|turn %(seq)d (shortened|left out)|_shortened\W+turn %(seq)d\b"

log = logging.getLogger("foldline")


@dataclass
class Step:
    wire: Wire
    path: str
    history: Messages
    system: object
    may_rewind: bool
    policy: Mapping[str, object]

    def __post_init__(self) -> None:
        if not (self.history.encoded or self.system):
            raise FoldlineError("invalid_request", "history: it is empty. To empty a session, rewind or delete it.")
        self.turns = self.history.encoded[self.history.leading :]
        self.marks = list(map(hash, self.turns))

    async def context(self, query: str | None) -> Context:
        params = {"format": self.history.format, "budget": self.policy.get("budget"), "query": query}
        return await self._then_read(Context, f"{self.path}/context", params)

    async def info(self) -> SessionInfo:
        return await self._then_read(SessionInfo, self.path, {})

    async def _then_read(self, kind: type[T], path: str, params: Mapping[str, object]) -> T:
        """What is read also shows whether another writer came between."""
        mirrors = self.wire.connection.mirrors
        known = mirrors.get(self.path)
        for attempt in range(ATTEMPTS):
            try:
                # Nearly every step only adds turns, and takes two requests.
                if not attempt and known and known.policy == self.policy and len(known.marks) <= len(self.marks):
                    epoch, prompt_turns = known.epoch, known.prompt_turns
                    await self._post(prompt_turns, self._agreed(known))
                else:
                    epoch, prompt_turns = await self._reconcile(known)
            except ConflictError as error:
                if error.code not in ("turn_conflict", "sequence_gap"):
                    raise
                continue
            result = await self.wire.get(kind, path, params)
            if (result.epoch, result.last_seq) == (epoch, prompt_turns + len(self.turns)):
                mirrors.put(self.path, Mirror(epoch, prompt_turns, self.marks, self.policy))
                return result
            known = None
        detail = "Something else keeps writing another history to this session. Give each conversation its own id."
        raise ConflictError("session_changing", detail)

    async def _reconcile(self, known: Mirror | None) -> tuple[str, int]:
        """Gives the session's epoch, and how many of its turns are the system prompt."""
        # This also creates the session, and with no fields it changes nothing.
        info = self.wire.typed(SessionInfo, await self.wire.call("PUT", self.path, body=encode(self.policy)))
        if not info.last_seq:
            prompt_turns, agreed = self.history.leading, 0
            if prompt_turns:
                await post(self.wire, self.path, self.history.encoded[:prompt_turns], self.history.format, start=1)
        elif known and known.epoch == info.epoch:
            prompt_turns, agreed = known.prompt_turns, self._agreed(known)
        else:
            prompt_turns, agreed = await self._count_prompt_turns(info.last_seq), 0

        try:
            await self._post(prompt_turns, agreed)
            kept = len(self.turns)
        except ConflictError as error:
            if error.code != "turn_conflict":
                raise
            kept = error.extra["seq"] - prompt_turns - 1
            self._refuse_served(kept, error.extra["seq"])
        if prompt_turns + kept < info.last_seq:
            info = await self._rewind(prompt_turns, kept, info)
            await self._post(prompt_turns, kept)
        return info.epoch, prompt_turns

    def _agreed(self, known: Mirror) -> int:
        pairs = enumerate(zip(known.marks, self.marks, strict=False))
        return next((i for i, (old, new) in pairs if old != new), min(len(known.marks), len(self.marks)))

    async def _count_prompt_turns(self, last_seq: int) -> int:
        for seq in range(1, last_seq + 1):
            page = await self.wire.call("GET", f"{self.path}/turns", {"from": seq, "to": seq})
            if [turn.kind for turn in self.wire.typed(list[Turn], page["turns"])] != ["system"]:
                return seq - 1
        return last_seq

    async def _post(self, prompt_turns: int, first: int) -> None:
        """The prompt goes along every time: another process may have changed it."""
        format, encoded, leading = self.history
        prompt: object = self.system or []
        if leading:
            own = [system_message(self.system, format)] if self.system else []
            prompt = [*own, *map(json.loads, encoded[:leading])]
        start = prompt_turns + first + 1
        await post(self.wire, self.path, self.turns[first:], format, start=start, system=prompt, place=leading + first)

    def _refuse_served(self, index: int, seq: int) -> None:
        """A context handed back as the history looks like an edit, and would replace the originals by their summary."""
        if re.search(_SERVED % {b"seq": seq}, self.turns[index]):
            place = self.history.leading + index
            detail = f"messages[{place}] is from a context. Give `step` your own full history, never its result."
            raise ConflictError("context_as_history", detail, extra={"seq": seq})

    async def _rewind(self, prompt_turns: int, kept: int, info: SessionInfo) -> SessionInfo:
        first = prompt_turns + kept + 1
        if not self.may_rewind:
            detail = f"The history parts from the session at turn {first} of {info.last_seq}, and `rewind` is False."
            raise ConflictError("history_differs", detail, extra={"seq": first, "last_seq": info.last_seq})
        # Losing every turn is more often a history that was cut short than an edit of the first message.
        level = logging.INFO if kept else logging.WARNING
        log.log(level, "Session %r: turns %d to %d are not in the history; rewinding.", info.id, first, info.last_seq)
        return self.wire.typed(SessionInfo, await self.wire.call("DELETE", f"{self.path}/turns", {"from": first}))
