"""Measures a read that recalls, as a user's sessions and a knowledge base grow tenfold."""

import asyncio
import itertools
import random
import time
from collections.abc import Iterator, Sequence

from bench.load import Call, call, compared, latencies
from bench.rig import BUDGET, Figure, Rig, drain
from foldline_core.language.everyday import everyday_terms
from tests import talk
from tests.stack import Stack

SAMPLES = 100
PASSAGES_PER_DOCUMENT = 500
WORDS = sorted(word for word in everyday_terms() if word.isascii() and word.isalpha())
# As in real text, the word of rank n occurs about 1/n times as often as the commonest.
_CUMULATIVE = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def _sentence(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(WORDS, cum_weights=_CUMULATIVE, k=words)).capitalize()


def _first_reads(stack: Stack, facts: Sequence[str], **policy: object) -> list[list[Call]]:
    """Return the first read of each of many new sessions, whose request asks about one of the facts."""
    sessions = [stack.session() for _ in range(SAMPLES)]
    for session, fact in zip(sessions, random.Random(0).sample(facts, SAMPLES), strict=True):
        session.put(budget=BUDGET, recall="auto", **policy)
        session.post([talk.user(f"What about {' '.join(fact.split()[:10])}?")])
    drain(sessions)
    return [[call(f"{stack.url}{session.path}/context")] for session in sessions]


def _compare(name: str, stack: Stack, scripts: Sequence[list[list[Call]]]) -> Figure:
    figure = compared(name, *asyncio.run(latencies(*scripts)), most=2)
    recalled = [sum("[Recalled" in stack.http.get(step[0].url).text for step in script) for script in scripts]
    return figure._replace(detail=f"{figure.detail}; {recalled[1]} and {recalled[0]} of {SAMPLES} reads recalled")


def users(rig: Rig) -> Iterator[Figure]:
    with rig.stack(workers=1) as stack:
        rng, scripts = random.Random(0), []
        for count in (100, 1_000):
            sessions, facts = [stack.session() for _ in range(count)], [_sentence(rng, 20) for _ in range(count)]
            for seed, (session, fact) in enumerate(zip(sessions, facts, strict=True)):
                session.put(user=f"user-{count}", remember=True)
                session.post([talk.user(f"Always remember: {fact}."), talk.assistant("Noted."), *rig.turns(10, seed)])
            drain(sessions)
            scripts.append(_first_reads(stack, facts, user=f"user-{count}", remember=True))
        yield _compare("First read, user of 1,000 sessions ÷ of 100", stack, scripts)


def knowledge(rig: Rig) -> Iterator[Figure]:
    with rig.stack(workers=1) as small, rig.stack(workers=1) as large:
        rng, scripts = random.Random(0), []
        for stack, count in ((small, 10_000), (large, 100_000)):
            facts, started = [_sentence(rng, 40) for _ in range(count)], time.perf_counter()
            for first in range(0, count, PASSAGES_PER_DOCUMENT):
                text = "".join(f"# Part\n{fact}.\n" for fact in facts[first : first + PASSAGES_PER_DOCUMENT])
                stack.http.put(f"/v1/knowledge/base/documents/{first}", json={"text": text}).raise_for_status()
            while stack.http.get("/v1/knowledge").json()["bases"][0]["pending"]:
                time.sleep(0.5)
            yield Figure(f"Passages indexed a second, of {count:,}", count / (time.perf_counter() - started))
            scripts.append(_first_reads(stack, facts, knowledge=["base"]))
        yield _compare("First read, base of 100,000 passages ÷ of 10,000", large, scripts)
