"""`foldline eval` against a running stack."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from foldline_cli.stack.parts import FOLDLINE
from tests.evaluation.fake_agent import fake_agent
from tests.stack import PATIENCE_SECONDS, eventually
from tests.talk import assistant, calls, chat, result, system, user

EXAMPLE = Path(__file__).parents[2] / "examples" / "eval.jsonl"
REFUND = {
    "messages": [
        user("I need help with a few things today."),
        assistant("Of course."),
        user("The lamp from order ORD-48213 arrived broken."),
        assistant("I am sorry to hear that."),
        *chat(12),
        user("Now refund the lamp."),
        calls("c1", name="refund", order="ORD-48213"),
        result("c1", "done"),
    ],
    "qa": [{"question": "Which order was the broken lamp from?", "answer": "ORD-48213", "evidence": [2]}],
    "pins": ["order ORD-48213"],
    "actions": [{"name": "refund", "arguments": {"order": "ORD-48213"}}],
}


@pytest.fixture
def scratch_sessions(foldline):
    """Lists those of this test alone: the stack is shared, and a run whose DELETE is refused leaves its own behind."""

    def listed():
        sessions = foldline.http.get("/v1/sessions", params={"after": "eval-", "limit": 100}).json()["sessions"]
        return [session for session in sessions if session["id"].startswith("eval-")]

    earlier = {session["id"] for session in listed()}
    return lambda: [session for session in listed() if session["id"] not in earlier]


def test_every_measure_follows_from_what_the_context_holds(foldline, scratch_sessions):
    with fake_agent() as url:
        options = ("--budget", 500, "--model", "agent", "--samples", 1, "--json")
        result = foldline.cli("eval", "-", *options, input=json.dumps(REFUND), OPENAI_BASE_URL=url)
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    full, window, masking, ours = report["rows"]
    good = ("identifiers", "evidence", "fidelity", "answers", "actions")
    for row, kept in ((full, 1), (ours, 1), (window, 0), (masking, 0)):
        assert [row[measure] for measure in good] == [kept] * 5, row["method"]
        assert row["asks_again"] == 1 - kept
    assert window["pins"] < ours["pins"] == full["pins"] == 1
    assert [row["over_budget"] for row in report["rows"]] == [0] * 4
    assert window["cacheable"] < full["cacheable"]

    tokens = full["tokens"] * report["steps"] / 1e6
    assert full["cost"]["without_cache"] == pytest.approx(tokens, rel=0.01)
    price = 0.1 * full["cacheable"] + 1.25 * (1 - full["cacheable"])
    assert full["cost"]["with_cache"] == pytest.approx(tokens * price, rel=0.01)
    assert ours["relative_cost"]["with_cache"] == ours["cost"]["with_cache"] / full["cost"]["with_cache"]
    assert scratch_sessions() == []


def test_the_example_gives_a_table_and_a_plot(foldline):
    output = foldline.cli("eval", EXAMPLE, "--limit", 1, "--policy", '{"budget": 1000, "keep_rounds": 2}').stdout
    lines = [line.split() for line in output.splitlines()]
    assert lines[2] == ["Budget", "Method", "Ids", "Evidence", "Pins", "Tokens", "Cacheable", "Cost", "No", "cache"]
    assert [line[:2] for line in lines[4:7]] == [["1,000", "window"], ["1,000", "masking"], ["1,000", "Foldline"]]
    plot = [line for line in output.splitlines() if line.endswith("│")]
    heights = {marker: next(i for i, line in enumerate(plot) if marker in line) for marker in "wF"}
    assert heights["F"] < heights["w"]
    assert "-----" in plot[0]


def test_a_budget_that_is_too_small_is_told(foldline):
    talk = {"messages": [system("Be brief. " * 100), *chat(2)]}
    report = json.loads(foldline.cli("eval", "-", "--budget", 100, "--json", input=json.dumps(talk)).stdout)
    assert "At 100, Foldline is over the budget at 2 of 2 steps" in " ".join(report["notes"])


def test_a_model_that_never_answers_stops_the_run(foldline, scratch_sessions):
    talk = json.dumps({"messages": chat(1), "qa": [{"question": "Where?", "answer": "Osaka"}]})
    with fake_agent() as url:
        result = foldline.cli("eval", "-", "--budget", 500, "--model", "typo", input=talk, OPENAI_BASE_URL=url)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("foldline: The model typo was not found")
    assert scratch_sessions() == []


def test_a_refused_policy_is_no_fault_of_a_conversation(foldline):
    result = foldline.cli("eval", EXAMPLE, "--policy", '{"profile": "nope"}')
    assert result.stderr.startswith("foldline: Cannot make a session to replay in: profile: there is no 'nope'.")


def test_questions_need_no_reply_and_evidence_with_no_words_is_left_out(foldline):
    qa = [{"question": "Which locker?", "evidence": [0, 1]}]
    talk = json.dumps({"messages": [user("My locker is C317."), user("👍")], "qa": qa})
    report = json.loads(foldline.cli("eval", "-", "--budget", 500, "--json", input=talk).stdout)
    assert [row["evidence"] for row in report["rows"]] == [1] * 4
    assert "--recall" in report["notes"][-1]


def test_ctrl_c_deletes_the_scratch_sessions(foldline, scratch_sessions, tmp_path):
    file = tmp_path / "long.jsonl"
    file.write_text(f"{json.dumps({'messages': chat(1000)})}\n" * 3)
    command = [*FOLDLINE, "eval", file, "--jobs", "2", "--policy", '{"user": "mina"}']
    with subprocess.Popen(command, env=foldline.env, stderr=subprocess.DEVNULL) as run:
        try:
            assert eventually(scratch_sessions)[0]["policy"]["user"] is None
            run.send_signal(signal.SIGINT)
            assert run.wait(PATIENCE_SECONDS) == 130
        finally:
            run.kill()
    assert scratch_sessions() == []
