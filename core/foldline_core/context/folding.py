"""Makes a new fold, by sharing the room between the newest exchange, the memory and the recent turns.

The *newest exchange* is the latest request and the newest group. The *past* is everything else: the memory and the
earlier turns. The *free room* is what the system prompt leaves, and the shares below are shares of it unless they say
otherwise. They were set by hand, by comparing the recall and the cached cost of the conversations in
docs/evaluation.md. A fuller fold remembers more but ends sooner, and each new fold costs a cache miss.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from foldline_core.context.drafts import USEFUL_OUTPUT_TOKENS, DraftGroup, grouped, items_of, total
from foldline_core.context.media_limits import within_limits
from foldline_core.context.memory_message import Contents, memory_message
from foldline_core.context.plan import Fold, Kept, Material
from foldline_core.context.serve import Context, Style, coverage, serve
from foldline_core.context.served_memory import ServedMemory
from foldline_core.context.shrinking import shrink
from foldline_core.language.tokens import FRAMING_TOKENS, Count, count_lines
from foldline_core.memory.corrections import corrected
from foldline_core.memory.render import Rendered, whole_text
from foldline_core.memory.snapshot import Memory

FILL_SHARE = 0.55
"""How full a new fold normally is. The rest is room to grow, during which the prefix stays cached."""
LEAST_FILL_SHARE = 0.51
"""A fold that is emptier than this is topped up to `FILL_SHARE` with older turns."""
FULL_SHARE = 0.9
"""How full a fold may get in order to keep the memory's vital lines, since forgetting costs more than a cache miss."""
VITAL_TOKENS = 2_000
"""The most tokens of memory that can justify filling a fold beyond `FILL_SHARE`."""
STEPS_TOKENS = 600
"""The same limit for an agent's latest calls and results, whose exact text its next call often needs."""
APPEND_SHARE = 0.15
"""How much fuller a fold may be if it keeps the previous fold's log as a prefix, and so keeps its cache."""
OMIT_ABOVE_SHARE = 0.8
"""Turns are omitted only beyond this share, because a fold with an omission ends when the workers catch up."""
PAST_SHARE = 0.35
"""The share that the past gets at least, if the newest exchange leaves that much."""
PAST_FLOOR_SHARE = 0.25
PAST_FLOOR_TOKENS = (600, 2_000)
"""The past keeps `PAST_FLOOR_SHARE`, within these bounds, even if the newest exchange must be shortened for it."""
MEMORY_SHARE = 0.7
"""The memory's share of the past, when it competes with recent turns."""
REQUEST_SHARE = 0.6
"""The most that the latest request may take, when it is not the newest group."""
SYSTEM_SHARE = 0.15
"""The most that system messages from the middle of the conversation may take."""
LASTING_SHARE = 0.6
"""The most that turns which hold a provider's state may take. Without them, the agent loses its task or its tools."""
OPENING_SHARE = 0.25
ATTEMPTS = 4
CROWDED_TURNS = 100
"""If the newest group has more turns than this, each attempt is slow, so a fold first checks that it can fit at all."""


class NoRoomError(Exception):
    """No context fits the room. `least` is the smallest room that would do."""

    def __init__(self, least: int) -> None:
        super().__init__(least)
        self.least = least


class Folded(NamedTuple):
    fold: Fold
    context: Context


def make_fold(material: Material, room: int, style: Style) -> Folded:
    """Return a fold whose context takes at most `room` tokens, or raise `NoRoomError`."""
    material = within_limits(material)
    turns = {turn.seq: turn for turn in (*material.earlier, *material.recent)}

    def served(fold: Fold) -> Folded:
        return Folded(fold, serve(material.prompt, fold, turns, material.last_seq, style))

    whole = _whole_history(material, style.count)
    if whole and (made := served(whole)).context.tokens <= room:
        return made
    free = room - material.prompt.tokens

    @cache
    def smallest() -> Folded:
        least = _Folder(_undigested(material), cache(style.count)).least() if material.recent else None
        return min(map(served, filter(None, (least, whole))), key=lambda each: each.context.tokens)

    # A fold's own count is approximate, because joined text counts differently and a format may add to it. So measure
    # the result, and try again with less room if it is over.
    is_crowded = not any(turn.opens for turn in material.recent[-CROWDED_TURNS:])
    is_hopeless = free <= 0 or not material.recent or (is_crowded and smallest().context.tokens > room)
    for _ in range(0 if is_hopeless else ATTEMPTS):
        made = served(_Folder(material, style.count).within(free))
        excess = made.context.tokens - room
        if excess <= 0:
            return made
        free -= excess + FRAMING_TOKENS
    if smallest().context.tokens > room:
        raise NoRoomError(smallest().context.tokens)
    return smallest()


def _undigested(material: Material) -> Material:
    """Drop the digests, so that a `min_budget` that a caller was told cannot grow when a worker stores one."""
    return replace(material, recent=[replace(turn, digests={}) for turn in material.recent])


def _whole_history(material: Material, count: Count) -> Fold | None:
    """Return a fold that serves every turn verbatim, or None if some were not loaded whole."""
    first = material.prompt.turns + 1
    if len(material.recent) < material.last_seq - first + 1 or any(turn.clipped for turn in material.recent):
        return None
    pins = [pin for pin in material.pins.kept if pin.seq is None]
    memory = memory_message(Contents(material.anchors, pins, whole_text(corrected(Memory(), material.corrections))))
    tokens = FRAMING_TOKENS + count(memory) if memory else 0
    return Fold(material.last_seq, (Kept(first, material.last_seq),), memory, tokens, whole=not memory)


def _servable(groups: Sequence[DraftGroup], material: Material) -> list[DraftGroup]:
    """Leave out the summarized groups that would bring back a forgotten value, or words that the caller corrected."""
    memory, corrected_turns = material.memory, material.corrected_turns

    def is_withheld(group: DraftGroup) -> bool:
        if group.drafts[0].turn.kind == "system" or group.last > memory.through_seq:
            return False
        return group.last <= memory.withheld_through or any(d.turn.seq in corrected_turns for d in group.drafts)

    return [group for group in groups if not is_withheld(group)]


class _Room(NamedTuple):
    """`free` is the free room, and `left` is what remains of it after the newest exchange."""

    free: int
    left: int

    def at(self, share: float) -> int:
        """Return the tokens that the past has in a fold that fills this share of the free room."""
        return self.left - int(self.free * (1 - share))

    @property
    def fullest(self) -> int:
        return min(self.left, max(self.at(FULL_SHARE), int(self.free * PAST_SHARE)))

    def past(self, essential: int, everything: int) -> int:
        """Return the tokens to give the past, given the size of its essential part and of all of it."""
        return min(self.fullest, max(self.at(FILL_SHARE), essential, min(everything, int(self.free * PAST_SHARE))))


class _Folder:
    """Plans one fold. It shortens its groups in place, so each instance can be used only once."""

    def __init__(self, material: Material, count: Count) -> None:
        self.material, self.count = material, count
        groups = grouped([*material.earlier, *material.recent], material.last_seq, count)
        self.newest = groups.pop()
        asking = [group for group in (*groups, self.newest) if any(s.turn.kind == "request" for s in group.drafts)]
        self.request = asking[-1] if asking and asking[-1] is not self.newest else None
        self.exchange = [self.request, self.newest] if self.request else [self.newest]
        self.others = _servable([group for group in groups if group is not self.request], material)
        self.lasting: list[DraftGroup] = []
        self.served_memory = ServedMemory(material, asking, count)

    def least(self) -> Fold:
        """The smallest fold there is: the caller's pins and a clipped newest exchange."""
        for group in self.exchange:
            group.cut_to(0)
        return self._finish(self.exchange, Rendered())

    def within(self, free: int) -> Fold:
        """Return a fold for a free room of `free` tokens."""
        summarized_through, start = self.material.memory.through_seq, self.material.recent[0].seq
        free -= self._set_aside(self.material.lasting, int(free * LASTING_SHARE))
        free -= self._set_aside(self.material.opening, int(free * OPENING_SHARE))
        unsummarized = [group for group in self.others if group.last > summarized_through and group.first >= start]
        # First fit the newest exchange, reserving a minimum for the past. Before any version exists, the memory is just
        # the first request. Reserve room for it too, because its turn may be omitted below.
        log = self.served_memory.beside(
            [*self.lasting, *self.exchange, *(unsummarized if self.material.version else ())]
        )
        by_turn, vital = log.tokens_by_turn(), log.vital_tokens(VITAL_TOKENS)
        wanted, heading = sum(by_turn.values()), self._heading_tokens([*self.exchange, *unsummarized])
        least, most = PAST_FLOOR_TOKENS
        floor = max(int(free * PAST_FLOOR_SHARE), min(vital, least, free * 2 // 3))
        self._fit_exchange(free, free - heading - min(floor, most, wanted + total(unsummarized)))

        # Then decide how much the past gets.
        room = _Room(free, left=free - heading - total(self.exchange))
        steps = total(g for g in self.others if g.first >= self.material.kept_from and g.has_output)
        essential = vital + max(min(steps, STEPS_TOKENS), min(total(unsummarized), vital // 2))
        past = room.past(essential, wanted + total(unsummarized))
        systems = self._later_systems(min(past, int(free * SYSTEM_SHARE)))
        unsummarized = [group for group in unsummarized if group not in systems]

        # Share that between the memory and the turns. Summarized turns are served too if all the newer ones fit.
        remembered = min(wanted, max(past - total(systems) - total(unsummarized), int(past * MEMORY_SHARE)))
        taken = remembered + total(systems)
        tail = shrink(
            unsummarized, self.exchange, past - taken, max(past, room.at(OMIT_ABOVE_SHARE)) - taken, self.count
        )
        if sum(len(group.drafts) for group in tail) == sum(len(g.drafts) for g in unsummarized):
            summarized = [
                g for g in self.others if start <= g.first and g.last <= summarized_through and g not in systems
            ]
            share = max(int(past * MEMORY_SHARE), min(vital, past - steps))
            tail += self._older_turns(summarized, past - total(systems) - total(tail), by_turn, share)

        # Finally render the memory in what the turns have left, and top up a fold that is too empty.
        served = [*systems, *tail, *self.exchange]
        beside = total(systems) + total(tail) + max(0, self._heading_tokens(served) - heading)
        allowance = min(max(remembered if len(tail) <= len(unsummarized) else 0, past - beside), room.left - beside)
        limit = max(allowance, min(room.fullest, past + int(free * APPEND_SHARE)) - beside)
        rendered = self.served_memory.render([*self.lasting, *served], allowance, limit)
        if room.at(LEAST_FILL_SHARE) > beside + rendered.tokens:
            served += self._filling(served, room.at(FILL_SHARE) - beside - rendered.tokens)
        return self._finish(served, rendered)

    def _set_aside(self, seqs: frozenset[int], allowance: int) -> int:
        """Serve these turns as they are, with their groups, newest first as far as they fit. Returns their tokens."""
        taken = 0
        for group in [
            group for group in reversed(self.others) if not seqs.isdisjoint(range(group.first, group.last + 1))
        ]:
            for draft in group.drafts:
                if draft.turn.seq not in seqs and (draft.turn.clipped or group.last < self.material.kept_from):
                    draft.cut_to(USEFUL_OUTPUT_TOKENS)
            if taken + group.tokens <= allowance and all(d.edited or not d.turn.clipped for d in group.drafts):
                taken += group.tokens
                self.others.remove(group)
                self.lasting.append(group)
        return taken

    def _fit_exchange(self, free: int, allowance: int) -> None:
        """Shorten the newest exchange to `allowance`.

        The request is cut to its share before the newest group is cut.
        """
        if self.request:
            share = min(int(free * REQUEST_SHARE), allowance * 3 // 4)
            self.request.cut_to(max(share, min(allowance - self.newest.tokens, int(free * REQUEST_SHARE))))
            allowance -= self.request.tokens
        if self.newest.tokens > allowance:
            allowance -= min(int(free * (1 - FULL_SHARE)), allowance // 3)
        self.newest.cut_to(allowance)

    def _later_systems(self, allowance: int) -> list[DraftGroup]:
        """Return the system messages from after the prompt that fit `allowance`, newest first."""
        kept: list[DraftGroup] = []
        for group in reversed(self.others):
            turn = group.drafts[0].turn
            if turn.kind == "system" and not turn.clipped and group.tokens <= allowance:
                allowance -= group.tokens
                kept.append(group)
        return kept

    def _older_turns(
        self, summarized: Sequence[DraftGroup], room: int, by_turn: dict[int, int], share: int
    ) -> list[DraftGroup]:
        """Return summarized groups to serve as well, newest first, in the room that the memory does not need.

        Serving a turn frees the tokens that `by_turn` says its lines take in the memory. The rounds that the policy
        keeps verbatim have priority, and need only leave the memory `share` tokens.
        """
        kept: list[DraftGroup] = []
        wanted = sum(by_turn.values())
        for group in reversed(summarized):
            wanted -= sum(by_turn.get(draft.turn.seq, 0) for draft in group.drafts)
            is_recent = group.first >= self.material.kept_from
            spare = room - (min(wanted, share) if is_recent else wanted)
            group.cut_outputs_to(spare)
            if group.tokens > spare or any(draft.turn.clipped and not draft.edited for draft in group.drafts):
                break
            kept.append(group)
            room -= group.tokens
        return kept

    def _filling(self, served: Sequence[DraftGroup], room: int) -> list[DraftGroup]:
        """Spend spare room on restoring shortened turns, and then on earlier groups. Returns the groups added."""
        for group in sorted(served, key=lambda group: -group.first):
            if not group.bridge:
                for draft in group.drafts:
                    room -= draft.grow_by(room)
        first, added = min(group.first for group in served if group.first >= self._tail_start(served)), []
        taken = {draft.turn.seq for group in served for draft in group.drafts}
        for group in reversed([g for g in self.others if g.first < first and g.first not in taken]):
            group.cut_to(room)
            if group.tokens > room:
                break
            room -= group.tokens
            room -= sum(draft.grow_by(room // len(group.drafts)) for draft in group.drafts)
            added.append(group)
        return added

    def _tail_start(self, served: Sequence[DraftGroup]) -> int:
        """The first turn of the unbroken run that ends the context."""
        start = self.newest.first
        for group in sorted([*self.lasting, *served], key=lambda group: -group.first):
            start = group.first if group.last == start - 1 else start
        return start

    def _heading_tokens(self, served: Sequence[DraftGroup]) -> int:
        """Return the size of the memory message without its log, counting every pin in case its turn is not served."""
        material = self.material
        served = [*self.lasting, *served]
        fold = Fold(material.last_seq, tuple(items_of(served)), through_seq=material.memory.through_seq)
        request = self.request.first if self.request and self.request.last < fold.through_seq else 0
        contents = Contents(
            material.anchors, material.pins.kept, "-", self._omitted(fold), request, self._before(served)
        )
        message = memory_message(contents)
        return FRAMING_TOKENS + self.count(message)

    def _before(self, served: Sequence[DraftGroup]) -> list[tuple[int, int]]:
        """Return the turns that are served between the memory and the latest request, although it covers them."""
        end = min((self.request or self.newest).first, self._tail_start(served), self.material.memory.through_seq)
        return sorted((group.first, group.last) for group in self.lasting if group.last < end)

    def _omitted(self, fold: Fold) -> list[tuple[int, int]]:
        prompt = replace(self.material.prompt, stands_for_turns=True)
        return [(first, last) for first, last, fate in coverage(prompt, fold, fold.at_seq) if fate == "omitted"]

    def _finish(self, served: Sequence[DraftGroup], remembered: Rendered) -> Fold:
        material, summarized_through = self.material, self.material.memory.through_seq
        served = [*self.lasting, *served]
        fold = Fold(material.last_seq, tuple(items_of(served)), marks=remembered.marks)
        fold = replace(fold, corrected=tuple(sorted(material.corrected_turns)))
        if remembered.text:
            fold = replace(fold, version=material.version, through_seq=summarized_through)
        omitted, verbatim = self._omitted(fold), set(fold.verbatim_seqs())
        pins = [pin for pin in material.pins.kept if pin.seq not in verbatim]
        is_overtaken = (
            remembered.text
            and self.request
            and self.request.last < min(summarized_through, self._tail_start(served) - 1)
        )
        request = self.request.first if self.request and is_overtaken else 0
        before = self._before(served) if remembered.text else []
        memory = memory_message(Contents(material.anchors, pins, remembered.text, omitted, request, before))
        return replace(
            fold,
            memory=memory,
            memory_tokens=FRAMING_TOKENS + count_lines(memory, self.count) if memory else 0,
            gap=next((max(first, summarized_through + 1) for first, last in omitted if last > summarized_through), 0),
        )
