"""One module for each message format, named as callers name the format.

To add a format, write its module with a `CODEC`, and add its name to `Format` in `messages/view.py`.
"""

from importlib import import_module
from typing import get_args

from foldline_core.messages.codec import Codec
from foldline_core.messages.view import Format

CODECS: dict[Format, Codec] = {
    name: import_module(f"{__name__}.{name.replace('-', '_')}").CODEC for name in get_args(Format)
}
