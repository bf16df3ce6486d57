"""Merges the facts that a model found into a memory."""

from collections.abc import Iterable

from msgspec.structs import replace

from foldline_core.language.secrets import scrub
from foldline_core.language.values import mentions
from foldline_core.memory.current import CurrentFacts
from foldline_core.memory.snapshot import Fact, Memory, Topic


def merge_facts(memory: Memory, facts: Iterable[Fact]) -> Memory:
    """Add the facts, with secrets masked. A newer value supersedes the older one with the same owner and label."""
    cleaned = (replace(f, label=scrub(f.label), value=scrub(f.value), owner=scrub(f.owner)) for f in facts)
    new = sorted((fact for fact in cleaned if fact.value.strip()), key=lambda fact: fact.seq)
    if not new:
        return memory
    current = CurrentFacts(memory.facts)
    for fact in new:
        current.add(fact)
    stale = [old for old, successor in current.displaced if not successor.done]
    topics = tuple(replace(topic, title=_title_without(topic, stale)) for topic in memory.topics)
    return replace(memory, facts=current.facts(), topics=topics)


def _title_without(topic: Topic, stale: Iterable[Fact]) -> str:
    """Return the topic's title with any superseded value replaced by an ellipsis, so that it cannot mislead."""
    title = topic.title
    for fact in stale:
        if topic.first <= fact.seq <= topic.last and mentions(title, fact.value):
            title = title.replace(fact.value, "…")
    return title
