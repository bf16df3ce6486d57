"""Says how a call ended, in the result's own words: its exit code and its decisive lines."""

import re
from typing import Any, NamedTuple

from foldline_core.digests.failures import CAUSE_LINE, FAILED_TEST_LINE, VERDICT_LINE
from foldline_core.digests.outputs import unwrap
from foldline_core.digests.rows import key_words, written
from foldline_core.digests.values import DEEPEST, leaves, parse_data
from foldline_core.language.lexicon import WORDS, any_pattern
from foldline_core.language.secrets import scrub
from foldline_core.language.sentences import ELLIPSIS, ends_of, start_of
from foldline_core.language.unicode import storable
from foldline_core.messages.view import Result
from foldline_worker.summarizers.quoting.actions import Action

NO_RESULT = "no result followed, so it may never have run"
WHOLE_CHARS = 200
"""A result this short is its own outcome."""
WHOLE_READ_CHARS = 90
WHOLE_RECEIPT_CHARS = 350
"""The same for the JSON result of a call with side effects, in which any field may show what was really done."""
ANSWER_CHARS = 1_200
LINE_CHARS = 150
EDGE_LINES = 4
"""A tool reports its own failure within this many lines of either end. An error further in is only content."""
SCANNED_LINES = 400

# What a harness appends to every result, such as the editor's state or a reminder.
_APPENDED = re.compile(r"<((?:environment|system)[\w-]{1,30})>.*?(?:</\1>|\Z)", re.DOTALL)
_PROMPT = re.compile(r"\[[^\]]*\]|.*[#$>]|</?\w+>|[\W_]*")
_STOPPED = re.compile(any_pattern(WORDS.output.call_stopped), re.IGNORECASE)
_TROUBLE = re.compile(any_pattern(WORDS.output.call_failed), re.IGNORECASE)
_USER_SPEAKS = re.compile(
    rf"\W{{0,3}}{any_pattern(WORDS.output.user_answers)}|.{{0,200}}<(?:answer|feedback|user_message)>",
    re.IGNORECASE | re.DOTALL,
)
_OUTPUT_KEYS = frozenset({"stdout", "stderr", "output"})


class Outcome(NamedTuple):
    text: str
    has_failed: bool = False
    is_whole: bool = True
    """Whether `text` holds all of the result."""
    is_test: bool = False
    is_from_user: bool = False
    data: Any = None
    """The result as a value, if it is JSON."""


def outcome_of(action: Action, result: Result | None) -> Outcome:
    if result is None:
        return Outcome(NO_RESULT, has_failed=True)
    body, status = unwrap(_APPENDED.sub("\n", result.text))
    body = body.strip()
    signs = [sign for sign in ("error" if result.is_error else "", status) if sign]
    data = parse_data(body)
    value = data.value if data else None
    if isinstance(value, dict) and _is_envelope(value, action):
        body, value = _opened(value, signs), None
    elif data:
        body = f"{data.wrapper} {compact(value)}".strip()
    body = scrub(storable(body))

    if (action.asks_user and not signs) or (not action.only_reads and _USER_SPEAKS.match(body)):
        said = "; ".join([*signs, ends_of(body, ANSWER_CHARS) or "no output"])
        return Outcome(said, bool(signs), is_from_user=True, data=value)
    lines = [line.strip() for line in body.splitlines() if line.strip()]
    if action.script and lines[:1] == [action.script.command]:
        del lines[0]
    faults = _faults_of(value) if value is not None else _trouble(action, lines, bool(signs))
    verdicts = [] if action.only_reads or value is not None else _verdicts(lines)
    has_failed = bool(signs or faults)
    most = WHOLE_CHARS if value is None else WHOLE_RECEIPT_CHARS
    is_whole = sum(map(len, lines)) <= (WHOLE_READ_CHARS if action.only_reads and not has_failed else most)
    if is_whole:
        deciding = lines
        if not lines and not signs:
            deciding = ["media only" if result.media else "no output"]
    else:
        deciding = [start_of(line, LINE_CHARS) for line in dict.fromkeys([*faults, *verdicts])]
        if not deciding and value is None and (has_failed or not action.only_reads):
            deciding = [_conclusion(action, lines)]
    text = "; ".join(filter(None, [*signs, *deciding])).replace(":; ", ": ")
    for path in action.paths[:1] if not action.script else ():
        text = text.replace(path, ELLIPSIS)
    return Outcome(text, has_failed, is_whole, bool(verdicts), data=value)


def compact(value: Any, depth: int = 0) -> str:
    """A JSON value without its quotes, which cost tokens and tell a reader nothing."""
    if not isinstance(value, dict | list):
        return written(value) or '""'
    if depth == DEEPEST:
        return ELLIPSIS
    if isinstance(value, list):
        return f"[{', '.join(compact(item, depth + 1) for item in value[:SCANNED_LINES])}]"
    fields = ", ".join(f"{key}: {compact(item, depth + 1)}" for key, item in list(value.items())[:SCANNED_LINES])
    return f"{{{fields}}}" if depth or not fields else fields


def _is_envelope(fields: dict[str, Any], action: Action) -> bool:
    """Return whether the object only wraps printed text.

    If that text is short, a non-shell tool's other fields matter.
    """
    printed = sum(len(written(fields[key])) for key in _OUTPUT_KEYS.intersection(fields))
    return not _OUTPUT_KEYS.isdisjoint(fields) and (bool(action.script) or len(fields) == 1 or printed > WHOLE_CHARS)


def _opened(envelope: dict[str, Any], signs: list[str]) -> str:
    """Return the text of a result such as `{"stdout": "…", "exit_code": 1}`, and add its failures to `signs`."""
    texts = []
    for path, value in leaves(envelope):
        words = key_words(str(path[-1]))
        if path[0] in _OUTPUT_KEYS:
            texts.append(written(value) if value is not None else "")
        elif not {"exit", "exitcode", "returncode", "rc"}.isdisjoint(words) or words == ("return", "code"):
            signs += [f"exit code {value}"] if value else []
        elif value is True and _STOPPED.search(" ".join(words)):
            signs.append(f"{path[-1]}: true")
    signs += (start_of(fault, LINE_CHARS) for fault in _faults_of(envelope))
    return "\n".join(texts)


def _faults_of(value: Any) -> list[str]:
    """The fields by which a JSON object says that the call failed."""
    faults = []
    for key, item in value.items() if isinstance(value, dict) else ():
        words = set(key_words(key))
        is_error = bool(item) and not words.isdisjoint(WORDS.fields.failed_if_set)
        is_denial = item is False and not words.isdisjoint(WORDS.fields.failed_if_false)
        is_failed_state = key in WORDS.fields.states and str(item).lower() in WORDS.fields.failed_states
        if is_error or is_denial or is_failed_state:
            faults.append(scrub(storable(f"{key}: {compact(item, 1)}")))
    return faults


def _trouble(action: Action, lines: list[str], is_known_failure: bool) -> list[str]:
    """The lines that tell of a failure: the first failed test, the last exception, and the tool's own complaint."""
    if action.only_reads and not is_known_failure:
        return lines[:2] if lines and _TROUBLE.match(lines[0].lstrip("<")) else []
    scanned = [line[: 2 * LINE_CHARS] for line in _ends(lines)]
    runs_code = is_known_failure or not action.changes
    found = []
    if runs_code:
        found += [line for line in scanned if FAILED_TEST_LINE.match(line)][:1]
        found += [line for line in scanned if CAUSE_LINE.match(line)][-1:]
    edges = [line for line in scanned if not _PROMPT.fullmatch(line) or _STOPPED.search(line) or "error" in line]
    # An editor may print the text that it wrote, so of its last lines only a plain complaint counts.
    last = [line for line in edges[1:][-EDGE_LINES:] if action.script or runs_code or _TROUBLE.match(line)]
    edges = [*edges[:1], *last]
    if not found:
        found += [line for line in edges if _TROUBLE.search(line) and not VERDICT_LINE.match(line)][-2:]
        # A line such as "Error:" only announces the one after it.
        found += scanned[1:2] if found and found[0] == scanned[0] and found[0].endswith(":") else []
    return [*found, *[line for line in edges if _STOPPED.search(line)][-1:]]


def _verdicts(lines: list[str]) -> list[str]:
    """Return the last two test summaries, always including the last failing one, which a later pass must not hide."""
    found = [line.strip("= ") for line in _ends(lines) if VERDICT_LINE.match(line[:LINE_CHARS])]
    failing = [line for line in found if _TROUBLE.search(line)][-1:]
    return found[-2:] if set(failing) <= set(found[-2:]) else [*failing, found[-1]]


def _ends(lines: list[str]) -> list[str]:
    half = SCANNED_LINES // 2
    return lines if len(lines) <= SCANNED_LINES else lines[:half] + lines[-half:]


def _conclusion(action: Action, lines: list[str]) -> str:
    """Return the likely conclusion: a command's last line, a file tool's first, or both ends of any other result."""
    told = [line for line in _ends(lines) if not _PROMPT.fullmatch(line[:LINE_CHARS])] or lines
    if action.script:
        return f"{ELLIPSIS} {start_of(told[-1], LINE_CHARS)}"
    if action.paths:
        return f"{told[0].partition('. ')[0][:LINE_CHARS]} {ELLIPSIS}"
    return ends_of(" ".join(told), WHOLE_CHARS + LINE_CHARS)
