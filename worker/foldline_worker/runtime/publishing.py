"""Publishes a job's change to the memory as a new version."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from foldline_core.memory.render import whole_text
from foldline_core.memory.snapshot import LOCAL, Fact, Memory
from foldline_core.runtime.job_kinds import JobKind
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
    """The changed memory. It may be any size, since publishing cuts it to the ceiling."""
    author: str = LOCAL
    learned: Sequence[Fact] = ()
    retracted: Sequence[Fact] = ()


def publish(
    work: Work,
    models: Models,
    change: Callable[[Memory], Change | None],
    then: Callable[[Connection, Session, int], None] = lambda *_: None,
) -> None:
    """Apply `change` to the current memory and publish the result.

    If another job publishes first, `change` is applied again to the newer memory, so that a model's paid answer is not
    lost. `then` runs in the publishing transaction. It gets the locked session as it was before, and the new version's
    number, or 0 if nothing changed.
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
            if draft and now.user_id:
                work.owe(connection, JobKind.REMEMBER)
            return
    raise OvertakenError


def _draft(old: Memory, change: Change, brief: Brief, models: Models) -> Draft | None:
    new = bound(change.memory, brief)
    if new == old:
        return None
    return Draft(
        kind=change.kind,
        memory=new,
        text=whole_text(new),
        author=change.author,
        input_tokens=models.input_tokens,
        output_tokens=models.output_tokens,
        learned=change.learned,
        retracted=change.retracted,
        reasons=sensitive_changes(old, new) if brief.policy.review else (),
    )
