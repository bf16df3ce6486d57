"""Finding the fold that stands for a room, or making and storing the next one."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection, Engine

from foldline_api.runtime.context_cache import LoadedFold, is_current
from foldline_core.context.folding import make_fold
from foldline_core.context.serve import Style
from foldline_core.context.window import ROOMS_LOADED
from foldline_core.messages.shortening import BIG_TURN_TOKENS
from foldline_core.store import folds, material, prompts, sessions, turns, versions
from foldline_core.store.database import snapshot
from foldline_core.store.folds import StoredFold
from foldline_core.store.sessions import OvertakenError, Session


@dataclass(frozen=True)
class Preview:
    """A read that stores nothing: with this version, or as it was served at this turn."""

    version: int | None = None
    at: int | None = None


def load_or_make_fold(engine: Engine, seen: Session, room: int, style: Style, preview: Preview | None) -> LoadedFold:
    """Raises OvertakenError if the policy has changed since `seen`, or another reader has stored a fold first."""
    with snapshot(engine) as connection:
        session = sessions.by_pk(connection, seen.pk)
        if session is None or (session.policy_json, session.epoch) != (seen.policy_json, seen.epoch):
            raise OvertakenError
        at = preview.at if preview else None
        last_seq = at or session.last_seq
        prompt = prompts.current(connection, session, at)
        posted = _total_at(connection, session, last_seq)
        stored = folds.latest(connection, session.pk, room, last_seq)
        if stored and (is_current(stored, session) if preview is None else preview.version is None):
            loaded = _resume(connection, LoadedFold(session, room, style, prompt, stored, {}, last_seq, posted))
            if loaded and loaded.fits():
                return loaded
        if preview and preview.version is not None:
            version = preview.version
        else:
            version = versions.head_at(connection, session.pk, at) if at else session.version
        # A change of pins, policy or memory asks for a fresh choice, and has cost the reader its cache anyway.
        is_continued = stored and stored.revision == session.revision and not (preview and preview.version is not None)
        marks = stored.fold.marks if stored and is_continued else ()
        found = material.load(connection, session, prompt, room, version, last_seq, marks)

    fold = make_fold(found, room, style)
    by_seq = {turn.seq: turn for turn in (*found.earlier, *found.recent)}
    kept = {seq: by_seq[seq] for seq in fold.verbatim_seqs()}
    loaded = LoadedFold(session, room, style, prompt, StoredFold(0, session.revision, fold), kept, last_seq, posted)
    if preview:
        return loaded
    with engine.begin() as connection:
        stored = folds.store(connection, session, room, fold, after=stored)
    return replace(loaded, stored=stored, session=session._replace(folds_made=stored.number))


def _resume(connection: Connection, bare: LoadedFold) -> LoadedFold | None:
    """With its turns loaded, unless they are plainly too many."""
    fold, prompt = bare.stored.fold, bare.prompt
    grown = bare.posted_tokens - _total_at(connection, bare.session, max(fold.at_seq, prompt.turns))
    if grown > max(bare.room * ROOMS_LOADED, BIG_TURN_TOKENS):
        return None
    seqs = [seq for seq in (*fold.verbatim_seqs(), *range(fold.at_seq + 1, bare.last_seq + 1)) if seq > prompt.turns]
    return replace(bare, turns={turn.seq: turn for turn in turns.load(connection, bare.session, seqs, digested=False)})


def _total_at(connection: Connection, session: Session, seq: int) -> int:
    if seq == session.last_seq:
        return session.total_tokens
    return sum(turn.total_tokens for turn in turns.outline(connection, session.pk, seq, seq))
