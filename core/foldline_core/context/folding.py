"""Making a new fold: sharing a room between the newest exchange, the memory and the recent turns."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from foldline_core.context.heading import memory_message
from foldline_core.context.ladder import descend
from foldline_core.context.plan import Fold, Kept, Material
from foldline_core.context.serve import Style, coverage, serve
from foldline_core.context.slots import Group, grouped, items_of, total
from foldline_core.memory.render import render_memory
from foldline_core.memory.selection import keep_ends
from foldline_core.memory.snapshot import Goal, Memory
from foldline_core.messages import Call, Result, Text
from foldline_core.secrets import scrub
from foldline_core.speech import asks_something
from foldline_core.tokens import FRAMING_TOKENS, Count

# Shares are of the free room: what the system prompt leaves.
FILL_SHARE = 0.55
"""What a new fold fills. The rest is room to grow, during which the prefix stays cached."""
FULL_SHARE = 0.9
SMALL_FOLD_TOKENS = 1_400
"""Up to here a fold fills more: providers cache little or nothing so short, and forgetting costs more than a miss."""
SMALL_FOLD_ROUNDS = 4
"""Even so it leaves room for this many rounds, unless rounds are so big that no fold could last."""
OMIT_ABOVE_SHARE = 0.8
"""A fold would rather be this full than omit turns, since an omission ends it as soon as the workers catch up."""
PAST_SHARE = 0.35
"""What memory and recent turns get at least, where a big newest exchange leaves that much."""
PAST_FLOOR_SHARE = 0.25
PAST_FLOOR_TOKENS = 2_000
"""The smaller of these is what they keep even if the newest exchange has to be shortened for it."""
MEMORY_SHARE = 0.6
"""Of what memory and recent turns get, where they compete."""
FEW_RECENT_SHARE = 0.3
"""Recent turns that take no more than this stay verbatim, at the cost of room to grow."""
REQUEST_SHARE = 0.4
SYSTEM_SHARE = 0.15
GOAL_CHARS = 8_000
ATTEMPTS = 4


class NoRoomError(Exception):
    def __init__(self, least: int) -> None:
        super().__init__(least)
        self.least = least


def make_fold(material: Material, room: int, style: Style) -> Fold:
    """A fold whose context takes at most `room` tokens. Raises NoRoomError, with the least room that would do."""
    turns = {turn.seq: turn for turn in (*material.earlier, *material.recent)}

    def cost(fold: Fold) -> int:
        return serve(material.prompt, fold, turns, material.last_seq, style).tokens

    whole = _whole_history(material, style.count)
    if whole and cost(whole) <= room:
        return whole
    free = room - material.prompt.tokens
    # The plan's arithmetic is near, not exact: text counts differently once joined, and a format may add to it.
    for _ in range(ATTEMPTS if free > 0 and material.recent else 0):
        fold = _Folder(material, style.count).within(free)
        excess = cost(fold) - room
        if excess <= 0:
            return fold
        free -= excess + FRAMING_TOKENS
    least = [_Folder(_undigested(material), style.count).least()] if material.recent else []
    fold = min([*least, *([whole] if whole else [])], key=cost)
    if cost(fold) > room:
        raise NoRoomError(cost(fold))
    return fold


def _undigested(material: Material) -> Material:
    """So that the least room, once told to a caller, does not grow when a worker stores a digest."""
    return replace(material, recent=[replace(turn, digests={}) for turn in material.recent])


def _whole_history(material: Material, count: Count) -> Fold | None:
    first = material.prompt.turns + 1
    if len(material.recent) < material.last_seq - first + 1 or any(turn.clipped for turn in material.recent):
        return None
    memory = memory_message(material.anchors, [pin for pin in material.pins.kept if pin.seq is None], "", [])
    tokens = FRAMING_TOKENS + count(memory) if memory else 0
    return Fold(material.last_seq, (Kept(first, material.last_seq),), memory, tokens, whole=not memory)


def _filled(free: int, round_tokens: int) -> int:
    """How much of the free room a new fold aims to fill."""
    usual, small = int(free * FILL_SHARE), min(int(free * FULL_SHARE), SMALL_FOLD_TOKENS)
    could_last = (SMALL_FOLD_ROUNDS - 1) * round_tokens <= free - usual
    return max(usual, min(small, free - SMALL_FOLD_ROUNDS * round_tokens) if could_last else small)


class _Folder:
    def __init__(self, material: Material, count: Count) -> None:
        self.material, self.count = material, count
        groups = grouped([*material.earlier, *material.recent], material.last_seq, count)
        self.newest = groups.pop()
        asking = [group for group in (*groups, self.newest) if any(s.turn.kind == "request" for s in group.slots)]
        self.request = asking[-1] if asking and asking[-1] is not self.newest else None
        self.exchange = [self.request, self.newest] if self.request else [self.newest]
        self.others = [group for group in groups if group is not self.request]
        self.memory = self._memory(asking)

    def _memory(self, asking: Sequence[Group]) -> Memory:
        memory, dismissed = self.material.memory, self.material.pins.dismissed
        memory = replace(memory, pins=tuple(pin for pin in memory.pins if pin.id not in dismissed))
        if self.material.version:
            return memory
        # No worker has been here, and the goal must not wait for one.
        requests = (slot.turn for group in asking for slot in group.slots if slot.turn.kind == "request")
        first = next((turn for turn in requests if asks_something(turn.message.text[:GOAL_CHARS])), None)
        return replace(memory, goal=first and Goal(scrub(keep_ends(first.message.text, GOAL_CHARS)), first.seq))

    def least(self) -> Fold:
        """The smallest fold there is: the caller's pins and a clipped newest exchange."""
        for group in self.exchange:
            group.cut_to(0)
        return self._finish(self.exchange, allowance=0)

    def within(self, free: int) -> Fold:
        start = max(self.memory.through_seq + 1, self.material.recent[0].seq)
        recent = [group for group in self.others if group.last >= start]
        wanted = self.count(self._remembered(self.exchange, None))
        heading = self._heading_tokens([*self.exchange, *recent])
        floor = min(wanted + total(recent), int(free * PAST_FLOOR_SHARE), PAST_FLOOR_TOKENS)
        self._fit_exchange(free, free - heading - floor)

        left = free - heading - total(self.exchange)
        past = min(left, max(_filled(free, self.material.round_tokens) - (free - left), int(free * PAST_SHARE)))
        systems = self._later_systems(min(past, int(free * SYSTEM_SHARE)))
        past, left = past - total(systems), left - total(systems)
        recent = [group for group in recent if group not in systems]

        remembered = min(wanted, max(past - total(recent), int(past * MEMORY_SHARE)))
        most = max(past, left - int(free * (1 - OMIT_ABOVE_SHARE)))
        few = total(recent) <= free * FEW_RECENT_SHARE
        recent = descend(recent, self.exchange, (most if few else past) - remembered, most - remembered, self.count)
        served = [*systems, *recent, *self.exchange]
        marker = max(0, self._heading_tokens(served) - heading)
        return self._finish(served, min(max(remembered, past - total(recent)), left - total(recent) - marker))

    def _fit_exchange(self, free: int, allowance: int) -> None:
        """The newest group stays whole if it can; a long request before it gives way first."""
        if self.request:
            share = int(free * REQUEST_SHARE)
            fits_beside = allowance - self.newest.tokens
            self.request.cut_to(min(share, fits_beside if fits_beside >= share // 2 else allowance // 3))
            allowance -= self.request.tokens
        if self.newest.tokens > allowance:
            allowance -= int(free * (1 - FULL_SHARE))
        self.newest.cut_to(allowance)

    def _later_systems(self, allowance: int) -> list[Group]:
        kept: list[Group] = []
        for group in reversed(self.others):
            turn = group.slots[0].turn
            if turn.kind == "system" and not turn.clipped and group.tokens <= allowance:
                allowance -= group.tokens
                kept.append(group)
        return kept

    def _remembered(self, served: Sequence[Group], allowance: int | None) -> str:
        if allowance is not None and allowance <= 0:
            return ""
        slots = [slot for group in served if not group.bridge for slot in group.slots]
        parts = (part for slot in slots for part in slot.message.parts if isinstance(part, Text | Result | Call))
        shown = "\n".join(part.arguments if isinstance(part, Call) else part.text for part in parts)
        goal = self.memory.goal
        goal_is_served = goal is not None and any(slot.turn.seq == goal.seq for slot in slots)
        render = partial(render_memory, self.memory, count=self.count, shown=shown, skip_goal=goal_is_served)
        whole = render(None)
        return whole if allowance is None or self.count(whole) <= allowance else render(allowance)

    def _heading_tokens(self, served: Sequence[Group]) -> int:
        """The memory message less what the workers remember, with every pin in it that a later step could fold."""
        fold = Fold(self.material.last_seq, tuple(items_of(served)), through_seq=self.memory.through_seq)
        message = memory_message(self.material.anchors, self.material.pins.kept, "-", self._omitted(fold))
        return FRAMING_TOKENS + self.count(message)

    def _omitted(self, fold: Fold) -> list[tuple[int, int]]:
        prompt = replace(self.material.prompt, stands_for_turns=True)
        return [(first, last) for first, last, fate in coverage(prompt, fold, fold.at_seq) if fate == "omitted"]

    def _finish(self, served: Sequence[Group], allowance: int) -> Fold:
        material, line = self.material, self.memory.through_seq
        remembered = self._remembered(served, allowance)
        fold = Fold(material.last_seq, tuple(items_of(served)))
        if remembered:
            fold = replace(fold, version=material.version, through_seq=line)
        omitted, verbatim = self._omitted(fold), set(fold.verbatim_seqs())
        pins = [pin for pin in material.pins.kept if pin.seq not in verbatim]
        memory = memory_message(material.anchors, pins, remembered, omitted)
        lost = (max(first, line + 1) for first, last in omitted if last > line and not self._small_talk(first, last))
        return replace(
            fold,
            memory=memory,
            memory_tokens=FRAMING_TOKENS + self.count(memory) if memory else 0,
            gap=next(lost, 0),
        )

    def _small_talk(self, first: int, last: int) -> bool:
        """A summary would not have kept these turns either."""
        polite = {group.first for group in self.others if first <= group.first <= last and group.is_pleasantry}
        return len(polite) > last - first
