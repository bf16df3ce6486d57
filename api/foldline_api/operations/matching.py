"""Finding the session that a proxied request belongs to, and telling a step of it from a side request."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from foldline_api.runtime.history_cache import StoredHistory
from foldline_api.runtime.resources import Runtime
from foldline_core.messages.intake import Posted
from foldline_core.messages.likeness import Likeness, is_same_prompt, overlap, replies
from foldline_core.messages.view import Format, Message
from foldline_core.store import proxy_links
from foldline_core.store.proxy_links import Link, Linked
from foldline_core.store.sessions import Address

# These numbers were set by hand.
TIPS = 64
"""An unnamed session is found in one lookup if a request adds fewer messages than this to its last one."""
ESTABLISHED_STEPS = 3
"""After this many requests, an unnamed session is taken to be one conversation, and not a template's common start."""
CONVERSATION_REPLIES = 2
"""A history with this many replies is a conversation. A side request adds fewer, and a fork shares at least so many."""


class Conversation(NamedTuple):
    """What a request's headers say about it."""

    tenant: str
    scope: bytes
    """A hash of the tenant, the upstream, its key and the user. Only a `name` leads to a session of another scope."""
    name: str
    """The session that the caller chose, or ""."""
    client_id: str
    """The client's own id for the conversation, or ""."""
    parent: str
    """For a sub-agent, the name or the client's id of the conversation that started it."""
    user: str | None
    budget: int
    profile: str | None

    def hashed(self, value: bytes) -> bytes:
        return hashlib.sha256(self.scope + value).digest()


class SentPrompt(NamedTuple):
    apart: list[Message]
    """The system prompt from a field of its own."""
    leading: list[Posted]
    """The system messages at the start of the history."""

    @property
    def messages(self) -> list[Message]:
        return [*self.apart, *(posted.message for posted in self.leading)]

    @property
    def text(self) -> str:
        return "\n".join(message.text for message in self.messages)


class SentHistory(Protocol):
    """The history in a request. `turns` are its messages after the system prompt."""

    format: Format
    turns: list[Likeness]
    prompt_key: bytes

    @property
    def has_tools(self) -> bool: ...
    @property
    def prompt(self) -> SentPrompt: ...
    def posted_from(self, turn: int) -> list[Posted]: ...
    def bytes_from(self, turn: int) -> int: ...


class Match(NamedTuple):
    """A session, compared with a request."""

    stored: StoredHistory
    link: Link
    common: int
    """How many of the first turns they share."""
    unmasked: int
    """How many of those come before the first result that the request seems to have masked."""
    same_prompt: bool

    @property
    def is_continued(self) -> bool:
        return self.common == len(self.stored.turns)


class Placement(NamedTuple):
    """What is to become of a request. With no `match`, it starts a new session."""

    match: Match | None = None
    is_side: bool = False
    forks: bool = False
    """Whether it starts a new session with a copy of what it shares with the `match`."""


async def place(runtime: Runtime, conversation: Conversation, sent: SentHistory) -> Placement:
    if conversation.name:
        found = await runtime.query(proxy_links.by_address, Address(conversation.tenant, conversation.name))
    elif conversation.client_id:
        found = await runtime.query(proxy_links.by_client, conversation.hashed(conversation.client_id.encode()))
    else:
        return await _place_unnamed(runtime, conversation, sent)
    for match in await _compare(runtime, found, sent, is_named=True):
        return Placement(match, is_side=_is_side(match, sent, by_client_id=not conversation.name))
    if conversation.name or replies(sent.turns) < CONVERSATION_REPLIES:
        return Placement()
    return _fork_or_new(await _starting_alike(runtime, conversation, sent), sent)


async def _place_unnamed(runtime: Runtime, conversation: Conversation, sent: SentHistory) -> Placement:
    found = await runtime.query(proxy_links.by_tip, tips(conversation, sent.turns))
    matches = await _compare(runtime, found, sent, is_named=False)
    if not _continued(matches, sent):
        matches += await _starting_alike(runtime, conversation, sent)
    if match := _continued(matches, sent):
        return Placement(match)
    for match in matches:
        if match.common and match.link.has_tools and _is_side(match, sent, by_client_id=False):
            return Placement(match, is_side=True)
    for match in matches:
        # The user has edited their last message, or the client has taken back what it added to it.
        is_edit = replies(match.stored.turns[match.common :]) == 0 and match.common < len(sent.turns)
        if is_edit and match.link.tip and match.same_prompt and match.link.steps >= ESTABLISHED_STEPS:
            return Placement(match)
    return _fork_or_new(matches, sent)


def _continued(matches: Sequence[Match], sent: SentHistory) -> Match | None:
    """Return the unnamed session that the request continues or repeats, if there is one."""
    candidates = [match for match in matches if match.link.tip and match.is_continued and match.same_prompt]
    # A result that another session holds as it is was not masked, but is that session's own.
    unmasked = max((match.unmasked for match in candidates), default=0)
    candidates = [match for match in candidates if match.unmasked in (match.common, unmasked)]
    if len(candidates) > 1 or (candidates and not replies(sent.turns)):
        exact = [match for match in candidates if match.stored.prompt == sent.prompt.text]
        # Before the first reply, the prompt is all that tells two conversations apart.
        if not replies(sent.turns):
            candidates = exact
        return max(candidates, key=lambda match: (match.common, match in exact), default=None)
    return next(iter(candidates), None)


async def _starting_alike(runtime: Runtime, conversation: Conversation, sent: SentHistory) -> list[Match]:
    """Return the sessions with the same first message that the request could be part of, the most alike first."""
    is_short = replies(sent.turns) < CONVERSATION_REPLIES
    if is_short and sent.has_tools:
        return []
    # A short request can matter only as a side request, so most sessions need not be loaded for it.
    found = await runtime.query(proxy_links.by_opening, opening(conversation, sent.turns), with_tools=is_short)
    return sorted(await _compare(runtime, found, sent, is_named=False), key=lambda match: -match.common)


def _fork_or_new(matches: Sequence[Match], sent: SentHistory) -> Placement:
    best = max(matches, key=lambda match: match.common, default=None)
    if best and replies(sent.turns[: best.common]) >= CONVERSATION_REPLIES:
        return Placement(best, forks=True)
    return Placement()


async def _compare(runtime: Runtime, found: Sequence[Linked], sent: SentHistory, *, is_named: bool) -> list[Match]:
    matches = []
    for session, link in found:
        stored = await runtime.histories.get(session)
        same_prompt = stored.prompt_key == sent.prompt_key or is_same_prompt(stored.prompt, sent.prompt.text)
        matches.append(Match(stored, link, *overlap(stored.turns, sent.turns, is_named=is_named), same_prompt))
    return matches


def _is_side(match: Match, sent: SentHistory, *, by_client_id: bool) -> bool:
    """Return whether a request only borrows the session's id or its history, as one for a title does.

    A mistake here is soon put right: once a conversation has gone on for a few replies, its requests count as steps.
    """
    if not match.stored.turns:
        return False
    new_replies = replies(sent.turns[match.common :])
    is_unrelated = not match.common and new_replies < CONVERSATION_REPLIES
    if sent.has_tools:
        return by_client_id and match.link.has_tools and is_unrelated and not new_replies and not match.same_prompt
    is_established = match.link.has_tools or replies(match.stored.turns) >= CONVERSATION_REPLIES
    if match.same_prompt:
        return is_unrelated and is_established
    if not match.link.has_tools:
        return is_unrelated or (is_established and not match.is_continued and new_replies < CONVERSATION_REPLIES)
    return not match.is_continued or new_replies < CONVERSATION_REPLIES


def opening(conversation: Conversation, turns: Sequence[Likeness]) -> bytes:
    return conversation.hashed(turns[0].shape)


def tips(conversation: Conversation, turns: Sequence[Likeness], count: int = TIPS) -> list[bytes]:
    """Return a hash of each of the longest prefixes. It covers only the last result, since others get masked."""
    running = hashlib.sha256(conversation.scope + b"".join([turn.shape for turn in turns[:-count]]))
    found = []
    for turn in turns[-count:]:
        running.update(turn.shape)
        found.append(hashlib.sha256(running.digest() + turn.outputs).digest())
    return found
