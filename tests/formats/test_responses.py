import pytest
from openai.types.responses import ResponseOutputItem
from pydantic import TypeAdapter

from foldline_core.messages.conversion import write_messages
from foldline_core.messages.editing import edit_message
from foldline_core.messages.pairing import NO_RESULT, pair
from tests.formats.provider_rules import texts
from tests.formats.rarities import BUILT_IN_TOOLS, PATCH
from tests.formats.samples import accepted, assistant, read_all, serve, user
from tests.formats.sdk_types import check_types

REASONING = {"type": "reasoning", "id": "rs_1", "summary": []}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "look_up", "arguments": "{}"}
REPLY = {
    "type": "message",
    "id": "msg_1",
    "role": "assistant",
    "status": "completed",
    "content": [{"type": "output_text", "text": "On it.", "annotations": []}],
}
each_tool = pytest.mark.parametrize(
    ("call", "answer"), BUILT_IN_TOOLS, ids=[call["type"] for call, _ in BUILT_IN_TOOLS]
)


def served(messages):
    items = write_messages(pair(messages, closed=True).messages, "responses").messages
    check_types("responses", items)
    return items


def test_sdk_dumps_lose_the_nulls_that_requests_forbid():
    search = {
        "type": "web_search_call",
        "id": "ws_1",
        "status": "completed",
        "action": {"type": "search", "query": "tax"},
    }
    files = {
        "type": "file_search_call",
        "id": "fs_1",
        "status": "completed",
        "queries": ["tax"],
        "results": [{"text": "5%"}],
    }
    items = [REASONING, search, files, REPLY, CALL, *(call for call, _ in BUILT_IN_TOOLS[1:2] + BUILT_IN_TOOLS[3:4])]
    adapter = TypeAdapter(ResponseOutputItem)
    dumps = [adapter.validate_python(item).model_dump() for item in items]
    with pytest.raises(ValueError, match="validation error"):
        check_types("responses", dumps)
    written = serve(dumps, "responses").messages
    assert [item["type"] for item in written] == [item["type"] for item in items]
    assert {key for key, value in written[4].items() if value is None} == {"caller"}


def test_reasoning_that_led_to_nothing_is_left_out():
    assert serve([user("Go."), REASONING, user("Well?"), REASONING], "responses").messages == [
        user("Go."),
        user("Well?"),
    ]


def test_an_assistants_input_text_becomes_a_string():
    assert serve([assistant([{"type": "input_text", "text": "Hi."}])], "responses").messages == [assistant("Hi.")]


def test_items_lose_their_ids_with_their_reasoning():
    reasoning, *rest = read_all([REASONING, REPLY, CALL], "responses")
    assert not reasoning.parts[0].signed
    items = accepted([edit_message(reasoning, {0: None}), *rest], "responses").messages
    assert items == [assistant("On it."), {key: value for key, value in CALL.items() if key != "id"}]


def test_the_items_of_one_reply_share_a_chat_message():
    outputs = [{"type": "function_call_output", "call_id": i, "output": "done"} for i in "ab"]
    messages = serve([REASONING, CALL, REPLY, CALL | {"call_id": "b"}, *outputs], "responses", "openai").messages
    assert [message["role"] for message in messages] == ["assistant", "tool", "tool"]
    assert texts("openai", messages[:1]) == ["On it.", "look_up", "{}", "look_up", "{}"]


@each_tool
def test_an_unanswered_built_in_call_gets_an_answer_of_its_own_type(call, answer):
    items = served(read_all([call], "responses"))
    assert items[1]["type"] == answer["type"]
    assert NO_RESULT in str(items[1:])


@each_tool
def test_a_built_in_call_and_its_answer_can_be_shortened(call, answer):
    asked, answered = read_all([call, answer], "responses")
    short = edit_message(answered, {0: "[turn 2 shortened]"})
    assert (short.results[0].text, short.results[0].media) == ("[turn 2 shortened]", ())
    items = served([edit_message(asked, {0: '{"clipped":"turn 1"}'}), short])
    assert [item["type"] for item in items[:2]] == [call["type"], answer["type"]]
    assert "[turn 2 shortened]" in str(items)
    assert "foldline_note" not in str(items)


def test_arguments_of_another_shape_go_into_the_long_field():
    [patch] = read_all([PATCH], "responses")
    assert edit_message(patch, {0: "{}"}).raw["operation"] == {"type": "create_file", "path": "a.py", "diff": "{}"}
