"""Facts from dialogue: values with their labels, what people say of themselves, intents and pending actions."""

import re
from collections import deque
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from foldline_core.memory.snapshot import Fact, FactKind, Memory
from foldline_core.speech import HAN, has_han
from foldline_worker.local.labels import is_stated, label_asked, label_before, own_label
from foldline_worker.local.progress import finishes, leaves_open
from foldline_worker.local.sentences import Sentence, Speech, read_sentence, sentences_in, shorten
from foldline_worker.local.values import Shape, Value

FACTS_PER_TURN = 12
# A value said again within this many turns is the same fact, taken up; a correction reaches as far back.
RECENT_TURNS = 8
RECENT_FACTS = 40
ANSWER_TERMS = 8
ACTION_CHARS = 160
MAX_PENDING = 30
TAKEN_UP_WEIGHT = 0.7
OWN_WEIGHT = 0.9
INTENT_WEIGHT = 0.35
ACTION_WEIGHT = 0.7
# What is left of a value's weight when it is only mentioned in passing, or is the assistant's and not yet taken up.
PASSING_SHARE = 0.15
OFFERED_SHARE = 0.6

_SHAPES: dict[Shape, tuple[FactKind, float, str]] = {
    "id": ("id", 0.9, "编号"),
    "path": ("path", 0.7, "路径"),
    "phone": ("id", 0.7, "电话"),
    "money": ("amount", 0.6, "金额"),
    "dose": ("amount", 0.9, "剂量"),
    "quantity": ("amount", 0.4, "数量"),
    "number": ("amount", 0.25, "数量"),
    "date": ("date", 0.6, "日期"),
    "time": ("date", 0.6, "时间"),
    "address": ("attribute", 0.7, "地址"),
    "name": ("name", 0.6, "名称"),
}
_KIN = (
    "wife|husband|partner|son|daughter|mother|mom|father|dad|sister|brother|friend|boss|manager|colleague|doctor|lawyer"
    "|dog|cat|妻子|老婆|丈夫|老公|儿子|女儿|妈妈|爸爸|姐姐|妹妹|哥哥|弟弟|朋友|老板|同事|医生"
)
_RELATION = re.compile(
    rf"(?:\b[Mm]y |我的?)({_KIN})(?:(?:'s name)?(?: is|,)? ([A-Z][a-z]+(?: [A-Z][a-z]+)?)|名?叫([{HAN}]{{2,3}}))"
)
_PHRASE = r"((?:(?!(?:and|but|because|so|in|on|at|for|from|with|to|that|which|if|please|near|of|by|it|them|you|as|is)\b)[a-z'-]+\b ?){1,4})"
_ATTRIBUTE = re.compile(rf"\b[Mm]y ((?:[a-z]+ ){{0,2}}[a-z]+) is (?:now )?(?:an? |the )?{_PHRASE}(?=[.,;!]|and\b|$)")
_ATTRIBUTE_ZH = re.compile(
    rf"我的?(名字|(?<=的)[{HAN}]{{2,6}}?)是([{HAN}]{{1,10}})(?![{HAN}\w])|我(叫)([{HAN}]{{2,4}})(?![{HAN}])"
)
_INTENT = re.compile(
    r"\b(?:(?:I|[Ww]e)(?: also| just| really)? (?:need|want)|(?:'d|would)(?: also)? (?:like|prefer)|I prefer|[Ll]ooking for"
    r"|[Hh]elp me|[Ff]ind(?: me)?|[Ss]earch for|interested in) (?:to )?(?:(?:find|get|see|have|search for|look for) )?"
    rf"(?:(?:an?|some|the) )?{_PHRASE}"
)
_INTENT_ZH = re.compile(rf"(?:我们?(?:想要?|要|需要|打算)|帮我)([{HAN}]{{2,14}})(?![{HAN}\w])")
_IT = re.compile(r"\b(?:it|its|they|their|them|there)\b|它|这家|这个|那里|该", re.IGNORECASE)
_LIST_GAP = re.compile(r"\s*(?:[,，、和或]|,? ?(?:and|or))\s*")


class Listener:
    """Follows a dialogue from a memory's fold line on. `facts` gathers what it learns, in turn order."""

    def __init__(self, memory: Memory) -> None:
        self.facts: list[Fact] = []
        self.subject = memory.subject
        self._before: Sequence[Sentence] = sentences_in(memory.last_reply)
        self._recent = deque(memory.facts[-RECENT_FACTS:], RECENT_FACTS)
        self._pending = deque((fact for fact in memory.facts if fact.kind == "action"), MAX_PENDING)

    def hear(self, speech: Speech) -> None:
        question = next((said for said in reversed(self._before) if said.asks and not said.is_pleasantry), None)
        found: list[Fact] = []
        for sentence in speech.sentences:
            if sentence.is_pleasantry:
                continue
            self.facts += self._actions(speech, sentence)
            if len(found) < FACTS_PER_TURN:
                own = list(_about_speaker(speech, sentence)) if speech.turn.kind == "request" else []
                found += own + list(self._values(speech, sentence, question, {fact.value for fact in own}))
        for fact in found[:FACTS_PER_TURN]:
            self.facts.append(fact)
            self._recent.append(fact)
        self._before = speech.sentences or self._before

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
        answers = question if len(speech.sentences) <= 3 and len(sentence.terms) <= _answer_terms(text) else None
        share = _attention(speech, sentence, answers)
        names = [value for value in sentence.values if value.shape == "name"]
        end, label, place = 0, "", 0
        for value in sentence.values:
            before, listed = text[end : value.start], end > 0 and _LIST_GAP.fullmatch(text, end, value.start)
            end, place = value.end, place + 1 if listed and value.shape == "name" else 0
            if value.text in known or _is_address_to_hearer(value, text):
                continue
            kind, weight, _ = _SHAPES[value.shape]
            if kind in ("id", "path"):
                weight *= max(share, OFFERED_SHARE)
            else:
                weight *= share / (len(names) if value.shape == "name" and _lists(names, text) else 1)
            if speech.turn.kind == "request" and (own := own_label(before)):
                yield Fact(own, value.text, seq, kind, speech.speaker, weight=OWN_WEIGHT)
                continue
            telling, preposition = label_before(before)
            if not place:
                asked = label_asked(answers.text) if answers and not telling and not preposition else ""
                label = f"{telling or asked} {preposition}".strip() or _shape_label(value, text)
            if value.shape == "number" and not (telling and is_stated(before)) and not answers:
                continue
            describes = speech.turn.kind == "reply" and kind != "name" and not names and self._is_about_it(answers)
            single = bool(telling) and not preposition and is_stated(before) and kind != "name" and not listed
            fact = Fact(label, value.text, seq, kind, self.subject if describes else "", weight=round(weight, 2))
            yield self._in_context(replace(fact, many=not single), value, speech, sentence)
        if len(names) == 1 and share > PASSING_SHARE:
            self.subject = names[0].text
        elif names and speech.turn.kind == "request":
            self.subject = ""

    def _is_about_it(self, question: Sentence | None) -> bool:
        if not question or not self.subject:
            return False
        return self.subject in question.text or (not question.values and question.is_question)

    def _in_context(self, fact: Fact, value: Value, speech: Speech, sentence: Sentence) -> Fact:
        """A value said again is the earlier fact, now weightier. A correction takes the slot of what it corrects."""
        recent = [held for held in reversed(self._recent) if fact.seq - held.seq <= RECENT_TURNS]
        for held in recent:
            if held.value == fact.value and held.kind == fact.kind and (fact.many or held.label == fact.label):
                taken_up = held.seq < fact.seq and fact.weight > _SHAPES[value.shape][1] * PASSING_SHARE
                weight = max(held.weight, fact.weight, TAKEN_UP_WEIGHT if taken_up else 0)
                return replace(held, weight=weight) if weight > held.weight else held
        corrects = speech.turn.kind == "request" and any("correct" in said.cues for said in speech.sentences[:2])
        if corrects and fact.many and value.shape in ("date", "time", "money", "dose"):
            rivals = [held for held in recent if held.seq < fact.seq and _shape_of(held) == value.shape]
            named = [held for held in rivals if read_sentence(held.label).terms & sentence.terms]
            if len(named or rivals) == 1:
                return replace((named or rivals)[0], value=fact.value, seq=fact.seq, many=False)
        return fact


def _answer_terms(text: str) -> int:
    """Chinese gives a term for each character."""
    return ANSWER_TERMS * (5 if has_han(text) else 1)


def _attention(speech: Speech, sentence: Sentence, answers: Sentence | None) -> float:
    """How much the values of a sentence matter, from 0 to 1."""
    if sentence.reports_done or sentence.cues & {"stress", "rule", "decide"}:
        return 1.0 if speech.has_authority or len(speech.sentences) <= 6 else OFFERED_SHARE
    if "reaction" in sentence.cues and not sentence.asks:
        return PASSING_SHARE
    if speech.has_authority:
        return 1.0 if sentence.asks or answers or sentence.cues & {"correct", "prefer", "yes"} else PASSING_SHARE
    if "confirm" in sentence.cues:
        return 1.0
    return OFFERED_SHARE if answers or ("offer" in sentence.cues and len(speech.sentences) <= 4) else PASSING_SHARE


def _about_speaker(speech: Speech, sentence: Sentence) -> Iterator[Fact]:
    text, seq, speaker = sentence.text, speech.turn.seq, speech.speaker
    chinese = has_han(text)
    if "self" in sentence.cues and not sentence.is_question:
        relations = list(_RELATION.finditer(text))
        for match in relations:
            yield Fact(match[1], match[2] or match[3], seq, "relation", speaker, many=True, weight=TAKEN_UP_WEIGHT)
        if not relations and (stated := (_ATTRIBUTE_ZH if chinese else _ATTRIBUTE).search(text)):
            label, value = filter(None, stated.groups())
            if not any(held.start < stated.end() and stated.start() < held.end for held in sentence.values) or chinese:
                yield Fact("名字" if label == "叫" else label, value.strip(), seq, "attribute", speaker)
    wish = "negation" not in sentence.cues and (_INTENT_ZH if chinese else _INTENT).search(text)
    if wish and read_sentence(wish[1]).terms:
        yield Fact("想" if chinese else "wants", wish[1].strip(), seq, "intent", many=True, weight=INTENT_WEIGHT)


def _lists(names: Sequence[Value], text: str) -> bool:
    return len(names) > 1 and bool(_LIST_GAP.fullmatch(text, names[0].end, names[1].start))


def _is_address_to_hearer(value: Value, text: str) -> bool:
    """As in "Thanks, Ann!"."""
    if value.shape != "name" or " " in value.text or text[value.end : value.end + 1] not in ",.!?":
        return False
    before = text[: value.start].lower()
    return before.endswith((", ", "hey ", "hi ", "hello ", "thanks ", "wow ", "you ")) and value.text.isascii()


def _shape_label(value: Value, text: str) -> str:
    return _SHAPES[value.shape][2] if has_han(text) else value.shape


def _shape_of(fact: Fact) -> Shape | None:
    values = read_sentence(fact.value).values if fact.kind in ("date", "amount") else ()
    return values[0].shape if values else None
