"""Gives the probability of a topic shift, from a fitted logistic model plus a few hand-set terms."""

import json
import math
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

from foldline_worker.topics.candidates import Candidate

Weights = Mapping[str, Mapping[str, float]]
"""By language, then by signal, with the intercept under "bias". scripts/fit_topics.py writes them."""

# These log-odds are set by hand. The labelled dialogues seldom announce a shift or use tools, and their pauses would
# give their labels away, so they cannot be fitted.
CHANGE_OF_SUBJECT_ODDS = 7.0
ANSWER_ODDS = -2.5
SAME_TOOLS_ODDS = -2.5
NEXT_STEP_ODDS = -1.5
INTERRUPTION_ODDS = -3.0
LONG_PAUSE_ODDS = 3.0
SHORT_PAUSE_SECONDS = 10 * 60
LONG_PAUSE_SECONDS = 12 * 60 * 60


def probability(candidate: Candidate, weights: Weights) -> float:
    of_signal = weights["chinese" if candidate.is_chinese else "english"]
    odds = of_signal["bias"] + sum(of_signal[name] * value for name, value in candidate.signals.items())
    return 1 / (1 + math.exp(-odds - fixed_odds(candidate)))


def fixed_odds(candidate: Candidate) -> float:
    if candidate.changes_subject:
        return CHANGE_OF_SUBJECT_ODDS
    return (
        ANSWER_ODDS * candidate.answers
        + SAME_TOOLS_ODDS * candidate.same_tools
        + NEXT_STEP_ODDS * candidate.next_step
        + INTERRUPTION_ODDS * candidate.interrupts
        + LONG_PAUSE_ODDS * _pause_share(candidate.pause_seconds)
    )


def _pause_share(seconds: float) -> float:
    """From 0 for a short pause to 1 for a long one, on a logarithmic scale."""
    bounded = min(max(seconds, SHORT_PAUSE_SECONDS), LONG_PAUSE_SECONDS)
    return math.log(bounded / SHORT_PAUSE_SECONDS, LONG_PAUSE_SECONDS / SHORT_PAUSE_SECONDS)


@cache
def shipped_weights() -> Weights:
    weights: Weights = json.loads(files(__package__).joinpath("weights.json").read_bytes())
    return weights
