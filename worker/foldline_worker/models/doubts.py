"""A model's verdict on topic shifts that the detector was unsure of, many to a call."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from msgspec import Struct

from foldline_core.digests.fit import clip
from foldline_core.tokens import counter
from foldline_core.turns import Turn
from foldline_worker.models.answers import parse, schema_of
from foldline_worker.models.failures import RejectedError, TooLongError
from foldline_worker.models.ladder import FAST_FIRST, Models
from foldline_worker.models.transcript import lines_of
from foldline_worker.prompts import as_data, build

TURNS_BEFORE = 3
TURNS_AFTER = 2
LINE_TOKENS = 60
CASE_ANSWER_TOKENS = 20


class _Case(Struct):
    case: int
    new_topic: bool


class _Answer(Struct):
    cases: list[_Case]


def surroundings(seq: int) -> range:
    return range(max(1, seq - TURNS_BEFORE), seq + TURNS_AFTER)


def judge_shifts(models: Models, seqs: Sequence[int], turns: Mapping[int, Turn]) -> dict[int, bool] | None:
    """Whether a topic starts at each of `seqs`. `turns` holds their `surroundings`."""
    cases: list[str] = []
    for number, seq in enumerate(seqs, 1):
        cases.append(f"Case {number}")
        for near in surroundings(seq):
            cases += ["???"] * (near == seq)
            for line in lines_of([turns[near]])[:1] if near in turns else ():
                cases.append(replace(line, text=as_data(clip(line.text, near, LINE_TOKENS, counter()))).shown)

    def accept(text: str, _: str) -> dict[int, bool]:
        verdicts = {case.case: case.new_topic for case in parse(text, _Answer).cases}
        if verdicts.keys() != set(range(1, len(seqs) + 1)):
            raise RejectedError("it does not answer every case")
        return {seq: verdicts[number] for number, seq in enumerate(seqs, 1)}

    try:
        prompt = build("shifts", schema_of(_Answer), (len(seqs) + 1) * CASE_ANSWER_TOKENS, cases=cases)
        return models.ask(FAST_FIRST, prompt, accept)
    except TooLongError:
        if len(seqs) == 1:
            return None
        earlier, later = (
            judge_shifts(models, half, turns) for half in (seqs[: len(seqs) // 2], seqs[len(seqs) // 2 :])
        )
        return earlier and later and earlier | later
