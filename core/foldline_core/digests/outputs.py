"""Recognizes tool output that an agent sent as a user message, and removes the wrappers around it."""

import re

from foldline_core.language.lexicon import WORDS, any_pattern, any_word

EDGE_CHARS = 400
"""Only this much of each end is read, so the cost does not grow with the message."""

_TAG = (
    r"(?:(?:tool|function|command|cmd|bash|shell|exec|execution|terminal|search|local[_-]command)[_-]?"
    r"(?:call[_-])?(?:results?|responses?|outputs?|error|stdout|stderr)"
    r"|observations?|outputs?|results?|stdout|stderr|return[_-]?code|exit[_-]?(?:code|status))"
)
_OPENING_TAG = re.compile(rf"<{_TAG}(?:\s[^<>]*)?>", re.IGNORECASE)
_LABEL = re.compile(
    rf"""(?:\#{{1,4}}\ |\*\*|\[)?(?:
        {any_pattern(WORDS.output.labels)}
      | (?:exit|return)[ _]?(?:code|status)\**[:=]?\ ?-?\d
      | std(?:out|err)[:\]]
      | \w+(?:\ for\ [^\n]{{1,350}})?\]\ Result:
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_JSON_START = re.compile(r"""\{\s*["']|\[\s*[\[{"]""")
_JSON_REQUEST = re.compile(rf"""["']{any_word(WORDS.fields.requests)}["']\s*:\s*["']""")
_CRASH = "Traceback (most recent call last):"
_CRASH_END = re.compile(r"[\w.]+(?:Error|Exception|Interrupt|Exit)(?::[^?？]*)?")
_ASKS = re.compile(f"[?？]$|^{any_pattern(WORDS.output.requests)}", re.IGNORECASE)


def looks_like_output(text: str) -> bool:
    """Return whether a user message is really a tool's output. In doubt it is a request, which is never digested."""
    head, tail = text[:EDGE_CHARS].lstrip(), text[-EDGE_CHARS:].rstrip()
    last_line = tail.rpartition("\n")[2]
    if _OPENING_TAG.match(head):
        return last_line.endswith(">") or not _ASKS.search(last_line.rpartition(">")[2].strip())
    if _LABEL.match(head):
        return not ("\n\n" in tail and _ASKS.search(tail.rpartition("\n\n")[2]) and last_line.endswith(("?", "？")))
    if head.startswith(_CRASH):
        return bool(_CRASH_END.fullmatch(last_line))
    return bool(_JSON_START.match(head)) and tail.endswith(("}", "]")) and not _JSON_REQUEST.search(head)


def starts_like_output(text: str) -> bool:
    """Whether the text opens as a tool's output does, whatever a person may have added after it."""
    head = text[:EDGE_CHARS].lstrip()
    return bool(_OPENING_TAG.match(head) or _LABEL.match(head) or _JSON_START.match(head)) or head.startswith(_CRASH)


_STATUS = re.compile(
    r"<(?:return|exit)[_-]?code>(-?\d+)</\w+>|\[?\b(?:command finished with )?exit[ _]?code:? ?(-?\d+)\]?$",
    re.IGNORECASE | re.MULTILINE,
)
_WRAPPER_TAG = re.compile(
    rf"\A\s*(?:<{_TAG}>\n?|observation:\s*\n|\[\w+(?: for [^\n]{{1,400}})?\] Result:\s*)", re.IGNORECASE
)
_CLOSING_TAG = re.compile(rf"</{_TAG}>\Z", re.IGNORECASE)
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def unwrap(text: str) -> tuple[str, str]:
    """Return the output without its wrapper and terminal colours, and "exit code N" if it reported a failure."""
    text = _TERMINAL_CODES.sub("", text.removeprefix("\ufeff")).replace("\r\n", "\n").replace("\r", "\n").rstrip()
    text, status = _without_status(text)
    if opening := _WRAPPER_TAG.match(text):
        closing = _CLOSING_TAG.search(text, max(opening.end(), len(text) - EDGE_CHARS))
        text = text[opening.end() : closing.start() if closing else None]
        if not status and _STATUS.match(text):
            text, status = _without_status(text)
    return text, status


def _without_status(text: str) -> tuple[str, str]:
    found = _STATUS.match(text) or _STATUS.search(text, max(0, len(text) - EDGE_CHARS // 4))
    if not found:
        return text, ""
    code = found[1] or found[2]
    if found.start() == 0 or text[found.start() - 1] == "\n":
        text = (text[: found.start()] + text[found.end() :]).rstrip()
    return text, "" if code == "0" else f"exit code {code}"
