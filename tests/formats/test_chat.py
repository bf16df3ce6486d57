import pytest
from openai.types.chat import ChatCompletionMessage, ParsedChatCompletionMessage

from foldline_core.messages.conversion import read_message, write_messages
from foldline_core.messages.editing import edit_message
from foldline_core.messages.pairing import NO_RESULT, pair
from tests.formats.samples import assistant, calling, read_all, serve, text, tool, user

IMAGE = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}


@pytest.mark.parametrize(
    ("posted", "served"),
    [
        (assistant("Hi.") | {"tool_calls": []}, assistant("Hi.")),
        (assistant(None), assistant("")),
        ({"role": "assistant"}, assistant("")),
        (user("Hi.") | {"name": None, "tool_calls": None, "tool_call_id": None, "function_call": None}, user("Hi.")),
        (user("Hi.") | {"created_at": "2025-03-01", "pin": True}, user("Hi.")),
        (user("Hi.") | {"name": "Li Wei"}, user("Hi.") | {"name": "Li_Wei"}),
        (calling("a", arguments={"q": "é"}), calling("a", arguments='{"q":"é"}')),
    ],
)
def test_what_the_provider_would_refuse_is_repaired(posted, served):
    assert serve([posted]).messages == [served]


def test_sdk_dumps_are_served_as_requests():
    audio = {"id": "audio_1", "data": "UklG", "expires_at": 1, "transcript": "Hello."}
    spoken = ChatCompletionMessage(role="assistant", audio=audio).model_dump()
    parsed = ParsedChatCompletionMessage[None].model_validate(calling("a")).model_dump()
    assert read_message(spoken, "openai").text == "Hello."
    first, second = serve([spoken, parsed]).messages
    assert first["audio"] == {"id": "audio_1"}
    assert {key: value for key, value in second.items() if value} == {
        "role": "assistant",
        "tool_calls": calling("a")["tool_calls"],
    }


def test_an_image_in_a_result_follows_the_last_result():
    served = serve([calling("a", "b"), tool("a", [text("Shot."), IMAGE]), tool("b")]).messages
    assert served[1:] == [tool("a", "Shot."), tool("b"), user([text("[Attached to the tool results above]"), IMAGE])]


def test_an_unanswered_legacy_call_gets_a_legacy_result():
    messages = read_all([assistant(None) | {"function_call": {"name": "clock", "arguments": "{}"}}, user("Well?")])
    assert write_messages(pair(messages).messages, "openai").messages[1] == {
        "role": "function",
        "name": "clock",
        "content": NO_RESULT,
    }


def test_an_edit_keeps_unknown_fields_and_key_order():
    posted = {"x_trace": 7, "content": "long", "tool_call_id": "a", "role": "tool"}
    assert list(edit_message(read_message(posted, "openai"), {0: "short"}).raw.items()) == list(
        (posted | {"content": "short"}).items()
    )


def test_only_claudes_reasoning_is_signed():
    details = [
        {"type": "reasoning.text", "text": "Hm.", "format": name}
        for name in ("anthropic-claude-v1", "openai-responses-v1")
    ]
    message = read_message(assistant("Hi.") | {"reasoning_content": "Hm.", "reasoning_details": details}, "openai")
    assert [part.signed for part in message.parts[:3]] == [False, True, False]
