"""The workers' memory as one fold serves it, beside the turns that the fold holds."""

from collections.abc import Sequence

from msgspec.structs import replace

from foldline_core.context.drafts import DraftGroup
from foldline_core.context.plan import Material
from foldline_core.language.cues import is_courtesy
from foldline_core.language.secrets import scrub
from foldline_core.language.sentences import ends_of
from foldline_core.language.tokens import Count
from foldline_core.memory.render import Rendered, Renderer
from foldline_core.memory.snapshot import GOAL_CHARS, Goal, Memory
from foldline_core.messages.view import Call, Result, Text

SHOWN_CHARS = 8_000
"""The end of the served turns, up to this size, tells what the conversation is about now."""
REPEATED_TOKENS = 60
"""A request this short stays in its place in the log, even though the context also holds it further on."""


class ServedMemory:
    def __init__(self, material: Material, asking: Sequence[DraftGroup], count: Count) -> None:
        """`asking` are the loaded groups that hold a request."""
        self._material, self._count = material, count
        memory, dismissed = material.memory, material.pins.dismissed
        self._memory = replace(memory, pins=tuple(pin for pin in memory.pins if pin.id not in dismissed))
        if not material.version:
            self._memory = _first_request(asking)

    def beside(self, served: Sequence[DraftGroup]) -> Renderer:
        """Without the lines of the turns that are served whole."""
        drafts = [
            draft for group in sorted(served, key=lambda g: g.first) if not group.bridge for draft in group.drafts
        ]
        seqs = {draft.turn.seq for draft in drafts}
        line = self._memory.through_seq
        given: set[int] = set()
        for group in served:
            is_apart = group.last < line and group.last + 1 not in seqs
            is_whole = not group.bridge and not any(draft.edited and not draft.is_output for draft in group.drafts)
            is_long_request = group.drafts[0].turn.kind == "request" and group.tokens > REPEATED_TOKENS
            if (is_whole and not is_apart) or (is_apart and (is_long_request or group.drafts[0].turn.kind == "system")):
                given.update(draft.turn.seq for draft in group.drafts)
        parts = (
            part for draft in drafts[-8:] for part in draft.message.parts if isinstance(part, Text | Result | Call)
        )
        shown = "\n".join((part.arguments if isinstance(part, Call) else part.text)[:SHOWN_CHARS] for part in parts)
        return Renderer(self._memory, self._count, given, shown[-SHOWN_CHARS:])

    def render(self, served: Sequence[DraftGroup], allowance: int, limit: int) -> Rendered:
        """The last fold's log with new lines after it, if that fits `limit`. Or else the best that fits `allowance`."""
        renderer = self.beside(served)
        extended = renderer.extend(self._material.marks, allowance, limit) if self._material.marks else None
        return extended or renderer.render(allowance)


def _first_request(asking: Sequence[DraftGroup]) -> Memory:
    """No worker has been here yet, and what the conversation began with must not wait for one."""
    requests = (draft.turn for group in asking for draft in group.drafts if draft.turn.kind == "request")
    for turn in requests:
        own = "\n".join(part.text for part in turn.message.parts if isinstance(part, Text) and not part.attached)
        if own.strip() and not is_courtesy(own):
            return Memory(goal=Goal(scrub(ends_of(own, GOAL_CHARS)), turn.seq))
    return Memory()
