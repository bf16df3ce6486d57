"""What text and messages cost."""

import base64
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Literal, assert_never

import tiktoken

from foldline_core.messages import Call, Media, Message, Opaque, Part, Reasoning, Result, Text

Tokenizer = Literal["o200k_base", "cl100k_base", "estimate"]
Count = Callable[[str], int]

DEFAULT_TOKENIZER: Tokenizer = "o200k_base"
FRAMING_TOKENS = 3
# tiktoken's regex overflows its stack on a long run of one character.
SLICE_CHARS = 20_000

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SPLITS = {
    "o200k_base": (
        rf"[^\r\n\p{{L}}\p{{N}}]?{_UPPER}*{_LOWER}+{_CONTRACTION}|[^\r\n\p{{L}}\p{{N}}]?{_UPPER}+{_LOWER}*{_CONTRACTION}"
        r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    ),
    "cl100k_base": (
        r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
        r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
    ),
}


@cache
def counter(tokenizer: Tokenizer = DEFAULT_TOKENIZER) -> Count:
    # tiktoken's own loader downloads, or copies into a cache folder; the shipped file needs neither.
    lines = files("foldline_core").joinpath("vocabularies", f"{tokenizer}.tiktoken").read_bytes().splitlines()
    ranks = {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, lines)}
    encode = tiktoken.Encoding(
        tokenizer, pat_str=_SPLITS[tokenizer], mergeable_ranks=ranks, special_tokens={}
    ).encode_ordinary

    def count(text: str) -> int:
        return sum(len(encode(text[i : i + SLICE_CHARS])) for i in range(0, len(text), SLICE_CHARS))

    return count


def part_tokens(part: Part, count: Count) -> int:
    match part:
        case Text() | Reasoning() | Opaque():
            return count(part.text)
        case Media():
            return part.tokens
        case Call():
            return count(part.name) + count(part.arguments)
        case Result():
            return count(part.text) + sum(media.tokens for media in part.media)
        case _:
            assert_never(part)


def message_tokens(message: Message, count: Count) -> int:
    """The cost in whichever format it is served: some make a message of each call and each result."""
    separate = sum(isinstance(part, Call | Result) for part in message.parts)
    frames = max(1, separate + (separate < len(message.parts)))
    return FRAMING_TOKENS * frames + count(message.name) + sum(part_tokens(part, count) for part in message.parts)
