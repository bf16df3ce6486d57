import json

import pytest

from scripts.fit_topics import Conversation, fitting_part, load, pk, report, transcript
from tests.topics.conversations import GARDEN, SHIFTING, STEADY, parse


def test_pk_is_the_share_of_windows_that_disagree():
    assert pk(8, {4}, {4}) == 0
    assert pk(8, {4}, set()) == pytest.approx(2 / 6)
    assert pk(8, {4}, {2}) == pytest.approx(4 / 6)


def test_nothing_that_is_held_out_is_fitted_on():
    shared, own = parse(GARDEN)[0], parse(STEADY["portuguese"])[0]
    conversations = [Conversation([shared], held_out=True), Conversation([shared, own])]
    assert fitting_part(conversations, {transcript(shared)}) == [Conversation([own])]


def test_a_labelled_file_is_measured(tmp_path, capsys):
    turns, starts = parse(SHIFTING["three subjects"])
    messages = [{"role": turn.message.role, "content": turn.message.text} for turn in turns]
    path = tmp_path / "chats.jsonl"
    path.write_text(json.dumps({"id": "a", "messages": messages, "boundaries": [seq - 1 for seq in starts]}) + "\n")
    report("chats", load(path))
    assert "Pk 0.000 (unsplit 0.333) shifts 2 true 2 found 2 exact" in " ".join(capsys.readouterr().out.split())
