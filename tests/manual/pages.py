"""The manual's pages, and the code blocks in them."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
_FENCE = re.compile(r"^```(\w*)\n(.*?)^```\n", re.MULTILINE | re.DOTALL)


class Example(NamedTuple):
    language: str
    code: str
    output: str = ""
    """What the page says that the code prints. `[…]` stands for any text."""


def examples(page):
    """Return a page's code blocks. A `text` block straight after another block is that block's output."""
    text, found, previous_end = page.read_text(), [], 0
    for fence in _FENCE.finditer(text):
        language, code = fence.groups()
        if language != "text":
            found.append(Example(language, code))
        elif found and not text[previous_end : fence.start()].strip():
            found[-1] = found[-1]._replace(output=code)
        previous_end = fence.end()
    return found


def prose(page):
    return _FENCE.sub("", page.read_text())
