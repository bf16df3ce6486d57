from anthropic.types import Message

from foldline_core.messages.editing import edit_message
from foldline_core.messages.view import Reasoning
from tests.formats.samples import (
    accepted,
    assistant,
    calling,
    read_all,
    serve,
    system,
    text,
    tool,
    tool_result,
    tool_use,
    user,
)

MARK = {"type": "ephemeral"}
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "EqMB"}


def marks(written):
    blocks = [*(written.system or []), *(block for message in written.messages for block in message["content"])]
    return {block["text"]: block["cache_control"] for block in blocks if "cache_control" in block}


def test_leading_system_messages_stand_apart_and_later_ones_are_labelled():
    written = serve([system("One."), system("Two."), user("Hi."), system("Three.")], served_as="anthropic")
    assert written.system == [text("One."), text("Two.")]
    assert written.messages == [user("Hi."), user([text("[System message]"), text("Three.")])]


def test_a_posted_system_message_keeps_its_role_wherever_a_fold_leaves_it():
    addition = system([{"type": "text", "text": "Use euros."}])
    written = serve([user("Hi."), assistant("Hello."), addition, user("Well?")], "anthropic")
    assert [message["role"] for message in written.messages] == [
        "user",
        "assistant",
        "user",
        "system",
        "assistant",
        "user",
    ]
    assert (written.messages[3], written.added) == (addition, ["[No user message]", "[No reply]"])


def test_a_user_speaks_first_and_neighbours_are_not_merged():
    written = serve([assistant("Hello."), user("One."), user("Two.")], "anthropic")
    assert written.messages == [user("[No user message]"), assistant("Hello."), user("One."), user("Two.")]


def test_results_share_the_next_message_under_clean_ids():
    history = [user("Go."), calling("fn.a:0", "fn.a/0"), tool("fn.a/0", "two"), tool("fn.a:0", "one")]
    assert serve(history, served_as="anthropic").messages[1:] == [
        assistant([tool_use("fn_a_0"), tool_use("fn_a_0_2")]),
        user([tool_result("fn_a_0_2", "two"), tool_result("fn_a_0", "one")]),
    ]


def test_blank_text_goes():
    written = serve([user([text(" "), text("Hi.")]), assistant(""), user("Well?")], "anthropic")
    assert written.messages == [user([text("Hi.")]), user("Well?")]


def test_a_whole_response_dump_is_served_as_a_message():
    usage = {"input_tokens": 1, "output_tokens": 1}
    dump = Message(
        id="msg_1", model="claude", role="assistant", type="message", usage=usage, content=[THINKING, tool_use("a")]
    ).model_dump()
    served = serve([user("Go."), dump], "anthropic").messages[1]
    assert served == assistant([THINKING, tool_use("a") | {"toolset_name": None}])


def test_the_callers_oldest_marks_give_way_to_ours():
    history = [
        system([text("S", cache_control=MARK)]),
        *(user([text(str(n), cache_control=MARK)]) for n in range(4)),
        user("new"),
    ]
    assert list(marks(serve(history, "anthropic", cache_marks=[5]))) == ["S", "2", "3", "new"]


def test_a_mark_skips_thinking_and_never_puts_a_short_life_before_a_long_one():
    hour = MARK | {"ttl": "1h"}
    history = [user("a"), assistant([THINKING]), user([text("b", cache_control=hour)]), user("c")]
    assert marks(serve(history, "anthropic", cache_marks=[1, 3])) == {"a": hour, "b": hour, "c": MARK}


def test_signed_thinking_can_be_dropped_in_mid_loop():
    history = [user("Go."), assistant([THINKING]), assistant([THINKING, tool_use("a")]), user([tool_result("a")])]
    messages = read_all(history, "anthropic")
    assert messages[1].parts == (Reasoning("Hm.", signed=True),)
    assert accepted(messages, "anthropic").messages[1] == assistant([THINKING, THINKING, tool_use("a")])
    messages[1:3] = [edit_message(message, {0: None}) for message in messages[1:3]]
    assert accepted(messages, "anthropic").messages == [history[0], assistant([tool_use("a")]), history[3]]


def test_a_server_result_whose_call_was_folded_away_is_text():
    result = {"type": "web_search_tool_result", "tool_use_id": "srv_1", "content": []}
    [block] = serve([user("Go."), assistant([result])], "anthropic").messages[1]["content"]
    assert block == text('{"type":"web_search_tool_result","tool_use_id":"srv_1","content":[]}')
