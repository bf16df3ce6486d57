import json
import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldline_core.digests.fit import clip, clip_arguments, describe_calls, fit_digest, stub
from foldline_core.digests.make import STORED_TOKENS, make_digest
from foldline_core.language.tokens import counter
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Call, Message, Result
from tests.digests.results import ALL, LOG
from tests.memory.talks import facts_of

KEYS = st.sampled_from(["id", "order_id", "name", "status", "error", "price", "date", "items", "", "7", "path"])
SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["A-1001", "\0", "\ud83d", "a " * 70])
)
VALUES = st.recursive(
    SCALARS | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)
LINES = sorted({line[:120] for text in ALL.values() for line in (*text.split("\n")[:7], *text.split("\n")[-5:])})
RESULTS = st.one_of(
    st.builds(lambda value, times: json.dumps([value] * times), VALUES, st.sampled_from([1, 2, 30])),
    st.dictionaries(KEYS, VALUES, min_size=3, max_size=5).map(json.dumps),
    VALUES.map(repr),
    st.lists(st.sampled_from([*LINES, "", "--", "=" * 120]) | st.text(), max_size=40).map("\n".join),
    st.builds(lambda text, at: text[at : at + 1_500], st.sampled_from(list(ALL.values())), st.integers(0, 400)),
)
TOKENIZERS = st.sampled_from(["o200k_base", "estimate"])
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@settings(max_examples=150)
@given(RESULTS, st.integers(-5, 400), TOKENIZERS, st.text(max_size=30))
def test_any_digest_is_within_its_allowance_or_a_stub_and_names_its_turn(text, allowance, tokenizer, question):
    count, digest = counter(tokenizer), make_digest(text, request=question, call=Call("1", "run", text[:80]))
    served = fit_digest(digest, 907, allowance, count)
    assert served.startswith("[turn 907 ")
    assert count(served) <= allowance or served == stub(907, digest, 0)
    assert not UNSTORABLE.search(digest.headline + "".join(piece.text for piece in digest.pieces))


@settings(max_examples=60)
@given(RESULTS, RESULTS)
def test_any_call_and_result_give_facts_that_can_be_stored(arguments, text):
    call = Turn(1, "reply", Message("assistant", (Call("c", "get_order", arguments),)), 0)
    for fact in facts_of([call, Turn(2, "output", Message("tool", (Result("c", text),)), 0, opens=False)]):
        assert fact.value
        assert fact.seq in (1, 2)
        assert not UNSTORABLE.search(fact.label + fact.value + fact.owner + fact.owner_kind)


@settings(max_examples=50)
@given(RESULTS, st.integers(15, 200), TOKENIZERS)
def test_any_clip_is_within_its_allowance_and_whole_or_marked(text, allowance, tokenizer):
    count = counter(tokenizer)
    for cut in (clip, clip_arguments):
        clipped = cut(text, 907, allowance, count)
        assert count(clipped) <= allowance
        assert clipped == text or "turn 907" in clipped


@pytest.mark.parametrize("kind", [kind for kind in ALL if kind not in ("order", "flights", "log")])
def test_a_digest_uses_the_room_that_it_is_given(kind):
    count, digest = counter(), make_digest(ALL[kind])
    assert sum(piece.tokens for piece in digest.pieces) <= STORED_TOKENS
    for allowance in (100, 400):
        assert 0.75 * allowance <= count(fit_digest(digest, 3, allowance, count)) <= allowance


@pytest.mark.parametrize("wrap", [str, lambda text: json.dumps({"stdout": text, "exit_code": 0})])
def test_a_cut_table_names_no_column_without_a_cell(wrap):
    flights = [{"flight_id": f"QX4{i:02}", "time": f"{i:02}:15", "price": 100 + i} for i in range(20)]
    digest, widths = make_digest(wrap(json.dumps(flights))), set()
    for allowance in range(20, 320):
        lines = fit_digest(digest, 3, allowance, counter()).splitlines()
        for header, row in pairwise([*lines, ""]):
            if header.startswith("flight_id"):
                assert (row[:5], row.count("|")) == ("QX400", header.count("|"))
                widths.add(header.count("|") + 1)
    assert widths == {1, 2, 3}


def test_a_clip_keeps_both_ends_in_whole_lines():
    lines = clip(LOG, 8, 300, counter()).splitlines()
    assert (lines[0], lines[-1]) == (LOG.splitlines()[0], LOG.splitlines()[-1])
    assert set(lines) - set(LOG.splitlines()) == {"[… turn 8 shortened …]"}


def test_clipped_arguments_are_still_json_and_keep_their_short_values():
    arguments = json.dumps({"text": "word " * 5_000, "path": "src/a.py", "password": "hunter22"})
    kept = json.loads(clip_arguments(arguments, 8, 60, counter()))
    assert kept.pop("text").startswith("word word")
    assert kept == {"path": "src/a.py", "password": "[secret]", "_shortened": "turn 8"}


def test_a_chain_of_calls_is_one_line():
    calls = [Call("", "get_order", json.dumps({"id": f"A{i}"})) for i in range(5)]
    calls.append(Call("", "refund", '{"id": "A1", "amount": 30}'))
    assert describe_calls(calls) == "get_order(A0), (A1), (A2) ×5; refund(A1, 30)"
