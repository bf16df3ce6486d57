"""One step of a proxied conversation: making a session match the request's history, and reading its context."""

import asyncio
import secrets
from contextlib import suppress
from datetime import timedelta
from weakref import WeakValueDictionary

from sqlalchemy import Connection
from sqlalchemy.exc import IntegrityError
from starlette.concurrency import run_in_threadpool

from foldline_api.operations.matching import (
    ESTABLISHED_STEPS,
    Conversation,
    Match,
    Placement,
    SentHistory,
    opening,
    place,
    tips,
)
from foldline_api.operations.post import ON_LOOP_BYTES, Post, post
from foldline_api.operations.read import ContextRequest, Served, read_context
from foldline_api.operations.sessions import apply_policy
from foldline_api.runtime.history_cache import StoredHistory
from foldline_api.runtime.resources import Runtime
from foldline_core.errors import ConflictError, NotFoundError
from foldline_core.messages.likeness import replies
from foldline_core.policy import Policy
from foldline_core.runtime.job_kinds import Wake
from foldline_core.store import branches, proxy_links, rewind, sessions, turns
from foldline_core.store.proxy_links import Link
from foldline_core.store.sessions import Address, OvertakenError, Session

ATTEMPTS = 4
"""How often a step starts over when another process changes its session in the middle of it."""
ID_BYTES = 6

# Requests that could be of one conversation wait in line here, so that each reads the context of its own history.
_locks: WeakValueDictionary[object, asyncio.Lock] = WeakValueDictionary()


class Progress:
    """Tells the caller the session's id as soon as it is known, in case the step then fails or takes too long."""

    def __init__(self, conversation: Conversation) -> None:
        self.session_id = conversation.name or conversation.client_id


async def follow(runtime: Runtime, conversation: Conversation, sent: SentHistory, progress: Progress) -> Served | None:
    """Store what is new in the history and return its context, or return None if this is a side request."""
    named = conversation.name or conversation.client_id
    async with _locks.setdefault((conversation.tenant, named or opening(conversation, sent.turns)), asyncio.Lock()):
        for _ in range(ATTEMPTS):
            with suppress(OvertakenError, ConflictError, NotFoundError, IntegrityError):
                placement = await place(runtime, conversation, sent)
                if placement.match and placement.is_side:
                    progress.session_id = placement.match.stored.session.id
                    return None
                return await _step(runtime, conversation, sent, placement, progress)
    raise ConflictError("session_changing", "Something else keeps writing another history to this session.")


async def _step(
    runtime: Runtime, conversation: Conversation, sent: SentHistory, placement: Placement, progress: Progress
) -> Served:
    match = placement.match
    if match and not placement.forks and match.is_continued and _is_set_up(match, conversation):
        session, link = match.stored.session, match.link
    else:
        session, link = await run_in_threadpool(_prepare, runtime, conversation, sent, placement)
    progress.session_id = session.id
    address, kept = Address(session.tenant, session.id), session.last_seq - session.prompt_turns
    keeps_prompt = match is not None and match.same_prompt and session.last_seq > 0

    def batch() -> Post:
        leading = [] if session.last_seq else sent.prompt.leading
        is_in_turns = not session.last_seq and not sent.prompt.apart
        system = None if keeps_prompt or is_in_turns else [message.raw or {} for message in sent.prompt.messages]
        return Post([*leading, *sent.posted_from(kept)], sent.format, session.last_seq + 1, system, None, is_big)

    is_big = sent.bytes_from(kept) > ON_LOOP_BYTES
    if kept < len(sent.turns) or not keeps_prompt:
        await post(runtime, address, await run_in_threadpool(batch) if is_big else batch())
    new_link = link._replace(
        opening=opening(conversation, sent.turns),
        tip=None if conversation.name or conversation.client_id else tips(conversation, sent.turns, 1)[0],
        has_tools=link.has_tools or sent.has_tools,
        steps=min(ESTABLISHED_STEPS, link.steps + (kept < len(sent.turns) or not link.steps)),
    )
    if new_link != link:
        await runtime.query(proxy_links.put, session.pk, new_link)

    served = await read_context(runtime, address, ContextRequest(format=sent.format, cache_marks=False))
    now = served.loaded.session
    if (now.pk, now.epoch, served.loaded.last_seq) != (session.pk, session.epoch, now.prompt_turns + len(sent.turns)):
        raise OvertakenError
    likenesses = (match.stored.turns[:kept] if match else []) + sent.turns[kept:]
    prompt = match.stored.prompt if match and keeps_prompt else sent.prompt.text
    runtime.histories.put(StoredHistory(now, likenesses, prompt, sent.prompt_key))
    return served


def _is_set_up(match: Match, conversation: Conversation) -> bool:
    policy = match.stored.session.policy
    return bool(match.link.steps) and policy.budget == conversation.budget and conversation.user in (None, policy.user)


def _prepare(
    runtime: Runtime, conversation: Conversation, sent: SentHistory, placement: Placement
) -> tuple[Session, Link]:
    """Create or fork the session, or take back its turns that the history lacks, and give it the request's policy."""
    match = placement.match
    with runtime.transaction() as (connection, wakes):
        if match is None or placement.forks:
            client = conversation.hashed(conversation.client_id.encode()) if conversation.client_id else None
            address, link = _new_address(connection, conversation), Link(client=client)
            if match:
                # A client that ends each request with a passing note departs from the last one at every step.
                link = link._replace(steps=match.link.steps * bool(replies(sent.turns[match.common :])))
                source = sessions.hold(connection, match.stored.session, lock=True)
                wakes += rewind.fork(connection, source, address, _first_difference(connection, match, sent) - 1)
            elif sessions.lock(connection, address, create=True).last_seq:
                raise OvertakenError
            proxy_links.put(connection, sessions.get(connection, address).pk, link)
        else:
            seen, link = match.stored.session, match.link
            address = Address(seen.tenant, seen.id)
            session = sessions.lock_out_workers(connection, address)
            if (session.pk, session.epoch, session.last_seq) != (seen.pk, seen.epoch, seen.last_seq):
                raise OvertakenError
            wakes += _take_back(runtime, connection, match, sent)
        session = sessions.get(connection, address)
        policy = _policy(runtime, connection, conversation, session, link, sent)
        wakes += apply_policy(connection, runtime.settings, session, policy)
        return sessions.get(connection, address), link


def _new_address(connection: Connection, conversation: Conversation) -> Address:
    """Name a new session after the client's own id, unless another scope or a caller of the API has taken that."""
    address = Address(conversation.tenant, conversation.name or conversation.client_id)
    if conversation.name or (address.id and not proxy_links.by_address(connection, address)):
        return address
    return address._replace(id=f"{address.id or 'proxy'}-{secrets.token_hex(ID_BYTES)}")


def _first_difference(connection: Connection, match: Match, sent: SentHistory) -> int:
    """Return the first stored turn that the history lacks. A reply goes whole, as its pieces belong together."""
    session = match.stored.session
    first = session.prompt_turns + match.common + 1
    if match.is_continued or match.common == len(sent.turns):
        return first
    return max(session.prompt_turns + 1, turns.group_start(connection, session.pk, first))


def _take_back(runtime: Runtime, connection: Connection, match: Match, sent: SentHistory) -> list[Wake]:
    session, link = match.stored.session, match.link
    is_lone_request = link.steps == 1 and not link.has_tools and not replies(match.stored.turns)
    if is_lone_request and sent.has_tools and not match.same_prompt:
        # That was a side request, such as one for a title, which came before the conversation's first step.
        return rewind.rewind(connection, session, 1)
    lifetime = timedelta(days=runtime.settings.branch_days)
    return branches.take_back(connection, session, _first_difference(connection, match, sent), lifetime)


def _policy(
    runtime: Runtime,
    connection: Connection,
    conversation: Conversation,
    session: Session,
    link: Link,
    sent: SentHistory,
) -> Policy:
    """Return the fields to set. The proxy's defaults apply once, and only where the caller has chosen nothing."""
    fields: dict[str, object] = {}
    if not link.steps or sent.has_tools > link.has_tools:
        defaults = {"profile": conversation.profile, "keep_opening": sent.has_tools or None, "recall": "auto"}
        defaults |= runtime.settings.proxy_policy.model_dump(exclude_unset=True)
        fields = {name: value for name, value in defaults.items() if name not in session.policy.model_fields_set}
        fields |= {"prompt_on_top": True, "parent": _parent(connection, conversation)}
    fields |= {"budget": conversation.budget, "user": conversation.user}
    return Policy.model_validate({name: value for name, value in fields.items() if value not in (None, "")})


def _parent(connection: Connection, conversation: Conversation) -> str:
    if conversation.parent and not conversation.name:
        for session, _ in proxy_links.by_client(connection, conversation.hashed(conversation.parent.encode())):
            return session.id
        # The id may belong to a session of another scope, whose user this one must not take.
        if proxy_links.by_address(connection, Address(conversation.tenant, conversation.parent)):
            return ""
    return conversation.parent
