"""At this size, work that grows with the square of the input would not end within the suite's timeout."""

import json

import pytest

from foldline_core.digests.fit import clip_arguments, fit_digest
from foldline_core.digests.make import make_digest
from foldline_core.language.tokens import counter
from foldline_core.language.values import identifiers_in
from foldline_core.memory.snapshot import Memory
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Call, Message, Result
from foldline_worker.summarizers.quoting import quote
from foldline_worker.summarizers.quoting.calls import MOST_FACTS
from tests.memory.talks import BRIEF

CHARS = 200_000
RUNS = (
    " ",
    "a",
    "1",
    "a/",
    "a.",
    "1-",
    "a@",
    "<a ",
    "\\",
    "[",
    '{"a":',
    "中",
    "eyJ",
    'token="',
    "://a:",
    "a\n",
    "x: 1\n",
)
SHAPES = {repr(run): lambda run=run: "x" + run * (CHARS // len(run)) + "y" for run in RUNS} | {
    "wide": lambda: json.dumps({f"k{i}": i for i in range(CHARS // 16)}),
    "long key": lambda: json.dumps({"k" * CHARS: 1}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_what_is_derived_from_a_huge_result_is_small(shape):
    text, count = SHAPES[shape](), counter()
    assert count(fit_digest(make_digest(text), 2, 300, count)) <= 300
    assert count(clip_arguments(text, 1, 300, count)) <= 300
    assert all(len(value) <= 300 for value in identifiers_in(text))
    call = Turn(1, "reply", Message("assistant", (Call("c", "run", text),)), 0)
    output = Turn(2, "output", Message("tool", (Result("c", text),)), 0, opens=False)
    memory, facts = quote(Memory(), [call, output], BRIEF)
    assert 0 < sum(len(note.text) for note in memory.notes) < 10_000
    assert len(facts) <= MOST_FACTS
    assert all(len(fact.owner + fact.label + fact.value) < 1_000 for fact in facts)
