"""Puts a fold and the turns after it together as one provider's messages."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from foldline_core.context.inserts import ABOUT_THE_USER, Insert
from foldline_core.context.media_limits import MediaLoad
from foldline_core.context.plan import Bridge, Fate, Fold, Kept, Prompt, Shortened
from foldline_core.language.tokens import FRAMING_TOKENS, Count
from foldline_core.messages.conversion import read_message, write_messages
from foldline_core.messages.costs import message_tokens
from foldline_core.messages.formats import CODECS
from foldline_core.messages.pairing import pair
from foldline_core.messages.shortening import without_signed_thinking
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Call, Format, Message, Raw, user_text
from foldline_core.messages.wire.media import LOW_DETAIL_TOKENS
from foldline_core.messages.wire.writing import Written


class Span(NamedTuple):
    first: int
    last: int
    fate: Fate


class Costed(NamedTuple):
    message: Message
    tokens: int


class Context(Struct, frozen=True):
    messages: list[Raw]
    system: str | list[Raw] | None
    tokens: int
    coverage: list[Span]
    pending: list[Call]
    tail: Sequence[Costed] = ()
    """The last group, before it was paired and written. `extending.py` needs it and the ids of all the calls."""
    call_ids: frozenset[str] = frozenset()
    media: MediaLoad = MediaLoad()


class Style(Struct, frozen=True):
    """How a reader wants its context."""

    format: Format
    count: Count
    cache_marks: bool = False


class Assembled(NamedTuple):
    written: Written
    tokens: int
    pending: list[Call]


def serve(
    prompt: Prompt,
    fold: Fold,
    turns: Mapping[int, Turn],
    last_seq: int,
    style: Style,
    recalled: str = "",
    inserts: Sequence[Insert] = (),
) -> Context:
    """Build the context. It is not checked against any budget.

    `turns` must hold, unclipped, the turns that the fold keeps verbatim and all those after it. Any `recalled` text is
    placed as late as possible, so that the messages before it stay cached.
    """
    filled = [each for each in inserts if each.loans]
    head = [_inserted(each) for each in filled if each.request == ABOUT_THE_USER]
    head += [Costed(user_text(fold.memory), fold.memory_tokens)] if fold.memory else []
    later = [each for each in filled if each.request != ABOUT_THE_USER]
    served = list(_with_inserts(_served(prompt, fold, turns, last_seq, style.count), later))
    start, newest = len(prompt.messages), turns.get(last_seq)
    written, tokens, pending = assemble(
        [*(Costed(message, 0) for message in prompt.messages), *head, *served],
        style,
        marks_at=(start, start + len(head)),
        recalled=recalled,
        ends_in_request=newest is None or newest.kind == "request",
    )
    media = MediaLoad().plus(message for message, tokens in served if tokens >= LOW_DETAIL_TOKENS)
    spans, tail = coverage(prompt, fold, last_seq), last_group(served)
    return Context(
        written.messages, written.system, prompt.tokens + tokens, spans, pending, tail, written.call_ids, media
    )


def assemble(
    costed: Sequence[Costed],
    style: Style,
    *,
    marks_at: Sequence[int],
    recalled: str = "",
    ends_in_request: bool = False,
) -> Assembled:
    """Pair and write the messages. Cache marks go after the first `marks_at` of them, and after the last stable one."""
    known = {id(message): tokens for message, tokens in costed}
    paired = pair([message for message, _ in costed])
    messages = list(paired.messages)
    stable = len(messages)
    if recalled:
        if paired.pending:
            stable = _start_of_open_group(messages)
        elif ends_in_request and messages and messages[-1].role == "user" and not messages[-1].results:
            stable -= 1
        messages.insert(stable, user_text(recalled))
    marks = sorted(end - 1 for end in {*marks_at, stable} if 0 < end <= stable) if style.cache_marks else []
    written = write_messages(messages, style.format, cache_marks=marks)
    tokens = sum(FRAMING_TOKENS + style.count(text) for text in written.added)
    tokens += sum(known[id(m)] if id(m) in known else message_tokens(m, style.count) for m in messages)
    return Assembled(written, tokens, paired.pending)


def last_group(costed: Sequence[Costed]) -> Sequence[Costed]:
    start = len(costed)
    while start and costed[start - 1].message.results and costed[start - 1].message.role != "assistant":
        start -= 1
    while start and costed[start - 1].message.role == "assistant":
        start -= 1
    return costed[min(start, len(costed) - 1) :]


def _served(
    prompt: Prompt, fold: Fold, turns: Mapping[int, Turn], last_seq: int, count: Count
) -> Iterator[tuple[int, Costed]]:
    """Yield each message after the memory, with the first turn that it stands for."""
    # A provider refuses signed thinking if anything before it has changed since it was signed.
    stale_through = max(0 if fold.whole and not fold.after_inserts else fold.at_seq, prompt.since)
    if prompt.queried_at:
        # The reply after that turn was signed behind recalled text, which no later context has.
        reply = itertools.takewhile(
            lambda seq: seq in turns and turns[seq].kind == "reply", itertools.count(prompt.queried_at + 1)
        )
        stale_through = max(stale_through, prompt.queried_at, *reply)
    for item in (*fold.items, Kept(fold.at_seq + 1, last_seq)):
        if isinstance(item, Kept):
            for seq in range(max(item.first, prompt.turns + 1), item.last + 1):
                turn = without_signed_thinking(turns[seq], count) if seq <= stale_through else turns[seq]
                yield seq, behind_memory(turn.message, turn.tokens, fold)
        elif isinstance(item, Shortened):
            yield item.seq, behind_memory(read_message(item.raw, item.format), item.tokens, fold)
        else:
            yield item.first, Costed(user_text(item.text), item.tokens)


def _with_inserts(served: Iterable[tuple[int, Costed]], inserts: Sequence[Insert]) -> Iterator[Costed]:
    waiting = sorted(inserts, key=lambda each: (each.after, each.request), reverse=True)
    for seq, message in served:
        while waiting and waiting[-1].after < seq:
            yield _inserted(waiting.pop())
        yield message
    yield from map(_inserted, reversed(waiting))


def _inserted(insert: Insert) -> Costed:
    return Costed(user_text(insert.text), insert.tokens)


def behind_memory(message: Message, tokens: int, fold: Fold) -> Costed:
    """Return a turn's message as it can be served behind the fold's memory."""
    if fold.memory and message.format and (other := CODECS[message.format].behind_memory(message.raw or {})):
        return Costed(read_message(other, message.format), tokens)
    return Costed(message, tokens)


def _start_of_open_group(messages: list[Message]) -> int:
    """Return the index of the last group, whose calls await results. Nothing may be inserted after that point."""
    start = len(messages)
    while start and messages[start - 1].results:
        start -= 1
    while start and messages[start - 1].role == "assistant":
        start -= 1
    return start


def coverage(prompt: Prompt, fold: Fold, last_seq: int) -> list[Span]:
    """Return what became of every turn, as consecutive ranges."""
    spans: list[Span] = []

    def extend(last: int, fate: Fate) -> None:
        first = spans[-1].last + 1 if spans else 1
        if last < first:
            return
        if spans and spans[-1].fate == fate:
            first = spans.pop().first
        spans.append(Span(first, last, fate))

    extend(prompt.turns, "verbatim" if prompt.stands_for_turns else "omitted")
    for item in (*fold.items, Kept(fold.at_seq + 1, last_seq)):
        first, last = (item.seq, item.seq) if isinstance(item, Shortened) else (item.first, item.last)
        extend(min(first - 1, fold.through_seq), "summarized")
        extend(first - 1, "omitted")
        extend(last, "digested" if isinstance(item, Shortened | Bridge) else "verbatim")
    return spans
