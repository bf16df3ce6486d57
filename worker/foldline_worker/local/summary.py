"""The extractive summarizer: whole sentences, with who said them and when."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from foldline_core.digests.fit import describe_calls
from foldline_core.memory.current import CurrentFacts
from foldline_core.memory.snapshot import LOCAL, Fact, Memory, Note
from foldline_core.messages import Call
from foldline_core.secrets import scrub
from foldline_core.turns import Turn
from foldline_worker.brief import Brief
from foldline_worker.local.fingerprints import reverses
from foldline_worker.local.importance import section_of, weigh
from foldline_worker.local.learning import still_true
from foldline_worker.local.progress import finishes
from foldline_worker.local.sentences import SENTENCE_CHARS, Sentence, Speech, read_sentence, shorten, speeches
from foldline_worker.local.spoken_facts import Listener

CALLS_SPEAKER = "calls"

MIN_WEIGHT = 0.38
NOTES_PER_REQUEST = 8
NOTES_PER_REPLY = 3
NOTES_PER_ESSAY = 2
CALLS_WEIGHT = 0.6
CALLS_PER_NOTE = 12
WAITING_WEIGHT = 0.6
ANSWERED_WEIGHT = 0.35
MET_NEED_SHARE = 0.6
DUPLICATE_OVERLAP = 0.75
# Each note is filed under its longest terms, and compared with the latest few notes filed there.
INDEX_TERMS = 3
INDEX_DEPTH = 6
MAX_UNFINISHED = 40
KNOWN_NOTES = 60


def summarize(working: Sequence[Note], turns: Sequence[Turn], memory: Memory, brief: Brief) -> tuple[Note, ...]:
    """The working summary with `turns` folded in, in turn order. `bound` cuts it to size."""
    if not turns:
        return tuple(working)
    spoken = speeches(turns)
    summary = _Summary()
    for note in working:
        if not (spoken and is_waiting(note)):
            summary.keep(note)
        elif _read(note).values:
            summary.keep(replace(note, section="background", weight=ANSWERED_WEIGHT))
    for note in _extract(spoken, memory, brief):
        summary.add(note)
    # `learn` records the turn of each value that it supersedes, so most spans need no second hearing.
    is_settled = memory.through_seq >= turns[-1].seq and max(memory.superseded, default=0) < turns[0].seq
    notes = still_true([*summary.notes(), *_call_notes(turns)], () if is_settled else _corrections(spoken))
    declined = {s.turn.seq - 1 for s in spoken if s.has_authority and s.sentences and "no" in s.sentences[0].cues}
    standing = (note for note in notes if note.seq not in declined or "confirm" not in _read(note).cues)
    return tuple(sorted(standing, key=lambda note: note.seq))


def _extract(spoken: Sequence[Speech], memory: Memory, brief: Brief) -> Iterator[Note]:
    """The sentences worth keeping, in order."""
    goal = read_sentence(memory.goal.text[:SENTENCE_CHARS]).terms if memory.goal else frozenset()
    keywords = [keyword.lower() for keyword in brief.profile.keywords]
    known = {term for note in memory.notes[-KNOWN_NOTES:] for term in _read(note).substance}
    asked = False
    for speech in spoken:
        notes = []
        seq, date = speech.turn.seq, _date(speech.turn)
        for sentence in speech.sentences:
            section = section_of(speech, sentence)
            weight = weigh(speech, sentence, section, goal=goal, known=known, keywords=keywords, answers=asked)
            is_last = speech is spoken[-1] and sentence is speech.sentences[-1]
            if is_last and sentence.is_question and speech.requests(sentence):
                section, weight = "open", WAITING_WEIGHT
            if weight >= MIN_WEIGHT:
                notes.append(Note(sentence.text, seq, section, weight, speech.speaker, date))
                asked = False
        most = NOTES_PER_REQUEST if speech.has_authority else NOTES_PER_ESSAY if speech.is_essay else NOTES_PER_REPLY
        best = sorted(range(len(notes)), key=lambda at: -notes[at].weight)[:most]
        for at in sorted(best):
            known |= _read(notes[at]).substance
            yield notes[at]
        asked = any(sentence.is_question and not sentence.is_pleasantry for sentence in speech.sentences)


def is_waiting(note: Note) -> bool:
    """A question that was the last thing said; whatever is said next answers it or passes it by."""
    return note.section == "open" and note.author == LOCAL and _read(note).is_question


def _read(note: Note) -> Sentence:
    return read_sentence(note.text[:SENTENCE_CHARS])


def _date(turn: Turn) -> str:
    return turn.created_at.date().isoformat() if turn.created_at else ""


def _corrections(spoken: Sequence[Speech]) -> list[tuple[Fact, Fact]]:
    """`learn` strikes superseded notes from the memory, but it has not seen the notes of these turns."""
    listener, current = Listener(Memory()), CurrentFacts()
    for speech in spoken:
        listener.hear(speech)
    for fact in listener.facts:
        current.add(fact)
    return current.displaced


def _call_notes(turns: Sequence[Turn]) -> Iterator[Note]:
    """One line for each run of answered calls. Those that failed are not done, and say so."""
    failed = {(turn.seq, result.call_id) for turn in turns for result in turn.message.results if result.is_error}
    for is_request, run in groupby(turns, key=lambda turn: turn.kind == "request"):
        waiting: dict[str, tuple[Turn, Call]] = {}
        ended: dict[bool, list[tuple[Turn, Call]]] = {False: [], True: []}
        for turn in () if is_request else run:
            waiting.update((call.id, (turn, call)) for call in turn.message.calls)
            for result in turn.message.results:
                if result.call_id in waiting:
                    is_failure = (turn.seq, result.call_id) in failed or result.text[:5].lower() == "error"
                    ended[is_failure].append(waiting.pop(result.call_id))
        for is_failure, made in ended.items():
            for at in range(0, len(made), CALLS_PER_NOTE):
                chain = made[at : at + CALLS_PER_NOTE]
                line = ("failed: " if is_failure else "") + describe_calls([call for _, call in chain])
                first, text = chain[0][0], shorten(scrub(line), SENTENCE_CHARS)
                yield Note(
                    text, first.seq, "background" if is_failure else "done", CALLS_WEIGHT, CALLS_SPEAKER, _date(first)
                )


class _Summary:
    """Notes without near-duplicates, in which what is done is no longer open."""

    def __init__(self) -> None:
        self._notes: list[Note | None] = []
        self._filed: dict[str, list[int]] = {}
        self._unfinished: list[int] = []

    def notes(self) -> list[Note]:
        return [note for note in self._notes if note]

    def keep(self, note: Note) -> None:
        at = len(self._notes)
        self._notes.append(note)
        for term in _index_terms(_read(note)):
            self._filed.setdefault(term, []).append(at)
        if note.section in ("open", "needs"):
            self._unfinished.append(at)

    def add(self, note: Note) -> None:
        said = _read(note)
        if note.section == "done":
            self._finish(said)
        for at in sorted({at for term in _index_terms(said) for at in self._filed.get(term, ())[-INDEX_DEPTH:]}):
            if not (held := self._notes[at]):
                continue
            old = _read(held)
            if _is_near(said, old) and (held.section == "done") == (note.section == "done"):
                if held.section == "preferences" and note.section != "preferences":
                    return
                if said.exact <= old.exact and held.weight >= note.weight and said.gist <= old.gist:
                    return
                if old.exact <= said.exact and (held.section != "preferences" or old.gist <= said.gist):
                    self._notes[at] = None
            elif held.section == note.section == "preferences" and held.speaker == note.speaker and reverses(said, old):
                self._notes[at] = None
        self.keep(note)

    def _finish(self, report: Sentence) -> None:
        for at in self._unfinished[-MAX_UNFINISHED:]:
            held = self._notes[at]
            if held and report.terms & _read(held).terms and finishes(report, _read(held)):
                self._unfinished.remove(at)
                met = replace(held, section="background", weight=round(held.weight * MET_NEED_SHARE, 2))
                self._notes[at] = met if held.section == "needs" else None


def _index_terms(sentence: Sentence) -> list[str]:
    return sorted(sorted(sentence.gist), key=len)[-INDEX_TERMS:]


def _is_near(one: Sentence, other: Sentence) -> bool:
    ours, theirs = one.gist, other.gist
    return len(ours & theirs) >= DUPLICATE_OVERLAP * max(len(ours), len(theirs)) and one.negations == other.negations
