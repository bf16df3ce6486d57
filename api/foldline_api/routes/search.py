"""The routes that search turns and read one turn's text, and the tool definitions that offer both to an agent."""

from datetime import datetime, time
from typing import Annotated, Any

from fastapi import Depends, Query
from msgspec.structs import asdict, replace
from pydantic import BaseModel, Field

from foldline_api.operations.entities import entities_of_user
from foldline_api.operations.search import MAX_USER_SESSIONS, Found, find, turn_text
from foldline_api.web.routing import (
    AddressDep,
    FromSeq,
    Limit,
    RuntimeDep,
    SearchQuery,
    Seq,
    TenantDep,
    ToSeq,
    User,
    parse_time,
    session_router,
    v1_router,
)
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
from foldline_core.search.tools import tool_definitions
from foldline_core.search.user_entities import UserEntities
from foldline_core.store import search, sessions

MAX_LINES_AROUND = 50

router = session_router("search")
tenant_router = v1_router("search")


class HitOut(BaseModel):
    """A turn that matches a search."""

    seq: int = Field(description="The turn's number.")
    score: float = Field(description="Higher is better. Scores of different searches cannot be compared.")
    role: Role
    speaker: str = Field(description="The message's `name`, if it has one.")
    said_at: datetime = Field(description="The message's `created_at`, or else when it was posted.")
    text: str = Field(description="The passage of the turn that matches best, with secrets masked.")


class Gap(BaseModel):
    """A range of turns that a search did not cover."""

    first: int = Field(serialization_alias="from")
    to: int


class HitsOut(BaseModel):
    hits: list[HitOut] = Field(description="The matching turns, best first.")
    indexed_through: int = Field(
        description="The last turn in the search index. The newest turns after it are searched directly."
    )
    last_seq: int = Field(description="The number of the session's newest turn.")
    unsearched: list[Gap] = Field(
        description="Turns that were left out because one search covers only so much. Search them with `from` and `to`."
    )


class UserHitOut(HitOut):
    """A turn that matches a search, in one of a user's sessions."""

    session: str = Field(description="The id of the session that holds the turn.")


class UserHitsOut(BaseModel):
    hits: list[UserHitOut] = Field(description="The matching turns, best first.")
    sessions: int = Field(
        description=f"How many sessions were searched: at most the user's {MAX_USER_SESSIONS} most recently active."
    )
    incomplete: list[str] = Field(description="The ids of the sessions that were not searched in full.")


class TextOut(BaseModel):
    """One page of a turn's text."""

    seq: int
    role: Role
    text: str
    lines: int = Field(description="How many lines the whole turn has.")
    matches: int | None = Field(description="How often `keyword` occurs, if you gave one.")
    page: int
    next_page: int | None = Field(description="Pass this as `page` to read on. It is null on the last page.")


class ToolsOut(BaseModel):
    tools: list[dict[str, Any]]


async def _filters(
    role: Annotated[list[Role] | None, Query(description="Only turns with this role. Repeat it for several.")] = None,
    since: Annotated[
        str | None, Query(description="Only turns from this ISO 8601 date or time on. The default zone is UTC.")
    ] = None,
    until: Annotated[
        str | None, Query(description="Only turns up to this date or time. A date includes its whole day.")
    ] = None,
) -> Filters:
    start, end = parse_time("since", since, time.min), parse_time("until", until, time.max)
    if start and end and seconds(end) < seconds(start):
        raise InvalidError("bad_range", "until: it is before `since`. Swap them.")
    return Filters(roles=role or (), since=start, until=end)


FiltersDep = Annotated[Filters, Depends(_filters)]


@router.get("/search", summary="Search a session")
async def search_session(
    runtime: RuntimeDep,
    address: AddressDep,
    q: SearchQuery,
    filters: FiltersDep,
    first: FromSeq = 1,
    last: ToSeq = SEQ,
    limit: Limit = 10,
) -> HitsOut:
    """Find the turns that best match a query, by keywords and by meaning. Summarized turns are searched too."""
    if last < first:
        raise InvalidError("bad_range", f"to: {last} is before `from`, {first}. Swap them.")
    session = await runtime.query(sessions.get, address)
    found = await find(runtime, [session], q, replace(filters, first=first, last=last), limit)
    return HitsOut(
        hits=[HitOut(**hit) for hit in await _hit_fields(found)],
        indexed_through=session.indexed_through,
        last_seq=session.last_seq,
        unsearched=[Gap(first=gap[0], to=gap[-1]) for gap in found.unsearched.get(session.id, ())],
    )


@tenant_router.get("/search", summary="Search a user's sessions")
async def search_user(
    runtime: RuntimeDep, tenant: TenantDep, user: User, q: SearchQuery, filters: FiltersDep, limit: Limit = 10
) -> UserHitsOut:
    """Find the turns that best match a query, across the sessions whose policy has this `user`."""
    user_sessions = await runtime.query(search.recent_sessions, tenant, user, MAX_USER_SESSIONS)
    found = await find(runtime, user_sessions, q, filters, limit)
    hits = [UserHitOut(**hit) for hit in await _hit_fields(found)]
    return UserHitsOut(hits=hits, sessions=len(user_sessions), incomplete=list(found.unsearched))


async def _hit_fields(found: Found) -> list[dict[str, Any]]:
    return [
        {**asdict(passage), "session": session.id, "score": round(score, 4), "text": text}
        for (session, passage, score, _), text in zip(found.hits, await found.texts(), strict=True)
    ]


@router.get("/turns/{seq}/text", summary="Read a turn's text")
def read_turn(
    runtime: RuntimeDep,
    address: AddressDep,
    seq: Seq,
    page: Annotated[int, Query(ge=1, le=SEQ, description="The page to return.")] = 1,
    page_chars: Annotated[
        int, Query(ge=MIN_PAGE_CHARS, le=MAX_PAGE_CHARS, description="The most characters on a page.")
    ] = DEFAULT_PAGE_CHARS,
    from_line: Annotated[int | None, Query(ge=1, le=SEQ, description="The first line to read.")] = None,
    to_line: Annotated[int | None, Query(ge=1, le=SEQ, description="The last line to read.")] = None,
    keyword: Annotated[
        str, Query(max_length=MAX_KEYWORD_CHARS, description="Return only the lines with this text, ignoring case.")
    ] = "",
    around: Annotated[
        int, Query(ge=0, le=MAX_LINES_AROUND, description="How many lines to show before and after each match.")
    ] = 1,
) -> TextOut:
    """Return one page of a turn's original text, such as a long tool result that the context shortened.

    You can narrow the text to a range of lines, or to the lines that contain a keyword.
    """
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


@tenant_router.get("/tools", summary="List tool definitions")
async def list_tools(
    _: TenantDep,
    format: Annotated[Format, Query(description="The format to write the definitions in.")] = DEFAULT_FORMAT,
) -> ToolsOut:
    """Return definitions of `foldline_search`, `foldline_expand` and `foldline_pin`.

    Pass them to your provider as `tools`, so that the agent can search its history, read a turn and pin a text.
    """
    return ToolsOut(tools=tool_definitions(format))


@tenant_router.get("/entities", summary="Get a user's entities")
def get_user_entities(runtime: RuntimeDep, tenant: TenantDep, user: User) -> UserEntities:
    """Return the entities of a user's sessions, merged. A later session's value replaces an earlier session's."""
    return entities_of_user(runtime, tenant, user)
