"""Makes the quotations of one turn, from a person's message or from the assistant's reply."""

import re
from collections.abc import Sequence
from typing import Literal

from foldline_core.language.cues import cues_in, has_question_mark
from foldline_core.language.sentences import sentences
from foldline_core.language.terms import key_terms, word_count
from foldline_core.memory.snapshot import Note, NoteKind
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Media, Text
from foldline_core.messages.wire.writing import KIND_FIELD
from foldline_worker.summarizers.quoting import weights
from foldline_worker.summarizers.quoting.excerpts import Excerpt, attachment_excerpts, excerpts_of

Occasion = Literal["chat", "step", "report"]
"""Why the assistant is speaking: to chat, to explain a call, or to tell the user how its calls went."""

SPEAKER_CHARS = 64
WHOLE_REPLY_BYTES = 200
LONGEST_SENTENCE_CHARS = 600
SENTENCES_KEPT: dict[Occasion, int] = {"chat": 4, "step": 4, "report": 8}
LEAST_WEIGHT = 0.13
"""A sentence of the assistant's that weighs less is stored only if an answer may need it."""
COMMENT_SENTENCES = 2
SELF_CONTAINED_WORDS = 3
"""A shorter question, such as "Shall I?", needs the sentence before it."""
HALF_WEIGHT_PLACE = 12
"""In a long message, an excerpt this far from the nearer end weighs half."""
INSTRUCTIONS_WEIGHT = 0.7
HEADING_CHARS = 400

_INSTRUCTIONS = re.compile(
    r"\b(?:AGENTS|CLAUDE|GEMINI|QWEN|CONVENTIONS|CONTRIBUTING|RULES|copilot-instructions)\.md\b|\.\w{3,12}rules\b"
    r"|(?i:^\s*<[\w-]{1,20}[_-](?:instructions|rules|guidelines)>"
    r"|^\W*(?:project|repo|repository|workspace|team|custom|standing|house)"
    r" (?:instructions|rules|guidelines|conventions))",
    re.MULTILINE,
)
_NOT_PROSE = re.compile(r"(```.*?(?:```|\Z)|<(think|thinking)>.*?(?:</\2>|\Z))", re.DOTALL)
_LABEL = re.compile(r"[A-Z]{5,12}: ")


def speaker_of(turn: Turn) -> str:
    name = " ".join(turn.message.name[:SPEAKER_CHARS].split())
    if not name:
        return turn.message.role
    return name if turn.kind == "request" else f"{name} ({turn.message.role})"


def date_of(turn: Turn) -> str:
    return turn.created_at.date().isoformat() if turn.created_at else ""


def quote_person(turn: Turn, keywords: Sequence[str]) -> list[tuple[Note, str]]:
    """Return each quotation of a person's turn, with the part of it that is certainly in their own words."""
    is_marked = (turn.message.raw or {}).get(KIND_FIELD) == "request"
    speaker, date = speaker_of(turn), date_of(turn)
    placed: list[tuple[Excerpt, int, bool]] = []
    for part in turn.message.parts:
        if isinstance(part, Text):
            found = (
                attachment_excerpts(part.text) if part.attached else excerpts_of(part.text, is_marked_request=is_marked)
            )
            instructs = not part.attached and _holds_instructions(part.text)
            start = len(placed)
            placed += [(excerpt, start, instructs) for excerpt in found]
    has_media = any(isinstance(part, Media) for part in turn.message.parts)
    quoted = []
    for at, (excerpt, start, instructs) in enumerate(placed):
        kind: NoteKind = "pasted" if excerpt.is_pasted else "words"
        weight = weights.PASTED if excerpt.is_pasted else weights.weigh_words(excerpt.text, keywords)
        weight /= 1 + min(at, len(placed) - 1 - at) / HALF_WEIGHT_PLACE
        frames = {start, start + excerpt.frame} - {at}
        note = Note(
            excerpt.text,
            turn.seq,
            "background",
            round(max(weight, INSTRUCTIONS_WEIGHT * instructs), 2),
            f"text passed on by {speaker}" if excerpt.needs_label else speaker + " (with an attachment)" * has_media,
            date,
            kind=kind,
            part=at + 1,
            more=at + 1 < len(placed),
            needs=tuple((turn.seq, frame + 1) for frame in sorted(frames)),
            claim="instructions" if instructs else "",
        )
        quoted.append((note, "" if instructs else excerpt.own_words))
    return quoted


def _holds_instructions(text: str) -> bool:
    """Return whether a text is a project's rule file: it names one at the top, and has at least three lines."""
    found = _INSTRUCTIONS.search(text, 0, HEADING_CHARS)
    return bool(found) and text.strip().count("\n") >= 2


def quote_assistant(turn: Turn, text: str, occasion: Occasion, keywords: Sequence[str]) -> list[Note]:
    """Quote the most valuable sentences of `text`. Outside a tool loop, also keep those that the user may answer."""
    pieces = _prose(text)
    spoken = [at for at, piece in enumerate(pieces) if _says_something(piece, occasion)]
    weighed = {at: _weigh(turn, pieces[at], occasion, keywords, at == spoken[0], len(spoken)) for at in spoken}
    best = sorted(spoken, key=lambda at: -weighed[at])[: SENTENCES_KEPT[occasion]]
    kept = {at for at in best if weighed[at] >= LEAST_WEIGHT}
    if occasion != "step":
        kept.update(_closing(pieces, spoken))
    return [
        Note(
            pieces[at],
            turn.seq,
            "background",
            round(weighed[at], 2),
            speaker_of(turn),
            date_of(turn),
            kind="reply",
            part=at + 1,
            more=any(pieces[at + 1 :]),
        )
        for at in sorted(kept)
    ]


def asks(sentence: str) -> bool:
    return has_question_mark(sentence) or "asking" in cues_in(sentence)


def closing_notes(reply: Sequence[Note]) -> list[Note]:
    """Of one reply's notes, those that an answer to it refers to."""
    texts = [note.text for note in reply]
    return [reply[at] for at in _closing(texts, list(range(len(texts))))]


def _closing(pieces: Sequence[str], spoken: list[int]) -> list[int]:
    """Return the index of the last question, or else of the last sentence. A very short one brings the one before."""
    asking = [place for place, at in enumerate(spoken) if has_question_mark(pieces[at])]
    asking = asking or [place for place, at in enumerate(spoken) if asks(pieces[at])]
    place = asking[-1] if asking else len(spoken) - 1
    if place > 0 and word_count(key_terms(pieces[spoken[place]])) < SELF_CONTAINED_WORDS:
        return spoken[place - 1 : place + 1]
    return spoken[place : place + 1]


def _says_something(sentence: str, occasion: Occasion) -> bool:
    """Return whether a sentence has content. A list's number has none, nor has "Okay." beside a call."""
    return word_count(key_terms(sentence)) > 1 if occasion == "step" else any(map(str.isalpha, sentence))


def _prose(text: str) -> list[str]:
    """Split a reply into sentences, with "" in place of each block of code or thinking. A short text stays whole."""
    text = text.strip()
    if label := _LABEL.match(text):
        text = text[label.end() :]
    pieces: list[str] = []
    # `split` gives the prose, then the pattern's two groups, and so on.
    for prose in _NOT_PROSE.split(text)[::3]:
        is_short = len(prose.encode()) <= WHOLE_REPLY_BYTES
        found = map(str.strip, [prose] if is_short else sentences(prose))
        pieces += [piece if len(piece) <= LONGEST_SENTENCE_CHARS else "" for piece in found if piece]
        pieces.append("")
    return pieces


def _weigh(turn: Turn, sentence: str, occasion: Occasion, keywords: Sequence[str], is_first: bool, size: int) -> float:
    if occasion == "step":
        base = weights.COMMENT if size <= COMMENT_SENTENCES else weights.THOUGHT
        return weights.weigh_thought(sentence, base=base, is_first=is_first and size > COMMENT_SENTENCES)
    weight = weights.weigh_reply(sentence, keywords, is_named=bool(turn.message.name))
    if occasion == "report" and cues_in(sentence).isdisjoint(("question", "courtesy")):
        return max(weight, weights.REPORT if is_first else weights.REPORT / 2)
    return weight
