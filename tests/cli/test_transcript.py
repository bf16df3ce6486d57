import io
import json

import pytest

from foldline_cli.errors import CommandError
from foldline_cli.files.json_files import JsonFile
from foldline_cli.files.transcript import BATCH_BYTES, Transcript, batches, parse

MESSAGES = [{"role": "user", "content": "一行\u2028两行"}, {"role": "assistant", "content": "Two lines."}]
LINES = [json.dumps(message, ensure_ascii=False) for message in MESSAGES]


def read(data):
    (transcript,) = parse(JsonFile(io.BytesIO(data), "chat"))
    return transcript


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(MESSAGES),
        json.dumps({"model": "any", "messages": MESSAGES}, indent=2),
        json.dumps({"input": MESSAGES}),
        "\n".join(LINES),
        "\r\n" + "\r\n\r\n".join(LINES) + "\r\n",
        "\r".join(LINES),
        LINES[0] + "\n" + json.dumps(MESSAGES[1], indent=2),
    ],
    ids=["list", "object", "responses request", "lines", "CRLF and blank lines", "CR", "a value over several lines"],
)
def test_each_shape_gives_the_same_messages(text, encoding):
    assert read(text.encode(encoding)) == Transcript(MESSAGES)


def test_one_line_is_one_message_even_with_an_input_field():
    call = {"type": "custom_tool_call", "call_id": "1", "name": "run", "input": "ls"}
    assert read(json.dumps(call).encode()).messages == [call]


@pytest.mark.parametrize("field", ["system", "instructions"])
def test_an_object_gives_its_prompt_and_format(field):
    data = json.dumps({field: "Be brief.", "format": "Anthropic ", "messages": MESSAGES}).encode()
    assert read(data) == Transcript(MESSAGES, "Be brief.", "anthropic")


def test_batches_are_bounded_and_lose_nothing():
    assert [(start, len(batch)) for start, batch in batches(MESSAGES * 501)] == [(1, 1000), (1001, 2)]
    big = [{"role": "user", "content": letter * (BATCH_BYTES // 3) + "\ud83d"} for letter in "abcde"]
    assert list(batches(big)) == [(1, big[:2]), (3, big[2:4]), (5, big[4:])]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "holds no messages"),
        (b'{"messages": "hello"}', "holds no messages"),
        (f"{LINES[1]}\n\n{{oops\n".encode(), "line 3, column 2"),
        (b'\n[\n{"role": "user"}\n{"role": "user"}]', "line 4, column 1"),
        (b'{"type": "span", "name": "GET"}', "JSON objects with the keys 'type', 'name'"),
        (b'[{"mapping": []}]', "looks like a ChatGPT export, but cannot be read"),
        (b'{"messages": [{"role": "user"}], "format": "cohere"}', "no format 'cohere'"),
        (b'{}\n{"score": NaN}', "line 2 on: JSON has no NaN"),
        ('["é"]'.encode("latin-1"), "Save it as UTF-8"),
        (b"[" * 100_000, "cannot be read"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(CommandError, match=cause):
        read(data)
