"""Checks requests against the providers' own packages."""

import json
from collections.abc import Iterator
from functools import cache

from anthropic.types import MessageParam, TextBlockParam
from google.genai.types import Content
from langchain_core.messages import messages_from_dict
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputItemParam
from pydantic import TypeAdapter

_TYPES = {
    "openai": ChatCompletionMessageParam,
    "responses": ResponseInputItemParam,
    "anthropic": MessageParam,
    "system": str | list[TextBlockParam] | None,
}


@cache
def _adapter(name):
    return TypeAdapter(_TYPES[name])


def _exhaust(value):
    """pydantic checks an `Iterable` field only as it is read."""
    if isinstance(value, dict | list | Iterator):
        for item in value.values() if isinstance(value, dict) else value:
            _exhaust(item)


def check_types(format, messages, system=None):
    if format == "langchain":
        messages_from_dict(messages)
        return
    if format == "gemini":
        for message in messages:
            Content.model_validate_json(json.dumps(message))
        return
    if format == "ai-sdk":
        return  # Its types exist only in TypeScript, and the tests of client/typescript check them.
    _exhaust(_adapter("system").validate_python(system))
    for message in messages:
        _exhaust(_adapter(format).validate_python(message))
