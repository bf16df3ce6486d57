"""Fits recent turns into an allowance without a model, taking the least harmful step first.

The steps are: empty the results of calls that were repeated, shorten other results, shorten dialogue, replace runs of
calls with one line, and last of all omit groups. The numbers below were set by hand.
"""

from collections.abc import Sequence
from itertools import groupby

from foldline_core.context.drafts import DraftGroup, DraftTurn, total
from foldline_core.context.plan import Bridge
from foldline_core.digests.fit import describe_calls
from foldline_core.language.tokens import FRAMING_TOKENS, Count
from foldline_core.language.values import identifiers_in
from foldline_core.messages.view import Call

OUTPUT_SHARE = 0.6
"""The share of the allowance that tool results keep before dialogue is shortened."""
GENEROUS_SHARE = 0.25
"""The first round of cuts leaves each turn this share of the allowance."""
BRIEF_DIGEST_TOKENS = 80
BRIEF_REPLY_TOKENS = 100
UNBROKEN_SHARE = 0.75
"""When turns are omitted, this much of the allowance goes to the newest ones, with no gap."""
SCATTERED_GROUPS = 8
SCANNED_CHARS = 2_000


def shrink(
    groups: list[DraftGroup], newest: Sequence[DraftGroup], allowance: int, limit: int, count: Count
) -> list[DraftGroup]:
    """Shrink `groups` towards `allowance`. Turns are omitted only if they are still over `limit` after that.

    `newest` is served beside them and is not touched.
    """
    for draft in (draft for group in groups for draft in group.drafts if draft.turn.clipped):
        draft.cut_to(max(BRIEF_DIGEST_TOKENS, allowance))
    if total(groups) <= allowance:
        return groups
    drafts = [draft for group in groups for draft in group.drafts]
    outputs = [draft for draft in drafts if draft.is_output]
    dialogue = [draft for draft in drafts if not draft.is_output]
    generous = int(allowance * GENEROUS_SHARE)
    _cut(_superseded([*groups, *newest], outputs), total(groups) - allowance, [0])
    beyond_share = sum(draft.tokens for draft in outputs) - int(allowance * OUTPUT_SHARE)
    output_caps = [max(generous, BRIEF_DIGEST_TOKENS), BRIEF_DIGEST_TOKENS, 0]
    _cut(outputs, min(total(groups) - allowance, beyond_share), output_caps)
    _cut(dialogue, total(groups) - allowance, [max(generous, BRIEF_REPLY_TOKENS), BRIEF_REPLY_TOKENS])
    _cut(outputs, total(groups) - allowance, [BRIEF_DIGEST_TOKENS, 0])
    groups = _bridge_chains(groups, total(groups) - allowance, count)
    return groups if total(groups) <= limit else _most_important(groups, allowance)


def _cut(drafts: Sequence[DraftTurn], excess: int, caps: Sequence[int]) -> None:
    """Save `excess` tokens: oldest first down to the first cap, then all over again down to the next."""
    for cap in caps:
        for draft in drafts:
            if excess <= 0:
                return
            excess -= draft.cut_to(max(cap, draft.tokens - excess) if cap else 0)


def _superseded(groups: Sequence[DraftGroup], outputs: Sequence[DraftTurn]) -> list[DraftTurn]:
    """The results of calls that were later made again, with the same arguments, and answered."""
    asked: dict[DraftTurn, list[tuple[str, str]]] = {}
    latest: dict[tuple[str, str], DraftTurn] = {}
    for group in sorted(groups, key=lambda group: group.first):
        calls = {call.id: (call.name, call.arguments) for call in _calls(group)}
        for draft in group.drafts:
            asked[draft] = [calls[result.call_id] for result in draft.turn.message.results if result.call_id in calls]
            latest |= dict.fromkeys(asked[draft], draft)
    return [draft for draft in outputs if asked[draft] and all(latest[call] is not draft for call in asked[draft])]


def _calls(group: DraftGroup) -> list[Call]:
    return [call for draft in group.drafts for call in draft.turn.message.calls]


def _bridge_chains(groups: list[DraftGroup], excess: int, count: Count) -> list[DraftGroup]:
    """Put one line in place of each run of finished calls, oldest first."""
    bridged: list[DraftGroup] = []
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
            if saved > 0:
                bridged.append(DraftGroup([draft for group in chain for draft in group.drafts], bridge=bridge))
                excess -= saved
            else:
                bridged += chain
        bridged += run
    return bridged


def _most_important(groups: list[DraftGroup], allowance: int) -> list[DraftGroup]:
    """Choose the groups to keep: mostly the newest, and a few older requests that contain identifiers."""
    older, kept, spent = list(groups), list[DraftGroup](), 0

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


def _importance(group: DraftGroup) -> int:
    """Score a group from 0 to 3. Only requests score, by their identifiers, which an agent cannot guess."""
    message = group.drafts[0].message
    if group.bridge or group.drafts[0].turn.kind != "request":
        return 0
    return min(3, len(identifiers_in(message.text[:SCANNED_CHARS])))
