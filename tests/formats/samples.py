"""Short ways to write messages, and the road from posted to served."""

from foldline_core.messages.conversion import read_message, write_messages
from foldline_core.messages.pairing import pair
from foldline_core.messages.validation import validate_message
from tests.formats.provider_rules import faults
from tests.formats.sdk_types import check_types


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def system(content):
    return {"role": "system", "content": content}


def text(words, **fields):
    return {"type": "text", "text": words} | fields


def calling(*ids, name="look_up", arguments="{}"):
    calls = [{"id": i, "type": "function", "function": {"name": name, "arguments": arguments}} for i in ids]
    return assistant(None) | {"tool_calls": calls}


def tool(call_id, content="done"):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def tool_use(call_id):
    return {"type": "tool_use", "id": call_id, "name": "look_up", "input": {}}


def tool_result(call_id, content="done"):
    return {"type": "tool_result", "tool_use_id": call_id, "content": content}


def read_all(raws, format="openai"):
    for raw in raws:
        validate_message(raw, format, "message")
    return [read_message(raw, format) for raw in raws]


def accepted(messages, format, **options):
    written = write_messages(pair(messages).messages, format, **options)
    assert faults(format, written.messages, written.system) == []
    check_types(format, written.messages, written.system)
    return written


def serve(raws, posted_as="openai", served_as=None, **options):
    return accepted(read_all(raws, posted_as), served_as or posted_as, **options)
