"""Reads dialogue as sentences, with what each does and which values it holds."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import dropwhile

from msgspec import Struct

from foldline_core.secrets import scrub
from foldline_core.speech import is_asking, is_pleasantry, plain
from foldline_core.substance import substance
from foldline_core.terms import terms
from foldline_core.turns import Turn
from foldline_worker.local.cues import STRESSING, Cue, count_negations, cues_in
from foldline_worker.local.values import Value, values_in

# Of a longer turn only the two ends are read, so that the work on any turn is bounded.
REQUEST_CHARS = 24_000
REPLY_CHARS = 2_000
SENTENCE_CHARS = 400
MAX_SENTENCES = 240
LIST_ITEM_CHARS = 80
SPEAKER_CHARS = 64
ESSAY_SENTENCES = 8

_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)|<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)", re.DOTALL)
_MARKUP = re.compile(r"\*\*|^[ \t]*+(?:#{1,6} |> |[A-Z]{5,12}: (?<!IMPORTANT: )(?<!REMEMBER: )|</?\w{1,30}>$)", re.M)
_BULLET = re.compile(r"(?:[-*•] |\d{1,2}[.)] |\d{1,2}、)")
_BOUNDARY = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Dr|Mr|Ms|St|vs|No)\.)(?<!\bMrs\.)(?<!\b(?:e\.g|i\.e)\.)(?<![ap]\.m\.(?= [a-z])) "
    r"|(?<=[.!?][\"”]) (?=[A-Z])|(?<=[a-z][?!])(?=[A-Z][a-z ])|(?<=[。！？])(?![。！？”》）])"
)
_QUESTION = re.compile(r"[?？]\W*$|[吗么][。\s]*$")
_CLAUSES = re.compile(r"[,;，；]| and | but ")
_CONDITION = re.compile(r"\W*(?:if|once|when|after|before|until)\b|如果")
_UNREAL = re.compile(
    r"\b(?:if|once|when|until|whether|will|would|can|could|should|be|being|ensure|verify|sure|gets?|getting)\b|'ll|是否"
)
_NO_ORDER = re.compile(
    r"remember (?:when|how|the time)|don't (?:worry|know|give up)|never (?:mind|give up|been)"
    r"|(?:^|\b(?:it|that|this) )must (?:feel|have been|be (?:so|really|such|nice|great|hard|tough))\b"
    r"|(?:want|like|need|just|trying) to make sure"
)
_YOUR = re.compile(r"\byours?\b", re.IGNORECASE)


class Sentence(Struct, frozen=True):
    text: str
    cues: frozenset[Cue]
    values: tuple[Value, ...]
    exact: frozenset[str]
    """Its values, for comparing."""
    terms: frozenset[str]
    gist: frozenset[str]
    """Its terms, without the words that only stress it."""
    substance: frozenset[str]
    is_question: bool
    asks: bool
    """It is a question, an order or a wish."""
    is_pleasantry: bool
    negations: int
    reports_done: bool


class Speech(Struct, frozen=True):
    """What a person, the assistant or the system said in one turn."""

    turn: Turn
    speaker: str
    sentences: tuple[Sentence, ...]
    present: frozenset[str]
    """The names of those who take part."""
    present_terms: frozenset[str]
    is_step: bool
    """The assistant is at work with its tools, and speaks only in passing."""

    def values_of(self, sentence: Sentence) -> list[Value]:
        """Without the names that only address someone, as in "Thanks, Ann!"."""
        return [v for v in sentence.values if v.shape != "name" or not (v.text in self.present or _hails(v, sentence))]

    def substance_of(self, sentence: Sentence) -> frozenset[str]:
        return sentence.substance - self.present_terms

    @property
    def has_authority(self) -> bool:
        """It can be the source of a preference or a rule."""
        return self.turn.kind in ("request", "system")

    @property
    def is_peer(self) -> bool:
        """It goes by a name, as in a chat between people or characters."""
        return bool(self.turn.message.name)

    @property
    def is_person(self) -> bool:
        """What it says of its own life matters."""
        return self.has_authority or self.is_peer

    @property
    def is_essay(self) -> bool:
        """The assistant explains or advises at length."""
        return self.turn.kind == "reply" and not self.is_step and len(self.sentences) > ESSAY_SENTENCES

    def lays_down(self, sentence: Sentence) -> bool:
        """The sentence stresses something or sets a rule. Between peers, "be sure to rest your knee" is advice."""
        if not self.has_authority or sentence.is_question or not self.substance_of(sentence) - STRESSING:
            return False
        is_advice = "reaction" in sentence.cues or (self.is_peer and bool(_YOUR.search(sentence.text)))
        # "No, don't send it there" means nothing away from its question.
        is_answer = "no" in sentence.cues and len(sentence.substance) < 2
        return "stress" in sentence.cues or ("rule" in sentence.cues and not is_advice and not is_answer)

    def requests(self, sentence: Sentence) -> bool:
        """The sentence wants something in particular. Between peers a bare question is only conversation."""
        is_assent = "yes" in sentence.cues and "confirm" in sentence.cues
        if not sentence.asks or is_assent or sentence.is_pleasantry or not self.substance_of(sentence):
            return False
        return not (self.is_peer and sentence.is_question) or is_asking(plain(sentence.text).rstrip("?？!吗呢。"))


def speeches(turns: Sequence[Turn]) -> list[Speech]:
    """Without tool output, and without the system prompt, which every context holds anyway."""
    opens_session = bool(turns) and turns[0].seq == 1
    said = dropwhile(lambda turn: opens_session and turn.kind == "system", turns)
    present = frozenset(turn.message.name[:SPEAKER_CHARS] for turn in turns if turn.kind != "output")
    present_terms = frozenset(terms(" ".join(present)))
    return [
        Speech(turn, speaker_of(turn), sentences_in(_ends(turn)), present, present_terms, _is_step(turn))
        for turn in said
        if turn.kind != "output"
    ]


def _is_step(turn: Turn) -> bool:
    return turn.kind == "reply" and (bool(turn.message.calls) or "```" in turn.message.text)


def _hails(name: Value, sentence: Sentence) -> bool:
    return " " not in name.text and sentence.text[: name.start].lower().endswith(
        ("hey ", "hi ", "hello ", "thanks ", "thanks, ")
    )


def speaker_of(turn: Turn) -> str:
    name = turn.message.name[:SPEAKER_CHARS]
    return (name and scrub(name)) or turn.message.role


def _ends(turn: Turn) -> str:
    text = turn.message.text
    half = (REPLY_CHARS if turn.kind == "reply" else REQUEST_CHARS) // 2
    if len(text) <= 2 * half:
        return text
    # Code goes first, or a cut could turn a block inside out; and no word is cut, as half a secret is not masked.
    head = _CODE_BLOCK.sub("\n", text[:half])
    tail = text[-half:].partition("```")[2] if text.count("```", 0, len(text) - half) % 2 else text[-half:]
    return head.rstrip(_TOKEN_CHARS) + "\n" + tail.lstrip(_TOKEN_CHARS)


_TOKEN_CHARS = "".join(map(chr, range(33, 127))).replace("`", "")


@lru_cache(maxsize=1_024)
def sentences_in(text: str) -> tuple[Sentence, ...]:
    """The prose of a text of bounded size. Short list items stay with the line that introduces them."""
    lines: list[str] = []
    for raw in _MARKUP.sub("", _CODE_BLOCK.sub("\n", scrub(text))).splitlines():
        line = " ".join(raw.split())
        if bullet := _BULLET.match(line):
            line = line[bullet.end() :]
            is_detail = raw[0].isspace() or (lines and lines[-1][-1] not in ".!?。！？" and bullet[0][0] in "-*•")
            if lines and is_detail and len(line) <= LIST_ITEM_CHARS and len(lines[-1] + line) < SENTENCE_CHARS - 2:
                lines[-1] += (" " if lines[-1][-1] in ":：" else "; ") + line
                continue
        if line:
            lines.append(line)
    found = [part for line in lines for part in _BOUNDARY.split(line) if part]
    if len(found) > MAX_SENTENCES:
        found = found[: MAX_SENTENCES // 2] + found[-MAX_SENTENCES // 2 :]
    return tuple(read_sentence(shorten(part, SENTENCE_CHARS)) for part in found)


def shorten(text: str, chars: int) -> str:
    """Cut between words where it has any, with a mark."""
    if len(text) <= chars:
        return text
    head = text[: chars - 2]
    return (head.rpartition(" ")[0] if " " in head[chars // 2 :] else head) + " …"


@lru_cache(maxsize=8_192)
def read_sentence(text: str) -> Sentence:
    lower = plain(text)
    cues = cues_in(lower)
    is_question = bool(_QUESTION.search(text[-8:]))
    if not cues.isdisjoint(("stress", "rule")) and (is_question or _NO_ORDER.search(lower)):
        cues -= {"stress", "rule"}
    values = values_in(text, mentions_calendar="calendar" in cues)
    negations = count_negations(lower) if "negation" in cues else 0
    asks, words = is_asking(lower), frozenset(terms(text))
    is_done = "done" in cues and "todo" not in cues and not asks and not negations and _has_happened(lower)
    return Sentence(
        text,
        frozenset(cues),
        values,
        frozenset(value.text.casefold() for value in values),
        words,
        frozenset(term for term in words - STRESSING if term[0] not in "住忘"),
        substance(text, words),
        is_question,
        asks,
        is_pleasantry(text),
        negations,
        is_done,
    )


def _has_happened(lower: str) -> bool:
    """Its word for "done" stands in a clause that is no condition, plan or check."""
    clauses = () if _CONDITION.match(lower) else _CLAUSES.split(lower)
    return any("done" in cues_in(clause) and not _UNREAL.search(clause) for clause in clauses)


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    """The share of the smaller set that the larger has too."""
    return len(one & other) / min(len(one), len(other)) if one and other else 0.0
