"""The identifiers in tool calls and results, as facts."""

from collections.abc import Sequence

from foldline_core.digests.values import leaves, parse_data
from foldline_core.identifiers import identifier_kind
from foldline_core.memory.snapshot import Fact
from foldline_core.secrets import scrub
from foldline_core.turns import Turn


def tool_facts(turns: Sequence[Turn]) -> list[Fact]:
    facts = []
    for turn in turns:
        for result in turn.message.results:
            if data := parse_data(scrub(result.text)):
                for path, value in list(leaves(data.value))[:100]:
                    if kind := identifier_kind(str(value)):
                        label = next((key for key in reversed(path) if isinstance(key, str)), "result")
                        facts.append(Fact(label, str(value), turn.seq, kind, many=True))
    return facts
