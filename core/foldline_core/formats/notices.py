"""Giving words to a reply that has only calls."""

from foldline_core.formats.dialects import read
from foldline_core.messages import Message


def with_notice(reply: Message, text: str) -> Message:
    """Not for Responses, where a call is an item of its own."""
    raw, format = reply.raw or {}, reply.format or "openai"
    fields = raw["data"] if format == "langchain" else raw
    blocks = fields.get("content")
    fields = fields | {"content": [{"type": "text", "text": text}, *blocks] if isinstance(blocks, list) else text}
    return read(raw | {"data": fields} if format == "langchain" else fields, format)
