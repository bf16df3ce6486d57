"""Facts from dialogue: values with their labels, what people say of themselves, intents and pending actions."""

import re
from collections import deque
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from foldline_core.memory.current import slot
from foldline_core.memory.snapshot import LOCAL, Fact, FactKind, Memory
from foldline_core.speech import has_han, is_asking, plain
from foldline_core.substance import substance
from foldline_worker.local.disclosures import disclosures, wish
from foldline_worker.local.labels import WHEN, is_content, label_asked, revised_label, role_label, stated_label
from foldline_worker.local.progress import finishes, leaves_open
from foldline_worker.local.sentences import Sentence, Speech, read_sentence, sentences_in, shorten
from foldline_worker.local.values import Shape, Value

FACTS_PER_TURN = 12
# A value said again within this many turns is the same fact, taken up; a correction reaches as far back.
RECENT_TURNS = 8
RECENT_FACTS = 40
ANSWER_SENTENCES = 3
ANSWER_TERMS = 10
TASK_TERMS = 14
TERMS_FACTOR_ZH = 4
BARE_ANSWER_WORDS = 3
ACTION_CHARS = 160
MAX_PENDING = 30
TAKEN_UP_WEIGHT = 0.7
OWN_WEIGHT = 0.9
ACTION_WEIGHT = 0.7
# An identifier that the user gives outlasts any number that the assistant lists.
GIVEN_ID_WEIGHT = 1.0
# What is left of a value's weight when it is only mentioned in passing, or is the assistant's and not yet taken up.
PASSING_SHARE = 0.5
OFFERED_SHARE = 0.75

# A shape's kind and weight, and its label, in English and Chinese, where the words give no better one.
_SHAPES: dict[Shape, tuple[FactKind, float, tuple[str, str]]] = {
    "id": ("id", 0.9, ("id", "编号")),
    "path": ("path", 0.7, ("path", "路径")),
    "phone": ("id", 0.7, ("phone", "电话")),
    "money": ("amount", 0.6, ("amount", "金额")),
    "dose": ("amount", 0.9, ("dose", "剂量")),
    "quantity": ("amount", 0.45, ("quantity", "数量")),
    "number": ("amount", 0.25, ("number", "数量")),
    "date": ("date", 0.6, ("date", "日期")),
    "time": ("date", 0.6, ("time", "时间")),
    "address": ("attribute", 0.7, ("address", "地址")),
    "name": ("name", 0.6, ("mentioned", "提到")),
}
_ALWAYS_KEPT: tuple[Shape, ...] = ("id", "path", "phone", "dose")
_DISOWNED = (", not ", "而不是")
_IT = re.compile(r"\b(?:it|its|they|their|them)\b|它|这家|这个|那里|该", re.IGNORECASE)
_PERSON = re.compile("h(?:is|er) ", re.IGNORECASE)
_UNDECIDED = re.compile(
    r"\b(?:not|never|if|whether|may|might|maybe|could|would|will)\b|n['’]t\b|[不别没]|如果|可能", re.IGNORECASE
)
_LIST_GAP = re.compile(r"\s*(?:[,，、和或]|,? ?(?:and|or))\s*")
_UNIT = re.compile("(?P<time>minute|hour|day|night|week|month|分钟|小时|天|晚|个月)|star|分")
_PLAIN_WORD = re.compile(r"[^\s,.!]+")


class Listener:
    """Follows a dialogue from a memory's fold line on. `facts` gathers what it learns, in turn order."""

    def __init__(self, memory: Memory) -> None:
        self.facts: list[Fact] = []
        self.subject = memory.subject
        self._before: Sequence[Sentence] = sentences_in(memory.last_reply)
        self._after_step = False
        self._recent = deque(memory.facts[-RECENT_FACTS:], RECENT_FACTS)
        self._held = memory.facts
        self._pending = deque((fact for fact in memory.facts if fact.kind == "action"), MAX_PENDING)

    def hear(self, speech: Speech) -> None:
        question = next((said for said in reversed(self._before) if said.asks and not said.is_pleasantry), None)
        found: list[Fact] = []
        for sentence in speech.sentences:
            if sentence.is_pleasantry:
                continue
            self.facts += self._actions(speech, sentence)
            if len(found) < FACTS_PER_TURN:
                own = list(disclosures(speech, sentence)) if speech.turn.kind == "request" else []
                found += own + list(self._values(speech, sentence, question, {fact.value for fact in own}))
        if question and not found and speech.turn.kind == "request":
            found += _bare_answer(speech, question)
        labels = [fact.label for fact in found]
        for fact in found[:FACTS_PER_TURN]:
            # One label with several values in one turn is a list, whatever the wording.
            self.facts.append(replace(fact, many=True) if labels.count(fact.label) > 1 and not fact.owner else fact)
            self._recent.append(self.facts[-1])
        self._before, self._after_step = speech.sentences or self._before, speech.is_step

    def _actions(self, speech: Speech, sentence: Sentence) -> Iterator[Fact]:
        if sentence.reports_done:
            for action in [fact for fact in self._pending if finishes(sentence, read_sentence(fact.value))]:
                self._pending.remove(action)
                yield replace(action, seq=speech.turn.seq, done=True)
        elif leaves_open(speech, sentence):
            label, text = "待办" if has_han(sentence.text) else "to do", shorten(sentence.text, ACTION_CHARS)
            action = Fact(label, text, speech.turn.seq, "action", speech.speaker, many=True, weight=ACTION_WEIGHT)
            self._pending.append(action)
            yield action

    def _values(self, speech: Speech, sentence: Sentence, question: Sentence | None, known: set[str]) -> Iterator[Fact]:
        seq, text = speech.turn.seq, sentence.text
        values = speech.values_of(sentence)
        answers = question if len(speech.sentences) <= ANSWER_SENTENCES and _is_brief(sentence) else None
        share = _attention(speech, sentence, answers)
        names = [value for value in values if value.shape == "name"]
        owner = self.subject if values and not names and self._is_described(speech, sentence, answers) else ""
        last, label = None, ""
        for value in values if share or not speech.is_essay else ():
            before = text[last.end if last else 0 : value.start]
            follows_name = last is not None and last.shape == "name" != value.shape and not has_han(text)
            is_listed = bool(last and label and _LIST_GAP.fullmatch(before)) and _is_alike(last, value)
            (kind, weight, _), last = _SHAPES[value.shape], value
            if value.text in known or (speech.has_authority and before.endswith(_DISOWNED)):
                continue
            if "revise" in sentence.cues and (revised := self._revised(speech, sentence, value)):
                yield revised
                continue
            # A label may hold a name, as in "my Visa card is".
            stated, is_own = stated_label(text[: value.start] if follows_name else before, value.shape)
            if is_own and speech.turn.kind == "request":
                yield Fact(stated, value.text, seq, kind, speech.speaker, weight=OWN_WEIGHT)
                continue
            told = stated or role_label(before, value.shape)
            if not told and value.shape == "time" and before == " at " and label in WHEN:
                told = label
            # The assistant's "the price is" may be of another thing each time; a person's "the deadline is" seldom.
            is_single = bool(stated) and kind != "name" and (speech.has_authority or "correct" in sentence.cues)
            if value.shape == "id" and speech.turn.kind == "request" and len(speech.sentences) <= ANSWER_SENTENCES:
                weight = GIVEN_ID_WEIGHT
            elif value.shape in _ALWAYS_KEPT or is_single:
                weight *= max(share, PASSING_SHARE)
            elif not share or (not told and (value.shape == "number" or self._retells(speech))):
                continue
            else:
                weight *= share / (len(names) if kind == "name" and _lists(names, text) else 1)
            label = label if is_listed else told or _plain_label(value, speech, sentence, answers)
            fact = Fact(label, value.text, seq, kind, owner, many=not is_single, weight=round(weight, 2))
            yield self._in_context(fact, value, speech, sentence)
        self._follow_subject(speech, sentence, names)

    def _revised(self, speech: Speech, sentence: Sentence, value: Value) -> Fact | None:
        """The dose in "lower the warfarin to 2 mg" takes the slot of the warfarin dose, if only one can be meant."""
        if not speech.has_authority or sentence.is_question or _UNDECIDED.search(sentence.text, 0, value.start):
            return None
        if not (label := revised_label(sentence.text[: value.start])) or not (named := read_sentence(label).terms):
            return None
        current = {slot(fact): fact for fact in (*self._held, *self.facts) if not fact.many}
        alike = [fact for fact in current.values() if _shape_of(fact) == value.shape]
        meant = [fact for fact in alike if named <= read_sentence(fact.label).terms]
        if person := _PERSON.match(label):
            meant = [fact for fact in meant if fact.label.startswith(person[0].lower())]
        return replace(meant[0], value=value.text, seq=speech.turn.seq, author=LOCAL) if len(meant) == 1 else None

    def _retells(self, speech: Speech) -> bool:
        """The assistant reports what its tools gave, whose values are known better from the results themselves."""
        return speech.turn.kind == "reply" and self._after_step

    def _follow_subject(self, speech: Speech, sentence: Sentence, names: Sequence[Value]) -> None:
        """A value under the wrong owner is a false fact, so any doubt leaves no subject."""
        is_offer, name = "offer" in sentence.cues, names[0] if len(names) == 1 else None
        if speech.has_authority and "seek" in sentence.cues:
            self.subject = ""
        elif name and (speech.has_authority or is_offer or name.text == self.subject):
            # One capitalised word in a request is as likely to be a category or a town.
            is_thing = is_offer or name.text == self.subject or not name.text.isalpha() or not name.text.isascii()
            self.subject = name.text if is_thing and not role_label(sentence.text[: name.start], "name") else ""
        elif names or is_offer or (speech.has_authority and self.subject and wish(sentence)):
            self.subject = ""

    def _is_described(self, speech: Speech, sentence: Sentence, question: Sentence | None) -> bool:
        """The assistant answers a question about the subject."""
        if speech.turn.kind != "reply" or not question or sentence.asks or sentence.cues & {"offer", "confirm", "done"}:
            return False
        return self.subject in question.text or bool(_IT.search(question.text))

    def _in_context(self, fact: Fact, value: Value, speech: Speech, sentence: Sentence) -> Fact:
        """A value said again is the earlier fact, now weightier. A correction takes the slot of what it corrects."""
        recent = [held for held in reversed(self._recent) if fact.seq - held.seq <= RECENT_TURNS]
        for held in recent:
            is_same = held.kind == fact.kind and held.value == fact.value and fact.owner in ("", held.owner)
            if is_same and (fact.many or held.label == fact.label):
                weight = max(held.weight, fact.weight, TAKEN_UP_WEIGHT if held.seq < fact.seq else 0)
                return replace(held, weight=weight) if weight > held.weight else held
        corrects = speech.turn.kind == "request" and any("correct" in said.cues for said in speech.sentences[:2])
        if corrects and fact.many and value.shape in ("date", "time", "money", "dose"):
            earlier = {held.value: held for held in recent if held.seq < fact.seq and _shape_of(held) == value.shape}
            rivals = [held for held in earlier.values() if held.value != fact.value]
            named = [held for held in rivals if read_sentence(held.label).terms & sentence.terms]
            if len(named or rivals) == 1:
                return replace((named or rivals)[0], value=fact.value, seq=fact.seq, many=False)
        return fact


def _is_brief(sentence: Sentence) -> bool:
    return len(sentence.terms) <= _most_terms(sentence, ANSWER_TERMS)


def _most_terms(sentence: Sentence, english: int) -> int:
    return english * (TERMS_FACTOR_ZH if has_han(sentence.text) else 1)


def _attention(speech: Speech, sentence: Sentence, answers: Sentence | None) -> float:
    """How much the values of a sentence matter, from 0, when they only colour a story, to 1."""
    if sentence.reports_done or sentence.cues & {"stress", "rule", "decide"}:
        return 1.0 if speech.has_authority or len(speech.sentences) <= 2 * ANSWER_SENTENCES else 0.0
    if speech.is_step or ("event" in sentence.cues and not sentence.asks):
        return 0.0
    if speech.has_authority:
        # The names in a long sentence mean little without it, and it is kept as a note.
        is_task = speech.requests(sentence) and len(sentence.terms) <= _most_terms(sentence, TASK_TERMS)
        is_reply = bool(answers) or not sentence.cues.isdisjoint(("yes", "prefer"))
        return 1.0 if is_task or "correct" in sentence.cues or (is_reply and not speech.is_peer) else 0.0
    if speech.is_essay or speech.is_person:
        return 0.0
    if "confirm" in sentence.cues:
        return 1.0
    return OFFERED_SHARE if answers or len(speech.sentences) <= ANSWER_SENTENCES else 0.0


def _bare_answer(speech: Speech, question: Sentence) -> Iterator[Fact]:
    """A few words in answer to "Which city?" are its value, though they have no shape to be known by."""
    said = speech.sentences[0] if len(speech.sentences) == 1 else None
    if not said or said.values or said.negations or has_han(said.text) or speech.is_peer:
        return
    words = _PLAIN_WORD.findall(said.text)
    telling = [at for at, word in enumerate(words) if is_content(word) and substance(word)]
    is_phrase = 0 < len(telling) <= BARE_ANSWER_WORDS and telling[-1] - telling[0] < len(telling)
    if is_phrase and not is_asking(plain(said.text).replace("please", "")) and (label := label_asked(question.text)):
        value = " ".join(words[at] for at in telling)
        if value in said.text:
            yield Fact(label, value, speech.turn.seq, "attribute", many=True, weight=TAKEN_UP_WEIGHT)


def _lists(names: Sequence[Value], text: str) -> bool:
    return len(names) > 1 and bool(_LIST_GAP.fullmatch(text, names[0].end, names[1].start))


def _is_alike(one: Value | None, other: Value) -> bool:
    return one is not None and _SHAPES[one.shape][0] == _SHAPES[other.shape][0] != "date"


def _plain_label(value: Value, speech: Speech, sentence: Sentence, question: Sentence | None) -> str:
    """For a value with no telling words before it."""
    chinese = bool(has_han(sentence.text))
    if value.shape == "name":
        if not speech.has_authority and "offer" in sentence.cues and "confirm" not in sentence.cues:
            return "推荐" if chinese else "suggested"
        if speech.has_authority and question and len(sentence.values) == 1 and (asked := label_asked(question.text)):
            return asked
        if speech.has_authority and sentence.asks:
            return "问到" if chinese else "asked about"
    if value.shape == "quantity" and (unit := _UNIT.search(value.text)):
        return (("duration", "时长") if unit["time"] else ("rating", "评分"))[chinese]
    return _SHAPES[value.shape][2][chinese]


def _shape_of(fact: Fact) -> Shape | None:
    values = read_sentence(fact.value).values if fact.kind in ("date", "amount") else ()
    return values[0].shape if values else None
