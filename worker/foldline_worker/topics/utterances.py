"""What the detector reads of one turn."""

import math
import re
from functools import lru_cache

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from foldline_core.language.terms import terms
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Text
from foldline_core.search.embedding import embed
from foldline_worker.topics.cues import EDGE_CHARS, Cue, cues_in

READ_CHARS = 400
"""A turn's subject is taken from its start, so a long turn costs no more than a short one."""
CHINESE_SHARE = 0.2
"""A turn is Chinese if this share of its characters are. It is low, since Chinese about code is mostly Latin."""
REMEMBERED_TURNS = 1_024

_HAN = re.compile("[\u3400-\u4dbf\u4e00-\u9fff]")


class Utterance(Struct, frozen=True):
    is_request: bool
    vector: NDArray[np.float32]
    terms: frozenset[str]
    cues: Cue
    size: float
    """The logarithm of its length in terms."""
    is_chinese: bool


# Each turn is compared with several requests, which often arrive in separate jobs.
@lru_cache(maxsize=REMEMBERED_TURNS)
def utterance(text: str, *, is_request: bool) -> Utterance:
    """Analyse a turn's text, as `spoken` returns it."""
    head = text[:READ_CHARS]
    found = frozenset(terms(head))
    is_chinese = len(_HAN.findall(head)) >= CHINESE_SHARE * len(head)
    cues = cues_in(text, is_request=is_request)
    return Utterance(is_request, embed([head])[0], found, cues, math.log1p(len(found)), is_chinese)


def spoken(turn: Turn) -> str:
    """Return what a user or the assistant said, without the middle of a long turn. Other turns give ""."""
    if turn.kind not in ("request", "reply"):
        return ""
    return _ends("\n".join(_ends(part.text) for part in turn.message.parts if isinstance(part, Text))).strip()


def _ends(text: str) -> str:
    return text if len(text) <= READ_CHARS + EDGE_CHARS else f"{text[:READ_CHARS]}\n{text[-EDGE_CHARS:]}"
