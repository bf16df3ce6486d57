"""Cleaning text that was decoded from escapes.

The API cleans each body as it arrives, so a stored turn is valid Unicode. But a turn may hold JSON of its own, and
decoding the escapes in that can give a NUL or a lone surrogate again.
"""

import re

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """Drops NUL, which Postgres refuses, and replaces each lone surrogate, which UTF-8 cannot encode."""
    if text.isascii():
        return text.replace("\0", "")
    return _UNSTORABLE.sub(lambda match: "" if match[0] == "\0" else "\ufffd", text)
