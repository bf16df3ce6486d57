"""The identifiers in tool calls and results, as facts that outlive any summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from foldline_core.digests.outputs import unwrap
from foldline_core.digests.values import parse_data, storable
from foldline_core.memory.snapshot import Fact
from foldline_core.secrets import scrub
from foldline_core.turns import Turn
from foldline_worker.tool_facts.actions import CALL, Action, action_facts, read_call, read_commands
from foldline_worker.tool_facts.objects import object_facts
from foldline_worker.tool_facts.texts import text_facts

__all__ = ["tool_facts"]

MOST_FACTS = 40
"""From one call, and from one result."""
SPOKEN_GAIN = 1.3
"""Multiplies the weight of a value that the user or the agent also named in words."""
SPOKEN_CHARS = 4_000
SHORTEST_SPOKEN_CHARS = 5

_WORD = re.compile(r"[\w#/][\w./@-]*+(?<=\w)|\w+", re.ASCII)


def tool_facts(turns: Sequence[Turn]) -> list[Fact]:
    """Facts from calls, commands in code blocks and results, in the order of their turns. Takes whole groups."""
    said = (turn.message.text[:SPOKEN_CHARS] for turn in turns if turn.kind in ("request", "reply"))
    spoken = {word for text in said for word in _WORD.findall(text) if len(word) >= SHORTEST_SPOKEN_CHARS}
    facts: list[Fact] = []
    actions: dict[str, Action] = {}
    typed = Action()
    for index, turn in enumerate(turns):
        message = turn.message
        for call in message.calls:
            actions[call.id] = read_call(call)
            facts += _best(action_facts(actions[call.id], turn.seq), spoken)
        # A code block that output answers was run. One that a person answers was only shown.
        if turn.kind == "reply" and not message.calls and not _is_answered_by_person(turns, index):
            typed = read_commands(message.text)
            facts += _best(action_facts(typed, turn.seq), spoken)
        for result in message.results:
            action = actions.get(result.call_id, Action())
            facts += _best(_result_facts(result.text, action, turn.seq), spoken)
        if turn.kind == "output" and not message.results:
            facts += _best(_result_facts(message.text, typed, turn.seq), spoken)
    # An id that was passed needs no fact of its own once a result has given it an owner's place or a label.
    told = {text for fact in facts if fact.owner_kind != CALL for text in (fact.owner, *_WORD.findall(fact.value))}
    return [fact for fact in facts if fact.owner_kind != CALL or fact.value not in told]


def _is_answered_by_person(turns: Sequence[Turn], index: int) -> bool:
    return index + 1 < len(turns) and turns[index + 1].kind == "request"


def _result_facts(text: str, action: Action, seq: int) -> Iterator[Fact]:
    body = scrub(unwrap(text)[0])
    data = parse_data(body)
    return object_facts(data.value, action, seq) if data else text_facts(body, action, seq)


def _best(facts: Iterable[Fact], spoken: set[str]) -> list[Fact]:
    """The weightiest few, each once, in their own order."""
    distinct: dict[tuple[str, str, str], Fact] = {}
    for fact in facts:
        is_spoken = fact.kind != "attribute" and not spoken.isdisjoint(_WORD.findall(fact.value))
        weight = round(fact.weight * (SPOKEN_GAIN if is_spoken else 1), 3)
        label, value, owner, owner_kind = map(storable, (fact.label, fact.value, fact.owner, fact.owner_kind))
        if value:
            clean = replace(fact, label=label, value=value, owner=owner, owner_kind=owner_kind, weight=weight)
            distinct.setdefault((owner, label, value), clean)
    kept = set(sorted(distinct, key=lambda key: -distinct[key].weight)[:MOST_FACTS])
    return [fact for key, fact in distinct.items() if key in kept]
