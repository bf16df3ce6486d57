"""What a person says of themselves in plain words: who is close to them, what they are, and what they want."""

import re
from collections.abc import Iterator
from itertools import takewhile

from foldline_core.memory.snapshot import Fact
from foldline_core.speech import HAN, has_han
from foldline_core.substance import substance
from foldline_worker.local.labels import is_content
from foldline_worker.local.sentences import Sentence, Speech

RELATION_WEIGHT = 0.7
INTENT_WEIGHT = 0.5
WISH_WORDS = 4

_KIN = (
    "wife|husband|partner|son|daughter|mother|mom|father|dad|sister|brother|friend|boss|manager|colleague|doctor|lawyer"
    "|dog|cat|妻子|老婆|丈夫|老公|儿子|女儿|妈妈|爸爸|姐姐|妹妹|哥哥|弟弟|朋友|老板|同事|医生"
)
_RELATION = re.compile(
    rf"(?:\b[Mm]y |我的?)({_KIN})(?:(?:'s name)?(?: is|,)? ([A-Z][a-z]+(?: [A-Z][a-z]+)?)|名?叫([{HAN}]{{2,3}}))"
)
_ATTRIBUTE = re.compile(
    r"(?:^|, |and |that )[Mm]y ((?:[a-z]+ ){0,2}[a-z]+) is (?:now )?(?:an? )?([a-z-]+(?: [a-z-]+){0,2}?)"
    r"(?=[.,;!]| and\b|$)"
)
_ATTRIBUTE_ZH = re.compile(
    rf"我的?(名字|(?<=的)[{HAN}]{{2,6}}?)是([{HAN}]{{1,10}})(?![{HAN}\w])|我(叫)([{HAN}]{{2,4}})(?![{HAN}])"
)
_WISH = re.compile(
    r"\b(?:(?:I|[Ww]e)(?: also| just| really)? (?:need|want|prefer)|(?:'d|would)(?: also)? (?:like|prefer)"
    r"|(?:[Ll]ook|[Ss]earch)(?:ing)? for|[Hh]elp me|[Ff]ind(?: me)?|interested in) "
    r"(?:to )?(?:(?:find|get|see|have|locate|search for|look for) (?:me )?)?"
    r"(?:([a-z]+ (?:an?|my|some)) |(?:an?|some) |(?<!to ))([^,.;:!?]*)"
)
_WISH_ZH = re.compile(
    rf"我们?(?:想要?|要|需要|打算)((?:(?![查问吗呢的叫你您]|推荐|知道)[{HAN}]){{3,12}})(?![{HAN}\w(（])"
)


def disclosures(speech: Speech, sentence: Sentence) -> Iterator[Fact]:
    text, seq, speaker = sentence.text, speech.turn.seq, speech.speaker
    chinese = has_han(text)
    if "self" in sentence.cues and not sentence.is_question:
        relations = list(_RELATION.finditer(text))
        for match in relations:
            yield Fact(match[1], match[2] or match[3], seq, "relation", speaker, many=True, weight=RELATION_WEIGHT)
        if not relations and (stated := (_ATTRIBUTE_ZH if chinese else _ATTRIBUTE).search(text)):
            label, value = filter(None, stated.groups())
            is_shaped = any(held.start < stated.end() and stated.start() < held.end for held in sentence.values)
            if chinese or (not is_shaped and _is_telling(label) and _is_telling(value)):
                yield Fact("名字" if label == "叫" else label, value, seq, "attribute", speaker)
    if wanted := wish(sentence):
        yield Fact("想" if chinese else "wants", wanted, seq, "intent", many=True, weight=INTENT_WEIGHT)


def wish(sentence: Sentence) -> str:
    """The thing wanted ("vegan restaurant") or the deed with its object ("to rent a car"); never a verb alone."""
    if not sentence.asks or sentence.negations:
        return ""
    if has_han(sentence.text):
        match = _WISH_ZH.search(sentence.text)
        return match[1] if match and substance(match[1]) else ""
    if not (match := _WISH.search(sentence.text)):
        return ""
    words = list(takewhile(lambda word: is_content(word) and word.islower(), match[2].split()))
    lacks_verb = match[1] and not is_content(match[1].split()[0])
    if not 0 < len(words) <= WISH_WORDS or not substance(" ".join(words)) or lacks_verb:
        return ""
    return " ".join(["to", match[1], *words] if match[1] else words)


def _is_telling(phrase: str) -> bool:
    return all(is_content(word) and substance(word) for word in phrase.split())
