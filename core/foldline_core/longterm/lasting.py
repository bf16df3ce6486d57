"""Chooses the lines of a session's memory that will still matter in the user's later sessions.

An order for the task at hand must not last, since an agent would go on obeying it. So a quotation keeps only the
sentences that set a standing rule or tell of the user. The weights were set by hand while reading the results.
"""

from collections.abc import Sequence

from foldline_core.language.cues import cues_in, has_question_mark
from foldline_core.language.sentences import sentences
from foldline_core.language.terms import key_terms, overlap
from foldline_core.longterm.notes import RELATED_OVERLAP, UserNote
from foldline_core.memory.items import Listed
from foldline_core.memory.snapshot import CALLER, LASTING_SECTIONS, LOCAL

NOTES_PER_SESSION = 100
STANDING, TRAIT, BRIEF_RULE, DISCLOSURE, ANSWER = 1.0, 0.8, 0.6, 0.45, 0.4
VALUE_GAIN = 0.1
MODEL_RULE_GAIN = 0.3
BRIEF_CHARS = 120
"""A rule or an answer with no sign that it should last does so only if it is a whole message of at most this length."""

_ABOUT_THE_USER = (*LASTING_SECTIONS, "background", "needs")


def lasting_lines(lines: Sequence[Listed], known: Sequence[UserNote]) -> list[tuple[Listed, float]]:
    """Return the lines that last, cut to the part that does, each with its weight.

    An answer brings its question, and any line brings the user's later words that may correct it. So do the `known`
    notes, which are from the user's other sessions.
    """
    subjects = [key_terms(note.text) for note in known if note.weight > DISCLOSURE]
    by_key = {line.item.note.key: line for line in lines if line.item.note.part}
    kept: dict[str, tuple[Listed, float]] = {}
    for line in lines:
        note = line.item.note
        frames = [by_key[key] for key in note.needs if key in by_key]
        questions = [each for each in frames if each.item.note.seq != note.seq and has_question_mark(each.text)]
        text, weight = _lasting_part(line, frames, subjects)
        revises_kept = any(by_key[key].id in kept for key in note.revises if key in by_key)
        if (
            revises_kept
            and note.kind == "words"
            and (changes := _changes(line))
            and "temporary" not in cues_in(line.text)
        ):
            text = "".join(each for each in sentences(line.text) if each in changes or each.strip() in text).strip()
            weight = max(weight, DISCLOSURE)
        elif not weight and questions and _is_brief(line) and key_terms(line.text):
            text, weight = line.text, ANSWER
            kept |= {each.id: (each, ANSWER) for each in questions}
        if weight:
            kept[line.id] = line._replace(text=text), weight
    return sorted(kept.values(), key=lambda each: (each[1], each[0].item.note.seq))[-NOTES_PER_SESSION:]


def _lasting_part(line: Listed, frames: Sequence[Listed], subjects: Sequence[frozenset[str]]) -> tuple[str, float]:
    note, origin = line.item.note, line.item.origin
    if line.author == CALLER and origin != "heading" and note.kind in ("words", "summary"):
        return line.text, STANDING
    if origin == "note" and note.author != LOCAL:
        weight = note.weight + MODEL_RULE_GAIN * (note.section in LASTING_SECTIONS)
        return line.text, weight if note.section in _ABOUT_THE_USER else 0
    is_quoted = origin == "pin" or (origin == "note" and note.kind == "words" and not note.claim)
    context = [line.text, *(each.text for each in frames if each.item.note.seq == note.seq)]
    if not is_quoted or note.speaker == "system" or any(_may_not_be_own(text) for text in context):
        return "", 0

    said = sentences(line.text)
    weights = [
        _weigh(sentence, is_brief=_is_brief(line)) or DISCLOSURE * _may_revise(sentence, subjects) for sentence in said
    ]
    pieces = list[str]()
    for at, sentence in enumerate(said):
        follows_kept = at > 0 and pieces[-1] == said[at - 1]
        # The sentence after a kept one may take it back, or be what it introduces.
        completes = follows_kept and (
            not cues_in(sentence).isdisjoint(("correction", "negation")) or said[at - 1].rstrip().endswith((":", "："))
        )
        pieces.append(sentence if weights[at] or completes else "… " * follows_kept)
    return "".join(pieces).strip().removesuffix("…").strip(), max(weights, default=0)


def _changes(line: Listed) -> list[str]:
    """Return the sentences that could give a new value for something said earlier, or take it back."""
    return [
        each
        for each in sentences(line.text)
        if "correction" in (cues := cues_in(each))
        or ("question" not in cues and (_is_brief(line) or "negation" in cues or any(map(str.isdigit, each))))
    ]


def _may_revise(sentence: str, subjects: Sequence[frozenset[str]]) -> bool:
    """Return whether a short statement is about one of these subjects, or changes something to a name or a number."""
    cues = cues_in(sentence)
    if not subjects or len(sentence) > BRIEF_CHARS or not cues.isdisjoint(("question", "asking", "temporary")):
        return False
    has_value = any(word[0].isupper() or word[0].isdigit() for word in sentence.split()[1:] if len(word) > 2)
    words = key_terms(sentence)
    return ("correction" in cues and has_value) or any(overlap(words, each) >= RELATED_OVERLAP for each in subjects)


def _may_not_be_own(text: str) -> bool:
    """Return whether a text may be a role play, or another's words."""
    return not cues_in(text).isdisjoint(("supposition", "passing_on"))


def _is_brief(line: Listed) -> bool:
    note = line.item.note
    return note.kind == "words" and note.part <= 1 and not note.more and len(line.text) <= BRIEF_CHARS


def _weigh(sentence: str, *, is_brief: bool) -> float:
    cues = cues_in(sentence)
    if "idiom" in cues or "temporary" in cues or not (key_terms(sentence) or "standing" in cues):
        return 0
    if "standing" in cues and not has_question_mark(sentence):
        return STANDING
    gain = VALUE_GAIN * any(map(str.isdigit, sentence))
    # A question may still tell something, as in "I have a cat, so which plants are safe?"
    if {"disclosure", "trait"} <= cues:
        return (DISCLOSURE if "musing" in cues else TRAIT) + gain
    if "question" in cues or ("musing" in cues and not gain):
        return 0
    if is_brief and not cues.isdisjoint(("order", "stress")):
        return BRIEF_RULE + gain
    return DISCLOSURE + gain if "disclosure" in cues and len(key_terms(sentence)) > 1 else 0
