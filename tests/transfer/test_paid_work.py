"""What models wrote: it moves with a session, and it can train another model."""

import io
import json

import pytest

from foldline_cli.files.json_files import JsonFile, encode
from foldline_cli.files.training_pairs import examples
from foldline_core.runtime.settings import Settings
from tests import talk
from tests.fake_model import FakeModel
from tests.models.fake_answers import answer
from tests.transfer.exports import exported, fixture, records, send

SECRET = "sk-proj-" + "a1B2c3D4" * 5


@pytest.fixture(scope="module")
def fake():
    with FakeModel() as running:
        yield running


@pytest.fixture(scope="module")
def stack(start_module_foldline, fake):
    return start_module_foldline(**fake.env)


@pytest.fixture(scope="module")
def folded(stack):
    session = stack.session()
    session.put(budget=2000, economize=False, anchors=["The user has gold status."])
    session.post([talk.user(f"Remember that my key is {SECRET}. My name is Mina."), *talk.tool_steps(2, size=60)])
    for seed in range(2):
        session.post(talk.chat(12, seed))
        session.compact()
    return session


def test_no_model_is_paid_again_after_an_import(stack, fake, folded):
    source, calls, copy = exported(folded), len(fake.calls()), stack.session()
    assert {"fast"} <= {record["author"] for record in source if record["type"] == "version"}
    assert "audit" in {record["type"] for record in source}
    assert send(copy, source).is_success
    copy.settle()
    assert exported(copy)[1:] == source[1:]
    assert len(fake.calls()) == calls


def test_pairs_are_the_prompts_that_the_fast_tier_got_and_the_answers_it_gave_each_once(stack, fake, folded):
    copy = stack.session()
    assert send(copy, exported(folded)).is_success
    result = stack.cli("export", folded.id, copy.id, "--pairs", "--author", "fast")
    pairs = [pair["messages"] for pair in records(result.stdout)]
    calls = fake.calls("fast", "summary")
    assert result.stderr == f"Pairs by author: fast {len(calls)}.\n"
    assert [pair[:2] for pair in pairs] == [call.body["messages"] for call in calls]
    for (*_, taught), call in zip(pairs, calls, strict=True):
        given, written = answer("summary", call.prompt), json.loads(taught["content"])
        assert (taught["role"], list(written)) == ("assistant", list(given))
        assert written["notes"]
        assert {note["text"] for note in written["notes"]} <= {note["text"] for note in given["notes"]}
        assert all(fact in given["facts"] for fact in written["facts"])
    assert "Remember that my key is" in result.stdout
    assert SECRET not in result.stdout


def taught_notes(export):
    file = JsonFile(io.BytesIO(b"\n".join(map(encode, export))), "export")
    answers = (json.loads(pair["messages"][-1]["content"]) for _, pair in examples(file, Settings(), None))
    return [note["text"] for written in answers for note in written["notes"]]


def test_what_an_audit_refuted_is_not_taught():
    export = fixture()
    assert taught_notes(export) == ["The ferry to Hydra is booked as FRY-20417."]
    export[15]["memory"]["working"] += export[14]["memory"]["working"]
    assert taught_notes(export) == ["The ferry to Hydra is booked as FRY-20417."]
    export[17]["findings"] = []
    assert "The ferry was cancelled." in taught_notes(export)
