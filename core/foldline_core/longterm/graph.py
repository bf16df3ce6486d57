"""The graph of a user's entities: which facts are its statements, which names are one thing, and when each held."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from foldline_core.language.everyday import everyday_terms
from foldline_core.language.terms import terms
from foldline_core.memory.current import label_key
from foldline_core.memory.snapshot import LOCAL, Fact

NAME_WORDS = 4
"""The most words in a name that a request is searched for."""
MOST_NAMES = 400

_WORD = re.compile(r"\w+(?:[-.@]\w+)*")
_ID_SUFFIX = re.compile(r" ?(?:ids?|numbers?)$")


class Statement(NamedTuple):
    """A fact about an entity, with where and when it was stated."""

    fact: Fact
    said_at: datetime
    session_pk: int
    session_id: str


class Edge(NamedTuple):
    """An attribute or a relation, for the time that it held. `subject` and `object` are keys of entities."""

    subject: str
    object: str | None
    first: Statement
    until: datetime | None

    def holds_at(self, moment: datetime) -> bool:
        return self.first.said_at <= moment and (self.until is None or moment < self.until)


class Node(NamedTuple):
    name: str
    kind: str
    aliases: tuple[str, ...] = ()


class Graph(NamedTuple):
    nodes: dict[str, Node]
    edges: list[Edge]
    merged: dict[str, str]
    """For each key that is another name of an entity, that entity's key."""


def is_statement(fact: Fact) -> bool:
    """Return whether a fact is about an entity. One from a result with no id is owned by its call, which is not one."""
    return bool(fact.owner and (fact.owner_kind or fact.author != LOCAL)) and fact.kind not in ("intent", "action")


def entity_key(name: str, kind: str = "") -> str:
    """Return what all spellings of a name share. A bare number names a thing only together with its kind."""
    words = [word.replace("_", " ") for word in _WORD.findall(name.casefold())]
    if kind and not any(map(str.isalpha, name)):
        words.insert(0, label_key(kind))
    return " ".join(words)


def subject_key(fact: Fact) -> str:
    return entity_key(fact.owner, fact.owner_kind)


def object_key(fact: Fact) -> str | None:
    """Return the key of the entity that the fact's value names, or of its subject's other name."""
    if _is_alias(fact):
        return entity_key(fact.value)
    is_reference = fact.kind == "relation" or (fact.kind == "id" and " " not in fact.value.strip())
    return entity_key(fact.value, _object_kind(fact)) if is_reference else None


def _object_kind(fact: Fact) -> str:
    return _ID_SUFFIX.sub("", label_key(fact.label).rpartition(".")[2]).removesuffix("s") if fact.kind == "id" else ""


def _is_alias(fact: Fact) -> bool:
    return fact.kind not in ("id", "relation") and label_key(fact.label) in ("name", "full name", "title")


def keys_named_in(text: str) -> list[str]:
    """Return the keys of all the entities that a text could be naming. A single everyday word names none."""
    words = _WORD.findall(text)
    runs = (
        " ".join(words[start : start + size])
        for size in range(1, NAME_WORDS + 1)
        for start in range(len(words) - size + 1)
    )
    named = (run for run in runs if " " in run or not everyday_terms().issuperset(terms(run)))
    return list(dict.fromkeys(map(entity_key, named)))[:MOST_NAMES]


def build_graph(statements: Iterable[Statement]) -> Graph:
    ordered = sorted(statements, key=lambda each: (each.said_at, each.session_pk, each.fact.seq))
    merged, nodes = _aliases(ordered), dict[str, Node]()
    by_label: dict[tuple[str, str], list[Statement]] = {}
    for statement in ordered:
        fact, key = statement.fact, subject_key(statement.fact)
        if key not in merged:
            nodes[key] = Node(fact.owner, fact.owner_kind or nodes.get(key, Node("", "")).kind)
        by_label.setdefault((merged.get(key, key), label_key(fact.label)), []).append(statement)
    edges = [edge for (subject, _), stated in by_label.items() for edge in _spans(subject, stated, merged)]
    for edge in edges:
        fact = edge.first.fact
        if edge.object:
            nodes.setdefault(edge.object, Node(fact.value, _object_kind(fact)))
        elif _is_alias(fact) and fact.value not in (node := nodes[edge.subject]).aliases:
            nodes[edge.subject] = node._replace(aliases=(*node.aliases, fact.value))
    return Graph(nodes, sorted(edges, key=lambda edge: edge.first.said_at), merged)


def _aliases(statements: Sequence[Statement]) -> dict[str, str]:
    """Map a name to the entity that has it, if only one has."""
    bearers: dict[str, set[str]] = {}
    for fact in (each.fact for each in statements if _is_alias(each.fact)):
        if entity_key(fact.value) != subject_key(fact):
            bearers.setdefault(entity_key(fact.value), set()).add(subject_key(fact))
    unique = {alias: next(iter(keys)) for alias, keys in bearers.items() if len(keys) == 1}
    return {alias: key for alias, key in unique.items() if key not in unique}


def _spans(subject: str, stated: Sequence[Statement], merged: dict[str, str]) -> list[Edge]:
    """Return the edges for one label. A value holds until a later turn gives the label without it.

    A model may name one of several values, so such a note ends no other.
    """
    ended: list[Edge] = []
    holding: dict[str, Edge] = {}
    for _, group in groupby(stated, key=lambda each: (each.session_pk, each.fact.seq)):
        values = {}
        for statement in group:
            key = None if _is_alias(statement.fact) else object_key(statement.fact)
            target = key and merged.get(key, key)
            values[target or statement.fact.value.casefold()] = Edge(subject, target, statement, None)
        if statement.fact.author == LOCAL or not statement.fact.many:
            ended += [
                holding.pop(value)._replace(until=statement.said_at) for value in list(holding) if value not in values
            ]
        holding = values | holding
    return [*ended, *holding.values()]


def around(graph: Graph, keys: Iterable[str], at: datetime | None) -> Graph:
    """Return these entities with their neighbours, the relations between the two, and the attributes of both."""
    centre = {graph.merged.get(key, key) for key in keys}
    edges = [edge for edge in graph.edges if at is None or edge.holds_at(at)]
    relations = [edge for edge in edges if edge.object and not centre.isdisjoint((edge.subject, edge.object))]
    near = centre.union(*((edge.subject, edge.object or "") for edge in relations))
    kept = [edge for edge in edges if edge in relations or (edge.object is None and edge.subject in near)]
    return narrowed(graph, kept)


def narrowed(graph: Graph, edges: list[Edge]) -> Graph:
    used = {key for edge in edges for key in (edge.subject, edge.object)}
    return Graph({key: node for key, node in graph.nodes.items() if key in used}, edges, graph.merged)


def describe(graph: Graph, edge: Edge) -> str:
    subject, fact = graph.nodes[edge.subject], edge.first.fact
    return " ".join(f"{subject.kind} {subject.name}: {fact.label} = {fact.value}".split())
