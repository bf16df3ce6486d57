"""Digests of tracebacks, compiler errors and test runs: what failed, and where."""

import re
from collections.abc import Sequence

from foldline_core.digests.draft import LINE_CHARS, Draft, best_lines, counted, edge_scores
from foldline_core.digests.focus import Focus, relevance
from foldline_core.digests.values import shorten

VERDICT, CAUSE, FAILED_TEST, PLACE, EVIDENCE, FRAME = 10.0, 9.0, 8.0, 7.0, 5.0, 4.0
"""The score of each kind of line. Any other line scores at most 3."""
FADE = 0.15
"""What a line loses for each earlier one of its kind, so that the first failures are shown in full."""
VERDICT_CHARS = 100

VERDICT_LINE = re.compile(
    r"[= ]*(?:Tests?:\s+|test result: \w+\. )?\d+ (?:passed|failed|passing|failing|errors?|examples?,)\b.*"
    r"|FAILED \(\w+=.*|OK(?: \(.*\))?$|Ran \d+ tests? in .*|(?:\[\w+\] )?Tests run: \d+.*"
    r"|Found \d+ errors?.*|(?:ok|FAIL)\s+\S+\s+[\d.]+s$"
)
CAUSE_LINE = re.compile(
    r"""(?:E\s+|Caused\ by:\ |Exception\ in\ thread\ "[^"]*"\ |Uncaught\ )?
        (?P<error>(?:[\w$]++\.)*+(?:[A-Z]\w*)?(?:Error|Exception|Exit|Interrupt|Fault|DoesNotExist)(?::\ .*|$))
      | (?:panic|fatal(?:\ error)?|error(?:\[\w+\])?):\ .* | thread\ '.*'\ panicked.*
      | [\w./\\-]++(?::\d+(?::\d+)?|\(\d+,\d+\)):\ (?:fatal\ )?error\b.*""",
    re.VERBOSE,
)
FAILED_TEST_LINE = re.compile(
    r"(?:FAILED|FAIL|ERROR):? +\S|--- FAIL|_{3,} .+ _{3,}$|[●✕✗] |not ok "
    r"|\S+ (?:\.\.\. )?FAILED|.* \.\.\. (?:FAIL|ERROR)"
)
_FRAME = re.compile(r'File ".+", line \d+|at \S.*[:(]\d+|at \S+\(|[\w./\\-]+\.\w+:\d+|--> \S+:\d+')
_EVIDENCE = re.compile(r"E |> |(?:[Ee]xpected|[Rr]eceived|[Aa]ctual|[Gg]ot|left|right)\b")
_LIBRARY_PATH = re.compile(
    r"-packages/|node_modules/|/lib/python|<frozen |node:internal|at (?:java|jdk|sun|org\.junit)\."
)
_RULE = re.compile(r"[\s=_~^*-]*")
_LONG_RULE = re.compile(r"([=_*.-])\1{3,}")
_TRACEBACK = "Traceback (most recent call last)"


def has_failures(lines: Sequence[str]) -> bool:
    if any(line.startswith(_TRACEBACK) for line in lines):
        return True
    edges = [line[:LINE_CHARS].strip() for line in (*lines[:20], *lines[-20:])]
    has_cause = any(map(CAUSE_LINE.match, edges))
    return any(map(VERDICT_LINE.match, edges)) or (has_cause and any(map(_FRAME.match, edges)))


def digest_failures(lines: Sequence[str], focus: Focus) -> Draft:
    lines = [
        _LONG_RULE.sub(r"\1\1\1", text) for line in lines if not _RULE.fullmatch(text := line[: 2 * LINE_CHARS].strip())
    ]
    scores = edge_scores(len(lines), head=2, tail=3)
    for index, score in relevance(lines, focus).items():
        scores[index] = max(scores[index], 3 * score)
    seen: set[str] = set()
    earlier = dict.fromkeys((VERDICT, CAUSE, FAILED_TEST, EVIDENCE), 0)
    frames: list[int] = []
    verdict = cause = ""
    for index, line in enumerate(lines):
        worth = _worth(line)
        if worth == FRAME:
            frames.append(index)
        elif worth:
            scores[index] = max(worth - FADE * earlier[worth], FRAME - 1)
            earlier[worth] += line not in seen
        if worth in (CAUSE, VERDICT):
            _score_frames(frames, lines, scores, fade=FADE * earlier[CAUSE])
            frames = []
        verdict = line.strip("= ") if worth == VERDICT else verdict
        cause = line.removeprefix("E ").strip() if worth == CAUSE else cause
        seen.add(line)
    _score_frames(frames, lines, scores, fade=FADE * earlier[CAUSE])
    _drop_repeats(lines, scores)
    headline = f"tests {verdict}" if verdict.startswith(("OK", "FAILED")) else verdict or cause
    return Draft(shorten(headline, VERDICT_CHARS) or counted(len(lines), "line"), best_lines(lines, scores), loose=True)


def _worth(line: str) -> float:
    patterns = (
        (VERDICT, VERDICT_LINE),
        (CAUSE, CAUSE_LINE),
        (FAILED_TEST, FAILED_TEST_LINE),
        (FRAME, _FRAME),
        (EVIDENCE, _EVIDENCE),
    )
    return next((worth for worth, pattern in patterns if pattern.match(line)), 0)


def _score_frames(frames: list[int], lines: Sequence[str], scores: list[float], fade: float) -> None:
    """Score a traceback's frames, favouring the innermost one in the project's own code.

    Python prints that frame last, and most other languages print it first.
    """
    is_python = bool(frames) and lines[frames[0]].startswith("File ")
    own = 0
    for depth, index in enumerate(reversed(frames) if is_python else frames):
        if _LIBRARY_PATH.search(lines[index]):
            score = FRAME if depth == 0 else 1.0
        else:
            score = max(PLACE - fade, FRAME) if own == 0 else max(FRAME - FADE * own, 2)
            own += 1
        scores[index] = max(scores[index], score)
        if is_python and index + 1 < len(lines) and not _worth(lines[index + 1]):
            scores[index + 1] = score - 0.5


def _drop_repeats(lines: Sequence[str], scores: list[float]) -> None:
    """Keep only the best of each set of identical lines, such as the frames of a recursion."""
    best: dict[str, int] = {}
    for index, line in enumerate(lines):
        if scores[index] > scores[best.setdefault(line, index)]:
            best[line] = index
    for index, line in enumerate(lines):
        if best[line] != index:
            scores[index] = -1
