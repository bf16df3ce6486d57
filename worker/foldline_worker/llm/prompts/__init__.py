"""Builds prompts from the instruction files in this folder and from tagged blocks of data.

The instructions form the system message, which is the same on every call so that servers can cache it. Text from a
session goes only in the user message, escaped by `as_data`.
"""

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
"""An estimate of the tokens that a chat template adds around two messages."""
LINE_BREAK = "¶"


@dataclass(frozen=True)
class Prompt:
    """One request to a model. `answer_tokens` limits its answer, which must match `schema`."""

    name: str
    system: str
    user: str
    schema: dict[str, Any]
    answer_tokens: int

    @cached_property
    def text_tokens(self) -> int:
        """The size of the two messages."""
        return counter()(self.system) + counter()(self.user) + CHAT_FRAMING_TOKENS

    @cached_property
    def tokens(self) -> int:
        """The most input tokens that the prompt can cost, since some servers charge for the schema too."""
        return self.text_tokens + counter()(json.dumps(self.schema, separators=(",", ":")))


def build(name: str, system: str, schema: dict[str, Any], answer_tokens: int, **blocks: Sequence[str]) -> Prompt:
    """Return a prompt whose user message is these blocks, in the order given."""
    return Prompt(name, system, tagged(**blocks), schema, answer_tokens)


def tagged(**blocks: Sequence[str]) -> str:
    """Wrap each non-empty block in a tag of its name. Untrusted text in the lines must have passed `as_data`."""
    return "\n".join("\n".join([f"<{tag}>", *lines, f"</{tag}>"]) for tag, lines in blocks.items() if lines)


def as_data(text: str) -> str:
    """Escape untrusted text for a prompt: secrets masked, on one line, and with no tags.

    It then cannot pose as another turn or another block.
    """
    lines = (" ".join(line.split()) for line in scrub(text).splitlines())
    return f" {LINE_BREAK} ".join(filter(None, lines)).replace("<", "&lt;")


def from_data(text: str) -> str:
    """Prepare a model's text for the memory: undo any escapes that it copied, mask secrets, and make it one line."""
    return scrub(" ".join(text.replace(LINE_BREAK, " ").replace("&lt;", "<").split()))


@cache
def instructions(name: str, **parts: str) -> str:
    """Return the text of `name`.md, with each `$part` replaced by the file that `parts` names for it.

    An empty file name stands for no text.
    """

    def read(stem: str) -> str:
        return files(__name__).joinpath(f"{stem}.md").read_text(encoding="utf-8") if stem else ""

    return Template(read(name)).substitute({part: read(stem) for part, stem in parts.items()}).strip()
