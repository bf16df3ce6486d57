from functools import reduce

import pytest

from foldline_core.errors import InvalidError
from foldline_core.messages.conversion import read_message
from foldline_core.messages.validation import read_system, validate_message
from tests.formats.samples import assistant, calling, system, text, tool, tool_result, tool_use, user
from tests.strategies import FORMATS

TELLING = {
    "gemini": [{"role": "user", "parts": [{"text": "Hi"}]}, {"parts": [{"functionResponse": {"name": "f"}}]}],
    "ai-sdk": [
        {"role": "user", "parts": [{"type": "text", "text": "Hi"}]},
        {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "c", "toolName": "f", "result": 1}]},
    ],
    "openai": [
        calling("a"),
        tool("a"),
        user([{"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}]),
    ],
    "responses": [{"type": "reasoning", "id": "rs_1", "summary": []}, user([{"type": "input_text", "text": "Hi."}])],
    "anthropic": [assistant([tool_use("a")]), user([text("Hi."), tool_result("a")])],
    "langchain": [{"type": "human", "data": {"content": "Hi."}}],
}


def refusal(raw, format):
    with pytest.raises(InvalidError) as caught:
        validate_message(raw, format, "messages[3]")
    return caught.value


@pytest.mark.parametrize(("right", "wrong"), [(a, b) for a in FORMATS for b in FORMATS if a != b])
def test_the_wrong_format_names_the_right_one(right, wrong):
    for raw in TELLING[right]:
        validate_message(raw, right, "messages[3]")
        error = refusal(raw, wrong)
        assert (error.code, error.extra) == ("wrong_format", {"format": right})
        assert f'Post it with "format": "{right}"' in error.detail


@pytest.mark.parametrize(
    ("format", "raw", "detail"),
    [
        ("openai", "Hi.", " must be an object, but is text"),
        ("openai", {"role": "human", "content": "Hi."}, ".role must be one of system, developer, user"),
        ("openai", {"role": "user", "text": "Hi."}, " has no `content`"),
        ("openai", user(7), ".content must be text or a list or null, but is a number"),
        ("openai", user([{"type": "text"}]), ".content[0].text must be text, but is missing"),
        ("openai", {"role": "tool", "content": "done"}, ".tool_call_id must be text"),
        ("openai", calling("a", name=None), ".tool_calls[0].function.name must be text"),
        ("openai", user("Hi.") | {"created_at": "yesterday"}, ".created_at must be an ISO 8601 time"),
        ("openai", user("Hi.") | {"created_at": 1740821400}, ".created_at must be text or null"),
        ("openai", user("Hi.") | {"pin": "yes"}, ".pin must be true or false"),
        ("openai", user("Hi.") | {"x": reduce(lambda inner, _: [inner], range(5000), [])}, " is nested more than 100"),
        ("responses", {"type": "function_call", "name": "look_up"}, ".call_id must be text"),
        ("anthropic", user([tool_use("a")]), ".content[0] is a tool_use block, which belongs in"),
        ("langchain", {"type": "human", "content": "Hi."}, " has no `data` object; convert messages with"),
        ("langchain", {"type": "remove", "data": {"id": "1"}}, " is a RemoveMessage"),
    ],
)
def test_an_error_names_the_field(format, raw, detail):
    error = refusal(raw, format)
    assert error.code == "invalid_message"
    assert error.detail.startswith(f"messages[3]{detail}")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("prompt", ["Be brief.", [text("Be brief.")]])
def test_a_system_field_becomes_a_system_message(format, prompt):
    [raw] = read_system(prompt, format)
    message = read_message(raw, format)
    assert (message.role, message.text) == ("system", "Be brief.")
    assert read_system([raw], format) == [raw]
    assert read_system("", format) == []


@pytest.mark.parametrize("prompt", [[user("Hi.")], [system("Hi."), 7], [{"type": "image"}], ["Hi."], 7])
def test_a_system_field_holds_nothing_else(prompt):
    with pytest.raises(InvalidError, match=r"^system"):
        read_system(prompt, "openai")
