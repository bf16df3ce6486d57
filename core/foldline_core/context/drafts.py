"""Turns and groups as a new fold is shaping them. Unlike stored turns, these can be shortened and restored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from foldline_core.context.plan import Bridge, Item, Kept, Shortened
from foldline_core.language.tokens import Count
from foldline_core.messages.costs import message_tokens
from foldline_core.messages.pairing import is_paired, pair
from foldline_core.messages.shortening import LEAST_TEXT_TOKENS, fair_cap, shorten, without_signed_thinking
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Message, user_text

USEFUL_OUTPUT_TOKENS = 200
"""A result that is cut to less than this says no more than its call note in the memory. It was set by hand."""


class DraftTurn:
    """A stored `turn`, and the `message` that the fold would serve for it now."""

    def __init__(self, turn: Turn, count: Count) -> None:
        self.turn = without_signed_thinking(turn, count)
        self._count = count
        self.message: Message = self.turn.message
        self.tokens = self.turn.tokens
        self.edited = False

    @property
    def is_output(self) -> bool:
        return self.turn.kind == "output" or bool(self.turn.message.results)

    def cut_to(self, allowance: int) -> int:
        """Shorten the turn to `allowance` tokens, starting again from its original, and return the tokens saved."""
        # A turn that was loaded only in part must be marked as shortened, even if it fits.
        unloaded = self.turn.clipped and not self.edited
        if self.tokens <= allowance and not unloaded:
            return 0
        message = shorten(self.turn, allowance, self._count) or user_text(f"[turn {self.turn.seq} left out: not text]")
        tokens = message_tokens(message, self._count)
        if not unloaded and (tokens >= self.tokens or message is self.turn.message):
            return 0
        saved = self.tokens - tokens
        self.message, self.tokens, self.edited = message, tokens, True
        return saved

    def grow_by(self, tokens: int) -> int:
        """Restore up to this many tokens of a shortened turn's text, and return how many were added."""
        if not self.edited or tokens < LEAST_TEXT_TOKENS:
            return 0
        message = shorten(self.turn, self.tokens + tokens, self._count, fill=True)
        added = message_tokens(message, self._count) - self.tokens if message else 0
        if message is None or not 0 < added <= tokens:
            return 0
        self.message, self.tokens = message, self.tokens + added
        self.edited = self.turn.clipped or message is not self.turn.message
        return added

    def item(self) -> Item:
        seq = self.turn.seq
        if not self.edited:
            return Kept(seq, seq)
        if self.message.format and self.message.raw is not None:
            return Shortened(seq, self.message.format, self.message.raw, self.tokens)
        return Bridge(seq, seq, self.message.text, self.tokens)


@dataclass(eq=False)
class DraftGroup:
    drafts: list[DraftTurn]
    repair_tokens: int = 0
    """The tokens that pairing adds: placeholders for missing results, and labels on results with no call."""
    bridge: Bridge | None = None

    @property
    def first(self) -> int:
        return self.drafts[0].turn.seq

    @property
    def last(self) -> int:
        return self.drafts[-1].turn.seq

    @property
    def tokens(self) -> int:
        return self.bridge.tokens if self.bridge else self.repair_tokens + sum(draft.tokens for draft in self.drafts)

    @property
    def has_output(self) -> bool:
        return any(draft.is_output for draft in self.drafts)

    def cut_to(self, allowance: int) -> None:
        cap = fair_cap([draft.tokens for draft in self.drafts], allowance - self.repair_tokens)
        for draft in self.drafts:
            draft.cut_to(cap)

    def cut_outputs_to(self, allowance: int) -> None:
        """Shorten only the group's tool results, and only if each keeps enough to be useful."""
        outputs = [draft for draft in self.drafts if draft.is_output]
        rest = self.tokens - sum(draft.tokens for draft in outputs)
        cap = fair_cap([draft.tokens for draft in outputs], allowance - rest)
        if cap >= USEFUL_OUTPUT_TOKENS:
            for draft in outputs:
                draft.cut_to(cap)

    def items(self) -> list[Item]:
        return [self.bridge] if self.bridge else [draft.item() for draft in self.drafts]


def grouped(turns: Sequence[Turn], last_seq: int, count: Count) -> list[DraftGroup]:
    """Split turns into groups, and count what pairing will add to each."""
    groups: list[DraftGroup] = []
    for turn in turns:
        if turn.opens or not groups or groups[-1].last != turn.seq - 1:
            groups.append(DraftGroup([]))
        groups[-1].drafts.append(DraftTurn(turn, count))
    for group in groups:
        messages = [draft.message for draft in group.drafts]
        if is_paired(messages):
            continue
        paired = pair(messages, closed=group.last < last_seq).messages
        old, new = {id(message) for message in messages}, {id(message) for message in paired}
        added = sum(message_tokens(message, count) for message in paired if id(message) not in old)
        if added:
            added -= sum(message_tokens(message, count) for message in messages if id(message) not in new)
        group.repair_tokens = max(0, added)
    return groups


def total(groups: Iterable[DraftGroup]) -> int:
    return sum(group.tokens for group in groups)


def items_of(groups: Iterable[DraftGroup]) -> list[Item]:
    """Return the groups' items in turn order, merging adjacent runs of verbatim turns."""
    items: list[Item] = []
    for group in sorted(groups, key=lambda group: group.first):
        for item in group.items():
            before = items[-1] if items else None
            if isinstance(item, Kept) and isinstance(before, Kept) and before.last + 1 == item.first:
                items[-1] = Kept(before.first, item.last)
            else:
                items.append(item)
    return items
