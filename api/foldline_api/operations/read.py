"""Reading a context: from this process's cache if that is still valid, and otherwise from a stored or a new fold."""

from dataclasses import dataclass
from typing import Literal

from starlette.concurrency import run_in_threadpool

from foldline_api.operations import auto_recall
from foldline_api.operations.folding import Preview, load_or_make_fold
from foldline_api.operations.recall import recall_into, room_for_fold
from foldline_api.runtime.context_cache import LoadedFold
from foldline_api.runtime.resources import Runtime
from foldline_core.context.folding import NoRoomError
from foldline_core.context.inserts import loans_of
from foldline_core.context.serve import Context, Style
from foldline_core.errors import ConflictError, InvalidError
from foldline_core.language.tokens import counter
from foldline_core.messages.formats import CODECS
from foldline_core.messages.view import DEFAULT_FORMAT, Format
from foldline_core.policy import Policy
from foldline_core.store import folds, inserts, sessions, status, turns, versions
from foldline_core.store.sessions import Address, OvertakenError, Session
from foldline_core.store.status import SessionStatus
from foldline_core.usage.savings import Read

MAX_ATTEMPTS = 20
"""A read restarts after a concurrent rewind or another reader's new fold. This only keeps that loop finite."""
# More tokens than this are assembled in a thread, so that they do not block other requests. Set by hand: a lower value
# sends more reads through the thread pool.
ON_LOOP_TOKENS = 32_000


@dataclass(frozen=True)
class ContextRequest:
    """What a reader asks for. A field that is None takes the session's own value."""

    budget: int | None = None
    format: Format | None = None
    query: str = ""
    version: int | Literal["latest"] | None = None
    at: int | None = None
    preview: bool = False
    cache_marks: bool = True
    """Whether the policy may add cache marks."""


@dataclass(frozen=True)
class Served:
    """A context, with what the route reports about it."""

    context: Context
    loaded: LoadedFold
    """The fold that the context was made from."""
    status: SessionStatus
    budget: int
    is_what_if: bool
    """Whether this is a preview that no stored fold gives, so that no reader has been served it."""


async def read_context(runtime: Runtime, address: Address, request: ContextRequest) -> Served:
    """Return the session's history within a budget, without waiting for a model, a worker or the broker."""
    for _ in range(MAX_ATTEMPTS):
        current = await runtime.query(status.get, address)
        try:
            return await _serve(runtime, current, request)
        except OvertakenError:
            continue
        except NoRoomError as error:
            raise _budget_too_small(error.least, request.budget, current.session.policy) from None
    raise ConflictError("session_changing", "The session kept changing while its context was read. Try again.")


async def _serve(runtime: Runtime, current: SessionStatus, request: ContextRequest) -> Served:
    session, policy = current.session, current.session.policy
    format = request.format or session.format or DEFAULT_FORMAT
    switch = CODECS[format].cache_policy
    cache_marks = bool(request.cache_marks and switch and getattr(policy, switch))
    style = Style(format, counter(policy.tokenizer), cache_marks)
    room, budget = policy.room(request.budget), request.budget or policy.budget
    preview = await _preview_for(runtime, session, request)
    if request.at and not (request.budget or request.query or request.version is not None):
        # The policy's budget may have changed since that turn.
        then = await runtime.query(folds.room_at, session.pk, request.at, room)
        if then and then != room:
            room, budget = then, policy.budget_for(then)

    # With a query, the fold gets a smaller room, and recall fills the rest.
    fold_room = room
    if request.query:
        fold_room = await run_in_threadpool(room_for_fold, runtime.engine, session, room, request.at)
    if (
        (fold_room < room or (request.query and policy.knowledge))
        and preview is None
        and session.queried_at != session.last_seq
    ):
        await runtime.query(sessions.note_query, session)
        session = session._replace(queried_at=session.last_seq)
    try:
        loaded = await _fold_for(runtime, session, fold_room, style, preview)
    except NoRoomError:
        if fold_room == room:
            raise
        # What a context must hold does not fit in the smaller room, so recall gets only what is left over.
        loaded = await _fold_for(runtime, session, room, style, preview)
    if preview is None:
        loaded = await _with_recall(runtime, loaded)
    context = await recall_into(runtime, loaded, request.query, room) if request.query else loaded.context

    if preview is None:
        _log_read(runtime, loaded, context)
    is_what_if = preview is not None and (not loaded.stored.number or context is not loaded.context)
    return Served(context, loaded, current, budget + loaded.limit - loaded.room, is_what_if)


async def _preview_for(runtime: Runtime, session: Session, request: ContextRequest) -> Preview | None:
    """Validate the request's `version` and `at`. Return None for an ordinary read."""
    if request.version is None and request.at is None and not request.preview:
        return None
    if request.at and request.at > session.last_seq:
        raise InvalidError("beyond_last_turn", f"at: the session has only {session.last_seq} turns.")
    version = session.version if request.version == "latest" else request.version
    if version:
        through = (await runtime.query(versions.get, session.pk, version)).through_seq
        if request.at and through >= request.at:
            raise InvalidError("version_too_new", f"version: it covers turns up to {through}. Give a later `at`.")
    return Preview(version, request.at)


async def _fold_for(runtime: Runtime, session: Session, room: int, style: Style, preview: Preview | None) -> LoadedFold:
    cached = runtime.contexts.get(session, room, style) if preview is None else None
    if cached and _is_outgrown(cached, session):
        return await _load(runtime, session, room, style, preview, ended=cached.stored.number)
    return (cached and await _extended(runtime, session, cached)) or await _load(runtime, session, room, style, preview)


def _is_outgrown(cached: LoadedFold, session: Session) -> bool:
    """Return whether the new turns cannot fit, which saves loading the fold's turns only to find that out."""
    new_tokens = session.total_tokens - cached.session.total_tokens
    return not session.queried_at and cached.context.tokens + new_tokens > cached.limit


async def _load(
    runtime: Runtime, session: Session, room: int, style: Style, preview: Preview | None, *, ended: int = 0
) -> LoadedFold:
    def load() -> LoadedFold:
        loaded = load_or_make_fold(runtime.engine, session, room, style, preview, ended=ended)
        if preview is None:
            runtime.contexts.put(loaded)
        return loaded

    return await run_in_threadpool(load)


async def _extended(runtime: Runtime, session: Session, cached: LoadedFold) -> LoadedFold | None:
    """Return the cached fold with any newer turns, or None if it has to be loaded again or replaced."""
    # Nothing in this session's row shows that another session or a document has taken back a line.
    if loans := loans_of(cached.inserts):
        last_request = max(each.request for each in cached.inserts)
        if await runtime.query(inserts.count_loans, cached.key, last_request) != len(loans):
            return None
    if (cached.last_seq, cached.prompt.queried_at) == (session.last_seq, session.queried_at):
        return cached
    if session.total_tokens - cached.session.total_tokens > ON_LOOP_TOKENS:
        return None
    new, recalled = await runtime.query(turns.load_since, session, cached.last_seq), inserts.Loaded([], True)
    if session.policy.recall == "auto" and (any(turn.kind == "request" for turn in new) or not cached.has_recalled):
        recalled = await runtime.query(inserts.load, cached.key, cached.last_seq + 1, session.last_seq)
    if not recalled.is_whole:
        return None
    extended = cached.extended(session, new, [each.counted(cached.style.count) for each in recalled.inserts])
    is_quick = extended.extension or cached.context.tokens <= ON_LOOP_TOKENS
    if not (extended.can_be_served() if is_quick else await run_in_threadpool(extended.can_be_served)):
        return None
    runtime.contexts.put(extended)
    return extended


async def _with_recall(runtime: Runtime, loaded: LoadedFold) -> LoadedFold:
    """Recall for the latest request, if that is due. If what it needs does not fit, the fold ends early."""
    if (request := auto_recall.undecided_request(loaded)) is None:
        return loaded
    is_fresh = loaded.stored.fold.at_seq == loaded.last_seq or loaded.stored.fold.whole
    recall = await auto_recall.recall_for(
        runtime, loaded, request, loaded.limit - loaded.context.tokens if is_fresh else None
    )
    grown = await auto_recall.with_insert(loaded, recall.insert)
    if grown.context.tokens > grown.limit:
        if not is_fresh:
            refolded = await _load(runtime, loaded.session, loaded.room, loaded.style, None, ended=loaded.stored.number)
            return await _with_recall(runtime, refolded)
        recall = auto_recall.Recall(recall.insert._replace(loans=(), tokens=0), [])
        grown = await auto_recall.with_insert(loaded, recall.insert)
    await auto_recall.store(runtime, loaded, recall)
    runtime.contexts.put(grown)
    return grown


def _log_read(runtime: Runtime, loaded: LoadedFold, context: Context) -> None:
    """Count this read towards the session's stats."""
    read = Read(
        fold=loaded.stored.number,
        prompt=loaded.session.prompt,
        prompt_tokens=loaded.prompt.tokens,
        stable=loaded.context.tokens,
        served=context.tokens,
        full=loaded.full_tokens,
    )
    runtime.reads.add(loaded.session.pk, read)


def _budget_too_small(least_room: int, budget: int | None, policy: Policy) -> InvalidError:
    """Return the error that names the smallest budget whose room is at least `least_room`."""
    least = policy.budget_for(least_room)
    detail = (
        f"budget: {budget or policy.budget} tokens cannot hold the system prompt, the pins, the reserve and the newest"
        f" exchange. Give at least {least}."
    )
    return InvalidError("budget_too_small", detail, min_budget=least)
