"""What every job does on the way to a new version."""

from collections.abc import Sequence
from typing import NamedTuple

from foldline_core.memory.render import render_memory
from foldline_core.memory.snapshot import Fact, Memory
from foldline_core.store import sessions, usage
from foldline_core.store.versions import Draft, VersionKind
from foldline_core.tokens import counter
from foldline_worker.brief import Brief
from foldline_worker.models.ladder import Models
from foldline_worker.review import sensitive_changes
from foldline_worker.runner import Work


class Finished(NamedTuple):
    """A topic that has ended."""

    first: int
    last: int
    title: str


def settle_spend(work: Work, models: Models) -> None:
    """In a transaction of its own: the calls were paid for even if their version is never published."""
    if models.spent or models.error:
        with work.engine.begin() as connection:
            sessions.set_error(connection, work.session.pk, models.error)
            usage.add_spend(connection, work.session, models.spent)


def draft(
    kind: VersionKind,
    old: Memory,
    new: Memory,
    brief: Brief,
    models: Models,
    *,
    author: str,
    learned: Sequence[Fact] = (),
    retracted: Sequence[Fact] = (),
) -> Draft:
    return Draft(
        kind,
        new,
        render_memory(new, None, counter()),
        author,
        sum(spend.input_tokens for spend in models.spent),
        sum(spend.output_tokens for spend in models.spent),
        learned,
        retracted,
        sensitive_changes(old, new) if brief.policy.review else (),
    )
