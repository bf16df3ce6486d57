"""One valid history in each format, made of the fields, blocks and items that are seldom seen."""

from tests.formats.samples import assistant, system, text, tool, tool_result, tool_use, user
from tests.strategies import PDF, PNG

SHELL = {"type": "shell_call", "call_id": "sh", "action": {"commands": ["ls"], "timeout_ms": None}}
COMPUTER = {
    "type": "computer_call",
    "id": "cu_1",
    "call_id": "cu",
    "action": {"type": "screenshot"},
    "pending_safety_checks": [],
    "status": "completed",
}
PATCH = {
    "type": "apply_patch_call",
    "call_id": "ap",
    "status": "completed",
    "operation": {"type": "create_file", "path": "a.py", "diff": "+x = 1\n" * 40},
}
BUILT_IN_TOOLS = [
    (
        SHELL,
        {
            "type": "shell_call_output",
            "call_id": "sh",
            "output": [{"stdout": "a.py", "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}],
        },
    ),
    (
        COMPUTER,
        {
            "type": "computer_call_output",
            "call_id": "cu",
            "output": {"type": "computer_screenshot", "image_url": f"data:image/png;base64,{PNG}"},
        },
    ),
    (PATCH, {"type": "apply_patch_call_output", "call_id": "ap", "status": "completed", "output": "created"}),
    (
        {"type": "custom_tool_call", "call_id": "ct", "name": "sql", "input": "select 1"},
        {"type": "custom_tool_call_output", "call_id": "ct", "output": "1"},
    ),
    (
        {
            "type": "local_shell_call",
            "id": "lsh_1",
            "call_id": "ls",
            "status": "completed",
            "action": {"type": "exec", "command": ["ls"], "env": {}},
        },
        {"type": "local_shell_call_output", "id": "ls", "call_id": "ls", "output": "a.py"},
    ),
    (
        {"type": "tool_search_call", "call_id": "ts", "execution": "client", "arguments": {"q": "tax"}},
        {"type": "tool_search_output", "call_id": "ts", "execution": "client", "tools": []},
    ),
    (
        {"type": "mcp_approval_request", "id": "mcpr_1", "name": "pay", "arguments": "{}", "server_label": "bank"},
        {"type": "mcp_approval_response", "approval_request_id": "mcpr_1", "approve": True},
    ),
]

_SIGNED = {"type": "thinking", "thinking": "Hm.", "signature": "EqMB"}
_FETCHED = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": PDF}}

RARITIES = {
    "openai": [
        {"content": [text("Be brief.", cache_control={"type": "ephemeral"})], "role": "developer", "x_trace": 7},
        user(
            [{"type": "input_audio", "input_audio": {"data": "UklG", "format": "wav"}}, {"type": "hologram", "id": 1}]
        ),
        assistant(None) | {"audio": {"id": "audio_1"}, "refusal": "I cannot."},
        assistant(None) | {"function_call": {"name": "clock", "arguments": "{}"}},
        {"role": "function", "name": "clock", "content": "09:30"},
        assistant("One moment.")
        | {
            "reasoning_content": "Hm.",
            "thinking_blocks": [_SIGNED],
            "tool_calls": [
                {
                    "id": "a",
                    "type": "custom",
                    "custom": {"name": "sql", "input": "select 1"},
                    "extra_content": {"google": {"thought_signature": "Cs4B"}},
                }
            ],
        },
        tool("a", [text("1"), text("row")]),
    ],
    "responses": [
        user([{"type": "input_file", "file_url": "https://example.com/a.pdf"}]),
        {"type": "additional_tools", "role": "developer", "tools": []},
        {"id": "msg_0"},
        {
            "type": "reasoning",
            "id": "rs_1",
            "summary": [{"type": "summary_text", "text": "Hm."}],
            "encrypted_content": None,
        },
        {"type": "image_generation_call", "id": "ig_1", "status": "completed", "result": PNG},
        {
            "type": "message",
            "id": "msg_1",
            "role": "assistant",
            "status": "completed",
            "content": [{"type": "refusal", "refusal": "No."}],
        },
        {"type": "function_call", "call_id": "f", "name": "look_up", "arguments": "{}", "namespace": "crm"},
        {"type": "function_call_output", "call_id": "f", "output": [{"type": "input_text", "text": "ok"}], "id": None},
        *(item for exchange in BUILT_IN_TOOLS for item in exchange),
        {"type": "next_years_item", "weight": None},
    ],
    "anthropic": [
        user(
            [
                {
                    "type": "document",
                    "title": "Terms",
                    "source": {"type": "text", "media_type": "text/plain", "data": "No refunds."},
                }
            ]
        ),
        system([{"type": "tool_addition", "tool": {"type": "tool_reference", "name": "look_up"}}]),
        assistant(
            [
                {"type": "redacted_thinking", "data": "EmwK"},
                {
                    "type": "server_tool_use",
                    "id": "srv_1",
                    "name": "web_fetch",
                    "input": {"url": "https://example.com"},
                },
                {
                    "type": "web_fetch_tool_result",
                    "tool_use_id": "srv_1",
                    "content": {"type": "web_fetch_result", "content": _FETCHED},
                },
                text(
                    "None.", citations=[{"type": "char_location", "cited_text": "No refunds.", "document_title": None}]
                ),
                tool_use("a"),
            ]
        ),
        user(
            [
                tool_result(
                    "a", [{"type": "search_result", "title": "FAQ", "source": "kb", "content": [text("Ask.")]}]
                ),
                text("And?", cache_control={"type": "ephemeral", "ttl": "1h"}),
            ]
        ),
        {"role": "system", "content": "Be brief.", "output_config": {"effort": "low"}},
    ],
    "langchain": [
        {
            "type": "chat",
            "data": {
                "role": "user",
                "content": ["Look.", {"type": "image", "base64": PNG, "mime_type": "image/png"}, {"cachePoint": {}}],
            },
        },
        {
            "type": "AIMessageChunk",
            "data": {
                "content": [{"type": "reasoning", "reasoning": "Hm.", "extras": {"signature": "EqMB"}}, tool_use("a")],
                "additional_kwargs": {"reasoning_content": "Hm.", "refusal": "Not that."},
                "tool_calls": [{"name": "look_up", "args": {}, "id": "a"}],
                "invalid_tool_calls": [{"name": "look_up", "args": '{"cut', "id": "b", "error": None}],
            },
        },
        {"type": "tool", "data": {"content": "done", "tool_call_id": "a", "artifact": {"rows": [1]}}},
        {"type": "tool", "data": {"content": [text("bad JSON")], "tool_call_id": "b", "status": "error"}},
        {
            "type": "ai",
            "data": {
                "content": "",
                "additional_kwargs": {
                    "tool_calls": [{"id": "c", "type": "function", "function": {"name": "clock", "arguments": "{}"}}]
                },
            },
        },
        {"type": "tool", "data": {"content": "09:30", "tool_call_id": "c"}},
    ],
    "gemini": [
        {"role": "user", "parts": [{"text": "Plot this."}, {"inline_data": {"mime_type": "image/png", "data": PNG}}]},
        {
            "role": "model",
            "parts": [
                {"text": "The data is small.", "thought": True},
                {"executableCode": {"language": "PYTHON", "code": "print(1)"}},
                {"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "1"}},
                {"functionCall": {"name": "save", "args": {"n": 1}}, "thoughtSignature": "CsQBAbcd"},
                {"functionCall": {"name": "save", "args": {"n": 2}}},
            ],
        },
        {
            "role": "user",
            "parts": [
                {"functionResponse": {"name": "save", "response": {"saved": True, "size": 3}}},
                {"functionResponse": {"name": "save", "response": {"error": "The disk is full."}}},
            ],
        },
        {"role": "model", "parts": [{"text": "One is saved."}, {"text": "", "thoughtSignature": "CsQBEfgh"}]},
    ],
    "ai-sdk": [
        {"role": "system", "content": "Be brief.", "providerOptions": {"anthropic": {"cacheControl": {"type": "x"}}}},
        {
            "role": "user",
            "content": [{"type": "file", "mediaType": "image/png", "data": {"type": "data", "data": PNG}}],
        },
        {
            "role": "assistant",
            "content": [
                {"type": "tool-call", "toolCallId": "w", "toolName": "web", "input": {}, "providerExecuted": True},
                {"type": "tool-result", "toolCallId": "w", "toolName": "web", "output": {"type": "json", "value": []}},
                {"type": "tool-call", "toolCallId": "p", "toolName": "pay", "input": {"sum": 5}},
                {"type": "tool-approval-request", "approvalId": "a", "toolCallId": "p"},
            ],
        },
        {"role": "tool", "content": [{"type": "tool-approval-response", "approvalId": "a", "approved": False}]},
        {
            "role": "tool",
            "content": [
                {"type": "tool-result", "toolCallId": "p", "toolName": "pay", "output": {"type": "execution-denied"}}
            ],
        },
    ],
}
