"""Prompts. The instructions are a file, the same on every call so that servers can cache them; the rest is data."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from string import Template
from typing import Any

from foldline_core.language.secrets import scrub
from foldline_core.language.tokens import counter

CHAT_FRAMING_TOKENS = 12
LINE_BREAK = "¶"


@dataclass(frozen=True)
class Prompt:
    name: str
    system: str
    user: str
    schema: dict[str, Any]
    answer_tokens: int

    @cached_property
    def text_tokens(self) -> int:
        return counter()(self.system) + counter()(self.user) + CHAT_FRAMING_TOKENS

    @cached_property
    def tokens(self) -> int:
        """The most that it can cost: some servers charge for the schema."""
        return self.text_tokens + counter()(json.dumps(self.schema, separators=(",", ":")))


def build(name: str, system: str, schema: dict[str, Any], answer_tokens: int, **blocks: Sequence[str]) -> Prompt:
    return Prompt(name, system, tagged(**blocks), schema, answer_tokens)


def tagged(**blocks: Sequence[str]) -> str:
    """Each block is a tag around lines whose text has been through `as_data`. Empty blocks are left out."""
    return "\n".join("\n".join([f"<{tag}>", *lines, f"</{tag}>"]) for tag, lines in blocks.items() if lines)


def as_data(text: str) -> str:
    """Masked, on one line and with no tag in it, so that it can pass for neither another turn nor another block."""
    lines = (" ".join(line.split()) for line in scrub(text).splitlines())
    return f" {LINE_BREAK} ".join(filter(None, lines)).replace("<", "&lt;")


def from_data(text: str) -> str:
    """A model's text as memory keeps it: one masked line, with the escapes that it copied undone."""
    return scrub(" ".join(text.replace(LINE_BREAK, " ").replace("&lt;", "<").split()))


@cache
def instructions(name: str, **parts: str) -> str:
    """The file of this name, with each `$part` in it replaced by the file that `parts` names, or by nothing."""

    def read(stem: str) -> str:
        return files(__name__).joinpath(f"{stem}.md").read_text(encoding="utf-8") if stem else ""

    return Template(read(name)).substitute({part: read(stem) for part, stem in parts.items()}).strip()
