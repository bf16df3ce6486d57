"""Small conversations for the recall tests."""

from datetime import datetime

from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Message, Result, Text
from foldline_core.search.chunks import prepare_chunks
from foldline_core.search.index import index_chunks
from foldline_core.search.ranking import Filters, rank

SMALL_TALK = [
    "The printer on the third floor jams again.",
    "Try the tray on the left.",
    "Quarterly figures are due on the portal.",
    "Noted, the spreadsheet is half filled in.",
    "Rain is forecast all afternoon.",
    "Bring an umbrella then.",
    "The meeting room has been repainted.",
    "It looks brighter.",
]


def said(seq, text, *, name="", day=None, role=None):
    role = role or ("user" if seq % 2 else "assistant")
    kind = {"user": "request", "assistant": "reply", "tool": "output", "system": "system"}[role]
    part = Result("call", text) if role == "tool" else Text(text)
    return Turn(seq, kind, Message(role, (part,), name), 0, day and datetime.fromisoformat(f"{day}T12:00:00Z"))


def talk(*turns, length=60):
    """The given turns at their places, in small talk."""
    given = {turn.seq: turn for turn in turns}
    return [given.get(seq) or said(seq, SMALL_TALK[(seq - 1) % len(SMALL_TALK)]) for seq in range(1, length + 1)]


def index_of(turns):
    return index_chunks(prepare_chunks(turns))


def found(turns, query, limit=10, **filters):
    return [match.seq for match in rank([index_of(turns)], query, Filters(**filters), limit, per_turn=1).matches]


def messages(texts, *, length):
    """The same as chat messages, with `texts` by turn number."""
    turns = talk(*(said(seq, text) for seq, text in texts.items()), length=length)
    return [{"role": turn.message.role, "content": turn.message.text} for turn in turns]


def seqs_found(session, q, **params):
    return [hit["seq"] for hit in session.get("/search", q=q, **params)["hits"]]
