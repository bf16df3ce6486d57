"""Trims a sentence to the phrase that names its subject: "Hi, could you help me plan a trip?" to "Plan a trip"."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import accumulate

from msgspec import Struct

from foldline_core.language.cues import is_courtesy
from foldline_worker.topics.cues import CHANGE_OF_SUBJECT, GREETING

MAX_COLUMNS = 64
"""A Chinese character takes two."""
MIN_COLUMNS = 14
"""A shorter clause is too little to stand for its sentence."""


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_NAME = r"(?-i:[A-Z])\w+"
_PREAMBLE = _pattern(
    rf"(?:(?:(?:{GREETING})(?: (?:there|again|all|team)\b|[啊呀])?(?:,? {_NAME}(?=[,.!])|，?[^\W我你]{{1,4}}(?=，))?"
    rf"|{CHANGE_OF_SUBJECT}"
    r"|(?:ok(?:ay)?|oh|well|great|perfect|thanks|thank you|yes|yeah|no|sure|alright|next|anyway|sorry|um+) ?[,.!]"
    r"|(?:so|and|also|now|actually|by the way|btw)[ ,]|(?:one more|another|quick) (?:thing|question) ?[,:.]"
    rf"|(?:my name is|i['’]m|i am|this is) {_NAME}(?: {_NAME})?(?:[,.]|,? and\b)"
    r"|(?:好的?|好吧|很好|行|嗯+|哦|谢谢你?|没关系|不错|太好了|是的|还有|我(?:叫|的名字是)\w{1,4}"
    r"|很高兴认识你)[，。！,]"
    r"|[^\W\da-z我你]{1,6}(?=我(?:想|打算|要))|对了|另外|顺便|然后|接下来)[\s,.!:;，。！：—–]*)*"
)
_WISH = _pattern(
    r"(?:(?:(?:i|we)(?:['’]?m|['’]re|['’]ve been| am| are| was| have been)|was) (?:also |just |currently |really )?"
    r"(?:(?:looking|searching) (?:for|to)|trying to|hoping (?:to|you (?:can|could))|planning (?:to|on)"
    r"|thinking (?:of|about)|considering|interested in|wondering(?: if you (?:can|could|have)| about)?|curious about)"
    r"|(?:(?:i|we) (?:also |just |really |will )?)?(?:need|want(?:ed)?)(?: you)?(?: to)?"
    r"|(?:i|we)(?:['’]d| would) (?:also |just |really )?(?:like|love)(?: you)?(?: to)?"
    r"|(?:can|could|would|will) you(?: also)?|please|kindly|let['’]s|looking for"
    r"|(?:do you (?:have|know of)|(?:is|are) there|what (?:are|were)|get|have)(?= (?:any|some) )"
    r"|(?:tell|show|give|find|get) (?:me|us)(?: more)?(?: about)?|(?:know|learn|talk|chat|ask)(?: more)? about"
    r"|(?:your |some )?(?:help|assist(?:ance)?)(?= (?:me|us|with|in|on|\w+ing)\b)(?: me| us)?(?: with| to| in| on)?) "
    r"|(?:我们?)?(?:今天|最近|现在)?我?[还也再]?(?:想要?(?![法象])|打算|准备|需要|希望|(?<=我)要)(?:[请让]你|[跟和]你)?"
    r"(?:聊聊|聊一[聊下]|了解一下|问一下|问问|知道)?"
    r"|(?:请问一?下?|请(?![假求客])|麻烦)[你您]?[，,]?|[你您]?(?:能不能|能否|能|可以)?再?(?:帮|给|为)(?:我们?|忙)"
    r"|能不能|能否"
)
_SOME = _pattern(r"(?:some of|some|any) ")
_COURTESY = _pattern(
    r"(?:[ ,，]*(?:\b(?:please|thanks|thank you|for me)|谢谢你?|(?<=[，,])(?:好|可以|行)吗)){1,3}$|[呢吧啊呀]$"
)
_STOPS = " .!?,;。！？，；"
_CLAUSE_START = _pattern(r", (?:and |but |so )?| (?:and|but|so) (?=(?:i|we|was|need|want)\b)|[，：]|: ")
_CLAUSE_END = _pattern(r"[,;:] | [-—–] | \(|[，；：—（]| (?:but|so that|since|which|and (?:i|we|was|it)|if you)\b")
_DETAIL = _pattern(r" (?:because|that|who|where|when|while|without|using|so|before|after)\b")
_DANGLING = _pattern(r"(?: (?:an?|the|my|our|your|of|and|or|to|for|in|on|at|by|from|with|is|are|that|some|any))+$")


class Phrase(Struct, frozen=True):
    text: str
    is_wish: bool
    is_question: bool
    """It was asked about, and not asked for."""


def phrases_of(sentence: str) -> Iterator[Phrase]:
    """The sentence as a phrase, parted where a clause asks for something. Greetings and lead-ins give none."""
    sentence = _PREAMBLE.sub("", sentence, count=1)
    cuts = [found for found in _CLAUSE_START.finditer(sentence) if _WISH.match(sentence, found.end())]
    starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(sentence)]
    return filter(None, (_phrase(sentence[start:end]) for start, end in zip(starts, ends, strict=True)))


def _phrase(clause: str) -> Phrase | None:
    start = 0
    while wish := _WISH.match(clause, start):
        start = wish.end()
    is_wish = start > 0
    if is_wish and (some := _SOME.match(clause, start)):
        start = some.end()
    text = _COURTESY.sub("", clause[start:].rstrip(_STOPS)).strip(_STOPS)
    text = text.removesuffix("吗") if is_wish else text
    only_introduces = text.endswith((":", "：")) and not is_wish
    if only_introduces or not any(map(str.isalpha, text)) or is_courtesy(text):
        return None
    return Phrase(_capitalized(_shortened(text.rstrip(":："))), is_wish, not is_wish and clause.endswith(("?", "？")))


def _capitalized(text: str) -> str:
    """A name from code, such as `parse_args` or `iOS`, keeps its case."""
    word = text.partition(" ")[0]
    return text[0].title() + text[1:] if word.islower() and re.sub("['’,-]", "", word).isalpha() else text


def _shortened(text: str) -> str:
    """Ends with the last clause that fits, else before a detail, else at a word with an ellipsis."""
    room = sum(width <= MAX_COLUMNS for width in accumulate(map(columns, text[:MAX_COLUMNS])))
    if room == len(text):
        return text
    for pattern, least in ((_CLAUSE_END, MIN_COLUMNS), (_DETAIL, 2 * MIN_COLUMNS)):
        heads = [text[: found.start()] for found in pattern.finditer(text) if found.start() <= room]
        if heads and columns(head := _DANGLING.sub("", heads[-1]).rstrip(" ,")) >= least:
            return head
    words = text[:room].rpartition(" ")[0]
    return _DANGLING.sub("", words if len(words) > room // 2 else text[: room - 1]).rstrip(" ,、") + "…"


def columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
