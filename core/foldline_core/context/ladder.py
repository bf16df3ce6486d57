"""Making recent turns fit an allowance with no model, the least harmful step first."""

from collections.abc import Sequence
from itertools import groupby

from foldline_core.context.plan import Bridge
from foldline_core.context.slots import Group, Slot, total
from foldline_core.digests.fit import describe_calls
from foldline_core.language.values import identifiers_in
from foldline_core.messages import Call
from foldline_core.tokens import FRAMING_TOKENS, Count

OUTPUT_SHARE = 0.6
"""Of the allowance, where tool results and dialogue compete for it."""
GENEROUS_SHARE = 0.25
BRIEF_DIGEST_TOKENS = 80
BRIEF_REPLY_TOKENS = 100
UNBROKEN_SHARE = 0.75
"""When turns are omitted, this much of the allowance goes to the newest ones, with no gap."""
SCATTERED_GROUPS = 8
SCANNED_CHARS = 2_000


def descend(groups: list[Group], newest: Sequence[Group], allowance: int, limit: int, count: Count) -> list[Group]:
    """Shrink `groups` towards `allowance`. Turns are omitted only if they are still over `limit` after that.

    `newest` is served beside them and is not touched.
    """
    for slot in (slot for group in groups for slot in group.slots if slot.turn.clipped):
        slot.cut_to(max(BRIEF_DIGEST_TOKENS, allowance))
    if total(groups) <= allowance:
        return groups
    slots = [slot for group in groups for slot in group.slots]
    outputs, dialogue = [slot for slot in slots if slot.is_output], [slot for slot in slots if not slot.is_output]
    generous = int(allowance * GENEROUS_SHARE)
    _cut(_superseded([*groups, *newest], outputs), total(groups) - allowance, [0])
    beyond_share = sum(slot.tokens for slot in outputs) - int(allowance * OUTPUT_SHARE)
    _cut(
        outputs,
        min(total(groups) - allowance, beyond_share),
        [max(generous, BRIEF_DIGEST_TOKENS), BRIEF_DIGEST_TOKENS, 0],
    )
    _cut(dialogue, total(groups) - allowance, [max(generous, BRIEF_REPLY_TOKENS), BRIEF_REPLY_TOKENS])
    _cut(outputs, total(groups) - allowance, [BRIEF_DIGEST_TOKENS, 0])
    groups = _bridge_chains(groups, total(groups) - allowance, count)
    return groups if total(groups) <= limit else _most_important(groups, allowance)


def _cut(slots: Sequence[Slot], excess: int, caps: Sequence[int]) -> None:
    """Save `excess` tokens: oldest first down to the first cap, then all over again down to the next."""
    for cap in caps:
        for slot in slots:
            if excess <= 0:
                return
            excess -= slot.cut_to(max(cap, slot.tokens - excess) if cap else 0)


def _superseded(groups: Sequence[Group], outputs: Sequence[Slot]) -> list[Slot]:
    """The results of calls that were later made again, with the same arguments, and answered."""
    asked: dict[Slot, list[tuple[str, str]]] = {}
    latest: dict[tuple[str, str], Slot] = {}
    for group in sorted(groups, key=lambda group: group.first):
        calls = {call.id: (call.name, call.arguments) for call in _calls(group)}
        for slot in group.slots:
            asked[slot] = [calls[result.call_id] for result in slot.turn.message.results if result.call_id in calls]
            latest |= dict.fromkeys(asked[slot], slot)
    return [slot for slot in outputs if asked[slot] and all(latest[call] is not slot for call in asked[slot])]


def _calls(group: Group) -> list[Call]:
    return [call for slot in group.slots for call in slot.turn.message.calls]


def _bridge_chains(groups: list[Group], excess: int, count: Count) -> list[Group]:
    """Put one line in place of each run of finished calls, oldest first."""
    bridged: list[Group] = []
    for is_chain, found in groupby(groups, key=lambda group: bool(_calls(group))):
        run = list(found)
        while is_chain and run and excess > 0:
            size = 1
            while size < len(run) and run[size].first == run[size - 1].last + 1:
                size += 1
            chain, run = run[:size], run[size:]
            first, last = chain[0].first, chain[-1].last
            done = describe_calls([call for group in chain for call in _calls(group)])
            text = f"[turns {first}-{last} shortened: the assistant called {done}]"
            bridge = Bridge(first, last, text, FRAMING_TOKENS + count(text))
            saved = total(chain) - bridge.tokens
            bridged += [Group([slot for group in chain for slot in group.slots], bridge=bridge)] if saved > 0 else chain
            excess -= max(0, saved)
        bridged += run
    return bridged


def _most_important(groups: list[Group], allowance: int) -> list[Group]:
    older, kept, spent = list(groups), list[Group](), 0

    def keep_newest(up_to: float) -> None:
        nonlocal spent
        while older and spent + older[-1].tokens <= up_to:
            spent += older[-1].tokens
            kept.append(older.pop())

    keep_newest(allowance * UNBROKEN_SHARE)
    ranked = sorted(((_importance(group), group.first, group) for group in older), key=lambda rank: rank[:2])
    for importance, _, group in reversed(ranked[-SCATTERED_GROUPS:]):
        if importance and spent + group.tokens <= allowance:
            spent += group.tokens
            kept.append(group)
            older.remove(group)
    keep_newest(allowance)
    return kept


def _importance(group: Group) -> int:
    """What the user said with identifiers in it is the hardest to do without."""
    message = group.slots[0].message
    if group.bridge or group.slots[0].turn.kind != "request":
        return 0
    return min(3, len(identifiers_in(message.text[:SCANNED_CHARS])))
