"""What the detector reads of one turn."""

import math
import re
from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from foldline_core.embedding import embed
from foldline_core.messages import Text
from foldline_core.terms import terms
from foldline_core.turns import Turn
from foldline_worker.topics.cues import EDGE_CHARS, Cue, cues_in

READ_CHARS = 500
"""A turn's subject is taken from its start, so a long turn costs no more than a short one."""

_HAN = re.compile("[\u4e00-\u9fff]")


class Utterance(Struct, frozen=True):
    is_request: bool
    vector: NDArray[np.float32]
    terms: frozenset[str]
    cues: Cue
    size: float
    """The logarithm of its length in terms."""
    is_chinese: bool

    @classmethod
    def of(cls, text: str, *, is_request: bool) -> Self:
        head = text[:READ_CHARS]
        found = frozenset(terms(head))
        is_chinese = len(_HAN.findall(head)) * 5 > len(head)
        cues = cues_in(text, is_request=is_request)
        return cls(is_request, embed([head])[0], found, cues, math.log1p(len(found)), is_chinese)


def spoken(turn: Turn) -> str:
    """What a person or the assistant said, without the middle of a long turn. Tools and system prompts say nothing."""
    if turn.kind not in ("request", "reply"):
        return ""
    return _ends("\n".join(_ends(part.text) for part in turn.message.parts if isinstance(part, Text))).strip()


def _ends(text: str) -> str:
    return text if len(text) <= READ_CHARS + EDGE_CHARS else f"{text[:READ_CHARS]}\n{text[-EDGE_CHARS:]}"
