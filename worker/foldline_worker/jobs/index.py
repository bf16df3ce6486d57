"""The index job, which needs no model: digests, search chunks and topic shifts."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from foldline_core.digests.digest import Digest
from foldline_core.digests.make import make_digest
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Call, Result, Text
from foldline_core.runtime.job_kinds import JobKind
from foldline_core.search.chunks import prepare_chunks
from foldline_core.search.embedding import ENGLISH
from foldline_core.store import corrections, jobs, reindexing, search, sessions, topics, turns
from foldline_core.store.sessions import OvertakenError, Session
from foldline_core.store.topics import Start
from foldline_worker.jobs.remember import MID_WORK_PAUSE
from foldline_worker.runtime.runner import DONE, MORE, Next, Work
from foldline_worker.scheduling import triggers
from foldline_worker.scheduling.spans import next_span
from foldline_worker.topics.shifts import LOOKAHEAD, LOOKBACK, find_shifts
from foldline_worker.topics.titles import title

STEP_TURNS = 250
STEP_TOKENS = 100_000
REQUEST_CHARS = 8_000
COMMAND_CHARS = 300


def step(work: Work) -> Next:
    session = work.session
    with work.connect() as connection:
        first = session.indexed_through + 1
        span = next_span(
            connection,
            session,
            first,
            session.last_seq,
            most_turns=STEP_TURNS,
            most_tokens=STEP_TOKENS,
            whole_groups=False,
        )
        last = span.stop - 1
        judged = _to_judge(session, last)
        # Earlier turns supply the span's calls, request and topic. Their clipped forms are enough for that.
        reach = min(judged.start - LOOKBACK, turns.group_start(connection, session.pk, first))
        seen = turns.load(connection, session, range(max(1, reach), span.stop), digested=False, whole_from=first)
        asked = [turn.seq for turn in turns.of_kind(connection, session.pk, "request", 1, reach - 1, limit=1)]
        before = turns.load(connection, session, asked, digested=False, whole_up_to=0)
        topic_start = topics.open_at(connection, session.pk, judged.start - 1)

    new = [turn for turn in seen if turn.seq >= first]
    digests = list(digests_of([*before, *seen], first))
    chunks = prepare_chunks(new)
    starts = _topic_starts(seen, judged, topic_start, session) if new or judged else []

    with work.engine.begin() as connection:
        now = sessions.hold(connection, session)
        if (now.indexed_through, now.topics_through) != (session.indexed_through, session.topics_through):
            raise OvertakenError
        turns.add_digests(connection, session.pk, digests)
        search.insert_chunks(connection, session, chunks)
        topics.add(connection, session.pk, starts)
        if session.epoch and corrections.carry_over(connection, session.pk, span):
            sessions.end_folds(connection, session.pk)
        now = sessions.change(
            connection, session.pk, indexed_through=last, topics_through=max(judged.stop - 1, now.topics_through)
        )
        if first == 1:
            now = sessions.change(connection, session.pk, embedder=work.embedder.name)
        if chunks and (work.embedder is not ENGLISH or now.user_id != session.user_id):
            work.wakes += reindexing.mark_stale(connection, now, first)
        if now.user_id and last == session.last_seq:
            _owe_remembering(work, connection, new)
        compacting = now.compact_through == now.last_seq == last
        if compacting or triggers.summary_is_owed(connection, now, work.brief):
            work.owe(connection, JobKind.SUMMARIZE)
    return MORE if last < session.last_seq else DONE


def _owe_remembering(work: Work, connection: Connection, new: Sequence[Turn]) -> None:
    if new and all(turn.kind != "request" and (turn.message.calls or turn.kind == "output") for turn in new):
        jobs.defer(connection, work.session.pk, JobKind.REMEMBER, MID_WORK_PAUSE)
    else:
        work.owe(connection, JobKind.REMEMBER)


def digests_of(seen: Sequence[Turn], first: int) -> Iterator[tuple[int, dict[int, Digest]]]:
    """Yield the number and the digests of each turn from `first` on. Earlier turns supply requests and calls."""
    request, calls, command = "", dict[str, Call](), None
    for turn in seen:
        calls |= {call.id: call for call in turn.message.calls}
        made = {
            i: make_digest(
                part.text, request=request, call=calls.get(part.call_id) if isinstance(part, Result) else command
            )
            for i, part in enumerate(turn.message.parts if turn.seq >= first else ())
            if (isinstance(part, Result) and part.text) or (isinstance(part, Text) and turn.kind == "output")
        }
        if made:
            yield turn.seq, made
        if turn.kind == "request":
            request = turn.message.text[:REQUEST_CHARS]
        elif turn.kind == "reply":
            # An agent without tool calls ends its reply with the command to run.
            command = Call("", "", turn.message.text[-COMMAND_CHARS:])


def _to_judge(session: Session, last: int) -> range:
    """Return the turns to check for a topic shift: those with a few turns after them, or all after a compact."""
    compacting = session.compact_through == last
    return range(session.topics_through + 1, (last if compacting else last - LOOKAHEAD) + 1)


def _topic_starts(seen: Sequence[Turn], judged: range, topic_start: int, session: Session) -> list[Start]:
    last = seen[-1].seq

    def start(first: int, *, opening: int, probability: float, starts: bool, doubtful: bool) -> Start:
        through = min(last, opening + LOOKAHEAD)
        named = title([turn for turn in seen if opening <= turn.seq <= through])
        return Start(first, named, probability, starts, doubtful, through)

    found = []
    if session.topics_through <= session.prompt_turns and last > session.prompt_turns:
        found.append(start(1, opening=session.prompt_turns + 1, probability=1, starts=True, doubtful=False))
    if judged:
        shifts = find_shifts(seen, first=judged.start, last=judged.stop - 1, topic_start=topic_start)
        found += [
            start(
                shift.seq,
                opening=shift.seq,
                probability=shift.probability,
                starts=shift.likely,
                doubtful=shift.doubtful,
            )
            for shift in shifts
            if shift.seq > session.prompt_turns + 1
        ]
    return found
