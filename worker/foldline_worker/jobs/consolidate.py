"""The consolidate job: once a session has gone quiet, the strong tier rewrites its notes on the user."""

from foldline_core.longterm.notes import Sourced
from foldline_core.store import sessions, user_notes
from foldline_core.store.sessions import OvertakenError
from foldline_worker.runtime.runner import DONE, Next, Work
from foldline_worker.runtime.spending import open_models, settle_spend
from foldline_worker.scheduling import triggers
from foldline_worker.summarizers.model.consolidating import consolidate


def step(work: Work) -> Next:
    session = work.session
    if not (session.policy.remember and session.user_id) or session.consolidated_through >= session.indexed_through:
        return DONE
    if session.compact_through <= session.consolidated_through and (idle := triggers.idle(session)) < triggers.QUIET:
        return Next(again_in=triggers.QUIET - idle)
    with work.connect() as connection:
        models = open_models(connection, work)
        stored = user_notes.of_session(connection, session.pk)
        others = user_notes.candidates(connection, session)
    own = [Sourced(note, session.pk, session.id) for note, _ in stored]
    new = [
        each
        for each, (note, done) in zip(own, stored, strict=True)
        if not done and note.item.note.seq > session.consolidated_through
    ]
    earlier = [*others, *(each for each, (_, done) in zip(own, stored, strict=True) if done)]
    written = consolidate(models, new, earlier) if new and models.offered else []
    settle_spend(work, models)
    if models.outage or models.capped:
        return Next(again_in=triggers.retry_pause(session))

    with work.engine.begin() as connection:
        now = sessions.hold(connection, session, lock=True)
        if (now.revision, now.consolidated_through) != (session.revision, session.consolidated_through):
            raise OvertakenError
        for note, replaced in written:
            user_notes.put(connection, now, note, replacing=[(each.session_pk, each.note.id) for each in replaced])
        sessions.change(connection, now.pk, consolidated_through=session.indexed_through)
    return DONE
