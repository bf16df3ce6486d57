"""Providers' messages in and out, around the one typed view."""

from foldline_core.messages import Call, Format, Message, Part, Raw, Result, Text


def read(raw: Raw, format: Format) -> Message:
    content = raw.get("content") or []
    texts = [content] if isinstance(content, str) else [block["text"] for block in content if "text" in block]
    if raw["role"] == "tool":
        return Message("tool", (Result(raw["tool_call_id"], "\n".join(texts)),), raw.get("name") or "", format, raw)
    parts: list[Part] = [Text(text) for text in texts]
    parts += [Call(c["id"], c["function"]["name"], c["function"]["arguments"]) for c in raw.get("tool_calls") or []]
    role = "system" if raw["role"] == "developer" else raw["role"]
    return Message(role, tuple(parts), raw.get("name") or "", format, raw)
