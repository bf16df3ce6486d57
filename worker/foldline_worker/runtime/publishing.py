"""What every job does on the way to a new version."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from foldline_core.memory.render import whole_text
from foldline_core.memory.snapshot import LOCAL, Fact, Memory
from foldline_core.store import sessions, versions
from foldline_core.store.sessions import OvertakenError, Session
from foldline_core.store.versions import Draft, VersionKind
from foldline_worker.audit.review import sensitive_changes
from foldline_worker.llm.escalation import Models
from foldline_worker.runtime.runner import Work
from foldline_worker.summarizers.archives import bound
from foldline_worker.summarizers.brief import Brief

ATTEMPTS = 50


class Change(NamedTuple):
    kind: VersionKind
    memory: Memory
    """Of any size: it is cut to the ceiling here."""
    author: str = LOCAL
    learned: Sequence[Fact] = ()
    retracted: Sequence[Fact] = ()


def publish(
    work: Work,
    models: Models,
    change: Callable[[Memory], Change | None],
    then: Callable[[Connection, Session, int], None] = lambda *_: None,
) -> None:
    """Applies `change` to the newest head, again if another job moves it first, so that no paid answer is lost.

    `then` runs in the same transaction, with the locked session as it was and the new version's number, 0 for none.
    """
    for _ in range(ATTEMPTS):
        with work.connect() as connection:
            head = sessions.hold(connection, work.session)
            old = versions.memory(connection, head.pk, head.version)
        made = change(old)
        draft = made and _draft(old, made, work.brief, models)
        with work.engine.begin() as connection:
            now = sessions.hold(connection, head, lock=True)
            if draft and now.version != head.version:
                continue
            then(connection, now, versions.publish(connection, now, draft).versions_made if draft else 0)
            return
    raise OvertakenError


def _draft(old: Memory, change: Change, brief: Brief, models: Models) -> Draft | None:
    new = bound(change.memory, brief)
    if new == old:
        return None
    return Draft(
        change.kind,
        new,
        whole_text(new),
        change.author,
        models.input_tokens,
        models.output_tokens,
        change.learned,
        change.retracted,
        sensitive_changes(old, new) if brief.policy.review else (),
    )
