"""Finds the words that the request and the call were about, and the lines of a result that contain them."""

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
"""A word that is found in more lines than this is too common to rank them by."""

Focus = tuple[str, ...]
"""The lower-case word stems to look for in a result, most important first. They may match inside words."""


def focus_of(request: str, call: ToolCall | None) -> Focus:
    values = leaves(parse_arguments(call.arguments) or call.arguments) if call else ()
    asked = " ".join(value for _, value in values if isinstance(value, str))
    return tuple(dict.fromkeys(_stems(asked[:ARGUMENT_CHARS]) + _stems(request[:REQUEST_CHARS])))[:MOST_WORDS]


@lru_cache(maxsize=64)
def _stems(text: str) -> Focus:
    # The stemmer turns "policy" into "polici", which would not match "policy".
    stems = Counter(term.removesuffix("i") if len(term) > 4 else term for term in terms(text))
    repeated = (stem for stem, _ in stems.most_common() if len(stem) > 2 or not stem.isascii())
    # Keep only a path's last two parts, since a result may give more or less of it.
    files = ("/".join(found.text.lower().split("/")[-2:]) for found in find_identifiers(text) if found.kind == "path")
    return tuple(dict.fromkeys([*islice(files, MOST_WORDS // 4), *repeated]))


def relevance(lines: Sequence[str], focus: Focus) -> dict[int, float]:
    """Score the lines that contain words of the focus from 0 to 1, by index. Rare words count most."""
    lowered = [line.lower() for line in lines]
    text = "\n".join(lowered)
    ends = list(accumulate(len(line) + 1 for line in lowered))
    scores: dict[int, float] = {}
    for place, word in enumerate(focus):
        hits: list[int] = []
        at = text.find(word)
        while at >= 0 and len(hits) <= COMMON_HITS:
            hits.append(bisect_right(ends, at))
            at = text.find(word, ends[hits[-1]])
        if len(hits) <= min(COMMON_HITS, max(1, len(lines) // 2)):
            for index in hits:
                rarity = math.log(1 + len(lines) / len(hits)) ** 2
                scores[index] = scores.get(index, 0) + rarity / (1 + place / HALF_WEIGHT_PLACE)
    best = max(scores.values(), default=1)
    return {index: score / best for index, score in scores.items()}


def excerpt(text: str, focus: Focus, chars: int) -> str:
    """Return up to `chars` characters on one line, starting near the focus's longest word if that is far in."""
    text = " ".join(text.split())
    if len(text) <= chars:
        return text
    lowered = text.lower()
    at = lowered.find(max((word for word in focus if word in lowered), key=len, default=""))
    if at < chars * 2 // 3:
        return shorten(text, chars)
    start = at - chars // 3
    return "…" + shorten(text[max(start, text.find(" ", start, at) + 1) :], chars)
