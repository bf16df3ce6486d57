"""Cleans text that was decoded from escapes.

The API replaces lone surrogates in each request body, so a stored turn is valid Unicode. But a turn may contain JSON of
its own, and decoding that can give a NUL or a lone surrogate again. The functions that decode it (`parse_data`,
`parse_arguments` and the search index's `_unescaped`) call `storable`, so that no later code has to.
"""

import re

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """Drop NUL, which Postgres refuses, and replace each lone surrogate, which UTF-8 cannot encode, with U+FFFD."""
    if text.isascii():
        return text.replace("\0", "")
    return _UNSTORABLE.sub(lambda match: "" if match[0] == "\0" else "\ufffd", text)
