import json

import pytest

from foldline_cli.errors import CommandError
from foldline_cli.transcript import BATCH_BYTES, Transcript, batches, parse

MESSAGES = [{"role": "user", "content": "一行\u2028两行"}, {"role": "assistant", "content": "Two lines."}]
LINES = [json.dumps(message, ensure_ascii=False) for message in MESSAGES]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(MESSAGES),
        json.dumps({"model": "any", "messages": MESSAGES}, indent=2),
        json.dumps({"input": MESSAGES}),
        "\n".join(LINES),
        "\ufeff" + "\r\n\r\n".join(LINES) + "\r\n",
    ],
    ids=["list", "object", "responses request", "lines", "lines saved on Windows"],
)
def test_each_shape_gives_the_same_messages(text):
    assert parse(text.encode(), "chat") == Transcript(MESSAGES)


def test_one_line_is_one_message_even_with_an_input_field():
    call = {"type": "custom_tool_call", "call_id": "1", "name": "run", "input": "ls"}
    assert parse(json.dumps(call).encode(), "chat").messages == [call]


@pytest.mark.parametrize("field", ["system", "instructions"])
def test_the_system_prompt_goes_with_the_first_batch_only(field):
    conversation = parse(json.dumps({field: "Be brief.", "messages": MESSAGES * 501}).encode(), "chat")
    bodies = [json.loads(batch.body) for batch in batches(conversation, "anthropic")]
    assert [(body["start"], len(body["messages"]), body.get("system")) for body in bodies] == [
        (1, 1000, "Be brief."),
        (1001, 2, None),
    ]


def test_batches_are_bounded_in_bytes_and_lose_nothing():
    messages = [{"role": "user", "content": letter * (BATCH_BYTES // 3) + "\ud83d"} for letter in "abcde"]
    made = list(batches(Transcript(messages), "openai"))
    assert [(batch.start, batch.size) for batch in made] == [(1, 2), (3, 2), (5, 1)]
    assert [message for batch in made for message in json.loads(batch.body.decode())["messages"]] == messages


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "holds no messages"),
        (b'{"messages": "hello"}', "holds no messages"),
        (f"{LINES[1]}\n{{oops\n".encode(), "line 2, column 2"),
        (b'{"messages": []}\n{"messages": []}', "more than one conversation"),
        ('["é"]'.encode("utf-16"), "Save it as UTF-8"),
        (b"[" * 100_000, "cannot be read"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(CommandError, match=cause):
        parse(data, "chat")
