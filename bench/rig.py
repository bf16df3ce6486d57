"""What the benchmarks share: real servers with fsync on, turns to post, and the row that each figure gets."""

import itertools
import json
import random
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from foldline_cli.commands.up import WORKER_NICENESS
from foldline_core.limits import MESSAGES_PER_POST
from tests import talk
from tests.stack import Servers, Session, Stack

BUDGET = 4_000
TOOL_STEP_SHARE = 0.1


class Figure(NamedTuple):
    name: str
    value: float
    detail: str = ""
    least: float | None = None
    most: float | None = None

    @property
    def met(self) -> bool:
        return (self.least or 0) <= self.value <= (self.most or self.value)


@dataclass(frozen=True)
class Rig:
    servers: Servers
    seconds: float
    """The length of one round of load."""
    rounds: int
    source: Path | None

    @contextmanager
    def stack(self, *, workers: int, **env: object) -> Iterator[Stack]:
        settings = {"FOLDLINE_SWEEP_SECONDS": None, **env}
        with tempfile.TemporaryDirectory() as folder, Stack(Path(folder), self.servers, settings) as stack:
            stack.launch(apis=1, workers=workers, beats=1)
            yield stack

    def turns(self, count: int, seed: int = 0) -> list[dict[str, Any]]:
        if self.source is None:
            return list(itertools.islice(_made_up(seed), count))
        with self.source.open(encoding="utf-8") as lines:
            talks = [json.loads(line)["messages"] for line in lines if line.strip()]
        random.Random(seed).shuffle(talks)
        return list(itertools.islice(itertools.cycle(itertools.chain(*talks)), count))

    def fill(self, stack: Stack, count: int, seed: int = 0, **policy: object) -> Session:
        session, turns = stack.session(), self.turns(count, seed)
        session.put(budget=BUDGET, **policy)
        for start in range(0, count, MESSAGES_PER_POST):
            session.post(turns[start : start + MESSAGES_PER_POST])
        return session


def _made_up(seed: int) -> Iterator[dict[str, Any]]:
    rng = random.Random(seed)
    for step in itertools.count():
        request, reply = talk.chat(1, rng.random())
        yield request
        if rng.random() < TOOL_STEP_SHARE:
            yield from (talk.calls(f"c{step}"), talk.result(f"c{step}", talk.rows(8, step)))
        yield reply


def add_worker(stack: Stack) -> None:
    """Start a worker on the API's cores, at the priority that `foldline up` gives it."""
    for process in stack.add_worker().processes:
        process.lower_priority(WORKER_NICENESS)


def drain(sessions: Iterable[Session]) -> None:
    for session in sessions:
        while (state := session.get(wait=60))["pending"]:
            if state["last_error"]:
                raise RuntimeError(state["last_error"])


def family(pid: int) -> list[psutil.Process]:
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def cpu_seconds(*parts: Any) -> float:
    """Return the CPU time used by these parts of a stack and their child processes."""
    total = 0.0
    for process in (member for part in parts for each in part.processes for member in family(each.pid)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total
