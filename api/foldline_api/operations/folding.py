"""Loading the current fold for a room (a budget less its reserve and margin), or making and storing the next one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import msgspec
from sqlalchemy import Connection, Engine

from foldline_api.runtime.context_cache import LoadedFold, encode, is_current
from foldline_core.context.folding import Folded, NoRoomError, make_fold
from foldline_core.context.inserts import ABOUT_THE_USER, USER_HEADING, Insert, Loan
from foldline_core.context.media_limits import MOST_BYTES
from foldline_core.context.plan import Material
from foldline_core.context.serve import Style
from foldline_core.context.window import ROOMS_LOADED
from foldline_core.language.tokens import Count
from foldline_core.longterm.notes import Sourced, choose
from foldline_core.messages.shortening import BIG_TURN_TOKENS
from foldline_core.store import folds, inserts, material, prompts, sessions, turns, user_notes, versions
from foldline_core.store.database import snapshot
from foldline_core.store.folds import StoredFold
from foldline_core.store.inserts import FoldKey
from foldline_core.store.sessions import OvertakenError, Session

# The notes on the user take at most this share of what the system prompt leaves, and this many tokens. Set by hand.
USER_SHARE, USER_TOKENS = 0.2, 2_000


@dataclass(frozen=True)
class Preview:
    """A read that stores nothing.

    It uses a chosen `version`, or shows the session as it was `at` a turn, or with neither shows what a read gets now.
    """

    version: int | None = None
    at: int | None = None


def load_or_make_fold(
    engine: Engine, seen: Session, room: int, style: Style, preview: Preview | None, *, ended: int = 0
) -> LoadedFold:
    """Return the stored fold if it is still usable, or else a new one, which is stored unless this is a preview.

    `ended` is the number of a fold that the caller knows to be unusable. Raises OvertakenError if the session's policy
    or epoch differs from `seen`, or another reader stores a fold first.
    """
    at = preview.at if preview else None
    version = preview.version if preview else None
    with snapshot(engine) as connection:
        session = sessions.by_pk(connection, seen.pk)
        if session is None or (session.policy_json, session.epoch) != (seen.policy_json, seen.epoch):
            raise OvertakenError
        last_seq = at or session.last_seq
        prompt = prompts.current(connection, session, at)
        posted_tokens = _tokens_through(connection, session, last_seq)
        loaded_fold = partial(
            LoadedFold,
            session=session,
            room=room,
            style=style,
            prompt=prompt,
            last_seq=last_seq,
            posted_tokens=posted_tokens,
        )

        # A preview of a chosen version always starts from scratch.
        previous = folds.latest(connection, session.pk, room, last_seq) if version is None else None
        # A preview of a past turn uses the fold of that time, even if it has since become outdated.
        if previous and previous.number != ended and (at or is_current(previous, session)):
            loaded = _with_turns(connection, loaded_fold(stored=previous, turns={}))
            if loaded and loaded.can_be_served():
                return loaded

        if version is None:
            version = versions.head_at(connection, session.pk, at) if at else session.version
        # A new fold repeats the previous fold's memory lines where it can, to keep the reader's prompt cache. After
        # a change of pins, policy or memory that cache is lost anyway, so the lines are chosen afresh.
        marks = previous.fold.marks if previous and previous.revision == session.revision else ()
        found = material.load(connection, session, prompt, room=room, version=version, last_seq=last_seq, marks=marks)
        notes = user_notes.candidates(connection, session) if session.policy.remember and session.user_id else []
        lenders = sessions.by_pks(connection, {each.session_pk for each in notes}) if notes else []
        had_inserts = previous is not None and (
            previous.fold.after_inserts or inserts.any_lines(connection, FoldKey(session.pk, room, previous.number))
        )

    extra = session.policy.room_for_prompt(prompt.tokens)
    about_user = _about_the_user(notes, room + extra - prompt.tokens, last_seq, style.count)
    try:
        (fold, context), about_user = _fold_behind(about_user, found, room + extra, style)
    except NoRoomError as error:
        raise NoRoomError(error.least - extra) from None
    fold = msgspec.structs.replace(fold, after_inserts=had_inserts or bool(about_user.loans))
    if about_user.loans:
        loaded_fold = partial(loaded_fold, inserts=[about_user])
    elif not (fold.whole and had_inserts):
        loaded_fold = partial(loaded_fold, extension=encode(context))
    by_seq = {turn.seq: turn for turn in (*found.earlier, *found.recent)}
    verbatim = {seq: by_seq[seq] for seq in fold.verbatim_seqs()}
    if preview:
        return loaded_fold(stored=StoredFold(number=0, revision=session.revision, fold=fold), turns=verbatim)
    with engine.begin() as connection:
        stored = folds.store(connection, session, room, fold, after=previous)
        if about_user.loans:
            lent = {loan.source for loan in about_user.loans}
            key = FoldKey(session.pk, room, stored.number)
            inserts.store(connection, key, about_user, [each for each in lenders if each.pk in lent])
    return loaded_fold(stored=stored, turns=verbatim, session=session._replace(folds_made=stored.number))


def _about_the_user(notes: Sequence[Sourced], free: int, at_seq: int, count: Count) -> Insert:
    allowance = min(USER_TOKENS, int(free * USER_SHARE)) - count(USER_HEADING)
    loans = [
        Loan(each.line, each.session_pk, each.note.item.note.seq)
        for each in (choose(notes, allowance, count) if notes else ())
    ]
    return Insert(ABOUT_THE_USER, at_seq, 0, loans).counted(count)


def _fold_behind(insert: Insert, found: Material, limit: int, style: Style) -> tuple[Folded, Insert]:
    """Make a fold in the room that the insert leaves. If that is too little, the insert is left out."""
    if insert.loans:
        with suppress(NoRoomError):
            return make_fold(found, limit - insert.tokens, style), insert
    return make_fold(found, limit, style), insert._replace(loans=(), tokens=0)


def _with_turns(connection: Connection, empty: LoadedFold) -> LoadedFold | None:
    """Load the turns that a stored fold serves.

    Return None, without loading any, if they are far too big to fit, or if an insert has lost a line with its source.
    """
    fold, prompt, session = empty.stored.fold, empty.prompt, empty.session
    tokens_since_fold = empty.posted_tokens - _tokens_through(connection, session, max(fold.at_seq, prompt.turns))
    if tokens_since_fold > max(empty.room * ROOMS_LOADED, BIG_TURN_TOKENS):
        return None
    if turns.heavy_through(connection, session.pk, fold.at_seq + 1, empty.last_seq, 2 * MOST_BYTES):
        return None
    stored = inserts.load(connection, empty.key, 0, empty.last_seq)
    if not stored.is_whole:
        return None
    empty = replace(empty, inserts=[each.counted(empty.style.count) for each in stored.inserts])
    served = (*fold.verbatim_seqs(), *range(fold.at_seq + 1, empty.last_seq + 1))
    loaded = turns.load(connection, session, [seq for seq in served if seq > prompt.turns], digested=False)
    return replace(empty, turns={turn.seq: turn for turn in loaded})


def _tokens_through(connection: Connection, session: Session, seq: int) -> int:
    """Return the total tokens of the turns from the first through `seq`."""
    if seq == session.last_seq:
        return session.total_tokens
    return sum(turn.total_tokens for turn in turns.outline(connection, session.pk, seq, seq))
