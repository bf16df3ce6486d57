"""Loads the turns, the memory and the pins that a new fold is made from."""

from collections.abc import Sequence
from itertools import takewhile

from msgspec.structs import replace
from sqlalchemy import Connection

from foldline_core.context.media_limits import MOST_BYTES
from foldline_core.context.plan import Material, Prompt
from foldline_core.context.window import ROOMS_LOADED, Window, choose_window, most_turns
from foldline_core.language.tokens import counter
from foldline_core.messages.shortening import BIG_TURN_TOKENS, CLIPPED_TOKENS, clipped_form
from foldline_core.messages.turns import Turn
from foldline_core.store import corrections, pins, turns, versions
from foldline_core.store.sessions import Session

# Both counts were set by hand. Higher ones load more turns for each new fold.
FIRST_REQUESTS = 4
"""How many opening requests are searched for the goal before any version exists. The first may be only greetings."""
LATER_SYSTEM_MESSAGES = 20
"""How many of the newest system messages, other than the prompt, are loaded however old they are."""
LASTING_TURNS = 50
"""The same for the turns that hold a provider's state."""
OPENING_TURNS = 8
LIKELY_TURN_TOKENS = 300
"""A window is first sought as if the turns were this long, since few need all the outlines that could fit."""


def load(
    connection: Connection,
    session: Session,
    prompt: Prompt,
    room: int,
    version: int,
    last_seq: int,
    marks: Sequence[int] = (),
) -> Material:
    """Load the material for a fold of `room` tokens at turn `last_seq`, with the memory of `version`.

    `marks` are the checksums of the memory's lines in the reader's previous fold.
    """
    pk, start = session.pk, prompt.turns + 1
    memory = versions.memory(connection, pk, version)
    window = _window(connection, pk, start, memory.through_seq, last_seq, room)
    before = (start, window.first - 1)
    earlier = {turn.seq for turn in turns.of_kind(connection, pk, "system", *before, limit=LATER_SYSTEM_MESSAGES)}
    if not version:
        first = turns.of_kind(connection, pk, "request", *before, limit=FIRST_REQUESTS, newest=False)
        earlier |= {turn.seq for turn in first}
    span = range(window.first, last_seq + 1)
    heavy_through = turns.heavy_through(connection, pk, window.whole_from, last_seq, MOST_BYTES)
    whole_from = max(window.whole_from, heavy_through + 1)
    recent = turns.load(connection, session, span, whole_up_to=max(room, BIG_TURN_TOKENS), whole_from=whole_from)
    lasting = turns.lasting(connection, pk, start, last_seq, limit=LASTING_TURNS)
    opening = _opening(connection, pk, start, last_seq) if session.policy.keep_opening else []
    for seq in (*lasting, *opening):
        following = turns.next_opening(connection, pk, seq) or last_seq + 1
        group = range(max(start, turns.group_start(connection, pk, seq)), min(following, last_seq + 1))
        earlier.update(each for each in group if each < window.first or each == seq)

    # System messages and the latest request get their own share of the room, however old they are. A clipped form could
    # be too short to fill that share, so they are loaded separately with a higher size limit.
    clipped = [turn for turn in recent if turn.clipped]
    wanted = earlier.union([turn.seq for turn in clipped if turn.kind == "system"][-LATER_SYSTEM_MESSAGES:])
    for request in turns.of_kind(connection, pk, "request", start, last_seq, limit=1):
        if request.seq < window.first or any(turn.seq == request.seq for turn in clipped):
            wanted.add(request.seq)
    separate = turns.load(connection, session, wanted, whole_up_to=max(room * ROOMS_LOADED, BIG_TURN_TOKENS))
    whole = {turn.seq: turn for turn in separate}
    if not heavy_through:
        whole |= _enlarged_stand_in(connection, session, [whole.get(turn.seq, turn) for turn in recent], room)
    return Material(
        prompt=prompt,
        last_seq=last_seq,
        recent=[whole.get(turn.seq, turn) for turn in recent],
        earlier=[turn for turn in separate if turn.seq < window.first],
        version=version,
        memory=memory,
        pins=pins.current(connection, pk, at=None if last_seq == session.last_seq else last_seq),
        corrections=corrections.current(connection, pk, last_seq),
        anchors=session.policy.anchor_lines,
        kept_from=turns.first_of_rounds(connection, pk, window.first, last_seq, session.policy.keep_rounds),
        marks=frozenset(marks),
        lasting=frozenset(lasting),
        opening=frozenset(opening),
        has_more_media=bool(heavy_through),
    )


def _opening(connection: Connection, pk: int, start: int, last_seq: int) -> list[int]:
    """Return the turns between the system prompt and the first reply."""
    first = turns.outline(connection, pk, start, min(last_seq, start + OPENING_TURNS - 1))
    return [turn.seq for turn in takewhile(lambda turn: turn.kind != "reply", first)]


def _enlarged_stand_in(connection: Connection, session: Session, recent: Sequence[Turn], room: int) -> dict[int, Turn]:
    """Give the newest clipped turn more of its text, if the loaded turns are too short to fill it.

    Returns that turn keyed by its number, or an empty dict.
    """
    clipped = [turn.seq for turn in recent if turn.clipped]
    loaded = sum(CLIPPED_TOKENS if turn.clipped else turn.tokens for turn in recent)
    if not clipped or loaded >= room:
        return {}
    (turn,) = turns.load(connection, session, clipped[-1:])
    message = clipped_form(turn.message, turn.seq, turn.tokens, counter(session.policy.tokenizer), room)
    return {turn.seq: replace(turn, message=message, clipped=True) if message else turn}


def _window(connection: Connection, pk: int, start: int, through_seq: int, last_seq: int, room: int) -> Window:
    """Choose the turns to load from `start` on: all of them if the history is short, and otherwise the newest."""
    if last_seq < start:
        return Window(start, start)
    (first,), (last,) = (turns.outline(connection, pk, seq, seq) for seq in (start, last_seq))
    if last.total_tokens - first.total_tokens + first.tokens <= max(room * ROOMS_LOADED, BIG_TURN_TOKENS):
        return Window(start, start)
    for count in (room // LIKELY_TURN_TOKENS, most_turns(room)):
        oldest = max(start, turns.group_start(connection, pk, max(start, last_seq - count)))
        window = choose_window(turns.outline(connection, pk, oldest, last_seq), room, through_seq)
        if window.first > oldest or oldest == start:
            break
    return window
