"""Shortens one message, so that it stays valid in its format and tells the agent its turn number."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from foldline_core.digests.digest import Digest
from foldline_core.digests.fit import clip, clip_arguments, fit_digest, stub
from foldline_core.language.tokens import Count
from foldline_core.messages.costs import message_tokens, part_tokens
from foldline_core.messages.editing import edit_message, with_notice
from foldline_core.messages.formats import CODECS
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Call, Media, Message, Opaque, Part, Reasoning, Result, Text

BIG_TURN_TOKENS = 4_000
CLIPPED_TOKENS = 3_000
"""A turn over `BIG_TURN_TOKENS` is also stored clipped to this size, which bounds what a read has to load."""
BIG_MEDIA_BYTES = 2**16
"""So is a turn with more media than this, which the clipped form leaves out."""
LEAST_TEXT_TOKENS = 24
"""A text clipped to less than this says nothing.

A result becomes a stub instead, and other text is never cut below it.
"""


def fair_cap(costs: Sequence[int], allowance: int) -> int:
    """Return the highest cap on each cost at which their sum fits `allowance`. Costs below the cap stay whole."""
    left = max(0, allowance)
    for i, cost in enumerate(sorted(costs)):
        share = left // (len(costs) - i)
        if cost > share:
            return share
        left -= cost
    return max(costs, default=0)


def clipped_form(message: Message, seq: int, tokens: int, count: Count, size: int = CLIPPED_TOKENS) -> Message | None:
    """Return the start and end of a big turn, or None for a small one. Parts keep their indexes, which digests use."""
    bare = None
    if sum(len(media.url) for media in message.media) > BIG_MEDIA_BYTES:
        message = bare = without_media(message, seq)
        tokens = message_tokens(bare, count)
    if tokens <= BIG_TURN_TOKENS:
        return bare
    texts = {i: part for i, part in enumerate(message.parts) if isinstance(part, Text | Result | Call)}
    cap = max(LEAST_TEXT_TOKENS, size // max(1, len(texts)))
    cut = {i: _clip(part, seq, cap, count) for i, part in texts.items()}
    changes = {i: text for i, text in cut.items() if text != _text(texts[i])}
    return edit_message(message, changes) if changes else bare


def without_media(message: Message, seq: int) -> Message:
    """Return the message with a notice in place of its media."""
    notice = f"[turn {seq} shortened: {message.media[0].kind} left out]"
    parts = dict(enumerate(message.parts))
    results = {i: part for i, part in parts.items() if isinstance(part, Result) and part.media}
    changes: dict[int, str | None] = {i: f"{part.text}\n{notice}".strip() for i, part in results.items()}
    if own := [i for i, part in parts.items() if isinstance(part, Media)]:
        noticed = _annotate({i: part for i, part in parts.items() if isinstance(part, Text)}, notice)
        bare = edit_message(message, changes | noticed | dict.fromkeys(own))
        return bare if noticed else with_notice(bare, notice)
    return edit_message(message, changes)


def without_signed_thinking(turn: Turn, count: Count) -> Turn:
    parts = turn.message.parts
    signed = {i: None for i, part in enumerate(parts) if isinstance(part, Reasoning) and part.signed}
    if not signed:
        return turn
    left = [i for i in range(len(parts)) if i not in signed]
    digests = {new: turn.digests[old] for new, old in enumerate(left) if old in turn.digests}
    message = edit_message(turn.message, signed)
    return replace(turn, message=message, tokens=message_tokens(message, count), digests=digests)


def shorten(turn: Turn, allowance: int, count: Count, *, fill: bool = False) -> Message | None:
    """Shorten the turn to `allowance`, or as near to it as its calls and results allow.

    With `fill`, any room that a digest leaves is given to the start and end of the original. Returns None if no part
    can carry text, as with a bare image, so that the turn can only be left out.
    """
    message = turn.message
    match message.parts:
        # A group may have thousands of results, each of which is cut to nothing but its stub.
        case [Result(text=whole, media=())] if allowance <= 0 and not (turn.clipped or turn.digests):
            least = stub(turn.seq, None, turn.tokens)
            return edit_message(message, {0: least} if count(least) < count(whole) else {})
    costs = {i: part_tokens(part, count) for i, part in enumerate(message.parts)}
    texts = {i: part for i, part in enumerate(message.parts) if isinstance(part, Text | Result | Call)}
    framing = message_tokens(replace(message, parts=tuple(_without_text(part) for part in message.parts)), count)
    extras = [i for i, part in enumerate(message.parts) if _can_be_dropped(part, message)]
    fixed = framing + sum(cost for i, cost in costs.items() if i not in texts)
    if not extras or fixed + sum(min(costs[i], LEAST_TEXT_TOKENS) for i in texts) <= allowance:
        extras = []
    elif not texts:
        return None
    left = allowance - fixed + sum(costs[i] for i in extras)
    notice = f"[turn {turn.seq} shortened: {_name(message.parts[extras[0]])} left out]" if extras else ""
    left -= count(notice) + bool(notice)

    # A clipped turn may fit already, but the digest of its original says more than its start and end do.
    wanted = {i: left if turn.clipped and i in turn.digests else costs[i] for i in texts}
    cap = fair_cap(list(wanted.values()), left)
    changes: dict[int, str | None] = {}
    for i, part in texts.items():
        if costs[i] > cap or (turn.clipped and i in turn.digests):
            text = _fit(part, turn, turn.digests.get(i), cap, count)
            if fill and i in turn.digests and (spare := cap - count(text) - 2) >= 2 * LEAST_TEXT_TOKENS:
                text += f"\n{_clip(part, turn.seq, spare, count)}"
            if turn.clipped or count(text) < count(_text(part)):
                changes[i] = text
    if extras and not changes:
        changes = _annotate(texts, notice)
    shortened = edit_message(message, changes | dict.fromkeys(extras))
    return with_notice(shortened, notice) if extras and not changes else shortened


def _fit(part: Text | Result | Call, turn: Turn, digest: Digest | None, allowance: int, count: Count) -> str:
    if digest:
        return fit_digest(digest, turn.seq, allowance, count)
    is_output = isinstance(part, Result) or (isinstance(part, Text) and turn.kind == "output")
    if is_output and allowance < LEAST_TEXT_TOKENS:
        return stub(turn.seq, None, turn.tokens)
    if isinstance(part, Result) and part.media:
        notice = f"[turn {turn.seq} shortened: {part.media[0].kind} left out]"
        left = max(LEAST_TEXT_TOKENS, allowance - count(notice) - 1)
        return f"{clip(part.text, turn.seq, left, count)}\n{notice}".strip()
    return _clip(part, turn.seq, max(allowance, LEAST_TEXT_TOKENS), count)


def _clip(part: Text | Result | Call, seq: int, allowance: int, count: Count) -> str:
    return (clip_arguments if isinstance(part, Call) else clip)(_text(part), seq, allowance, count)


def _text(part: Text | Result | Call) -> str:
    return part.arguments if isinstance(part, Call) else part.text


def _without_text(part: Part) -> Part:
    """Return the part with its text removed, to measure the overhead that no shortening can save."""
    if isinstance(part, Call):
        return Call(part.id, part.name, "")
    return Result(part.call_id, "") if isinstance(part, Result) else Text("")


def _can_be_dropped(part: Part, message: Message) -> bool:
    if isinstance(part, Reasoning):
        return not (message.format and CODECS[message.format].requires_reasoning)
    return isinstance(part, Media | Opaque)


def _name(part: Part) -> str:
    if isinstance(part, Media):
        return part.kind
    return "reasoning" if isinstance(part, Reasoning) else "provider data"


def _annotate(texts: Mapping[int, Text | Result | Call], notice: str) -> dict[int, str | None]:
    spoken = [(i, part) for i, part in texts.items() if not isinstance(part, Call)]
    return {i: f"{part.text}\n{notice}" for i, part in spoken[-1:]}
