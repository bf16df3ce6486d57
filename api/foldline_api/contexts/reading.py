"""Finding the fold that stands for a room, or making and storing the next one."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection, Engine

from foldline_api.contexts.standing import Standing, still_stands
from foldline_core.context.folding import make_fold
from foldline_core.context.serve import Style
from foldline_core.context.window import ROOMS_LOADED
from foldline_core.shorten import BIG_TURN_TOKENS
from foldline_core.store import folds, material, prompts, sessions, turns, versions
from foldline_core.store.database import snapshot
from foldline_core.store.folds import StoredFold
from foldline_core.store.sessions import OvertakenError, Session


@dataclass(frozen=True)
class Look:
    """A read that stores nothing: with this version, or as it was served at this turn."""

    version: int | None = None
    at: int | None = None


def read(engine: Engine, seen: Session, room: int, style: Style, look: Look | None) -> Standing:
    """Raises OvertakenError if the policy has changed since `seen`, or another reader has stored a fold first."""
    with snapshot(engine) as connection:
        session = sessions.by_pk(connection, seen.pk)
        if session is None or (session.policy_json, session.epoch) != (seen.policy_json, seen.epoch):
            raise OvertakenError
        at = look.at if look else None
        last_seq = at or session.last_seq
        prompt = prompts.current(connection, session, at)
        posted = _total_at(connection, session, last_seq)
        stored = folds.latest(connection, session.pk, room, last_seq)
        if stored and (still_stands(stored, session) if look is None else look.version is None):
            standing = _resume(connection, Standing(session, room, style, prompt, stored, {}, last_seq, posted))
            if standing and standing.fits():
                return standing
        if look and look.version is not None:
            version = look.version
        else:
            version = versions.head_at(connection, session.pk, at) if at else session.version
        # A change of pins, policy or memory asks for a fresh choice, and has cost the reader its cache anyway.
        is_continued = stored and stored.revision == session.revision and not (look and look.version is not None)
        marks = stored.fold.marks if stored and is_continued else ()
        found = material.load(connection, session, prompt, room, version, last_seq, marks)

    fold = make_fold(found, room, style)
    loaded = {turn.seq: turn for turn in (*found.earlier, *found.recent)}
    kept = {seq: loaded[seq] for seq in fold.verbatim_seqs()}
    standing = Standing(session, room, style, prompt, StoredFold(0, session.revision, fold), kept, last_seq, posted)
    if look:
        return standing
    with engine.begin() as connection:
        stored = folds.store(connection, session, room, fold, after=stored)
    return replace(standing, stored=stored, session=session._replace(folds_made=stored.number))


def _resume(connection: Connection, bare: Standing) -> Standing | None:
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
