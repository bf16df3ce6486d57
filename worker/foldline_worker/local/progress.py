"""Tells when something is left to do, and when it has been done."""

from foldline_core.terms import terms
from foldline_worker.local.sentences import Sentence, Speech, overlap

MIN_TASK_TERMS = 2
FINISHED_OVERLAP = 0.5

_NOT_THE_TASK = frozenset(
    terms(
        "still need want like please remind yet todo next step later let going successfully done 还没 还需要 提醒我"
        " 已经 稍后"
    )
)
_IRREGULAR = {"sent": "send", "paid": "pay", "made": "make", "bought": "buy", "wrote": "write", "written": "write"}


def leaves_open(speech: Speech, sentence: Sentence) -> bool:
    """It names work that is still to be done: a to-do, or a promise beyond the very next step."""
    if speech.is_essay or sentence.is_question or "reaction" in sentence.cues or len(_task(sentence)) < MIN_TASK_TERMS:
        return False
    if "todo" in sentence.cues:
        return not speech.is_step
    is_promise = "promise" in sentence.cues and speech.turn.kind == "reply" and not speech.is_step
    if not is_promise or "negation" in sentence.cues or not any(v.shape in ("date", "time") for v in sentence.values):
        return False
    # "I'll book it for Friday. Is that right?" is a proposal.
    return not any("confirm" in said.cues and said.asks for said in speech.sentences)


def finishes(report: Sentence, task: Sentence) -> bool:
    """`report`, which says that something is done, is about `task`."""
    ours, theirs = ({v.text for v in said.values if v.shape in ("id", "path", "name")} for said in (report, task))
    if ours and theirs and ours.isdisjoint(theirs):
        return False
    done, wanted = _task(report), _task(task)
    return len(done & wanted) >= min(MIN_TASK_TERMS, len(wanted)) and overlap(done, wanted) >= FINISHED_OVERLAP


def _task(sentence: Sentence) -> frozenset[str]:
    return frozenset(_IRREGULAR.get(term, term) for term in sentence.terms - _NOT_THE_TASK)
