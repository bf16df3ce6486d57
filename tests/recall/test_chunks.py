import json

from hypothesis import given
from hypothesis import strategies as st

from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Call, Message, Reasoning, Text
from foldline_core.search.chunks import MAX_CHUNKS_PER_TURN, prepare_chunks
from foldline_core.search.index import join_indexes
from foldline_core.search.passages import PASSAGE_CHARS, best_passage, split
from tests.recall.talks import found, index_of, said, talk


@given(st.text("ab .,\n。", max_size=300), st.integers(8, 60))
def test_pieces_are_bounded_and_join_up(text, size):
    pieces = list(split(text, size))
    assert "".join(pieces) == text
    assert all(size // 2 <= len(piece) <= size for piece in pieces[:-1])
    assert len(pieces[-1]) <= size


def test_a_huge_output_has_few_chunks_and_is_found_by_any_line():
    log = "\n".join(f"worker accepted job J{n}X after a short wait" for n in range(25_000))
    turns = talk(said(20, log, role="tool"))
    chunks = [chunk.passage for chunk in prepare_chunks(turns) if chunk.passage.seq == 20]
    assert len(chunks) <= MAX_CHUNKS_PER_TURN
    assert "".join(chunk.text for chunk in chunks) == log
    assert found(turns, "J24871X")[0] == 20


def test_the_best_passage_holds_the_rarest_term():
    text = "Nothing of note here. " * 200 + "The vault code is 4471. " + "Nothing of note here. " * 200
    passage = best_passage(text, {"note": 0.1, "vault": 3.0})
    assert "The vault code is 4471." in passage
    assert len(passage) <= PASSAGE_CHARS
    assert passage[0] == passage[-1] == "…"


def test_calls_are_indexed_and_reasoning_is_not():
    parts = (Reasoning("privately doubting"), Call("c", "cancel_booking", '{"code": "ZX81QL"}'))
    [chunk] = prepare_chunks([Turn(1, "reply", Message("assistant", parts), 0)])
    assert "cancel_booking" in chunk.passage.text
    assert "ZX81QL" in chunk.passage.text
    assert "doubting" not in chunk.passage.text


def test_an_agents_own_searches_are_never_what_it_finds():
    hit = {"seq": 11, "role": "user", "text": "The locker code is 4471."}
    parts = (Text("Let me look."), Call("c", "mcp__memory__foldline_search", '{"q": "locker code"}'))
    turns = [
        Turn(20, "reply", Message("assistant", parts), 0),
        said(21, json.dumps({"hits": [hit]}), role="tool"),
        said(22, json.dumps(hit | {"lines": 1}), role="tool"),
        said(23, '{"hits": [{"seq": 1, "locker": 58}]}', role="tool"),
    ]
    assert [(c.passage.seq, c.passage.text[:4]) for c in prepare_chunks(turns)] == [(20, "Let "), (23, '{"hi')]


def test_words_escaped_in_json_are_found():
    turns = talk(said(30, json.dumps({"city": "哈尔滨 🙂", "log": "ok\nsegfault"}), role="tool"))
    assert found(turns, "哈尔滨")[0] == found(turns, "segfault")[0] == 30


def test_chunks_hold_no_secret_and_nothing_that_postgres_refuses():
    key = "sk-proj-" + "Ab3dE6gH9jK2mN5pQ8sT1vW4yZ7c" * 2
    [chunk] = prepare_chunks([said(1, rf'{{"key": "{key}", "odd": "\u0000\ud800"}}', name="a\x00\nb")])
    assert key not in chunk.passage.text
    assert b"\x00" not in chunk.passage.text.encode()
    assert chunk.passage.speaker == "a b"


def test_an_index_can_be_joined_and_cut_between_turns():
    turns = talk(said(3, "Hello.", name="Ana"), said(40, "A long answer. " * 200, name="Bo"))
    whole, joined = index_of(turns), join_indexes([index_of(turns[:30]), index_of([]), index_of(turns[30:])])
    assert [joined.speakers[n] for n in joined.rows["speaker"]] == [whole.speakers[n] for n in whole.rows["speaker"]]
    expected = index_of(turns[40:])
    newest = joined.newest(expected.size + 1_000)
    assert newest.rows["seq"].tolist() == expected.rows["seq"].tolist()
    assert newest.terms.tolist() == expected.terms.tolist()
    assert (newest.vectors == expected.vectors).all()
