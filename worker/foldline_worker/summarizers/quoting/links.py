"""Links each new quotation to the earlier ones that it needs, that it may revise, or that it repeats.

A link never removes or rewords anything. It only says which lines have to be served together.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from msgspec.structs import replace

from foldline_core.language.cues import cues_in
from foldline_core.language.sentences import sentences
from foldline_core.language.terms import key_terms, overlap, word_count
from foldline_core.language.values import find_identifiers, find_values
from foldline_core.memory.snapshot import Key, Note
from foldline_worker.summarizers.quoting import weights
from foldline_worker.summarizers.quoting.dialogue import asks, closing_notes
from foldline_worker.summarizers.quoting.log import Log

# These sizes count key terms, and not stop words or other common words.
BARE_ANSWER_WORDS = 2
"""A message this short means nothing without the turn before it."""
ANSWER_WORDS = 6
ASKED_WORDS = 12
"""Up to this size, a message that follows a question is assumed to need that question."""
FOLLOW_UP_WORDS = 4
ROUTINE_WORDS = 5
"""A sentence this long that keeps recurring is assumed to come from a scheduler, and not from a person."""

RARE_NOTES = 4
"""A term in more earlier notes than this does not single out a subject."""
LINKING_WORDS = 2
# The share of the shorter sentence's terms that two linked sentences have in common.
CORRECTING_OVERLAP = 0.15
CHANGING_OVERLAP = 0.25
"""The overlap needed if the later sentence has a negation, or if both have a value."""
SAME_OVERLAP = 0.4
CORRECTING_CLOSENESS = 2
"""Without a word of correction, a sentence must be this many times closer than a link needs to count as one."""
MOST_REVISED = 4
SUPPOSITION_TURNS = 10
"""How long after "let's pretend" a turn may still be part of the pretence."""
CORRECTION_TURNS = 4
"""How far back a correction that names nothing may reach."""
LONGEST_RUN = 3
ROUTINE_REPEATS = 3
ALIKE_SHARE = 0.75
REPEATED_WEIGHT = 0.1
REPEATED_CHARS = 300
STAMP_CHARS = 40
ALIKE_WEIGHT_SHARE = 0.6


def link_words(log: Log, note: Note) -> Note:
    """Return a person's quotation with its links, and with its weight raised if it answers a question."""
    cues, words = cues_in(note.text), key_terms(note.text)
    before = log.turn_before(note.seq)
    said = [held for held in log.since(note.seq - SUPPOSITION_TURNS) if held.kind == "words"]
    needs = [
        *note.needs,
        *(held.key for held in said if "supposition" in cues_in(held.text) and held.date == note.date),
    ]
    weight = note.weight
    if note.part == 1 and (asked := _answered(before, word_count(words), weights.has_value(note.text))):
        needs += (held.key for held in asked)
        # In a group, others may have spoken since the assistant asked.
        if before[-1].kind == "words" and word_count(words) <= BARE_ANSWER_WORDS:
            needs += [
                held.key for held in log.since(note.seq - CORRECTION_TURNS) if held.kind == "reply" and asks(held.text)
            ][-1:]
        is_refusal = not cues.isdisjoint(("negation", "correction"))
        if is_refusal or (asks(asked[-1].text) and "question" not in cues):
            weight = max(weight, weights.ANSWER)
    revises, resembles = _same_subject(log, note)
    recent = [held for held in said if held.seq >= note.seq - CORRECTION_TURNS]
    amends = "correction" in cues or (recent and recent[-1].seq >= note.seq - 2 and _follows_up(note, recent[-1]))
    if amends and not _is_long_run(said):
        revises += (held.key for held in recent[-1:] if not weights.is_question(held.text) or held.seq == note.seq - 1)
    if "negation" in cues or "correction" in cues:
        revises += (key for key in needs if key[0] == note.seq - 1)
    links = {"needs": _distinct(needs), "revises": _distinct(revises), "resembles": _distinct(resembles)}
    return _as_repeat(log, replace(note, weight=weight, **links))


def is_supposed(log: Log, note: Note) -> bool:
    """Whether it was said soon after words such as "let's pretend", so that it may not be true."""
    frames = (log.notes[key] for key in note.needs if key in log.notes and key[0] >= note.seq - CORRECTION_TURNS)
    return any(held.kind == "words" and "supposition" in cues_in(held.text) for held in frames)


def link_reply(log: Log, note: Note, *, answers: bool) -> Note:
    """Return an assistant's quotation with its links. With `answers`, it needs the request before it."""
    request = [held for held in log.turn_before(note.seq) if held.kind == "words"][-1:] if answers else []
    is_refusal = "refusal" in cues_in(note.text)
    revises, resembles = _same_subject(log, note)
    needs = tuple(held.key for held in request)
    revises += needs if is_refusal else ()
    return _as_repeat(log, replace(note, needs=needs, revises=_distinct(revises), resembles=_distinct(resembles)))


def _answered(before: Sequence[Note], size: float, has_value: bool) -> list[Note]:
    """The notes of the turn before that an answer of this size cannot do without."""
    spoken = [note for note in before if note.kind in ("reply", "words")]
    if not spoken:
        return [note for note in before if note.kind == "call" and size <= ANSWER_WORDS][-1:]
    closing = closing_notes(spoken)
    if asks(closing[-1].text):
        return closing if size <= ASKED_WORDS else []
    return closing if size <= BARE_ANSWER_WORDS and not has_value else []


def _is_long_run(said: Sequence[Note]) -> bool:
    """Return whether each of the latest turns revises the one before.

    Such a chain is ended, because its lines must be served together and a long one would never fit.
    """
    links = [earlier.key in later.revises for earlier, later in pairwise(said)][-LONGEST_RUN:]
    return len(links) == LONGEST_RUN and all(links)


def _follows_up(note: Note, previous: Note) -> bool:
    """Return whether a short statement may amend the previous one.

    This needs no word list, so it works in any language.
    """
    size = word_count(key_terms(note.text))
    if "question" in cues_in(note.text) and not any(map(weights.has_value, weights.statements(note.text))):
        return False
    if weights.has_value(note.text) and weights.has_value(previous.text):
        return size <= FOLLOW_UP_WORDS or (size <= ANSWER_WORDS and not previous.revises)
    return size <= FOLLOW_UP_WORDS and not previous.revises


def _same_subject(log: Log, note: Note) -> tuple[list[Key], list[Key]]:
    """Return the earlier quotations that this one may correct, and those that it merely resembles."""
    closeness: dict[Key, float] = {}
    corrected = set()
    for sentence in sentences(note.text):
        cues = cues_in(sentence)
        states_something = "correction" in cues or ("personal" in cues and weights.has_value(sentence))
        if "question" in cues and not states_something:
            continue
        rare: dict[Key, set[str]] = {}
        for term in key_terms(sentence):
            holders = log.holding(term, note.kind)
            for key in holders if len(holders) <= RARE_NOTES and not term.isdigit() else ():
                if key[0] < note.seq or not cues.isdisjoint(("correction", "negation")):
                    rare.setdefault(key, set()).add(term)
        for key, shared in rare.items():
            earlier = (said for said in sentences(log.notes[key].text) if shared & key_terms(said))
            found = (_closeness(sentence, said, is_person=note.kind == "words") for said in earlier)
            closest = max(found, default=0)
            closeness[key] = max(closeness.get(key, 0), closest)
            may_change = not cues.isdisjoint(("correction", "negation")) or weights.has_value(sentence)
            if closest >= (1 if "correction" in cues else CORRECTING_CLOSENESS) and may_change:
                corrected.add(key)
    linked = [key for key in closeness if closeness[key] >= 1]
    linked = sorted(linked, key=lambda key: (-closeness[key], -key[0], key[1]))[:MOST_REVISED]
    return [key for key in linked if key in corrected], [key for key in linked if key not in corrected]


def _closeness(sentence: str, earlier: str, *, is_person: bool) -> float:
    """Score two sentences that share a rare term. At 1 or more they are linked. Signs of a change raise the score."""
    own, other, cues = key_terms(sentence), key_terms(earlier), cues_in(sentence)
    if sentence.strip() == earlier.strip():
        return 0
    if any(found.text.lower() in other for found in find_identifiers(sentence) if found.kind in ("id", "path")):
        return 1 + overlap(own, other)
    if is_person and "correction" in cues:
        return overlap(own, other) / CORRECTING_OVERLAP
    if is_person and "stress" in cues_in(earlier):
        return overlap(own, other) / CORRECTING_OVERLAP
    if is_person and ("negation" in cues or (weights.has_value(sentence) and weights.has_value(earlier))):
        return overlap(own, other) / CHANGING_OVERLAP
    return overlap(own, other) / SAME_OVERLAP if word_count(own & other) >= LINKING_WORDS else 0


def _as_repeat(log: Log, note: Note) -> Note:
    """Lower the weight of earlier turns with the same words. Of a scheduler's messages, keep only the newest few."""
    wording = _wording(note)
    if word_count(wording) <= BARE_ANSWER_WORDS:
        return note
    rarest = sorted(wording, key=lambda term: (len(log.holding(term, note.kind)), term))[:3]
    candidates = [
        log.notes[key] for key in sorted({key for term in rarest for key in log.holding(term, note.kind)[-8:]})
    ]
    alike = [
        held
        for held in candidates
        if held.speaker == note.speaker and len(wording & _wording(held)) >= ALIKE_SHARE * len(wording | _wording(held))
    ]
    same = [held for held in alike if _says_the_same(held.text, note.text)]
    for held in same:
        if held.text == note.text:
            log.replace(_repeated(held))
    is_personal = not cues_in(note.text).isdisjoint(("personal", "stress", "correction"))
    if len(same) >= ROUTINE_REPEATS and word_count(wording) >= ROUTINE_WORDS and not is_personal:
        oldest = same[0]
        log.remove(oldest)
        for held in same[1:]:
            log.replace(replace(held, weight=min(held.weight, REPEATED_WEIGHT), repeats=0, claim=""))
        repeats = 1 + sum(held.repeats for held in same)
        return replace(note, weight=min(note.weight, weights.QUESTION), repeats=repeats)
    if len(alike) >= ROUTINE_REPEATS and cues_in(note.text).isdisjoint(("stress", "correction")):
        return replace(note, weight=round(note.weight * ALIKE_WEIGHT_SHARE, 2))
    return note


def _says_the_same(one: str, other: str) -> bool:
    """Return whether two texts are equal, apart from the timestamps and run ids of a scheduler's messages."""
    return one == other or _unstamped(one) == _unstamped(other) != ""


@lru_cache(maxsize=1_024)
def _unstamped(text: str) -> str:
    """Return the text without its dates, times and ids, or "" if it does not start with a timestamp."""
    found = [value for value in find_values(text) if value.kind in ("date", "time", "id")]
    if not any(value.kind != "id" and value.start < STAMP_CHARS for value in found):
        return ""
    for value in found:
        text = text.replace(value.text, "")
    return text


def _repeated(note: Note) -> Note:
    """Demote a note that was later repeated. Its first sentence is enough to show that it was said."""
    first, *rest = sentences(note.text)
    if len(note.text) > REPEATED_CHARS and rest and note.kind == "words" and "stress" not in cues_in(note.text):
        note = replace(note, text=first.strip(), more=True)
    return replace(note, weight=min(note.weight, REPEATED_WEIGHT), claim="")


def _wording(note: Note) -> frozenset[str]:
    return frozenset(term for term in key_terms(note.text) if not any(map(str.isdigit, term)))


def _distinct(keys: Sequence[Key]) -> tuple[Key, ...]:
    return tuple(sorted(set(keys)))
