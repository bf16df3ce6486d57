"""Writes a call note: one line with the call's main arguments, and optional details that are dropped before it is."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import PurePosixPath
from typing import NamedTuple
from zlib import crc32

from foldline_core.digests.digest import Digest
from foldline_core.digests.fit import digest_parts
from foldline_core.digests.rows import key_words
from foldline_core.language.sentences import ELLIPSIS, ends_of, start_of
from foldline_core.language.tokens import counter
from foldline_core.language.values import find_values, identifier_kind
from foldline_core.memory.snapshot import Fact, NoteKind
from foldline_worker.summarizers.quoting.actions import Action
from foldline_worker.summarizers.quoting.code_lines import LINE_BREAK, informative_lines
from foldline_worker.summarizers.quoting.outcomes import Outcome, compact

# The weight of a call note by what the call did, on the scale of `weights.py`.
ANSWERED = 0.9
UNDONE = 0.8
CHANGED = 0.62
FAILED = 0.6
RAN = 0.52
"""This also covers unknown tools, which may have done something that must not be done twice."""
SEARCHED = 0.38
"""A search weighs more than a read, because it shows what the agent has already tried."""
READ_ONLY = 0.26
WRITTEN = (0.5, 0.36, 0.24)
"""The weights of the first, second and third piece of the text that a call wrote, printed or read."""
PRINTED = (0.36, 0.2, 0.1)
READ = (0.26, 0.17, 0.12)
NEW_FILE_SHARE = 0.5
"""A new file's text weighs less than a change to an existing file, because it is often a throwaway script."""
FACT_SCALE = 6
COST_EXPONENT = 0.8
"""These convert a fact's weight and size to this scale. With an exponent of 1, tiny fields would beat whole lists."""

COMMAND_CHARS = 240
VALUE_CHARS = 80
TEXT_CHARS = 100
ARGUMENTS_CHARS = 280
WRITTEN_CHARS = 260
RESULT_TOKENS = (45, 130, 320)
"""The tokens of a result's first detail, of the first two together, and of all three."""
CODE_CHARS = (180, 340, 700)
"""The size of each detail of a result that is source code."""
NAMED_PATHS = 3
NAMED_IDS = 12


class Detail(NamedTuple):
    kind: NoteKind
    label: str
    text: str
    weight: float
    about: tuple[str, ...] = ()
    is_field: bool = False


def describe(action: Action) -> tuple[str, str]:
    """Return the call on one line, and any text that it wrote for which that line has no room."""
    if script := action.script:
        whole = script.command.replace("\n", LINE_BREAK)
        command = ends_of(whole, COMMAND_CHARS)
        unnamed = [path for path in script.paths if path not in command][:NAMED_PATHS]
        mentioned = f" (its text names {', '.join(unnamed)})" if unnamed else ""
        rest = script.body or (script.command if command != whole and not script.only_reads else "")
        return f"$ {command}{mentioned}", _changed_lines(rest, ())
    texts = {key: value if isinstance(value, str) else compact(value, 1) for key, value in action.arguments.items()}
    bulky = [key for key, text in texts.items() if "\n" in text.strip() or len(text) > VALUE_CHARS]
    shown: list[str] = []
    rest = ""
    # Short arguments come first, and the old text of an edit before the new.
    for key in sorted(texts, key=lambda key: ("new" in key_words(key), key in bulky)):
        text = texts[key]
        if identifier_kind(text) == "path" or not action.tool:
            shown.append(start_of(text, COMMAND_CHARS))
            continue
        # An edit repeats the lines around the change in its old text and in its new.
        text = _changed_lines(text, [texts[other] for other in texts if other != key]) if "\n" in text else text
        is_spent = sum(map(len, shown)) > ARGUMENTS_CHARS
        limit = COMMAND_CHARS if action.asks_user else TEXT_CHARS
        brief = ELLIPSIS if is_spent else start_of(text, limit)
        shown.append(f"{key}={brief}")
        if brief != text and "old" not in key_words(key):
            rest += f" {key}={ELLIPSIS} {text[len(brief.removesuffix(ELLIPSIS)) :]}"
    named = {found.text: None for key in bulky for found in find_values(texts[key][:2_000]) if found.kind == "path"}
    unnamed = [] if action.paths else [path for path in named if path not in " ".join(shown)][:NAMED_PATHS]
    mentioned = f" (its text names {', '.join(unnamed)})" if unnamed else ""
    call = start_of(", ".join(shown), 2 * ARGUMENTS_CHARS)
    return f"{action.tool}({call}){mentioned}" if action.tool else call, rest.strip()


def _changed_lines(text: str, others: Sequence[str]) -> str:
    """Put a text on one line, without blank lines, imports and the lines that `others` also have."""
    common = {line.strip() for other in others for line in other.splitlines()}
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    kept = [line for line in lines if line not in common and not line.startswith(("import ", "from "))] or lines
    pieces = (
        ELLIPSIS if not is_kept else LINE_BREAK.join(run) for is_kept, run in groupby(lines, set(kept).__contains__)
    )
    return " ".join(pieces)


def weigh(action: Action, outcome: Outcome) -> float:
    if outcome.is_from_user:
        return ANSWERED
    if action.undoes:
        return UNDONE
    if action.changes:
        return CHANGED
    if action.only_reads:
        return SEARCHED if action.searches else READ_ONLY
    if outcome.has_failed:
        return FAILED
    is_bulky_answer = not action.script and not outcome.is_whole and not outcome.is_test
    return (READ_ONLY + RAN) / 2 if is_bulky_answer else RAN


def signature(action: Action) -> str:
    """Return a key that is equal for two calls with the same arguments."""
    said = action.script.command + action.script.body if action.script else action.tool + compact(action.arguments)
    return f"={crc32(said.encode()):08x}"


def subjects(action: Action) -> list[str]:
    """What a call is about: its files, or else its tool and the ids that it names."""
    files = [PurePosixPath(path).name.removesuffix(".new") for path in action.paths[: 2 * NAMED_PATHS]]
    if files or action.script:
        return list(dict.fromkeys(files))
    return list(dict.fromkeys([f"{action.tool}()", *(value for _, value in action.ids[:NAMED_PATHS])]))


def written_details(text: str, *, is_new_file: bool) -> Iterator[Detail]:
    """Yield the text that a call wrote as details: all of it if it fits, and otherwise its most informative lines."""
    pieces = list(_in_order(text))
    if len(text) > len(WRITTEN) * WRITTEN_CHARS:
        # Put an empty line in each gap, so that the lines around it are not shown as neighbours.
        lines = text.replace(ELLIPSIS, 2 * LINE_BREAK).split(LINE_BREAK)
        numbered = [(place, line.strip()) for place, line in enumerate(lines)]
        pieces = list(informative_lines(numbered, [WRITTEN_CHARS] * len(WRITTEN))) or pieces
    for piece, weight in zip(pieces, WRITTEN, strict=False):
        yield Detail("written", "with", piece, weight * (NEW_FILE_SHARE if is_new_file else 1))


def _in_order(text: str) -> Iterator[str]:
    for _ in WRITTEN:
        if piece := start_of(text, WRITTEN_CHARS):
            yield piece
            text = "" if piece == text else text[len(piece.removesuffix(ELLIPSIS)) :].strip()


def result_details(action: Action, digest: Digest) -> Iterator[Detail]:
    lines = [(piece.line, piece.text.strip()) for piece in digest.pieces] if digest.is_code else []
    pieces = list(informative_lines(lines, CODE_CHARS)) or digest_parts(digest, RESULT_TOKENS)
    for text, weight in zip(pieces, READ if action.only_reads else PRINTED, strict=False):
        yield Detail("detail", "from the result", text.replace("\n", LINE_BREAK), weight)


def ids_in(about: Sequence[str]) -> Sequence[str]:
    """Return the ids in a field's value. They follow the field's name and its owner in `about`."""
    return about[2:]


def fact_details(facts: Sequence[Fact]) -> Iterator[Detail]:
    """Yield a JSON result's facts as details.

    Each is keyed by owner and label, so that a later result can revise it.
    """
    for fact in facts:
        tokens = counter()(fact.value if fact.many else f"{fact.label} {fact.value}") + 1
        weight = min(1, FACT_SCALE * fact.weight / tokens**COST_EXPONENT)
        field = f"{fact.owner}.{fact.label}" + (f"={fact.value}" if fact.many else "")
        ids = [found.text for found in find_values(fact.value) if found.kind == "id"][:NAMED_IDS]
        yield Detail(
            "detail", fact.label, fact.value, weight, (field, fact.owner, *ids) if fact.owner_kind else (), True
        )
