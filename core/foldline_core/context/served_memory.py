"""Renders the memory for one fold, leaving out what the fold's own turns already say."""

from collections.abc import Sequence

from msgspec.structs import replace

from foldline_core.context.drafts import DraftGroup
from foldline_core.context.plan import Material
from foldline_core.language.cues import is_courtesy
from foldline_core.language.secrets import scrub
from foldline_core.language.sentences import ends_of
from foldline_core.language.tokens import Count
from foldline_core.memory.corrections import corrected
from foldline_core.memory.lines import lines_of
from foldline_core.memory.render import Rendered, Renderer
from foldline_core.memory.snapshot import GOAL_CHARS, Goal, Memory
from foldline_core.messages.view import Call, Result, Text

SHOWN_CHARS = 8_000
"""This much of the end of the served turns is used to judge what the conversation is about now."""
REPEATED_TOKENS = 60
"""A request this short stays in its place in the log, even though the context also holds it further on."""


class ServedMemory:
    def __init__(self, material: Material, asking: Sequence[DraftGroup], count: Count) -> None:
        """`asking` lists the loaded groups that hold a request."""
        self._material, self._count = material, count
        memory, dismissed = material.memory, material.pins.dismissed
        self._memory = replace(memory, pins=tuple(pin for pin in memory.pins if pin.id not in dismissed))
        if not material.version:
            self._memory = _first_request(asking)
        self._memory = corrected(self._memory, material.corrections)
        self._lines = lines_of(self._memory)

    def beside(self, served: Sequence[DraftGroup]) -> Renderer:
        """Return a renderer that skips the lines of the turns in `served`.

        A group that is served out of order, apart from the recent turns, keeps its lines so that the log reads in
        order. The exceptions are system messages and long requests, which are not worth repeating.
        """
        drafts = [
            draft for group in sorted(served, key=lambda g: g.first) if not group.bridge for draft in group.drafts
        ]
        seqs = {draft.turn.seq for draft in drafts}
        summarized_through = self._memory.through_seq
        given: set[int] = set()
        for group in served:
            is_apart = group.last < summarized_through and group.last + 1 not in seqs
            is_whole = not group.bridge and not any(draft.edited and not draft.is_output for draft in group.drafts)
            is_long_request = group.drafts[0].turn.kind == "request" and group.tokens > REPEATED_TOKENS
            if (is_whole and not is_apart) or (is_apart and (is_long_request or group.drafts[0].turn.kind == "system")):
                given.update(draft.turn.seq for draft in group.drafts)
        parts = (
            part for draft in drafts[-8:] for part in draft.message.parts if isinstance(part, Text | Result | Call)
        )
        shown = "\n".join((part.arguments if isinstance(part, Call) else part.text)[:SHOWN_CHARS] for part in parts)
        return Renderer(self._memory, self._count, given, shown[-SHOWN_CHARS:], self._lines)

    def render(self, served: Sequence[DraftGroup], allowance: int, limit: int) -> Rendered:
        """Extend the previous fold's log if the result fits `limit`, and otherwise render afresh within `allowance`."""
        renderer = self.beside(served)
        extended = renderer.extend(self._material.marks, allowance, limit) if self._material.marks else None
        return extended or renderer.render(allowance)


def _first_request(asking: Sequence[DraftGroup]) -> Memory:
    """Return a memory of just the first request, so that it is not lost while no version exists yet."""
    requests = (draft.turn for group in asking for draft in group.drafts if draft.turn.kind == "request")
    for turn in requests:
        own = "\n".join(part.text for part in turn.message.parts if isinstance(part, Text) and not part.attached)
        if own.strip() and not is_courtesy(own):
            return Memory(goal=Goal(scrub(ends_of(own, GOAL_CHARS)), turn.seq))
    return Memory()
