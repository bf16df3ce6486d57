"""Works out which turns each message of a context came from."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence

from foldline_core.context.plan import Bridge, Fold, Prompt, Shortened
from foldline_core.messages.conversion import read_message
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Call, Format, Message, Raw, Reasoning, Result, Text, user_text


def sources(
    written: Sequence[Raw], format: Format, prompt: Prompt, fold: Fold, turns: Mapping[int, Turn]
) -> list[tuple[int, int] | None]:
    """Return the first and the last turn of each written message, or None for one that Foldline made.

    A writer may merge or split messages, but keeps their parts in order. So each part is matched with the next served
    part that has the same content.
    """
    waiting: dict[tuple[type, str], deque[tuple[int, int]]] = {}
    for span, message in sorted(_served(prompt, fold, turns), key=lambda served: served[0]):
        for key in _keys(message):
            waiting.setdefault(key, deque()).append(span)
    found: list[tuple[int, int] | None] = []
    for raw in written:
        spans = [waiting[key].popleft() for key in _keys(read_message(raw, format)) if waiting.get(key)]
        found.append((min(spans)[0], max(spans)[1]) if spans else None)
    return found


def _served(prompt: Prompt, fold: Fold, turns: Mapping[int, Turn]) -> Iterator[tuple[tuple[int, int], Message]]:
    if prompt.stands_for_turns:
        yield from (((seq, seq), message) for seq, message in enumerate(prompt.messages[: prompt.turns], 1))
    yield from (((seq, seq), turn.message) for seq, turn in turns.items())
    for item in fold.items:
        if isinstance(item, Shortened):
            yield (item.seq, item.seq), read_message(item.raw, item.format)
        elif isinstance(item, Bridge):
            yield (item.first, item.last), user_text(item.text)


def _keys(message: Message) -> Iterable[tuple[type, str]]:
    for part in message.parts:
        if isinstance(part, Call):
            yield Call, part.name
        elif isinstance(part, Text | Result | Reasoning):
            yield type(part), part.text
