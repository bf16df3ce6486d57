"""Search, the text of one turn, and the tools that give both to an agent."""

from datetime import date, datetime, time
from typing import Annotated, Any

from fastapi import Depends, Path, Query
from msgspec.structs import asdict, replace
from pydantic import AfterValidator, BaseModel, Field

from foldline_api.operations.entities import entities_of_user
from foldline_api.operations.search import MAX_USER_SESSIONS, Found, find, turn_text
from foldline_api.web.routing import AddressDep, FromSeq, RuntimeDep, TenantDep, ToSeq, User, session_router, v1_router
from foldline_core.errors import InvalidError
from foldline_core.limits import SEQ
from foldline_core.messages.view import DEFAULT_FORMAT, Format, Role
from foldline_core.search.excerpts import (
    DEFAULT_PAGE_CHARS,
    MAX_KEYWORD_CHARS,
    MAX_PAGE_CHARS,
    MIN_PAGE_CHARS,
    count_lines,
    read_excerpt,
)
from foldline_core.search.index import seconds
from foldline_core.search.ranking import Filters
from foldline_core.search.tools import MAX_HITS, tool_definitions
from foldline_core.search.user_entities import UserEntities
from foldline_core.store import search, sessions

QUERY_CHARS = 8_000
MAX_LINES_AROUND = 50

router = session_router("search")
across = v1_router("search")


def _worded(q: str) -> str:
    if not q.strip():
        raise ValueError("give some words to search for")
    return q


Words = Annotated[
    str, Query(max_length=QUERY_CHARS, description="Keywords, an identifier or a question."), AfterValidator(_worded)
]
Limit = Annotated[int, Query(ge=1, le=MAX_HITS)]
Line = Annotated[int | None, Query(ge=1, le=SEQ)]


class HitOut(BaseModel):
    seq: int
    score: float = Field(description="Orders the hits of one search, and means nothing beyond it.")
    role: Role
    speaker: str = Field(description="The message's `name`, if it has one.")
    said_at: datetime = Field(description="The message's `created_at`, or else when it was posted.")
    text: str = Field(description="The turn's best passage, with secrets masked.")


class Gap(BaseModel):
    first: int = Field(serialization_alias="from")
    to: int


class HitsOut(BaseModel):
    hits: list[HitOut] = Field(description="Best first, one for each turn.")
    indexed_through: int = Field(description="The workers have got this far. The newest turns after it are scanned.")
    last_seq: int
    unsearched: list[Gap] = Field(description="Turns that the bounds on one search left out. Ask for them by range.")


class UserHitOut(HitOut):
    session: str


class UserHitsOut(BaseModel):
    hits: list[UserHitOut]
    sessions: int = Field(description=f"How many were searched: the user's {MAX_USER_SESSIONS} most recently active.")
    incomplete: list[str] = Field(description="Those of them that were not searched in full.")


class TextOut(BaseModel):
    seq: int
    role: Role
    text: str
    lines: int = Field(description="In the whole turn.")
    matches: int | None = Field(description="How often the keyword occurs.")
    page: int
    next_page: int | None


class ToolsOut(BaseModel):
    tools: list[dict[str, Any]]


def _moment(name: str, written: str | None, time_of_day: time) -> datetime | None:
    if not written:
        return None
    try:
        if len(written) <= len("2025-03-01"):
            return datetime.combine(date.fromisoformat(written), time_of_day)
        return datetime.fromisoformat(written.upper())
    except ValueError:
        detail = f"{name}: write a day as 2025-03-01, or a time as 2025-03-01T09:30:00Z. In a URL, + is %2B."
        raise InvalidError("invalid_request", detail) from None


async def _filters(
    role: Annotated[list[Role] | None, Query(description="Only what these roles said; repeat it for several.")] = None,
    since: Annotated[str | None, Query(description="An ISO 8601 day or time, inclusive. UTC unless it says.")] = None,
    until: Annotated[str | None, Query(description="The same; a day counts to its end.")] = None,
) -> Filters:
    start, end = _moment("since", since, time.min), _moment("until", until, time.max)
    if start and end and seconds(end) < seconds(start):
        raise InvalidError("bad_range", "until: it is before `since`. Swap them.")
    return Filters(roles=role or (), since=start, until=end)


FiltersDep = Annotated[Filters, Depends(_filters)]


@router.get("/search")
async def search_session(
    runtime: RuntimeDep,
    address: AddressDep,
    q: Words,
    filters: FiltersDep,
    first: FromSeq = 1,
    last: ToSeq = SEQ,
    limit: Limit = 10,
) -> HitsOut:
    """The turns that best match, by their words and their meaning, folded or not."""
    if last < first:
        raise InvalidError("bad_range", f"to: {last} is before `from`, {first}. Swap them.")
    session = await runtime.query(sessions.get, address)
    found = await find(runtime, [session], q, replace(filters, first=first, last=last), limit)
    return HitsOut(
        hits=[HitOut(**hit) for hit in await _hits(found)],
        indexed_through=session.indexed_through,
        last_seq=session.last_seq,
        unsearched=[Gap(first=gap[0], to=gap[-1]) for gap in found.unsearched.get(session.id, ())],
    )


@across.get("/search")
async def search_user(
    runtime: RuntimeDep, tenant: TenantDep, user: User, q: Words, filters: FiltersDep, limit: Limit = 10
) -> UserHitsOut:
    """The same over the sessions whose policy names this user."""
    theirs = await runtime.query(search.recent_sessions, tenant, user, MAX_USER_SESSIONS)
    found = await find(runtime, theirs, q, filters, limit)
    hits = [UserHitOut(**hit) for hit in await _hits(found)]
    return UserHitsOut(hits=hits, sessions=len(theirs), incomplete=list(found.unsearched))


async def _hits(found: Found) -> list[dict[str, Any]]:
    return [
        {**asdict(passage), "session": session.id, "score": round(score, 4), "text": text}
        for (session, passage, score), text in zip(found.hits, await found.texts(), strict=True)
    ]


@router.get("/turns/{seq}/text")
def read_turn(
    runtime: RuntimeDep,
    address: AddressDep,
    seq: Annotated[int, Path(ge=1, le=SEQ)],
    page: Annotated[int, Query(ge=1, le=SEQ)] = 1,
    page_chars: Annotated[int, Query(ge=MIN_PAGE_CHARS, le=MAX_PAGE_CHARS)] = DEFAULT_PAGE_CHARS,
    from_line: Line = None,
    to_line: Line = None,
    keyword: Annotated[str, Query(max_length=MAX_KEYWORD_CHARS, description="Exact text, in any letter case.")] = "",
    around: Annotated[int, Query(ge=0, le=MAX_LINES_AROUND, description="Lines shown on each side of a match.")] = 1,
) -> TextOut:
    """One page of a turn's original text, of a range of its lines, or of the lines that hold a keyword."""
    role, text = turn_text(runtime, address, seq)
    excerpt = read_excerpt(
        text, page=page, page_chars=page_chars, from_line=from_line, to_line=to_line, keyword=keyword, around=around
    )
    return TextOut(
        seq=seq,
        role=role,
        text=excerpt.text,
        lines=count_lines(text),
        matches=excerpt.matches,
        page=page,
        next_page=page + 1 if excerpt.more else None,
    )


@across.get("/tools")
async def list_tools(_: TenantDep, format: Format = DEFAULT_FORMAT) -> ToolsOut:
    """Definitions of `foldline_search`, `foldline_expand` and `foldline_pin`, ready for the provider's `tools`."""
    return ToolsOut(tools=tool_definitions(format))


@across.get("/entities")
def get_user_entities(runtime: RuntimeDep, tenant: TenantDep, user: User) -> UserEntities:
    """What the user's sessions have learned, as one record. A later session's value supersedes an earlier one's."""
    return entities_of_user(runtime, tenant, user)
