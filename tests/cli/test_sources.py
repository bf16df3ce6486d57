"""`foldline import` on the files that other programs write."""

import json

import pytest

TIME = "2026-04-09T08:15:00Z"
ASKED, FOUND, SAID = "When does the ferry leave?", "Pier 7 at 06:40", "It leaves at 06:40."
DROPPED = "A reply that was regenerated."


def chatgpt():
    def node(parent, role, content, **fields):
        return {
            "parent": parent,
            "message": {"author": {"role": role}, "content": content, "create_time": 1775722500, **fields},
        }

    mapping = {
        "root": {"parent": None, "message": None},
        "hidden": node("root", "system", {"parts": [""]}),
        "a": node("hidden", "user", {"parts": [{"asset_pointer": "file-1"}, ASKED]}),
        "b": node("a", "assistant", {"content_type": "code", "text": "ferry()"}, recipient="python"),
        "c": node("b", "tool", {"content_type": "execution_output", "text": FOUND}),
        "d": node("c", "assistant", {"parts": [SAID]}, recipient="all"),
        "old": node("a", "assistant", {"parts": [DROPPED]}),
    }
    return [[{"id": "one", "current_node": "d", "mapping": mapping}]]


def claude():
    def message(id, parent, sender, *content):
        return {"uuid": id, "parent_message_uuid": parent, "sender": sender, "content": content, "created_at": TIME}

    call = {"type": "tool_use", "name": "ferry", "input": {}}
    result = {"type": "tool_result", "name": "ferry", "content": [{"type": "text", "text": FOUND}]}
    messages = [
        message("a", "0", "human", {"type": "text", "text": ASKED}),
        message("old", "a", "assistant", {"type": "text", "text": DROPPED}),
        message("b", "a", "assistant", call, result, {"type": "text", "text": SAID}),
    ]
    return [[{"uuid": "one", "chat_messages": messages}]]


def claude_code():
    def record(id, parent, kind, content, reply=None, **fields):
        message = {"role": kind, "content": content, "id": reply}
        return {
            "type": kind,
            "uuid": id,
            "parentUuid": parent,
            "sessionId": "one",
            "timestamp": TIME,
            "message": message,
        } | fields

    def call(id):
        return [{"type": "tool_use", "id": id, "name": "ferry", "input": {}}]

    def result(id, text):
        return [{"type": "tool_result", "tool_use_id": id, "content": text}]

    return [
        {"type": "file-history-snapshot", "snapshot": {}},
        record("a", None, "user", ASKED),
        record("old", "a", "assistant", [{"type": "text", "text": DROPPED}], "m0"),
        record("b", "a", "assistant", call("t1"), "m1"),
        record("c", "b", "assistant", call("t2"), "m1"),
        record("d", "b", "user", result("t1", FOUND)),
        record("e", "c", "user", result("t2", "No delays")),
        {"type": "system", "uuid": "f", "parentUuid": None, "logicalParentUuid": "e", "sessionId": "one"},
        record("g", "f", "user", DROPPED, isCompactSummary=True),
        record("h", "g", "assistant", [{"type": "text", "text": SAID}], "m2"),
    ]


def codex():
    def said(role, text):
        block = {"type": "input_text" if role == "user" else "output_text", "text": text}
        return "response_item", {"type": "message", "role": role, "content": [block]}

    records = [
        ("session_meta", {"id": "one", "base_instructions": {"text": "Be brief."}}),
        said("user", DROPPED),
        ("event_msg", {"type": "thread_rolled_back", "num_turns": 1}),
        said("user", ASKED),
        ("event_msg", {"type": "user_message", "message": ASKED}),
        ("response_item", {"type": "function_call", "call_id": "t", "name": "ferry", "arguments": "{}"}),
        ("response_item", {"type": "function_call_output", "call_id": "t", "output": FOUND}),
        said("assistant", SAID),
    ]
    return [{"timestamp": TIME, "type": kind, "payload": payload} for kind, payload in records]


def sharegpt():
    turns = {"Human": ASKED, "function_call": '{"name": "ferry", "arguments": {}}', "observation": FOUND, "GPT": SAID}
    return [{"conversations": [{"from": who, "value": text, "timestamp": TIME} for who, text in turns.items()]}]


def gemini():
    contents = [
        {"role": "user", "parts": [{"text": ASKED}], "created_at": TIME},
        {"role": "model", "parts": [{"functionCall": {"name": "ferry"}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "ferry", "response": {"output": FOUND}}}]},
        {"role": "model", "parts": [{"text": SAID}]},
    ]
    return [{"systemInstruction": {"parts": [{"text": "Be brief."}]}, "contents": contents}]


def ai_sdk():
    invoked = {"state": "result", "toolCallId": "t", "toolName": "ferry", "args": {}, "result": FOUND}
    reply = {"role": "assistant", "content": SAID, "toolInvocations": [invoked]}
    return [[{"role": "user", "content": ASKED, "createdAt": 1775722500000}, reply]]


def lines(records):
    return "\r\n".join(map(json.dumps, records))


@pytest.mark.parametrize("file", [chatgpt, claude, claude_code, codex, sharegpt, gemini, ai_sdk])
def test_a_file_is_recognized_with_its_times_and_tool_results(foldline, session, file):
    imported = foldline.cli("import", "-", "--session", session.id, input=lines(file()))
    assert imported.returncode == 0, imported.stderr
    messages = session.context(format="openai")["messages"]
    text = json.dumps(messages)
    assert [text.count(each) for each in (ASKED, FOUND, SAID, DROPPED, "no result recorded")] == [1, 1, 1, 0, 0]
    assert FOUND in [message["content"] for message in messages if message["role"] == "tool"]
    assert session.get("/turns")["turns"][0]["message"]["created_at"].startswith("2026-04-09T08:15:00")


def test_many_conversations_get_a_session_each_and_a_bad_one_keeps_no_other_out(foldline, session, tmp_path):
    file = tmp_path / f"{session.id}.jsonl"
    file.write_text(lines([*sharegpt(), {"conversations": [{"from": "narrator", "value": "Later"}]}, *sharegpt()]))
    imported = foldline.cli("import", file, "--user", session.id)
    assert (imported.returncode, f"Session {session.id}-2 failed" in imported.stdout) == (1, True)
    listed = foldline.http.get("/v1/sessions", params={"user": session.id}).json()["sessions"]
    assert [(each["id"], each["last_seq"]) for each in listed] == [(f"{session.id}-1", 4), (f"{session.id}-3", 4)]


def test_a_sub_agents_records_get_a_session_that_names_its_parent(foldline, session):
    aside = claude_code()[1] | {"uuid": "z", "isSidechain": True, "agentId": "a1"}
    log = lines([*claude_code(), aside])
    assert foldline.cli("import", "-", "--session", session.id, "--format", "responses", input=log).returncode == 0
    assert foldline.session(f"{session.id}-one.a1").get()["policy"]["parent"] == f"{session.id}-one"


@pytest.mark.parametrize(("name", "looks"), [("export.zip", "an archive"), ("chat.html", "text/html")])
def test_a_file_of_another_kind_is_refused_with_what_it_looks_like(foldline, tmp_path, name, looks):
    (tmp_path / name).write_bytes(b"PK\x03\x04\xff<html>")
    assert f"looks like {looks}" in foldline.cli("import", tmp_path / name).stderr
