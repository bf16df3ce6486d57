"""Fit the topic detector's weights, and measure it on conversations that they were not fitted on.

A data file has one conversation a line: `id`, `messages` in OpenAI chat form, and `boundaries` or `session_starts`,
the indexes of the messages that start a topic. A conversation with neither is one topic.
"""

import argparse
import json
import random
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import fmean

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from foldline_core.digests.outputs import looks_like_output
from foldline_core.messages.conversion import read_message
from foldline_core.messages.turns import Kind, Turn
from foldline_core.messages.view import Raw
from foldline_worker.topics.candidates import Candidate, Candidates
from foldline_worker.topics.odds import fixed_odds
from foldline_worker.topics.shifts import find_shifts
from foldline_worker.topics.utterances import spoken, utterance

WEIGHTS = Path(__file__).resolve().parents[1] / "worker/foldline_worker/topics/weights.json"
LANGUAGES = ("english", "chinese")
HELD_OUT_ONE_IN = 3
JOINED_CONVERSATIONS = {"english": 400, "chinese": 60}
JOINED_TOPICS = 4
JOINED_TOPIC_TURNS = (2, 4, 4, 6, 8, 40, 40, 40)
# In use, the detector sometimes starts a topic in the wrong place, so the examples include such topics.
MISSED_SHARE, INVENTED_SHARE = 0.1, 0.04
# A tool loop, or the end of the history, can hide what is said next.
UNFINISHED_SHARE = 0.3
SIZE_PENALTY, LANGUAGE_GAP_PENALTY = 0.5, 2.0
CUE_ODDS = (0.4, 3.5)
"""The least and the most that a cue with a known direction counts for."""

# Each weight is held to the sign that its signal's meaning implies, whatever one data set suggests.
FOR_A_SHIFT = (
    "age", "request_greets", "request_moves_on", "request_wants", "request_seeks", "request_fresh", "request_size",
    "fresh_", "cosine_request_after", "cosine_exchange_later", "last_reply_takes_leave", "last_reply_offers_more",
    "last_request_thanks", "last_request_takes_leave", "next_request_responds",
    "next_request_amends", "next_request_refers_back",
)  # fmt: skip
AGAINST_A_SHIFT = (
    "request_amends", "cosine_", "shared_", "request_responds", "request_refers_back", "request_thanks",
    "request_takes_leave", "last_reply_asks", "next_reply_takes_leave", "next_request_greets",
)  # fmt: skip

Topic = list[Turn]
Vector = NDArray[np.float64]


@dataclass
class Conversation:
    topics: list[Topic]
    held_out: bool = False

    def turns(self) -> list[Turn]:
        return [replace(turn, seq=seq) for seq, turn in enumerate(t for topic in self.topics for t in topic)]

    def starts(self) -> set[int]:
        return set(accumulate(map(len, self.topics[:-1])))


def load(path: Path) -> list[Conversation]:
    conversations = []
    with path.open(encoding="utf-8") as lines:
        for case in map(json.loads, lines):
            turns = [as_turn(raw) for raw in case["messages"]]
            cuts = sorted({0, len(turns), *(case.get("boundaries") or case.get("session_starts", []))})
            held_out = zlib.crc32(case["id"].encode()) % HELD_OUT_ONE_IN == 0
            conversations.append(Conversation([turns[start:end] for start, end in pairwise(cuts)], held_out))
    return conversations


def as_turn(raw: Raw) -> Turn:
    """Make a turn with no time, since in these data sets the times would give the boundaries away."""
    message = read_message(raw, "openai")
    kinds: dict[str, Kind] = {"system": "system", "assistant": "reply", "tool": "output"}
    return Turn(0, kinds.get(message.role) or ("output" if looks_like_output(message.text) else "request"), message, 0)


def fitting_part(conversations: list[Conversation], held_out: set[str]) -> list[Conversation]:
    """Return the conversations to fit on, without any topic that also occurs in a held-out one."""
    return [
        Conversation([topic for topic in conversation.topics if transcript(topic) not in held_out])
        for conversation in conversations
        if not conversation.held_out
    ]


def transcript(topic: Topic) -> str:
    return "\n".join(map(spoken, topic))


def joined(conversations: list[Conversation], chance: random.Random) -> Iterator[Conversation]:
    """Join the openings of unrelated conversations, to get examples of shifts with no goodbye before them."""
    openings: dict[str, list[Topic]] = {language: [] for language in LANGUAGES}
    for first_topic in (conversation.topics[0] for conversation in conversations if conversation.topics):
        said = [turn for turn in first_topic if spoken(turn) and not turn.message.calls]
        if len(said) > 1 and said[0].kind == "request":
            openings[LANGUAGES[utterance(spoken(said[0]), is_request=True).is_chinese]].append(said)
    for language, topics in openings.items():
        for _ in range(JOINED_CONVERSATIONS[language] if len(topics) >= JOINED_TOPICS else 0):
            cut = [topic[: chance.choice(JOINED_TOPIC_TURNS)] for topic in chance.sample(topics, JOINED_TOPICS)]
            yield Conversation([topic[:-1] if topic[-1].kind == "request" else topic for topic in cut])


def examples(conversation: Conversation, chance: random.Random) -> Iterator[tuple[Candidate, bool]]:
    turns, starts, topic_start = conversation.turns(), conversation.starts(), 0
    candidates = Candidates(turns)
    for seq in range(len(turns)):
        if candidate := candidates.at(seq, topic_start):
            yield candidate, seq in starts
            if chance.random() < UNFINISHED_SHARE:
                unfinished = Candidates(turns[: seq + 1 + chance.randrange(2)]).at(seq, topic_start)
                yield unfinished or candidate, seq in starts
            if chance.random() < (1 - MISSED_SHARE if seq in starts else INVENTED_SHARE):
                topic_start = seq


def fit(labelled: list[tuple[Candidate, bool]]) -> dict[str, dict[str, float]]:
    """Logistic regression with one set of weights a language, each drawn towards zero and towards the other."""
    from scipy.optimize import minimize  # Measuring needs no SciPy.

    names = list(labelled[0][0].signals)
    values = np.array([list(candidate.signals.values()) for candidate, _ in labelled], dtype=np.float64)
    language = np.array([int(candidate.is_chinese) for candidate, _ in labelled])
    labels = np.array([label for _, label in labelled])
    fixed = np.array([fixed_odds(candidate) for candidate, _ in labelled])
    is_cue = np.isin(values, (0, 1)).all(axis=0)
    mean, scale = values.mean(axis=0), np.where(is_cue, 1, 2 * values.std(axis=0))
    rows = np.column_stack([(values - mean) / scale, np.ones(len(values))])
    by_language = np.eye(len(LANGUAGES))[language]

    def loss(flat: Vector) -> tuple[float, Vector]:
        weights = flat.reshape(len(LANGUAGES), -1)
        odds = (rows @ weights.T * by_language).sum(axis=1) + fixed
        gap = weights - weights[::-1]
        total = (np.logaddexp(0, odds) - labels * odds).sum()
        total += SIZE_PENALTY * (weights**2).sum() / 2 + LANGUAGE_GAP_PENALTY * (gap**2).sum() / 4
        slope = (by_language.T * (1 / (1 + np.exp(-odds)) - labels)) @ rows
        return total, (slope + SIZE_PENALTY * weights + LANGUAGE_GAP_PENALTY * gap).ravel()

    bounds = [*map(bounds_of, names, is_cue), (-np.inf, np.inf)] * len(LANGUAGES)
    best = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-12).x
    fitted = {}
    for name, weights in zip(LANGUAGES, best.reshape(len(LANGUAGES), -1), strict=True):
        unscaled = weights[:-1] / scale
        named = {"bias": weights[-1] - unscaled @ mean, **dict(zip(names, unscaled, strict=True))}
        fitted[name] = {signal: round(float(weight), 3) for signal, weight in named.items()}
    return fitted


def bounds_of(signal: str, is_cue: bool) -> tuple[float, float]:
    least, most = CUE_ODDS if is_cue else (0, np.inf)
    if signal.startswith(FOR_A_SHIFT):
        return least, most
    return -most, -least if signal.startswith(AGAINST_A_SHIFT) else most


def pk(size: int, right: set[int], found: set[int]) -> float:
    """Return Pk: how often two turns that are half a topic apart are wrongly joined or parted."""
    k = max(2, round(size / (len(right) + 1) / 2))
    true, told = (list(accumulate(i in starts for i in range(size))) for starts in (right, found))
    return fmean([(true[i] == true[i + k]) != (told[i] == told[i + k]) for i in range(size - k)] or [0])


def report(name: str, conversations: list[Conversation]) -> None:
    errors, unsplit_errors, true, found, exact, doubtful, requests = [], [], 0, 0, 0, 0, 0
    for conversation in conversations:
        turns, starts = conversation.turns(), conversation.starts()
        shifts = find_shifts(turns, first=0, last=len(turns), topic_start=0)
        likely = {shift.seq for shift in shifts if shift.likely}
        errors.append(pk(len(turns), starts, likely))
        unsplit_errors.append(pk(len(turns), starts, set()))
        true, found, exact = true + len(starts), found + len(likely), exact + len(likely & starts)
        doubtful += sum(shift.doubtful for shift in shifts)
        requests += sum(turn.kind == "request" for turn in turns)
    if conversations:
        print(
            f"{name:32}{len(conversations):4} conversations"
            f"  Pk {fmean(errors):.3f} (unsplit {fmean(unsplit_errors):.3f})"
            f"  shifts {true:4} true {found:4} found {exact:4} exact  doubtful {doubtful / max(requests, 1):.1%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for flag, purpose in {
        "--fit": "fit on these and rewrite weights.json; a third of each is held out",
        "--openings": "fit on the first topic of each conversation only, joined to others",
        "--measure": "only measure on these",
    }.items():
        parser.add_argument(flag, nargs="+", type=Path, default=[], metavar="FILE", help=purpose)
    args = parser.parse_args()
    data = {path: load(path) for path in (*args.fit, *args.openings, *args.measure)}

    if args.fit:
        chance = random.Random(0)
        held_out = {transcript(t) for path in data for c in data[path] if c.held_out for t in c.topics}
        whole, openings = (
            fitting_part([c for path in paths for c in data[path]], held_out) for paths in (args.fit, args.openings)
        )
        conversations = [*whole, *joined(whole + openings, chance)]
        weights = fit([example for conversation in conversations for example in examples(conversation, chance)])
        WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n", encoding="utf-8")

    for path in (*args.fit, *args.openings):
        report(f"{path.stem} (held out)", [c for c in data[path] if c.held_out])
        report(f"{path.stem} (fitted on)", [c for c in data[path] if not c.held_out])
    for path in args.measure:
        report(path.stem, data[path])


if __name__ == "__main__":
    main()
