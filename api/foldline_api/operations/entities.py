"""The entities that one session, or all of a user's sessions, have learned of."""

from foldline_api.operations.search import MAX_USER_SESSIONS
from foldline_api.runtime.resources import Runtime
from foldline_core.memory.entities import Entities, entities
from foldline_core.search.user_entities import UserEntities, user_entities
from foldline_core.store import search, sessions, versions
from foldline_core.store.sessions import Address

# Facts are read from only this many of the newest versions, which bounds the work of one request.
SESSION_VERSIONS = 2_000
USER_VERSIONS = 4_000


def entities_of_session(runtime: Runtime, address: Address) -> Entities:
    with runtime.engine.connect() as connection:
        return entities(
            versions.fact_history(connection, sessions.get(connection, address).pk, newest=SESSION_VERSIONS)
        )


def entities_of_user(runtime: Runtime, tenant: str, user: str) -> UserEntities:
    with runtime.snapshot() as connection:
        oldest_first = search.recent_sessions(connection, tenant, user, MAX_USER_SESSIONS)[::-1]
        share = USER_VERSIONS // max(1, len(oldest_first))
        histories = {each.id: versions.fact_history(connection, each.pk, newest=share) for each in oldest_first}
    return user_entities(histories)
