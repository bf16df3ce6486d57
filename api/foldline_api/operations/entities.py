"""Listing the entities found in one session, or in all of a user's sessions."""

from foldline_api.operations.search import MAX_USER_SESSIONS
from foldline_api.runtime.resources import Runtime
from foldline_core.memory.entities import Entities, entities
from foldline_core.search.user_entities import UserEntities, user_entities
from foldline_core.store import search, sessions, versions
from foldline_core.store.sessions import Address

# One request reads the facts of at most this many of the newest versions. The limits were set by hand to bound a
# request's work; facts that only older versions learned are left out.
MAX_SESSION_VERSIONS = 2_000
MAX_USER_VERSIONS = 4_000


def entities_of_session(runtime: Runtime, address: Address) -> Entities:
    with runtime.engine.connect() as connection:
        session = sessions.get(connection, address)
        history = versions.corrected_fact_history(connection, session.pk, newest=MAX_SESSION_VERSIONS)
    return entities(history)


def entities_of_user(runtime: Runtime, tenant: str, user: str) -> UserEntities:
    """Merge the entities of the user's most recently active sessions."""
    with runtime.snapshot() as connection:
        oldest_first = search.recent_sessions(connection, tenant, user, MAX_USER_SESSIONS)[::-1]
        versions_each = MAX_USER_VERSIONS // max(1, len(oldest_first))
        histories = {
            session.id: versions.corrected_fact_history(connection, session.pk, newest=versions_each)
            for session in oldest_first
        }
    return user_entities(histories)
