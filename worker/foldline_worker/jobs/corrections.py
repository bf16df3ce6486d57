"""What later turns corrected, which a model that reads earlier ones cannot know."""

from sqlalchemy import Connection

from foldline_core.memory.current import CurrentFacts
from foldline_core.memory.snapshot import Fact
from foldline_core.store import versions

RECENT_VERSIONS = 100

Corrections = list[tuple[Fact, Fact]]


def corrections(connection: Connection, pk: int) -> Corrections:
    """Each recent fact that was superseded, with its successor."""
    current = CurrentFacts()
    for fact in versions.record(connection, pk, newest=RECENT_VERSIONS):
        current.add(fact)
    return current.displaced
