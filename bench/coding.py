"""A made-up coding agent's turns. Its tool results are stretches of Python's own library."""

import itertools
import random
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from foldline_core.language.tokens import counter
from tests import talk

Turns = list[dict[str, Any]]

STEPS_PER_REQUEST = 25
LINES = (10, 200)


def steps(seed: int = 0) -> Iterator[Turns]:
    """Yield what each step adds to the history: a call and its result, of 900 tokens on average, or a new request."""
    rng = random.Random(seed)
    files = [file for file in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")) if file.stat().st_size > 20_000]
    yield [talk.system("You are a careful coding agent."), talk.user("Find out why the build fails, and fix it.")]
    for step in itertools.count(1):
        file = rng.choice(files)
        lines = file.read_text("utf-8").splitlines()
        first = rng.randrange(len(lines) - LINES[1])
        last = first + rng.randint(*LINES)
        call = talk.calls(f"c{step}", name="bash", command=f"sed -n {first + 1},{last}p {file.name}")
        yield [call, talk.result(f"c{step}", "\n".join(lines[first:last]))]
        if step % STEPS_PER_REQUEST == 0:
            yield [talk.assistant(f"I have read {file.name}."), talk.user(f"Now check who calls {file.stem}.")]


def take(source: Iterator[Turns], tokens: int) -> Turns:
    """Return the turns of the next steps, until they have this many tokens."""
    turns: Turns = []
    while tokens > 0:
        turns += (step := next(source))
        tokens -= sum(counter()(turn["content"] or str(turn["tool_calls"][0]["function"])) for turn in step)
    return turns
