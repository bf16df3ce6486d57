"""Computes the features from which the logistic model decides whether a request starts a new topic."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from foldline_worker.topics.cues import Cue
from foldline_worker.topics.utterances import Utterance

LONG_TOPIC_TURNS = 12
"""Past this age a topic is no more likely to end for being older."""


def signals(before: Sequence[Utterance], after: Sequence[Utterance], age: int) -> dict[str, float]:
    """The signals for a shift at `after[0]`, a request, in a topic that is `age` turns old. Neither side is empty."""
    request, following = after[0], after[1:]
    return {
        "age": math.log(min(age, LONG_TOPIC_TURNS)),
        "one_follows": len(following) >= 1,
        "two_follow": len(following) >= 2,
        **_meaning(before, after),
        **_wording(before, after),
        **_manner("request", request, _REQUEST_CUES),
        **_manner("last_reply", _first(before[::-1], is_request=False), _LAST_REPLY_CUES),
        **_manner("last_request", _first(before[::-1], is_request=True), _LAST_REQUEST_CUES),
        **_manner("next_reply", _first(following, is_request=False), _NEXT_REPLY_CUES),
        **_manner("next_request", _first(following, is_request=True), _NEXT_REQUEST_CUES),
    }


def _named(cues: Cue) -> list[tuple[str, int]]:
    return [(str(cue.name).lower(), cue.value) for cue in cues]


_OPENS = Cue.GREETS | Cue.MOVES_ON | Cue.WANTS | Cue.SEEKS
_CLOSES = Cue.THANKS | Cue.TAKES_LEAVE
_CARRIES_ON = Cue.RESPONDS | Cue.AMENDS | Cue.REFERS_BACK
_REQUEST_CUES = _named(_OPENS | _CLOSES | _CARRIES_ON | Cue.ASKS)
_LAST_REPLY_CUES = _named(Cue.TAKES_LEAVE | Cue.OFFERS_MORE | Cue.ASKS)
_LAST_REQUEST_CUES = _named(_CLOSES | Cue.SEEKS | Cue.ASKS)
_NEXT_REPLY_CUES = _named(Cue.TAKES_LEAVE | Cue.OFFERS_MORE | Cue.ASKS)
_NEXT_REQUEST_CUES = _named(_OPENS | _CARRIES_ON)


def _first(utterances: Sequence[Utterance], *, is_request: bool) -> Utterance | None:
    return next((utterance for utterance in utterances if utterance.is_request == is_request), None)


def _manner(who: str, utterance: Utterance | None, cues: list[tuple[str, int]]) -> dict[str, float]:
    found, size = (int(utterance.cues), utterance.size) if utterance else (0, 0.0)
    return {f"{who}_size": size} | {f"{who}_{name}": float(bool(found & bit)) for name, bit in cues}


def _meaning(before: Sequence[Utterance], after: Sequence[Utterance]) -> dict[str, float]:
    # A long turn says more about its subject than "yes" does.
    vectors = np.array([utterance.vector for utterance in (*before, *after)])
    weighted = vectors * np.array([[utterance.size] for utterance in (*before, *after)], dtype=np.float32)
    cut = len(before)
    old, recent = _direction(weighted[:cut]), _direction(weighted[max(0, cut - 2) : cut])
    new = _direction(weighted[cut:])
    exchange = _direction(weighted[cut : cut + 2])
    rest = _direction(weighted[cut + 1 :])
    request = vectors[cut]
    return {
        "cosine_sides": float(old @ new),
        "cosine_exchanges": float(recent @ exchange),
        "cosine_request_before": float(request @ old),
        "cosine_request_last": float(request @ vectors[cut - 1]),
        "cosine_request_nearest": float((vectors[:cut] @ request).max()),
        "cosine_request_after": float(request @ rest),
        "cosine_exchange_later": float(exchange @ _direction(weighted[cut + 2 :])),
        "cosine_recent_later": float(recent @ _direction(weighted[cut + 2 :])),
    }


def _direction(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    total: NDArray[np.float32] = vectors.sum(axis=0)
    return total / (math.sqrt(total @ total) or 1.0)


def _wording(before: Sequence[Utterance], after: Sequence[Utterance]) -> dict[str, float]:
    request = after[0].terms
    old, recent, rest, later = _terms(before), _terms(before[-2:]), _terms(after[1:]), _terms(after[2:])
    asked = _terms([utterance for utterance in before if utterance.is_request])
    fresh = request - old
    return {
        "shared_sides": _overlap(request | rest, old),
        "shared_exchanges": _overlap(_terms(after[:2]), recent),
        "shared_requests": _overlap(request, asked),
        "shared_request_last": _overlap(request, before[-1].terms),
        "shared_recent_later": _overlap(recent, later),
        "request_fresh": math.log1p(len(fresh)),
        "fresh_taken_up": len(fresh & rest) / (len(request) + 1),
    }


def _terms(utterances: Sequence[Utterance]) -> frozenset[str]:
    return frozenset[str]().union(*(utterance.terms for utterance in utterances))


def _overlap(left: frozenset[str], right: frozenset[str]) -> float:
    """Return the square root of the sets' cosine similarity, so that the first shared term counts most."""
    return math.sqrt(len(left & right) / math.sqrt((len(left) + 1) * (len(right) + 1)))
