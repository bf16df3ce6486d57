"""Says what a value is. A wrong label makes a false fact, so words that leave doubt give none."""

import re

from foldline_core.speech import HAN, has_han
from foldline_worker.local.values import Shape

LABEL_WORDS = 3
LABEL_CHARS_ZH = 6
CLAUSE_CHARS = 80

_DETERMINERS = frozenset(["the", "a", "an", "my", "our", "your", "their", "its", "his", "her", "this", "that"])
_PREPOSITIONS = frozenset(
    "at by for from in near on to with until till before after under over of per about".split()  # noqa: SIM905
)
_FUNCTION_WORDS = (_DETERMINERS | _PREPOSITIONS) | frozenset(
    """actually also am and any anything are as be because been but can confirm confirming could did do does else had
    has have he here how i if is it just know like may me need no not note now ok okay one or please prefer really
    remember say shall she should so some something sorry sure thank thanks them then there these they think those us
    want was we well were what when where which who will would yeah yes you""".split()  # noqa: SIM905
)
_CLAUSE_END = re.compile(r"[,;.!?()\[\]，；。！？、（）]\s?|\s[-–—]\s")
_WORD = re.compile(r"[^\W\d][\w'’-]*|\S+")
_COPULA = re.compile(
    r"(?: (?:is|are|was|will be|comes to|(?:(?:has|was|is) (?:been )?)?(?:changed|moved) to)(?: now| actually)?|:| ?=)"
    r" ?(?:(?:an?|the|on|at|about|only) )?(?:port )?$"
)
_COPULA_ZH = re.compile(r"(?:现在|其实)?(?:[是为：:]|改[成为到]) ?$")
_REVISED = re.compile(
    r"\b(?:(make|set)|changed?|moved?|updated?|lower(?:ed)?|raised?|reduced?|increased?|cut|push(?:ed)?)"
    r" (?:the |my |our |(?=his |her ))(?P<label>(?:(?!(?:from|by|to) )[\w'’-]+ ){1,5}?)"
    r"(?:from (?:\S+ ){1,3})?(?:up |down |back )?(?(1)(?:to )?|to )$",
    re.IGNORECASE,
)
_REVISED_ZH = re.compile(rf"(?P<label>[{HAN}]{{2,12}}?)(?:[改换变调降减加]|调整|提高|降低|增加|减少)[成为到至]了? ?$")
_OWN_ZH = re.compile(rf"我们?的([{HAN}A-Za-z]{{1,8}})$")
_RENEWED = re.compile(r"^(?:new|current|correct) |^新的?")
_FILLER_ZH = re.compile(
    "[您你我他她它]们?家?|[这那一哪该][个家些]?|请问|请|帮|给|想|要|找|记住|可以|大概|大约|一下|告诉|知道|多少|什么|多久"
    f"|还有|其实|现在|最好|并且|而且|另外|不过|但是?|分别|只|能|觉得|然后|[的了是为在有和就也都去到吗呢啊呀吧啥个才且]|[^{HAN}]"
)
# Chinese nouns for a property end in one of a few characters, which also tells what shape their value has.
_PROPERTY_ENDINGS_ZH: dict[str, tuple[Shape, ...]] = {
    "价格|[价费额款金]|预算|门票": ("money", "number"),
    "时间|日期|期限|生日": ("date", "time", "quantity"),
    "时长|评分|年龄|[数量率]": ("quantity", "number", "dose"),
    "电话|手机|[号码]|邮箱|车牌|订单|航班": ("id", "phone", "number"),
    "地址|位置": ("address",),
}
_PROPERTIES_ZH = [(re.compile(f"(?:{ending})$"), shapes) for ending, shapes in _PROPERTY_ENDINGS_ZH.items()]

WHEN = {
    "check-in": r"check(?:ing)?[ -]?in",
    "check-out": r"check(?:ing)?[ -]?out",
    "pick-up": r"pick(?:ing|ed)?(?: \w+){0,2}[ -]?up",
    "drop-off": r"drop(?:ping|ped)?(?: \w+){0,2}[ -]?off",
    "departure": r"leav(?:e|es|ing)|depart\w*",
    "arrival": r"arriv\w+",
    "return": r"return\w*",
    "start": r"start\w*|begin\w*",
    "due": r"due|deadline",
}
_ROLE_WORDS: dict[Shape, dict[str, str]] = {
    "date": WHEN,
    "time": WHEN,
    "money": {word: rf"{word}\w*" for word in ("total", "refund", "budget", "balance", "deposit")}
    | {"price": r"costs?|priced?|fares?|fees?"},
    "number": {"rating": r"rat(?:ed|ing)"},
}
_ROLES = {
    shape: [(role, re.compile(rf"\b(?:{words})\b(?: [\w']+){{0,3}} $")) for role, words in roles.items()]
    for shape, roles in _ROLE_WORDS.items()
}
_REFERENCE = re.compile(
    r"\b(?:(?:account|booking|case|claim|commit|confirmation|customer|flight|invoice|issue|item|order|policy|product"
    r"|reference|reservation|room|seat|ticket|tracking|train|user|version|zip|id|number|code|ending in) ){1,3}$"
)
_ASKED = re.compile(
    r"\b(?:what|which) (?:(?:is|are) (?:the|your) )?((?:(?:kind|type|sort) of )?[a-z-]+(?: [a-z-]+)??)"
    r"(?: (?:do|does|did|is|are|would|will|should|shall|can|of|for|like)\b|\?)"
)


def is_content(word: str) -> bool:
    word = word.lower().replace("’", "'")
    return word[0].isalpha() and word.partition("'")[0] not in _FUNCTION_WORDS and not word.endswith("n't")


def stated_label(before: str, shape: Shape) -> tuple[str, bool]:
    """The X of a text that ends like "the X is" or "X:", and whether the speaker calls it their own."""
    clause = _clause(before)
    if has_han(clause):
        if not (copula := _COPULA_ZH.search(clause)):
            return "", False
        if own := _OWN_ZH.search(clause, 0, copula.start()):
            return _RENEWED.sub("", own[1]), True
        return _property_zh(clause[: copula.start()], shape), False
    if not (copula := _COPULA.search(clause)):
        return "", False
    words = _WORD.findall(clause[: copula.start()])
    start, opener = _noun_phrase(words, len(words))
    # In "the deadline for the report" the subject is the deadline.
    if 0 < opener < len(words) and words[opener - 1].lower() in _PREPOSITIONS:
        start, opener = _noun_phrase(words, opener - 1)
    if start == len(words) or (opener == start > 0 and words[start - 1].lower() not in ("and", "but", "remember")):
        return "", False
    label = " ".join(words[start:])
    label = label.lower() if label.istitle() or label[1:].islower() else label
    determiner = words[opener].lower()
    whose = f"{determiner} " if determiner in ("his", "her") else ""
    return whose + _RENEWED.sub("", label), determiner in ("my", "our")


def revised_label(before: str) -> str:
    """The X of a text that ends like "lowered the X to" or "make my X"."""
    found = (_REVISED_ZH if has_han(before) else _REVISED).search(before[-CLAUSE_CHARS:])
    return re.sub("^.*把|^.*我们?的", "", found["label"].strip()) if found else ""


def _noun_phrase(words: list[str], end: int) -> tuple[int, int]:
    """Where the noun phrase that ends at `end` starts, without and with its determiner. Past the words if none does."""
    start = end
    while start and is_content(words[start - 1]):
        start -= 1
    if not 0 < end - start <= LABEL_WORDS:
        return len(words), len(words)
    return start, start - (start > 0 and words[start - 1].lower() in _DETERMINERS)


def role_label(before: str, shape: Shape) -> str:
    """The part that the words just before a value give it: "check-out", "refund", "order number", "from"."""
    clause = _clause(before)
    if has_han(clause):
        return _property_zh(clause, shape)
    clause = clause.lower()
    if shape in ("id", "number") and (reference := _REFERENCE.search(clause)):
        return reference[0].strip()
    if roles := [(found.start(), role) for role, words in _ROLES.get(shape, ()) if (found := words.search(clause))]:
        return roles[0][1] if shape == "money" else max(roles)[1]
    last = clause.removesuffix("the ").split()[-1:]
    if shape in ("name", "address"):
        return last[0] if last and last[0] in ("in", "from", "to", "at", "near", "with", "by") else ""
    return last[0] if last and last[0] in ("from", "until", "by", "before", "after", "under", "over") else ""


def label_asked(question: str) -> str:
    """What a question asks for: "city" of "Which city should I search?"."""
    asked = _ASKED.findall(question.lower())
    words = asked[0].split() if len(asked) == 1 and " and " not in question else []
    return " ".join(words) if "number" not in words and all(word == "of" or is_content(word) for word in words) else ""


def _clause(before: str) -> str:
    return _CLAUSE_END.split(before[-CLAUSE_CHARS:])[-1]


def _property_zh(clause: str, shape: Shape) -> str:
    pieces = [piece for piece in _FILLER_ZH.split(clause) if piece]
    # With no word boundaries to go by, a longer piece cannot be cut.
    last = pieces[-1] if pieces and 1 < len(pieces[-1]) <= LABEL_CHARS_ZH else ""
    return last if any(shape in shapes and ending.search(last) for ending, shapes in _PROPERTIES_ZH) else ""
