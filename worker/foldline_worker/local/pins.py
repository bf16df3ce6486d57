"""Workers' pins: what the user stressed or confirmed, and what was completed, in the words used."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from foldline_core.memory.layout import mentions
from foldline_core.memory.snapshot import Fact, Goal, Pin
from foldline_core.substance import substance
from foldline_worker.local.fingerprints import restates, reverses
from foldline_worker.local.sentences import Sentence, Speech, overlap, read_sentence
from foldline_worker.local.values import Value

PINS_PER_TURN = 6
# In a longer message a "must" or a "don't" is more likely pasted text than the user's own rule.
RULE_MESSAGE_SENTENCES = 12
PROPOSAL_CHARS = 240
MIN_OWN_WORDS = 2
LIFT_OVERLAP = 0.5
CONFIRMED_BY = " → "

Reason = Literal["stressed", "confirmed", "completed"]

_ASSENT = substance("yes correct confirm confirmed approve ahead detail information action works 确认 正确")
_FIRST_CLAUSE = re.compile(r"[^,.!，。！]*")
_SECOND_CLAIM = re.compile(r" and (?!remember)| but |[;；]|而且|并且|另外|还有")


def pins_in(speech: Speech, reply_before: Sequence[Sentence]) -> list[Pin]:
    """An id depends only on the turn and the sentence's place in it, so it is the same however turns are chunked."""
    seq = speech.turn.seq
    pins = [Pin(f"w{seq}-{at + 1}", text, seq, reason) for at, text, reason in _worth_pinning(speech, reply_before)]
    return pins[:PINS_PER_TURN]


def _worth_pinning(speech: Speech, reply_before: Sequence[Sentence]) -> Iterator[tuple[int, str, Reason]]:
    sentences = speech.sentences
    for at, sentence in enumerate(sentences):
        if not speech.has_authority:
            if (
                sentence.reports_done
                and not speech.is_step
                and any(v.shape not in ("name", "number", "quantity") for v in _with_next(sentences, at))
            ):
                detail = "" if sentence.values else f" {sentences[at + 1].text}"
                yield at, sentence.text + detail, "completed"
        elif "stress" in sentence.cues and at + 1 < len(sentences) and _points_on(sentence):
            yield at, f"{sentence.text} {sentences[at + 1].text}", "stressed"
        elif speech.lays_down(sentence) and ("stress" in sentence.cues or len(sentences) <= RULE_MESSAGE_SENTENCES):
            yield at, sentence.text, "stressed"
        elif "decide" in sentence.cues and not sentence.is_question and len(sentence.substance) > 1:
            yield at, sentence.text, "confirmed"
        elif at == 0 and (confirmed := _confirmation(sentences, reply_before)):
            yield at, confirmed, "confirmed"


def lifts_in(speech: Speech, pins: Sequence[Pin]) -> Iterator[Pin]:
    """Sentences that take back a pinned rule. They may take back only a part, so they do not replace it."""
    seq = speech.turn.seq
    for at, sentence in enumerate(speech.sentences[:RULE_MESSAGE_SENTENCES] if speech.has_authority else ()):
        if "lift" in sentence.cues and not sentence.is_question:
            rules = (_claim(pin).substance for pin in pins if pin.reason == "stressed" and pin.seq < seq)
            if any(overlap(sentence.substance, rule) >= LIFT_OVERLAP for rule in rules):
                yield Pin(f"w{seq}-{at + 1}", sentence.text, seq, "stressed")


def _points_on(sentence: Sentence) -> bool:
    """Like "Remember this:", it stresses what follows."""
    return len(sentence.terms) < 2 or sentence.text[-1] in ":："


def _with_next(sentences: Sequence[Sentence], at: int) -> tuple[Value, ...]:
    """A report's own values; or else the reference that the next sentence gives."""
    following = sentences[at + 1].values if at + 1 < len(sentences) else ()
    return sentences[at].values or tuple(value for value in following if value.shape == "id")


def _confirmation(answer: Sequence[Sentence], reply: Sequence[Sentence]) -> str:
    """The one sentence that best says what was agreed to: the user's own, or else the assistant's with the yes."""
    first = answer[0]
    if "yes" not in first.cues or any(said.cues & {"no", "correct"} for said in answer[:2]) or " but " in first.text:
        return ""
    if not first.is_question and any(value.shape == "id" for value in first.values):
        return first.text
    asking = [at for at, said in enumerate(reply) if "confirm" in said.cues and not said.is_pleasantry]
    is_asked = any(said.is_question or "confirm" in said.text.lower() or "确认" in said.text for said in reply)
    if not asking or not is_asked or first.negations:
        return ""
    short = [at for at, said in enumerate(reply) if len(said.text) <= PROPOSAL_CHARS and not said.reports_done]
    detailed = [at for at in short if reply[at].values]
    yes = CONFIRMED_BY + (first.text if first.values else _FIRST_CLAUSE.findall(first.text)[0])
    if proposals := [at for at in asking if at in detailed]:
        return reply[proposals[-1]].text + yes
    if not any(said.values for said in reply):
        return ""
    if _says_what(first) and first.asks and not first.is_question:
        return first.text
    # Among several sentences with details, none is the whole of what was agreed to.
    proposals = detailed if len(detailed) == 1 else [at for at in asking if at in short and _says_what(reply[at])]
    return reply[proposals[-1]].text + yes if proposals else ""


def _says_what(sentence: Sentence) -> bool:
    return len(sentence.substance - _ASSENT) >= MIN_OWN_WORDS


def add_pin(pins: Sequence[Pin], new: Pin) -> list[Pin]:
    """In turn order. A restatement leaves the first wording; of two that deny each other, the newer stands."""
    said = _claim(new)
    kept = []
    for pin in pins:
        held = _claim(pin)
        if pin.id == new.id:
            return list(pins)
        if held.exact == said.exact and (pin.reason == "completed") == (new.reason == "completed"):
            is_reversal = reverses(said, held)
            if restates(said, held) or (is_reversal and pin.seq > new.seq):
                return list(pins)
            if is_reversal or (restates(held, said) and pin.seq <= new.seq):
                continue
        kept.append(pin)
    return sorted([*kept, new], key=lambda pin: pin.seq)


def _claim(pin: Pin) -> Sentence:
    return read_sentence(pin.text.partition(CONFIRMED_BY)[0])


def _gives(pin: Pin, fact: Fact) -> bool:
    """In a later turn the same value may be of something else, so there the label has to be named too."""
    return mentions(pin.text, fact.value) and (
        pin.seq == fact.seq or fact.kind != "amount" or read_sentence(fact.label).terms <= _claim(pin).terms
    )


def supersede(pins: Sequence[Pin], old: Fact, new: Fact, spoken: Iterable[Speech], goal: Goal | None) -> list[Pin]:
    """The sentence with the newer value takes the place of a pin with the older, unless that pin says more.

    The goal is never reworded, so the correction of a value in it is pinned too.
    """
    stale = [
        pin for pin in pins if old.seq <= pin.seq < new.seq and _gives(pin, old) and not mentions(pin.text, new.value)
    ]
    stale = [pin for pin in stale if pin.reason != "completed"]
    if not stale and not (goal and goal.seq == old.seq < new.seq and not new.done):
        return list(pins)
    for speech in spoken:
        for at, sentence in enumerate(speech.sentences if speech.turn.seq == new.seq and speech.has_authority else ()):
            if new.value in sentence.text:
                covered = sentence.exact | {old.value.casefold()}
                gone = [pin for pin in stale if not _says_more(pin, covered)]
                successor = Pin(
                    f"w{new.seq}-{at + 1}", sentence.text, new.seq, stale[0].reason if stale else "stressed"
                )
                return add_pin([pin for pin in pins if pin not in gone], successor)
    return list(pins)


def _says_more(pin: Pin, covered: frozenset[str]) -> bool:
    said = _claim(pin)
    return (len(said.values) > 1 and not said.exact <= covered) or bool(_SECOND_CLAIM.search(pin.text))
