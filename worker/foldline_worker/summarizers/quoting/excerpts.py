"""Cuts a person's message into excerpts that can be kept one by one, and tells their own words from pasted text."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from foldline_core.digests.outputs import starts_like_output
from foldline_core.language.cues import cues_in, has_question_mark
from foldline_core.language.lexicon import WORDS, any_pattern, any_word
from foldline_core.language.sentences import sentences

# Sizes are in UTF-8 bytes, which follow tokens more closely than characters do across scripts.
WHOLE_BYTES = 600
"""A message up to this size, about 130 tokens, is kept whole or not at all."""
EXCERPT_BYTES = 400
LONGEST_SENTENCE_CHARS = 1_200
"""A longer run without a sentence mark is data, and is cut at spaces."""

_FENCE = re.compile(r"\s*(?:```|~~~|\"\"\"\s*$)")
_OPENING_TAG = re.compile(r"\s*<([A-Za-z][\w-]{0,40})(?:\s[^<>]{0,300})?>")
_PASTED_TAG = re.compile(
    r"doc|file|mail|article|search|result|output|context|source|attach|page|quote|environment|observation|log|data|text",
    re.IGNORECASE,
)
_REQUEST_TAG = re.compile(r"task|user|request|query|question|feedback|answer", re.IGNORECASE)
_MAIL_START = re.compile(
    rf"""\s*(?:{any_word(WORDS.mail.headers)}\ ?[:：]
      | -{{2,}}\ ?\w[^-]{{3,40}}-{{2,}}\s*$
      | .{{0,200}}{any_pattern(WORDS.mail.attributions)}\s*$)""",
    re.IGNORECASE | re.VERBOSE,
)
_PIECE = re.compile(rf".{{1,{LONGEST_SENTENCE_CHARS}}}(?:\s+|\Z)|.{{1,{LONGEST_SENTENCE_CHARS}}}", re.DOTALL)


class Excerpt(NamedTuple):
    text: str
    is_pasted: bool
    own_words: str
    """The part of it that is certainly the speaker's own. Only this can become a pin or a goal."""
    frame: int = 0
    """The index of the excerpt that introduces it or opens its paragraph."""

    @property
    def needs_label(self) -> bool:
        """Whether it could pass for the speaker's words. A whole block of code could not."""
        return self.is_pasted and not (self.text.startswith("```") and self.text.rstrip()[3:].endswith("```"))


class _Row(NamedTuple):
    text: str
    is_pasted: bool
    is_own: bool


def excerpts_of(text: str, *, is_marked_request: bool = False) -> list[Excerpt]:
    """Split a message into excerpts, in order. Each is a run of whole sentences, exactly as the message has it."""
    rows = list(_rows(text, all_pasted=not is_marked_request and starts_like_output(text)))
    if len(text.encode()) <= WHOLE_BYTES and not all(row.is_pasted for row in rows[:1]):
        return [Excerpt(text.strip(), False, "".join(row.text for row in rows if row.is_own))] if text.strip() else []
    found: list[Excerpt] = []
    introduction = 0
    for paragraph in _paragraphs(rows):
        first, start = paragraph[0], len(found)
        for piece in _pieces("".join(row.text for row in paragraph)):
            frame = start if len(found) > start else introduction
            found.append(Excerpt(piece, first.is_pasted, piece if first.is_own else "", frame))
        if not first.is_pasted and len(found) > start:
            introduction = len(found) - 1 if _introduces(found[-1].text) or not first.is_own else 0
    return found


def attachment_excerpts(text: str) -> list[Excerpt]:
    return [Excerpt(piece, True, "") for piece in _pieces(text)]


def _rows(text: str, *, all_pasted: bool) -> Iterator[_Row]:
    """Marks each line as pasted or as the speaker's own. In doubt a line is neither pasted nor the speaker's own."""
    lines = text.strip().splitlines(keepends=True)
    in_fence, in_mail, is_introduced, tag = False, all_pasted, False, ""
    for at, line in enumerate(lines):
        is_fence = bool(_FENCE.match(line))
        if not tag and not in_fence and (opening := _OPENING_TAG.match(line)) and f"</{opening[1]}>" in text:
            tag = opening[1]
        in_mail = in_mail or (not tag and not in_fence and bool(_MAIL_START.match(line)))
        is_closing_question = 0 < at == len(lines) - 1 and has_question_mark(line) and not all_pasted
        is_pasted = in_fence or is_fence or line.lstrip().startswith(">") or bool(_PASTED_TAG.search(tag))
        is_pasted = is_pasted or (in_mail and not is_closing_question)
        is_enclosed = is_introduced or in_mail or (bool(tag) and not _REQUEST_TAG.search(tag))
        yield _Row(line, is_pasted, not is_pasted and not is_enclosed)
        # What follows "Here is her mail:" may be anyone's. What follows "Remember this:" is the speaker's.
        cues = cues_in(line[-200:])
        is_introduced = is_introduced or (
            (_introduces(line) or "passing_on" in cues) and not tag and "stress" not in cues
        )
        in_fence ^= is_fence and line.count("```") != 2
        if tag and f"</{tag}>" in line:
            tag = ""


def _introduces(text: str) -> bool:
    return text.rstrip().rstrip("*").endswith((":", "："))


def _paragraphs(rows: list[_Row]) -> Iterator[list[_Row]]:
    for _, run in groupby(rows, key=lambda row: (row.is_pasted, row.is_own)):
        paragraph: list[_Row] = []
        for row in run:
            paragraph.append(row)
            if row.text.isspace() and not row.is_pasted:
                yield paragraph
                paragraph = []
        if paragraph:
            yield paragraph


def _pieces(text: str) -> list[str]:
    pieces = [""]
    for sentence in sentences(text):
        for part in _PIECE.findall(sentence):
            if pieces[-1].strip() and len((pieces[-1] + part).encode()) > EXCERPT_BYTES:
                pieces.append("")
            pieces[-1] += part
    # A line break at the end is kept, since it tells how the next piece follows.
    return [
        piece.lstrip("\r\n").rstrip() + "\n" * piece.rstrip(" ").endswith("\n") for piece in pieces if piece.strip()
    ]
