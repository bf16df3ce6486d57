"""What programs do without Foldline: send everything, slide a window, or mask old tool output."""

from collections.abc import Callable, Sequence
from functools import cache

from foldline_cli.evaluation.cases import Case
from foldline_core.digests.fit import clip
from foldline_core.language.tokens import Count
from foldline_core.messages.costs import message_tokens
from foldline_core.messages.editing import edit_message
from foldline_core.messages.intake import Posted
from foldline_core.messages.view import Message, Result, Text

MASK = "[old output removed]"


class Baselines:
    """Builds each baseline's context for the messages before `upto`. None cuts the prompt or splits a group."""

    def __init__(self, case: Case, count: Count) -> None:
        self._case, self._count, self._prompt = case, cache(count), case.prompt
        self._whole = [turn.message for turn in case.turns]
        self._masked = [_masked(turn) for turn in case.turns]
        self._request = next((g for g in case.groups if case.turns[g.start].kind == "request"), range(0))
        self._tokens = {id(m): message_tokens(m, self._count) for m in (*self._prompt, *self._whole, *self._masked)}

    def tokens(self, messages: Sequence[Message]) -> int:
        return sum(self._tokens.get(id(m)) or message_tokens(m, self._count) for m in messages)

    def full(self, upto: int) -> list[Message]:
        return [*self._prompt, *self._whole[self._case.prompt_turns : upto]]

    def window(self, upto: int, room: int) -> list[Message]:
        """Keep the prompt, the first request and the newest groups that fit."""
        return self._slide(self._whole, upto, room)

    def masking(self, upto: int, room: int) -> list[Message]:
        """Mask tool output, oldest first, until the history fits. If it still does not, apply the window too."""
        messages, excess = self._whole[:upto], self.tokens(self.full(upto)) - room
        newest = max(group.start for group in self._case.groups if group.start < upto)
        for i in range(newest):
            if excess <= 0:
                break
            if (freed := self.tokens([messages[i]]) - self.tokens([self._masked[i]])) > 0:
                messages[i], excess = self._masked[i], excess - freed
        return self._slide(messages, upto, room)

    def _slide(self, messages: list[Message], upto: int, room: int) -> list[Message]:
        groups = [group for group in self._case.groups if self._case.prompt_turns <= group.start < upto]
        if not groups:
            return self._prompt
        room -= self.tokens(self._prompt)
        kept = {groups[-1]: self._clipped(messages[groups[-1].start : upto], groups[-1].start + 1, room)}
        room -= self.tokens(kept[groups[-1]])
        for group in [*(g for g in groups[:-1] if g == self._request), *reversed(groups[:-1])]:
            if group in kept:
                continue
            if (tokens := self.tokens(messages[group.start : group.stop])) <= room:
                kept[group], room = messages[group.start : group.stop], room - tokens
            elif group != self._request:
                break
        return [*self._prompt, *(message for group in groups if group in kept for message in kept[group])]

    def _clipped(self, group: list[Message], seq: int, room: int) -> list[Message]:
        """Cut the middle out of the newest group's longest texts until it fits, since that group is always served."""
        allowance, clipped = room, group

        def shorter(text: str) -> str:
            return clip(text, seq, allowance, self._count)

        while allowance > 0 and self.tokens(clipped) > room:
            allowance = allowance * 4 // 5
            clipped = [_rewritten(message, (Text, Result), shorter) for message in group]
        return clipped


def _masked(turn: Posted) -> Message:
    return _rewritten(turn.message, (Text, Result) if turn.kind == "output" else (Result,), lambda _: MASK)


def _rewritten(message: Message, kinds: tuple[type[Text | Result], ...], rewrite: Callable[[str], str]) -> Message:
    parts = enumerate(message.parts)
    return edit_message(message, {i: rewrite(part.text) for i, part in parts if isinstance(part, kinds) and part.text})
