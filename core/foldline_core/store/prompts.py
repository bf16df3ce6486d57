"""A session's system prompt. It is the leading system turns until the caller replaces it with a row of `prompts`."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, insert, select

from foldline_core.context.plan import Prompt
from foldline_core.language.tokens import counter
from foldline_core.messages.conversion import read_message
from foldline_core.messages.costs import message_tokens
from foldline_core.messages.intake import same_message
from foldline_core.messages.view import DEFAULT_FORMAT, Format, Raw
from foldline_core.store import sessions, turns
from foldline_core.store.sessions import Session
from foldline_core.store.tables import prompts


class Replacement(NamedTuple):
    """A system prompt that a caller has sent."""

    messages: Sequence[Raw]
    format: Format
    reposted: bool
    """True if it came as the leading messages of a reposted history, and False if in the `system` field."""


def current(connection: Connection, session: Session, at: int | None = None) -> Prompt:
    """Return the current system prompt, or the one that was served at turn `at`."""
    covered = min(session.prompt_turns, at or session.last_seq)
    erased_at = min(session.erased_at, at or session.last_seq)
    queried_at, row = min(session.queried_at, at or session.last_seq), None
    if session.prompt:
        served = prompts.c.number <= session.prompt if at is None else prompts.c.at_seq <= at
        query = select(prompts).where(prompts.c.session == session.pk, served).order_by(prompts.c.number.desc())
        row = connection.execute(query.limit(1)).first()
    if row is None:
        leading = turns.load(connection, session, range(1, covered + 1), digested=False)
        tokens = sum(turn.tokens for turn in leading)
        return Prompt(tuple(turn.message for turn in leading), tokens, covered, since=erased_at, queried_at=queried_at)
    messages = tuple(read_message(raw, row.format) for raw in row.messages)
    tokens = sum(message_tokens(message, counter(session.policy.tokenizer)) for message in messages)
    return Prompt(
        messages,
        tokens,
        covered,
        stands_for_turns=row.reposted,
        since=max(row.at_seq, erased_at),
        queried_at=queried_at,
    )


def replace(connection: Connection, session: Session, new: Replacement, at_seq: int) -> None:
    """Store `new` unless it equals the current prompt. The caller must hold the session's lock."""
    old = [message.raw or {} for message in current(connection, session).messages]
    if len(old) == len(new.messages) and all(map(same_message, old, new.messages)):
        return
    number = session.prompt + 1
    connection.execute(insert(prompts).values(session=session.pk, number=number, at_seq=at_seq, **new._asdict()))
    sessions.change(connection, session.pk, prompt=number)


def restore(connection: Connection, session: Session, holder: Session) -> None:
    """Give the session the prompt that it had when the holder's branch was taken back."""
    row = connection.execute(select(prompts).where(prompts.c.session == holder.pk)).first()
    if row:
        old = Replacement(row.messages, row.format, row.reposted)
    else:
        leading = turns.originals(connection, session.pk, 1, session.prompt_turns)
        format = leading[0].format if leading else DEFAULT_FORMAT
        old = Replacement([turn.message for turn in leading], format, reposted=True)
    replace(connection, session, old, at_seq=session.last_seq)
