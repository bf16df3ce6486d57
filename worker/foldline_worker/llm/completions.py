"""The response to a chat completion, typed loosely enough for the many servers that are only roughly compatible."""

import json
from typing import Any

from msgspec import Struct

# The thresholds of `was_cut`, set by hand. Looser ones miss a truncated prompt, and stricter ones mistake a different
# tokenizer for truncation.
LEAST_READ_SHARE = 0.6
"""Another tokenizer may count fewer tokens than ours, but not less than this share of them."""
SMALLEST_WINDOW_TOKENS = 1_000
"""No real context window is smaller than this, so a lower count is no sign of truncation."""
WINDOW_SLACK_TOKENS = 4
"""A server that truncates its input fills its window, a power of two, to within this many tokens."""
WINDOW_EXCESS = 1.1
"""A full window counts as truncation only if the prompt was larger by at least this factor."""


class _Function(Struct):
    name: str = ""
    arguments: str | dict[str, Any] | None = None


class _ToolCall(Struct):
    function: _Function | None = None


class _Message(Struct):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Details(Struct):
    reasoning_tokens: int | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    completion_tokens_details: _Details | None = None


class Completion(Struct):
    """A server's response. Only its first choice is read."""

    choices: list[_Choice]
    usage: _Usage | None = None

    def __post_init__(self) -> None:
        if not self.choices:
            raise ValueError("no choices")

    @property
    def text(self) -> str:
        content = self.choices[0].message.content or ""
        if isinstance(content, str):
            return content
        return "".join(str(part.get("text", "")) for part in content if part.get("type") == "text")

    @property
    def calls(self) -> list[tuple[str, str]]:
        """The name of each tool call, with its arguments as JSON text."""
        made = (call.function for call in self.choices[0].message.tool_calls or () if call.function)
        return [(f.name, f.arguments if isinstance(f.arguments, str) else json.dumps(f.arguments or {})) for f in made]

    @property
    def input_tokens(self) -> int:
        """The prompt's size as the server reports it, or 0 if it does not."""
        return max(0, self.usage.prompt_tokens or 0) if self.usage else 0

    @property
    def output_tokens(self) -> int:
        """The answer's size. Gemini's thinking shows only in the total."""
        usage = self.usage or _Usage()
        beyond_prompt = (usage.total_tokens or 0) - usage.prompt_tokens if usage.prompt_tokens else 0
        return max(0, usage.completion_tokens or 0, beyond_prompt)

    @property
    def ran_out_reasoning(self) -> bool:
        """Whether the model used up its output limit on reasoning."""
        choice = self.choices[0]
        details = self.usage.completion_tokens_details if self.usage else None
        hidden = choice.message.reasoning or choice.message.reasoning_content or (details and details.reasoning_tokens)
        is_in_total = self.usage is not None and self.output_tokens > (self.usage.completion_tokens or 0)
        return choice.finish_reason == "length" and bool(
            hidden or is_in_total or not self.text or "<think" in self.text
        )

    @property
    def fault(self) -> str | None:
        """Why the answer is unusable, or None if it is complete."""
        choice = self.choices[0]
        if choice.message.refusal or choice.finish_reason == "content_filter":
            return "it is a refusal"
        if choice.finish_reason not in ("stop", "eos", "eos_token", "stop_sequence", "end_turn", None):
            return "it is cut off"
        return None if self.text.strip() else "it is empty"


def was_cut(read: int, sent: int) -> bool:
    """Return whether a server that reports `read` of the `sent` tokens silently truncated them, as Ollama does."""
    if read < SMALLEST_WINDOW_TOKENS:
        return False
    next_power_of_two = 1 << (read - 1).bit_length()
    fills_window = next_power_of_two - read <= WINDOW_SLACK_TOKENS
    return read < sent * LEAST_READ_SHARE or (fills_window and sent > read * WINDOW_EXCESS)
