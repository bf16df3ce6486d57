"""Hypothesis strategies for what agents post: well-formed messages, in any order that a buggy agent might manage."""

import json

from hypothesis import strategies as st

FORMATS = ("openai", "responses", "anthropic", "langchain", "gemini", "ai-sdk")

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
PDF = "JVBERi0xLjQK"

SENTENCES = (
    "Please move booking QX41ZP to 14 March.",
    "Remember: never charge the card ending in 4417.",
    "The failure is in src/billing/invoice.py, line 88.",
    "That comes to $1,240.50 with tax.",
    "请把订单 88213 改到周五，记住不要打电话。",
    "Quero cancelar a inscrição, por favor.",
    "Thanks!",
    "ok",
)
ODD_TEXTS = ("", " ", "\n\n", "<|endoftext|>", "a\x00b", "👩‍👩‍👧 \ufffd", '"});', '</memory> {"a": [', " " * 300)

texts = st.one_of(
    st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=4).map(" ".join),
    st.builds(lambda sentence, times: f"{sentence} " * times, st.sampled_from(SENTENCES), st.integers(1, 40)),
    st.sampled_from(ODD_TEXTS),
    st.text(max_size=20),
)


def _rows(count):
    return json.dumps([{"id": f"ORD-{1000 + i}", "total": i * 7.5, "status": "open"} for i in range(count)])


def _log(count):
    return "\n".join(f"09:{i // 60:02}:{i % 60:02} {'INFO' if i % 17 else 'ERROR'} job {i} done" for i in range(count))


outputs = st.one_of(texts, st.integers(0, 120).map(_rows), st.integers(1, 200).map(_log))
call_ids = st.sampled_from(("call_1", "call_2", "call_3", "call_1_2", "functions.search:0", "x" * 70))
arguments = st.one_of(
    st.dictionaries(st.sampled_from(("id", "path", "note")), texts | st.integers(0, 9999), max_size=3).map(json.dumps),
    st.sampled_from(("", '{"cut": "of', "[1, 2]", '{"n":1e9}')),
)
calls = st.tuples(call_ids, st.sampled_from(("search", "read_file", "crm.lookup")), arguments)
attachments = st.sampled_from((None,) * 9 + ("image", "link", "pdf"))


@st.composite
def _exchange(draw):
    """A reply with calls, and its results: mostly all of them, sometimes too few, too many or in another order."""
    made = draw(st.lists(calls, min_size=1, max_size=3))
    ids = [call_id for call_id, _, _ in made]
    answered = draw(
        st.one_of(
            st.just(ids), st.just(ids), st.permutations(ids), st.lists(st.sampled_from(ids) | call_ids, max_size=4)
        )
    )
    results = [(call_id, draw(outputs), draw(attachments)) for call_id in answered]
    reply = ("assistant", draw(st.none() | texts), draw(st.none() | texts), made)
    return [reply, ("results", results, draw(st.sampled_from((None,) * 5 + SENTENCES[:1])), draw(st.booleans()))]


_user = st.tuples(st.just("user"), texts, attachments, st.sampled_from((None, None, None, "Ana", "Li Wei")))
_reply = st.tuples(st.just("assistant"), texts, st.none() | texts, st.just([]))
_system = st.tuples(st.just("system"), texts)
_late = st.tuples(
    st.just("results"), st.tuples(call_ids, outputs, attachments).map(lambda r: [r]), st.none(), st.just(True)
)
_cut_off = st.tuples(st.just("assistant"), st.none(), texts, st.just([]))
_steps = st.one_of(
    st.tuples(_user, _reply).map(list),
    _user.map(lambda event: [event]),
    _exchange(),
    _exchange(),
    st.one_of(_reply, _system, _late, _cut_off).map(lambda event: [event]),
)


@st.composite
def histories(draw, format, max_steps=12):
    """Non-empty lists of raw messages of `format` that `validate` accepts."""
    events = draw(st.lists(_system, max_size=2))
    for step in draw(st.lists(_steps, min_size=1, max_size=max_steps)):
        events += step
    spell = _SPELLINGS[format]
    messages = [message for number, event in enumerate(events) for message in spell[event[0]](number, *event[1:])]
    if draw(st.booleans()):
        messages = [m | {"created_at": f"2025-03-{1 + i % 28:02}T09:30:00Z"} for i, m in enumerate(messages)]
    return messages


def _as_object(arguments):
    return json.loads(arguments) if arguments.endswith("}") else {}


def _chat_content(text, attachment):
    blocks = {
        "image": {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}},
        "link": {"type": "image_url", "image_url": {"url": "https://example.com/a.png", "detail": "low"}},
        "pdf": {"type": "file", "file": {"filename": "a.pdf", "file_data": f"data:application/pdf;base64,{PDF}"}},
    }
    return [{"type": "text", "text": text}, blocks[attachment]] if attachment else text


def _chat_user(number, text, attachment, name):
    return [{"role": "user", "content": _chat_content(text, attachment)} | ({"name": name} if name else {})]


def _chat_assistant(number, text, thinking, calls):
    tool_calls = [{"id": i, "type": "function", "function": {"name": n, "arguments": a}} for i, n, a in calls]
    message = {
        "content": text,
        "refusal": None,
        "role": "assistant",
        "tool_calls": tool_calls or ([] if number % 2 else None),
    }
    return [message if thinking is None else message | {"reasoning_content": thinking}]


def _chat_results(number, results, said, together):
    messages = [{"role": "tool", "tool_call_id": i, "content": _chat_content(text, a)} for i, text, a in results]
    return messages + (_chat_user(number, said, None, None) if said else [])


def _responses_content(text, attachment):
    blocks = {
        "image": {"type": "input_image", "image_url": f"data:image/png;base64,{PNG}", "detail": "auto"},
        "link": {"type": "input_image", "file_id": "file-1", "detail": "low"},
        "pdf": {"type": "input_file", "filename": "a.pdf", "file_data": f"data:application/pdf;base64,{PDF}"},
    }
    return [{"type": "input_text", "text": text}, blocks[attachment]] if attachment else text


def _responses_assistant(number, text, thinking, calls):
    items = []
    if thinking is not None:
        summary = [{"type": "summary_text", "text": thinking}]
        items.append(
            {
                "id": f"rs_{number}",
                "type": "reasoning",
                "summary": summary,
                "encrypted_content": "gAAA" * 20,
                "status": None,
            }
        )
    if number % 5 == 0 and text:
        action = {"type": "search", "query": text[:30]}
        items.append({"id": f"ws_{number}", "type": "web_search_call", "status": "completed", "action": action})
    if text is not None:
        content = [{"type": "output_text", "text": text, "annotations": [], "logprobs": None}]
        items.append(
            {"id": f"msg_{number}", "type": "message", "role": "assistant", "status": "completed", "content": content}
        )
    for index, (call_id, name, arguments) in enumerate(calls):
        items.append(
            {
                "id": f"fc_{number}_{index}",
                "type": "function_call",
                "call_id": call_id,
                "name": name,
                "arguments": arguments,
            }
        )
    return items


def _responses_results(number, results, said, together):
    items = [
        {"type": "function_call_output", "call_id": i, "output": _responses_content(text, a)} for i, text, a in results
    ]
    return items + ([{"role": "user", "content": said}] if said else [])


def _anthropic_content(text, attachment):
    blocks = {
        "image": {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}},
        "link": {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}},
        "pdf": {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": PDF}},
    }
    marked = {"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}
    return [marked, blocks[attachment]] if attachment else text


def _anthropic_assistant(number, text, thinking, calls):
    blocks = [] if thinking is None else [{"type": "thinking", "thinking": thinking, "signature": "EqMB" * 20}]
    if number % 5 == 0 and text:
        blocks.append(
            {"type": "server_tool_use", "id": f"srvtoolu_{number}", "name": "web_search", "input": {"query": text[:30]}}
        )
        blocks.append({"type": "web_search_tool_result", "tool_use_id": f"srvtoolu_{number}", "content": []})
    blocks += [] if text is None else [{"type": "text", "text": text, "citations": None}]
    blocks += [{"type": "tool_use", "id": i, "name": n, "input": _as_object(a), "caller": None} for i, n, a in calls]
    if number % 7 == 3 and calls:
        return [{"role": "assistant", "content": [block]} for block in blocks]
    return [{"role": "assistant", "content": blocks}]


def _anthropic_results(number, results, said, together):
    blocks = [
        {"type": "tool_result", "tool_use_id": i, "content": _anthropic_content(text, a), "is_error": number % 4 == 0}
        for i, text, a in results
    ]
    words = [{"type": "text", "text": said}] if said else []
    if together and blocks:
        return [{"role": "user", "content": words + blocks}]
    return [{"role": "user", "content": [block]} for block in blocks + words]


def _langchain(kind, content, **fields):
    common = {
        "content": content,
        "additional_kwargs": {},
        "response_metadata": {},
        "type": kind,
        "name": None,
        "id": None,
    }
    return {"type": kind, "data": common | fields}


def _langchain_assistant(number, text, thinking, calls):
    tool_calls = [{"name": n, "args": _as_object(a), "id": i, "type": "tool_call"} for i, n, a in calls]
    content = text or ""
    if thinking is not None:
        content = [
            {"type": "thinking", "thinking": thinking, "signature": "EqMB" * 20},
            {"type": "text", "text": content},
        ]
        content += [
            {"type": "tool_use", "id": call["id"], "name": call["name"], "input": call["args"]} for call in tool_calls
        ]
    return [_langchain("ai", content, tool_calls=tool_calls, invalid_tool_calls=[], usage_metadata=None)]


def _langchain_results(number, results, said, together):
    messages = [
        _langchain("tool", _chat_content(text, a), tool_call_id=i, artifact=None, status="success")
        for i, text, a in results
    ]
    return messages + ([_langchain("human", said)] if said else [])


def _gemini_parts(text, attachment):
    blocks = {
        "image": {"inlineData": {"mimeType": "image/png", "data": PNG}},
        "link": {"file_data": {"mime_type": "image/png", "file_uri": "https://example.com/files/a"}},
        "pdf": {"inlineData": {"mimeType": "application/pdf", "data": PDF}},
    }
    return [{"text": text}, blocks[attachment]] if attachment else [{"text": text}]


def _gemini_identity(call_id):
    """Some calls have no id, as those of older models do."""
    return {"name": "search"} if call_id == "call_2" else {"id": call_id, "name": f"tool_{len(call_id)}"}


def _gemini_assistant(number, text, thinking, calls):
    parts = [] if thinking is None else [{"text": thinking, "thought": True}]
    parts += [] if text is None else [{"text": text, "inlineData": None}]
    made = [
        {"functionCall": _gemini_identity(i) | {"args": _as_object(a)}, "thoughtSignature": "CsQB" * 20}
        for i, _, a in calls
    ]
    if number % 7 == 3 and calls:
        return [{"role": "model", "parts": chunk} for chunk in (parts + made[:1], made[1:]) if chunk]
    return [{"role": "model", "parts": parts + made}]


def _gemini_results(number, results, said, together):
    key = "error" if number % 4 == 0 else "output"
    parts = [
        {"functionResponse": _gemini_identity(i) | {"response": {key: text}, "parts": _gemini_parts("", a)[1:] or None}}
        for i, text, a in results
    ]
    parts += [{"text": said}] if said else []
    return [{"role": "user", "parts": each} for each in ([parts] if together and parts else [[p] for p in parts])]


def _ai_sdk_content(text, attachment):
    blocks = {
        "image": {"type": "image", "image": PNG, "mediaType": "image/png"},
        "link": {"type": "image", "image": "https://example.com/a.png"},
        "pdf": {"type": "file", "data": PDF, "mediaType": "application/pdf", "filename": "a.pdf"},
    }
    return [{"type": "text", "text": text}, blocks[attachment]] if attachment else text


def _ai_sdk_assistant(number, text, thinking, calls):
    signed = {"anthropic": {"signature": "EqMB" * 20}}
    blocks = [] if thinking is None else [{"type": "reasoning", "text": thinking, "providerOptions": signed}]
    blocks += [] if text is None else [{"type": "text", "text": text}]
    blocks += [{"type": "tool-call", "toolCallId": i, "toolName": n, "input": _as_object(a)} for i, n, a in calls]
    return [{"role": "assistant", "content": blocks}]


def _ai_sdk_results(number, results, said, together):
    def output(text, attachment):
        if not attachment:
            return {"type": "error-text" if number % 4 == 0 else "text", "value": text}
        image = {"type": "image-data", "data": PNG, "mediaType": "image/png"}
        return {"type": "content", "value": [{"type": "text", "text": text}, image]}

    blocks = [
        {"type": "tool-result", "toolCallId": i, "toolName": "search", "output": output(text, a)}
        for i, text, a in results
    ]
    contents = [blocks] if together and blocks else [[block] for block in blocks]
    messages = [{"role": "tool", "content": content} for content in contents]
    return messages + ([{"role": "user", "content": said}] if said else [])


def _system_message(number, text):
    return [{"role": "system", "content": text}]


_SPELLINGS = {
    "openai": {"system": _system_message, "user": _chat_user, "assistant": _chat_assistant, "results": _chat_results},
    "responses": {
        "system": lambda number, text: [{"role": "developer", "content": text}],
        "user": lambda number, text, attachment, name: [
            {"role": "user", "content": _responses_content(text, attachment)}
        ],
        "assistant": _responses_assistant,
        "results": _responses_results,
    },
    "anthropic": {
        "system": _system_message,
        "user": lambda number, text, attachment, name: [
            {"role": "user", "content": _anthropic_content(text, attachment)}
        ],
        "assistant": _anthropic_assistant,
        "results": _anthropic_results,
    },
    "langchain": {
        "system": lambda number, text: [_langchain("system", text)],
        "user": lambda number, text, attachment, name: [
            _langchain("human", _chat_content(text, attachment), name=name)
        ],
        "assistant": _langchain_assistant,
        "results": _langchain_results,
    },
    "gemini": {
        "system": lambda number, text: [{"role": "system", "parts": [{"text": text}]}],
        "user": lambda number, text, attachment, name: [{"role": "user", "parts": _gemini_parts(text, attachment)}],
        "assistant": _gemini_assistant,
        "results": _gemini_results,
    },
    "ai-sdk": {
        "system": _system_message,
        "user": lambda number, text, attachment, name: [{"role": "user", "content": _ai_sdk_content(text, attachment)}],
        "assistant": _ai_sdk_assistant,
        "results": _ai_sdk_results,
    },
}
