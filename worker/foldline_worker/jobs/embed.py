"""The embed job, which gives a session's chunks the chosen embedder's vectors, and the keys of the session's user.

The index job uses only the built-in embedder, so that a slow or failing one never holds up digests and summaries.
"""

from foldline_core.runtime.job_kinds import JobKind
from foldline_core.search.chunks import MAX_CHUNKS_PER_TURN
from foldline_core.store import reindexing, search, sessions
from foldline_core.store.sessions import OvertakenError
from foldline_worker.runtime.runner import DONE, MORE, Next, Work

STEP_CHUNKS = MAX_CHUNKS_PER_TURN + 100
"""This must exceed the chunks of one turn, or a step could not advance."""


def step(work: Work) -> Next:
    session, embedder = work.session, work.embedder
    with work.connect() as connection:
        chunks = (
            reindexing.chunks_from(connection, session.pk, session.stale_from, STEP_CHUNKS)
            if session.stale_from
            else []
        )
    waiting = [chunk for chunk in chunks if chunk.embedder != embedder.name]
    embedded, left = waiting[: work.embeddings_per_step], waiting[work.embeddings_per_step :]
    vectors = embedder.embed([chunk.text for chunk in embedded]) if embedded else None
    keyed = (chunk._replace(user_keys=search.user_keys(session, chunk.terms)) for chunk in chunks)
    rekeyed = [new for old, new in zip(chunks, keyed, strict=True) if new != old]

    with work.engine.begin() as connection:
        sessions.hold(connection, session)
        if vectors is not None:
            reindexing.set_vectors(connection, session.pk, embedded, vectors, embedder.name)
        if rekeyed:
            reindexing.set_user_keys(connection, session.pk, rekeyed)
        now = sessions.hold(connection, session, lock=True)
        if (now.stale_from, now.user_id, now.embedder) != (session.stale_from, session.user_id, session.embedder):
            raise OvertakenError
        stale_from = (
            session.indexed_through + 1 if session.stale_from and now.indexed_through > session.indexed_through else 0
        )
        if left or len(chunks) == STEP_CHUNKS:
            stale_from = (left[0] if left else chunks[-1]).seq
        sessions.change(connection, session.pk, stale_from=stale_from)
        if rekeyed and session.user_id:
            work.owe(connection, JobKind.REMEMBER)
    if stale_from:
        return MORE
    with work.engine.begin() as connection:
        work.wakes += reindexing.start_more(connection, embedder.name)
    return DONE
