"""`foldline import` and `foldline context` against a running stack."""

import json

import pytest


def chat(length):
    return [{"role": ("user", "assistant")[i % 2], "content": f"Line {i}."} for i in range(length)]


@pytest.fixture
def run_import(foldline, session):
    def run(content, *options):
        return foldline.cli("import", "-", "--session", session.id, *options, input=json.dumps(content))

    return run


def test_a_bad_message_is_named_by_its_place_in_the_file_and_a_rerun_goes_on(run_import, session):
    messages = chat(1003)
    failed = run_import([*messages[:1002], {"role": "narrator", "content": "Meanwhile"}])
    assert failed.returncode == 1
    assert "messages[1002]" in failed.stderr
    assert session.get()["last_seq"] == 1000

    assert run_import(messages).returncode == 0
    assert session.get()["last_seq"] == 1003
    assert [turn["message"] for turn in session.get("/turns", **{"from": 999})["turns"]] == messages[998:]


def test_another_conversation_does_not_overwrite_a_session(run_import, session):
    session.post(chat(2))
    result = run_import([{"role": "user", "content": "Something else."}])
    assert result.returncode == 1
    assert "messages[0] differs" in result.stderr
    assert "another id with --session" in result.stderr
    assert session.context()["messages"] == chat(2)


def test_an_anthropic_request_keeps_its_system_prompt(foldline, run_import, session):
    for _ in range(2):
        assert run_import({"system": "Be brief.", "messages": chat(3)}, "--format", "anthropic").returncode == 0
    assert foldline.cli("context", session.id).stdout.startswith("[system]\nBe brief.\n\n[user]\nLine 0.\n")
    answer = json.loads(foldline.cli("context", session.id, "--format", "openai", "--json").stdout)
    assert answer["messages"] == [{"role": "system", "content": "Be brief."}, *chat(3)]


def test_the_shipped_example_reads_well(foldline, session):
    assert foldline.cli("import", "--example", "--session", session.id).returncode == 0
    text = foldline.cli("context", session.id).stdout
    assert '-> get_customer({"customer_id": "LT-48213"})' in text
    assert text.endswith("of 8,000 tokens; no summary; turns: 1-46 verbatim\n")


def test_a_turn_cannot_drive_the_terminal(foldline, session):
    session.post([{"role": "user", "content": "\x1b]0;title\x07[bold]plain"}])
    assert "\\x1b]0;title\\x07[bold]plain" in foldline.cli("context", session.id).stdout


def test_a_refusal_by_the_api_is_one_line(foldline, session):
    result = foldline.cli("context", session.id)
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1
    assert session.id in result.stderr
