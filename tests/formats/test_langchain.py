from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    messages_from_dict,
    messages_to_dict,
)

from foldline_core.messages.editing import edit_message
from foldline_core.messages.view import Call, Reasoning
from tests.formats.samples import calling, read_all, serve, system, text, tool, tool_use, user

CALL = {"name": "look_up", "args": {}, "id": "a"}


def test_chat_messages_become_the_same_langchain_messages():
    served = serve([system("Be brief."), user("Go."), calling("a"), tool("a")], served_as="langchain").messages
    assert messages_from_dict(served) == [
        SystemMessage("Be brief.", id=None),
        HumanMessage("Go.", id=None),
        AIMessage("", tool_calls=[CALL], id=None),
        ToolMessage("done", tool_call_id="a", id=None),
    ]


def test_a_call_that_is_spelled_three_times_is_read_once_and_edited_everywhere():
    reply = AIMessage(
        [text("On it."), tool_use("a")], tool_calls=[CALL], additional_kwargs={"tool_calls": calling("a")["tool_calls"]}
    )
    [message] = read_all(messages_to_dict([reply]), "langchain")
    assert message.parts[1:] == (Call("a", "look_up", "{}"),)
    [edited] = messages_from_dict([edit_message(message, {1: '{"q":1}'}).raw])
    assert (edited.content, edited.additional_kwargs, edited.tool_calls[0]["args"]) == ([text("On it.")], {}, {"q": 1})


def test_only_claudes_thinking_is_signed():
    block = {"type": "thinking", "thinking": "Hm.", "signature": "EqMB"}
    replies = [AIMessage([block], response_metadata={"model_provider": name}) for name in ("anthropic", "google_genai")]
    parts = [message.parts[0] for message in read_all(messages_to_dict(replies), "langchain")]
    assert parts == [Reasoning("Hm.", signed=True), Reasoning("Hm.")]
