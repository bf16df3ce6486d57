"""Works out the current value of each fact, from the facts in the order in which they were learned."""

from collections.abc import Iterable
from functools import lru_cache

from foldline_core.memory.snapshot import LOCAL, Fact

_EXACT_KINDS = ("id", "path", "amount", "date")
"""The kinds of value that code finds more reliably than a model does."""
FactKey = tuple[str, str]


def fact_key(fact: Fact) -> FactKey:
    """Return the key that facts share if one can supersede another: their owner and label.

    An action is keyed by its value instead, because one pending action does not replace another.
    """
    if fact.kind == "action":
        return fact.owner.casefold(), f"\0{fact.value.casefold()}"
    return fact.owner.casefold(), label_key(fact.label)


@lru_cache(maxsize=4_096)
def label_key(label: str) -> str:
    return label.casefold().replace("_", " ")


class CurrentFacts:
    """The current facts. Add new ones in the order in which they were learned."""

    def __init__(self, held: Iterable[Fact] = ()) -> None:
        self._by_key: dict[FactKey, dict[str, Fact]] = {}
        self.displaced: list[tuple[Fact, Fact]] = []
        """Each fact that is no longer current, paired with the one that superseded or finished it."""
        for fact in held:
            self._by_key.setdefault(fact_key(fact), {})[_identity(fact)] = fact

    def add(self, fact: Fact) -> None:
        """Add a fact, which may repeat, supersede or finish a current one. An outranked fact is ignored."""
        values = self._by_key.setdefault(fact_key(fact), {})
        value = _identity(fact)
        if same := values.get(value):
            model_repeats_code = fact.author != LOCAL and same.author == LOCAL and not fact.done
            if _outranks(same, fact) or model_repeats_code:
                return
            del values[value]
            if fact.done:
                self.displaced.append((same, fact))
        elif values and not fact.many:
            latest = max(reversed(values.values()), key=lambda held: held.seq)
            if _outranks(latest, fact):
                return
            self.displaced.append((values.pop(_identity(latest)), fact))
        if not fact.done:
            values[value] = fact

    def facts(self) -> tuple[Fact, ...]:
        """Return the current facts in turn order."""
        held = (fact for values in self._by_key.values() for fact in values.values())
        return tuple(sorted(held, key=lambda fact: fact.seq))


def _identity(fact: Fact) -> str:
    """Tell apart the values under one key. The same value in another sentence may describe something else."""
    return f"{fact.value.casefold()}\0{fact.sentence}"


def _outranks(held: Fact, new: Fact) -> bool:
    """Return whether `held` beats `new`. The later turn wins; within one turn, code wins for exact values."""
    if held.seq != new.seq:
        return held.seq > new.seq
    return held.author == LOCAL and new.author != LOCAL and held.kind in _EXACT_KINDS
