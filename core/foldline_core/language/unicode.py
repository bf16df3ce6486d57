"""Removes the two things that JSON can hold but Postgres and UTF-8 cannot: lone surrogates and NUL.

Lone surrogates are replaced wherever JSON is decoded: in a request body, and in a tool's result or arguments. No other
code has to expect one. A turn keeps its NULs, so text that is derived from one passes through `storable`.
"""

import re

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_HIGH, _LOW = r"\\ud[89ab][0-9a-f]{2}", r"\\ud[c-f][0-9a-f]{2}"
# Group 1 captures a lone surrogate. Escaped backslashes and valid pairs are matched only in order to skip them.
_SURROGATE_ESCAPE = re.compile(rf"\\\\|{_HIGH}{_LOW}|({_HIGH}|{_LOW})".encode(), re.IGNORECASE)


def without_lone_surrogates(json_text: bytes) -> bytes:
    """Replace each escaped lone surrogate in JSON text with the escape for U+FFFD, which has the same length.

    Programs write lone surrogates when they cut UTF-16 text in the middle of an emoji. This works on UTF-8, so that a
    request body never has to be held as a string, which can take four times its size.
    """
    if b"\\ud" not in json_text and b"\\uD" not in json_text:
        return json_text
    return _SURROGATE_ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], json_text)


def storable(text: str) -> str:
    """Drop NUL, which Postgres refuses, and replace each lone surrogate, which UTF-8 cannot encode, with U+FFFD."""
    if text.isascii():
        return text.replace("\0", "")
    return _UNSTORABLE.sub(lambda match: "" if match[0] == "\0" else "\ufffd", text)
