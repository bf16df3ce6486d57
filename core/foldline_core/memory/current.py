"""Which value of a fact is the current one."""

from collections.abc import Iterable
from functools import lru_cache

from foldline_core.memory.snapshot import LOCAL, Fact

_EXACT_KINDS = ("id", "path", "amount", "date")
FactKey = tuple[str, str]


def fact_key(fact: Fact) -> FactKey:
    """Facts in one slot answer the same question. Each action is its own question."""
    if fact.kind == "action":
        return fact.owner.casefold(), f"\0{fact.value.casefold()}"
    return fact.owner.casefold(), label_key(fact.label)


@lru_cache(maxsize=4_096)
def label_key(label: str) -> str:
    return label.casefold().replace("_", " ")


class CurrentFacts:
    """Applies facts in the order learned, and keeps what they displaced."""

    def __init__(self, held: Iterable[Fact] = ()) -> None:
        self._by_key: dict[FactKey, dict[str, Fact]] = {}
        self.displaced: list[tuple[Fact, Fact]] = []
        """Each old fact with the one that superseded or finished it."""
        for fact in held:
            self._by_key.setdefault(fact_key(fact), {})[_identity(fact)] = fact

    def add(self, fact: Fact) -> None:
        values = self._by_key.setdefault(fact_key(fact), {})
        value = _identity(fact)
        if same := values.get(value):
            if _outranks(same, fact) or (fact.author != LOCAL and same.author == LOCAL and not fact.done):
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
        """In turn order."""
        held = (fact for values in self._by_key.values() for fact in values.values())
        return tuple(sorted(held, key=lambda fact: fact.seq))


def _identity(fact: Fact) -> str:
    """The same value in another sentence may be of something else."""
    return f"{fact.value.casefold()}\0{fact.sentence}"


def _outranks(held: Fact, new: Fact) -> bool:
    if held.seq != new.seq:
        return held.seq > new.seq
    return held.author == LOCAL and new.author != LOCAL and held.kind in _EXACT_KINDS
