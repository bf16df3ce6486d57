"""Says what a value is, from the words before it or the question that it answers."""

import re
from itertools import dropwhile

from foldline_core.speech import HAN, has_han

LABEL_WORDS = 4
QUESTION_WORDS = 2
LABEL_CHARS_ZH = 6

_PREPOSITIONS = frozenset(
    "at by for from in near on to with until till before after under over called named of".split()  # noqa: SIM905
)
_FILLER = frozenset(
    """a about actually also am an and any anything are around as be been but can confirm confirming could did do does
    else find found interesting out fine for get go going good got great had has have he help her here hey hi his how
    i i'd i'll i'm i've if instead is it it's its just kind know let let's like looking make may me my need nice no
    not now oh ok okay one or our please prefer really remember search see shall she should so some something sorry
    sort sure tell thank thanks that that's the their them then there there's these they they're this those try type
    us very want wanna was we we'll well were what what's when where which who will wish would yeah yes you you'd
    you'll you're your
    """.split()  # noqa: SIM905
)
_LINKS = frozenset(["the", "a", "an", "is", "are", "was", "be"])
_CLAUSE_END = re.compile(r"[,;.!?()\[\]，；。！？、（）]\s?|\s[-–—]\s")
_WORD = re.compile(r"[^\W\d][\w'’-]*")
_FILLER_ZH = re.compile(
    "[您你我他她它]们?|[这那一哪][个家些]?|请问|请|帮|给|想|要|找|记住|可以|大概|大约|一下|告诉|知道|多少|什么|多久"
    "|多长|怎么样|还有|改成|改为|改到|换成"
    f"|其实|现在|最好|并且|而且|另外|只|能|觉得|(?<=[他她它])家|然后|[的了是为在有和就也都吗呢啊呀吧啥个才]|[^{HAN}]"
)
_OWNED = re.compile(
    r"\b(?:my|our) ((?:[\w'-]+ ){0,3}?[\w'-]+)(?: is| are|'s|:)(?: now| actually)? (?:an? |the )?$", re.I
)
_STATED = re.compile(r"(?:\b(?:is|are|was|be|(?:changed|moved) to)(?: now| actually)?|[:：=]|[是为]|改[成到]) ?$")
_OWNED_ZH = re.compile(rf"我们?的([{HAN}A-Za-z]{{1,8}}?)(?:现在|其实)?(?:是|为|改成|改为|[:：]) ?$")


def own_label(before: str) -> str:
    """The X of "my X is", if the text ends so."""
    match = _OWNED_ZH.search(before) if has_han(before) else _OWNED.search(before[-80:])
    return re.sub(r"^(?:new|current|correct) |^新的?", "", match[1]) if match else ""


def is_stated(before: str) -> bool:
    """The text ends like "the deadline is", so what follows is the one value of its subject."""
    return bool(_STATED.search(before[-24:]))


def label_before(before: str) -> tuple[str, str]:
    """The last words of the clause as they were said, and the preposition that ends it. Either may be empty."""
    clause = _CLAUSE_END.split(before[-80:])[-1]
    if has_han(clause):
        return _last_words_zh(clause), ""
    words = _WORD.findall(clause)
    while words and words[-1].lower() in _LINKS:
        words.pop()
    preposition = words.pop().lower() if words and words[-1].lower() in _PREPOSITIONS else ""
    phrase = list(dropwhile(lambda word: not tells(word), words[-LABEL_WORDS:]))
    while phrase and not tells(phrase[-1]):
        phrase.pop()
    if phrase and phrase[0][1:].islower() and len(phrase) == len(words):
        phrase[0] = phrase[0].lower()
    return " ".join(phrase), preposition


def label_asked(question: str) -> str:
    """What a question asks for: "time" of "What time will you need it?"."""
    clause = [part for part in _CLAUSE_END.split(question) if part][-1:] or [""]
    if has_han(question):
        return _last_words_zh(clause[0])
    return " ".join([word.lower() for word in _WORD.findall(clause[0]) if tells(word)][:QUESTION_WORDS])


def tells(word: str) -> bool:
    """It is no mere function word or stock phrase of asking."""
    word = word.lower().replace("’", "'")
    return word not in _FILLER and word not in _PREPOSITIONS


def _last_words_zh(clause: str) -> str:
    pieces = [piece for piece in _FILLER_ZH.split(clause) if len(piece) > 1]
    # With no word boundaries to go by, a longer piece cannot be cut.
    return pieces[-1] if pieces and len(pieces[-1]) <= LABEL_CHARS_ZH else ""
