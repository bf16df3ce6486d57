"""What the user and the call were asking about, and where a result speaks of it."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, islice

from foldline_core.digests.digest import ToolCall
from foldline_core.digests.values import leaves, parse_arguments, shorten
from foldline_core.language.terms import terms
from foldline_core.language.values import find_identifiers

REQUEST_CHARS = 8_000
ARGUMENT_CHARS = 300
MOST_WORDS = 80
HALF_WEIGHT_PLACE = 30
"""A word this far down the focus counts half."""
COMMON_HITS = 200
"""A word found in more passages than this tells nothing about any of them."""

Focus = tuple[str, ...]
"""Lower-case stems, to be looked for inside words. The most telling come first."""


def focus_of(request: str, call: ToolCall | None) -> Focus:
    values = leaves(parse_arguments(call.arguments) or call.arguments) if call else ()
    asked = " ".join(value for _, value in values if isinstance(value, str))
    return tuple(dict.fromkeys(_stems(asked[:ARGUMENT_CHARS]) + _stems(request[:REQUEST_CHARS])))[:MOST_WORDS]


@lru_cache(maxsize=64)
def _stems(text: str) -> Focus:
    # The stem of "policy" is "polici", which is not inside it.
    stems = Counter(term.removesuffix("i") if len(term) > 4 else term for term in terms(text))
    repeated = (stem for stem, _ in stems.most_common() if len(stem) > 2 or not stem.isascii())
    # A file is often named by a longer path than the one that a result gives, or a shorter one.
    files = ("/".join(found.text.lower().split("/")[-2:]) for found in find_identifiers(text) if found.kind == "path")
    return tuple(dict.fromkeys([*islice(files, MOST_WORDS // 4), *repeated]))


def relevance(passages: Sequence[str], focus: Focus) -> dict[int, float]:
    """By index, for the passages that hold words of the focus: from 0 to 1, with rare words counting most."""
    lowered = [passage.lower() for passage in passages]
    text = "\n".join(lowered)
    ends = list(accumulate(len(passage) + 1 for passage in lowered))
    scores: dict[int, float] = {}
    for place, word in enumerate(focus):
        hits: list[int] = []
        at = text.find(word)
        while at >= 0 and len(hits) <= COMMON_HITS:
            hits.append(bisect_right(ends, at))
            at = text.find(word, ends[hits[-1]])
        if len(hits) <= min(COMMON_HITS, max(1, len(passages) // 2)):
            for index in hits:
                rarity = math.log(1 + len(passages) / len(hits)) ** 2
                scores[index] = scores.get(index, 0) + rarity / (1 + place / HALF_WEIGHT_PLACE)
    best = max(scores.values(), default=1)
    return {index: score / best for index, score in scores.items()}


def excerpt(text: str, focus: Focus, chars: int) -> str:
    """`chars` characters on one line: from the start, or around the longest word of the focus if that is later."""
    text = " ".join(text.split())
    if len(text) <= chars:
        return text
    lowered = text.lower()
    at = lowered.find(max((word for word in focus if word in lowered), key=len, default=""))
    if at < chars * 2 // 3:
        return shorten(text, chars)
    start = at - chars // 3
    return "…" + shorten(text[max(start, text.find(" ", start, at) + 1) :], chars)
