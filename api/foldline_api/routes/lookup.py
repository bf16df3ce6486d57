"""The route by which an agent's search tool reaches beyond its own session."""

import asyncio
from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from foldline_api.operations import sources
from foldline_api.runtime.resources import Runtime
from foldline_api.web.routing import AddressDep, Limit, RuntimeDep, SearchQuery, session_router
from foldline_core.errors import InvalidError
from foldline_core.language.terms import key_terms
from foldline_core.search.tools import Scope
from foldline_core.store import sessions, user_notes
from foldline_core.store.sessions import Session

router = session_router("search")


class LinesOut(BaseModel):
    lines: list[str] = Field(description="The best lines first, each after its source and its day.")


@router.get("/lookup", summary="Search beyond a session")
async def look_up(
    runtime: RuntimeDep,
    address: AddressDep,
    q: SearchQuery,
    scope: Annotated[
        Scope, Query(description="The user's other sessions, their notes or graph, or the knowledge bases.")
    ],
    limit: Limit = 10,
) -> LinesOut:
    """Search what the session's `user` and `knowledge` give it access to."""
    session = await runtime.query(sessions.get, address)
    field = "knowledge" if scope == "knowledge" else "user"
    if not getattr(session.policy, field):
        raise InvalidError(
            "invalid_request", f"scope: this session's policy names no `{field}`, so there is nothing to search."
        )
    return LinesOut(lines=(await _lines(runtime, session, scope, q, limit))[:limit])


async def _lines(runtime: Runtime, session: Session, scope: Scope, text: str, limit: int) -> list[str]:
    match scope:
        case "notes":
            notes, asked = await runtime.query(user_notes.candidates, session), key_terms(text)
            await asyncio.to_thread(
                notes.sort, key=lambda each: (len(asked & key_terms(each.note.text)), each.note.rank)
            )
            return [each.line for each in reversed(notes)]
        case "knowledge":
            pool = await sources.from_knowledge(runtime, session, text, limit)
        case "graph":
            pool = await sources.from_graph(runtime, session, text)
        case "conversations":
            pool = await sources.from_turns(
                runtime, session, await sources.other_sessions(runtime, session, text), text
            )
    return [offer.loan.text for offer in pool.offers]
