"""The names in source code that an agent writes again later."""

import re
from collections import Counter
from collections.abc import Iterator

from foldline_core.digests.code import DEFINITION, split_number
from foldline_core.memory.snapshot import Fact

DEFINED_BONUS = 0.1
REPEATED_BONUS = 0.02
"""Weight added for each further use of a name, up to a definition's."""
MOST_DEFINED = 15
MOST_USED = 25
NAME_CHARS = 80
LINE_CHARS = 200

_NAME = re.compile(r"(?<![\w./-])[A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)*+(?![/-])", re.ASCII)
_COMPOUND = re.compile(r"_|[a-z][A-Z]|[a-z]\d|^[A-Z]{5,}$")


def symbol_facts(code: str, file: str, seq: int, weight: float) -> Iterator[Fact]:
    """What `code` defines, and the compound names that it uses most. Plain words could be guessed."""
    owner_kind = "file" if file else ""
    definitions = (DEFINITION.match(split_number(line[:LINE_CHARS])[1]) for line in code.splitlines())
    defined = dict.fromkeys(found[found.lastgroup or 0] for found in definitions if found)
    for name in list(defined)[:MOST_DEFINED]:
        label = "defines" if file else "code defines"
        yield Fact(label, name, seq, "name", file, owner_kind, many=True, weight=weight + DEFINED_BONUS)
    uses = Counter(name for name in _NAME.findall(code) if name not in defined)
    compound = [name for name, _ in uses.most_common() if 4 < len(name) <= NAME_CHARS and _COMPOUND.search(name)]
    for name in compound[:MOST_USED]:
        bonus = min(DEFINED_BONUS, REPEATED_BONUS * (uses[name] - 1))
        yield Fact(
            "uses" if file else "code uses", name, seq, "name", file, owner_kind, many=True, weight=weight + bonus
        )
