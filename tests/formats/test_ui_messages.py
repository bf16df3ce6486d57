"""The AI SDK's UI messages, in which one message holds every step of a reply."""

import json

import pytest

from foldline_core.errors import InvalidError
from foldline_core.messages.conversion import read_message, write_messages
from foldline_core.messages.editing import edit_message
from foldline_core.messages.erasure import placeholder
from foldline_core.messages.pairing import pair
from foldline_core.messages.validation import validate_message
from foldline_core.messages.view import Call, Result, Text
from tests import talk
from tests.formats import provider_rules
from tests.formats.samples import read_all
from tests.formats.test_properties import check_written, damaged
from tests.strategies import FORMATS

SIGNED = {"google": {"thoughtSignature": "CsQB"}}
ASKED = {"id": "u", "role": "user", "parts": [{"type": "text", "text": "Is the ferry on time?"}]}


def reply(output, id="c1"):
    tool = {"type": "tool-timetable", "toolCallId": id, "state": "output-available", "input": {"line": 4}}
    return {
        "id": "a",
        "role": "assistant",
        "parts": [
            {"type": "step-start"},
            tool | {"output": output, "callProviderMetadata": SIGNED},
            {"type": "source-url", "url": "https://example.com"},
            {"type": "step-start"},
            {"type": "text", "text": "It is late.", "state": "done"},
        ],
    }


INVOKED = {"state": "result", "toolCallId": "c1", "toolName": "timetable", "args": {"line": 4}, "result": {"late": 9}}
SPELLINGS = {
    "version 5": reply({"late": 9}),
    "version 4": {"role": "assistant", "content": "It is late.", "toolInvocations": [INVOKED]},
    "version 4 with parts": {
        "role": "assistant",
        "content": "It is late.",
        "toolInvocations": [INVOKED],
        "parts": [{"type": "tool-invocation", "toolInvocation": INVOKED}, {"type": "text", "text": "It is late."}],
    },
}
each_spelling = pytest.mark.parametrize("raw", SPELLINGS.values(), ids=SPELLINGS)


def test_a_reply_is_served_as_model_messages_with_its_signature():
    common = {"toolCallId": "c1", "toolName": "timetable", "providerOptions": SIGNED}
    assert write_messages(pair(read_all([ASKED, reply({"late": 9})], "ai-sdk")).messages, "ai-sdk").messages == [
        {"role": "user", "content": ASKED["parts"]},
        {"role": "assistant", "content": [{"type": "tool-call", **common, "input": {"line": 4}}]},
        {
            "role": "tool",
            "content": [{"type": "tool-result", **common, "output": {"type": "json", "value": {"late": 9}}}],
        },
        {"role": "assistant", "content": [{"type": "text", "text": "It is late."}]},
    ]


@each_spelling
def test_each_spelling_gives_its_call_its_result_and_its_words_once(raw):
    messages = read_all([ASKED, raw], "ai-sdk")
    assert set(messages[1].parts) == {
        Call("c1", "timetable", '{"line":4}'),
        Result("c1", '{"late":9}'),
        Text("It is late."),
    }
    assert len(messages[1].parts) == 3
    check_written(pair(messages).messages)
    with pytest.raises(InvalidError, match='"format": "ai-sdk"'):
        validate_message(raw, "openai", "messages[0]")


@each_spelling
def test_no_copy_of_a_shortened_or_erased_result_stays(raw):
    message = read_message(raw, "ai-sdk")
    shortened = edit_message(message, {message.parts.index(message.results[0]): "short"})
    assert shortened.results == [Result("c1", "short")]
    assert '"late"' not in json.dumps(shortened.raw) + json.dumps(placeholder(message))


def test_a_call_with_no_output_yet_is_pending():
    waiting = {"type": "dynamic-tool", "toolName": "ask", "toolCallId": "c2", "state": "input-available", "input": {}}
    raw = reply("ok")
    raw["parts"].append(waiting)
    assert [call.id for call in pair(read_all([ASKED, raw], "ai-sdk")).pending] == ["c2"]


@each_spelling
def test_a_damaged_message_is_refused_or_else_works_everywhere(raw):
    survivors = 0
    for bad in damaged(raw):
        try:
            validate_message(bad, "ai-sdk", "message")
        except InvalidError:
            continue
        message = read_message(bad, "ai-sdk")
        worded = [i for i, part in enumerate(message.parts) if isinstance(part, Text | Call | Result)]
        drops = [edit_message(message, {i: None}) for i in range(len(message.parts))]
        for variant in (message, edit_message(message, dict.fromkeys(worded, "short")), *drops):
            for target in FORMATS:
                write_messages(pair([variant], closed=True).messages, target)
        survivors += 1
    assert survivors > 30


def test_a_long_chat_is_kept_as_posted_and_its_memory_has_the_calls(session):
    history = [ASKED, reply({"error": "Line 4 is closed at pier PX-7731."})]
    for step in range(40):
        history += [ASKED, reply(json.loads(talk.rows(20, step)), f"c{step}")]
    session.put(budget=3_000)
    session.post(history, format="ai-sdk")
    session.compact()
    assert [turn["message"] for turn in session.get("/turns")["turns"]] == history
    for format in FORMATS:
        context = session.context(format=format)
        assert provider_rules.faults(format, context["messages"], context.get("system")) == []
        assert context["tokens"] <= 3_000
    assert any("PX-7731" in item["text"] for item in session.get("/memory")["items"])
