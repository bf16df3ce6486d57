"""The one typed view of a message, whichever provider's format it came in."""

from typing import Any, Literal

from msgspec import Struct

Format = Literal["openai", "responses", "anthropic", "langchain", "gemini", "ai-sdk"]
"""The registry of formats. Each name here has a module of that name in `formats/`, with `_` for `-`."""
DEFAULT_FORMAT: Format = "openai"
Role = Literal["system", "user", "assistant", "tool"]
Raw = dict[str, Any]
GroupEnding = Literal["", "text", "items", "output"]
"""How a turn ends its group so far, which decides whether the next turn joins it.

The values mean a turn that nothing can join, a plain reply, a reply with calls or reasoning, and a tool's result.
"""


class Text(Struct, frozen=True):
    text: str
    attached: bool = False
    """Whether this is a document or a search result that came with the message, and not the speaker's own words."""


class Media(Struct, frozen=True):
    """An image, a sound or a file. It costs `tokens`, which does not depend on its bytes, and no summarizer sees it."""

    kind: Literal["image", "audio", "file"]
    tokens: int
    url: str = ""
    """A web address or a `data:` URL; empty when only the provider can resolve the reference."""
    filename: str = ""


class Call(Struct, frozen=True):
    """A tool call that the caller has to answer. `arguments` is text, usually JSON."""

    id: str
    name: str
    arguments: str


class Result(Struct, frozen=True):
    call_id: str
    text: str
    is_error: bool = False
    media: tuple[Media, ...] = ()


class Reasoning(Struct, frozen=True):
    """A model's thinking. Signed thinking is valid only under the prefix that it was made with."""

    text: str
    signed: bool = False


class Opaque(Struct, frozen=True):
    """A block that only its own provider understands. `text` is its JSON, which is used to count its tokens."""

    text: str


Part = Text | Media | Call | Result | Reasoning | Opaque


class Message(Struct, frozen=True):
    """A message as typed parts.

    `raw` is the same message as JSON in `format`. Both are None if Foldline made the message itself. The role is
    `system` for developer messages too, and `tool` for any message that holds results and no text. A reply holds
    results only in a format that keeps them beside their calls.
    """

    role: Role
    parts: tuple[Part, ...]
    name: str = ""
    format: Format | None = None
    raw: Raw | None = None

    @property
    def text(self) -> str:
        """What the speaker said, without calls, results or reasoning."""
        return "\n".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def calls(self) -> list[Call]:
        return [part for part in self.parts if isinstance(part, Call)]

    @property
    def media(self) -> list[Media]:
        """Its own media, and that of its results."""
        found = (part.media if isinstance(part, Result) else (part,) for part in self.parts)
        return [item for items in found for item in items if isinstance(item, Media)]

    @property
    def results(self) -> list[Result]:
        return [part for part in self.parts if isinstance(part, Result)]


def user_text(text: str) -> Message:
    return Message("user", (Text(text),))
