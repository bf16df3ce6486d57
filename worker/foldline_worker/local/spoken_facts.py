"""Facts from dialogue: values with their labels, what people say of themselves, intents and pending actions."""

import re
from collections import deque
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from foldline_core.memory.snapshot import Fact, FactKind, Memory
from foldline_core.speech import HAN, has_han
from foldline_worker.local.labels import is_stated, label_asked, label_before, own_label, tells
from foldline_worker.local.progress import finishes, leaves_open
from foldline_worker.local.sentences import Sentence, Speech, read_sentence, sentences_in, shorten
from foldline_worker.local.values import Shape, Value

FACTS_PER_TURN = 12
# A value said again within this many turns is the same fact, taken up; a correction reaches as far back.
RECENT_TURNS = 8
RECENT_FACTS = 40
ANSWER_SENTENCES = 3
ANSWER_TERMS = 10
ANSWER_TERMS_ZH = 40
ACTION_CHARS = 160
MAX_PENDING = 30
TAKEN_UP_WEIGHT = 0.7
OWN_WEIGHT = 0.9
INTENT_WEIGHT = 0.45
ACTION_WEIGHT = 0.7
# What is left of a value's weight when it is only mentioned in passing, or is the assistant's and not yet taken up.
PASSING_SHARE = 0.5
OFFERED_SHARE = 0.75

_SHAPES: dict[Shape, tuple[FactKind, float, str]] = {
    "id": ("id", 0.9, "编号"),
    "path": ("path", 0.7, "路径"),
    "phone": ("id", 0.7, "电话"),
    "money": ("amount", 0.6, "金额"),
    "dose": ("amount", 0.9, "剂量"),
    "quantity": ("amount", 0.45, "数量"),
    "number": ("amount", 0.25, "数量"),
    "date": ("date", 0.6, "日期"),
    "time": ("date", 0.6, "时间"),
    "address": ("attribute", 0.7, "地址"),
    "name": ("name", 0.6, "名称"),
}
_ALWAYS_KEPT: tuple[Shape, ...] = ("id", "path", "phone", "dose")
_KIN = (
    "wife|husband|partner|son|daughter|mother|mom|father|dad|sister|brother|friend|boss|manager|colleague|doctor|lawyer"
    "|dog|cat|妻子|老婆|丈夫|老公|儿子|女儿|妈妈|爸爸|姐姐|妹妹|哥哥|弟弟|朋友|老板|同事|医生"
)
_RELATION = re.compile(
    rf"(?:\b[Mm]y |我的?)({_KIN})(?:(?:'s name)?(?: is|,)? ([A-Z][a-z]+(?: [A-Z][a-z]+)?)|名?叫([{HAN}]{{2,3}}))"
)
_PHRASE = (
    r"((?:(?!(?:and|but|because|so|in|on|at|for|from|with|to|that|which|if|please|near"
    r"|of|by|it|them|you|me|as|is|some[a-z]+)\b)[a-z'-]+\b ?){1,4})"
)
_ATTRIBUTE = re.compile(rf"\b[Mm]y ((?:[a-z]+ ){{0,2}}[a-z]+) is (?:now )?(?:an? |the )?{_PHRASE}(?=[.,;!]|and\b|$)")
_ATTRIBUTE_ZH = re.compile(
    rf"我的?(名字|(?<=的)[{HAN}]{{2,6}}?)是([{HAN}]{{1,10}})(?![{HAN}\w])|我(叫)([{HAN}]{{2,4}})(?![{HAN}])"
)
_INTENT = re.compile(
    r"\b(?:(?:I|[Ww]e)(?: also| just| really)? (?:need|want)|(?:'d|would)(?: also)? (?:like|prefer)|I prefer"
    r"|[Ll]ooking for"
    r"|[Hh]elp me|[Ff]ind(?: me)?|[Ss]earch for|interested in) (?:to )?(?:(?:find|get|see|have|locate|search for"
    r"|look for) )?(?:me )?"
    rf"(?:(?:an?|some|the) )?{_PHRASE}"
)
_INTENT_ZH = re.compile(rf"我们?(?:想要?|要|需要|打算)((?:(?![查问吗]|推荐|知道)[{HAN}]){{3,14}})(?![{HAN}\w])")
_IT = re.compile(r"\b(?:it|its|they|their|them|there)\b|它|这家|这个|那里|该", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")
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
        values = speech.values_of(sentence)
        answers = question if len(speech.sentences) <= ANSWER_SENTENCES and _is_brief(sentence) else None
        share = _attention(speech, sentence, answers)
        names = [value for value in values if value.shape == "name"]
        owner = self.subject if self._is_described(speech, sentence, answers) and not names else ""
        end, label = 0, ""
        for value in values:
            before, is_listed = text[end : value.start], end > 0 and bool(_LIST_GAP.fullmatch(text, end, value.start))
            kind, weight, _ = _SHAPES[value.shape]
            end = value.end
            if value.text in known:
                continue
            if speech.turn.kind == "request" and (own := own_label(before)):
                yield Fact(own, value.text, seq, kind, speech.speaker, weight=OWN_WEIGHT)
                continue
            telling, preposition = label_before(before)
            is_single = bool(telling) and not preposition and is_stated(before) and kind != "name"
            if value.shape in _ALWAYS_KEPT or (is_single and speech.has_authority):
                weight *= max(share, PASSING_SHARE)
            elif not share or (value.shape == "number" and not is_single and not answers):
                continue
            else:
                weight *= share / (len(names) if kind == "name" and _lists(names, text) else 1)
            if not (is_listed and label and kind == "name"):
                label = (
                    f"{telling} {preposition}".strip()
                    if telling
                    else _bare_label(value, speech, sentence, preposition, answers)
                )
            fact = Fact(label, value.text, seq, kind, owner, many=not is_single, weight=round(weight, 2))
            yield self._in_context(fact, value, speech, sentence)
        self._follow_subject(speech, sentence, names)

    def _follow_subject(self, speech: Speech, sentence: Sentence, names: Sequence[Value]) -> None:
        """A value under the wrong owner is a false fact, so any doubt leaves no subject."""
        if len(names) == 1 and (speech.has_authority or "offer" in sentence.cues or names[0].text == self.subject):
            is_place_only = label_before(sentence.text[: names[0].start])[1] in ("in", "from", "to", "near")
            self.subject = "" if is_place_only else names[0].text
        elif names or "offer" in sentence.cues or (speech.has_authority and _wish(sentence)):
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
            is_reworded = (
                "confirm" in sentence.cues and held.kind == "date" and _digits(held.value) == _digits(fact.value) != []
            )
            if (
                (held.value == fact.value or is_reworded)
                and held.kind == fact.kind
                and (fact.many or held.label == fact.label)
            ):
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
    return len(sentence.terms) <= (ANSWER_TERMS_ZH if has_han(sentence.text) else ANSWER_TERMS)


def _attention(speech: Speech, sentence: Sentence, answers: Sentence | None) -> float:
    """How much the values of a sentence matter, from 0, when they only colour a story, to 1."""
    if sentence.reports_done or sentence.cues & {"stress", "rule", "decide"}:
        return 1.0 if speech.has_authority or len(speech.sentences) <= 2 * ANSWER_SENTENCES else 0.0
    if speech.is_step or ("event" in sentence.cues and not sentence.asks):
        return 0.0
    if speech.has_authority:
        return 1.0 if sentence.asks or answers or sentence.cues & {"correct", "prefer", "yes"} else 0.0
    if "confirm" in sentence.cues:
        return 1.0
    return OFFERED_SHARE if answers or ("offer" in sentence.cues and len(speech.sentences) <= ANSWER_SENTENCES) else 0.0


def _wish(sentence: Sentence) -> str:
    match = (_INTENT_ZH if has_han(sentence.text) else _INTENT).search(sentence.text) if sentence.asks else None
    return match[1].strip() if match and not sentence.negations and tells(match[1].split()[-1]) else ""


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
    if wish := _wish(sentence):
        yield Fact("想" if chinese else "wants", wish, seq, "intent", many=True, weight=INTENT_WEIGHT)


def _lists(names: Sequence[Value], text: str) -> bool:
    return len(names) > 1 and bool(_LIST_GAP.fullmatch(text, names[0].end, names[1].start))


def _bare_label(value: Value, speech: Speech, sentence: Sentence, preposition: str, question: Sentence | None) -> str:
    """For a value with no telling words before it."""
    chinese = has_han(sentence.text)
    is_offer = not speech.has_authority and not sentence.reports_done and "confirm" not in sentence.cues
    if value.shape == "name" and is_offer and "offer" in sentence.cues and not preposition:
        return "推荐" if chinese else "suggested"
    is_only = len(sentence.values) == 1 and question and not question.values
    asked = label_asked(question.text) if question and is_only else ""
    if asked or preposition:
        return f"{asked} {preposition}".strip()
    if value.shape == "name" and speech.has_authority and sentence.asks:
        return "问到" if chinese else "asked for"
    return _SHAPES[value.shape][2] if chinese else {"money": "amount"}.get(value.shape, value.shape)


def _digits(text: str) -> list[str]:
    return _DIGITS.findall(text)


def _shape_of(fact: Fact) -> Shape | None:
    values = read_sentence(fact.value).values if fact.kind in ("date", "amount") else ()
    return values[0].shape if values else None
