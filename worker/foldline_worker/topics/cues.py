"""The turns of phrase with which people open, carry on and close a subject, in English and Chinese."""

import re
from enum import IntFlag, auto

EDGE_CHARS = 200
"""How much of each end of a turn is read for cues."""


class Cue(IntFlag):
    GREETS = auto()
    CHANGES_SUBJECT = auto()
    """Says outright that the subject is another one."""
    MOVES_ON = auto()
    WANTS = auto()
    SEEKS = auto()
    """Wants something not yet named: "a hotel", not "the hotel"."""
    RESPONDS = auto()
    REFERS_BACK = auto()
    THANKS = auto()
    TAKES_LEAVE = auto()
    OFFERS_MORE = auto()
    REPORTS_DONE = auto()
    ASKS = auto()


_FILLER = r"(?:(?:ok(?:ay)?|oh|so|and|well|now|great|thanks|thank you|alright|好的?|行|嗯|谢谢)\W{1,3}){0,3}"

_AT_START = {
    Cue.GREETS: r"(?:hi|hello|hey|hiya|greetings|good (?:morning|afternoon|evening|day)|excuse me)\b"
    r"|[你您]们?好|嗨|哈喽|(?:早上|上午|中午|下午|晚上)好|早安|在吗|打扰",
    Cue.CHANGES_SUBJECT: _FILLER
    + r"(?:on (?:an?other|a (?:\w+ )?(?:different|separate)|an unrelated) (?:note|topic|subject|matter)"
    r"|(?:an? )?(?:(?:totally|completely) )?(?:new|different|separate|unrelated|next) "
    r"(?:topic|subject|question|task|issue|matter)(?: now)? ?[:,.;!—-]"
    r"|(?:(?:totally|completely) )?(?:unrelated(?:ly)?|off[- ]topic|separately)(?:[:,.]| but)"
    r"|(?:let['’]?s |to |can we )?(?:chang|switch)(?:e|ing)? (?:the )?(?:subjects?|topics?|gears)(?: \w+)? ?[:,.;!?—-]"
    r"|(?:let['’]?s talk about |now for )something (?:else|(?:completely )?different)"
    r"|(?:我们|咱们)?(?:换一?个(?:话题|问题)|(?:说|聊|问)(?:点|个|件)儿?(?:别的|其他的)|另外?一件事|题外话))",
    Cue.RESPONDS: r"(?:yes|yeah|yep|yup|no|nope|not|sure|ok(?:ay)?|alright|right|fine|great|good|perfect|cool|nice|wow"
    r"|oh|ah|hmm+|well|but|and|so|then|actually|sorry|sounds|that|those|these|it|they|just|either|any|both|how about"
    r"|what about|continue|go (?:on|ahead)|i (?:see|think|like|agree|guess|don['’]?t|do not)|i['’]ll)\b"
    r"|好|行|嗯|恩|哦|对[^了]|是|不|没|可以|当然|那|这|它|他|她|太|听起来|继续|但|可是",
}

_NEAR_START = {
    Cue.MOVES_ON: r"^" + _FILLER + r"(?:by the way|btw|next|also|anyway|moving on)\b"
    r"|\b(?:also (?:need|want|like|looking|help|find|book)|(?:another|one (?:more|other|last)) (?:thing|question))"
    r"|对了|顺便|另外|接下来|然后|最后|[之以完]后|[吃玩逛忙]完|还[想要需得]|再[帮给去找]",
    Cue.WANTS: r"\b(?:i(?: am|['’]m)? (?:\w+ )?(?:need|want|looking|trying|planning|hoping|interested|thinking|having)"
    r"|i(?: would|['’]d) (?:\w+ )?(?:like|love)|help (?:me|with|finding)|(?:can|could|would) you|how (?:do|can) i"
    r"|(?:tell|give|show|find|get) me)\b|^(?:please )?(?:write|explain|create|find|describe|list|make|set|remind|check)\b"
    r"|想|打算|准备|计划|需要|帮|给我|麻烦|请问",
    Cue.SEEKS: r"\b(?:(?:looking|look|searching|search) for|need|want|find(?:ing)?|recommend|suggest|book|buy|plan(?:ning)?"
    r"|write|create|is there|are there)(?: me| us)? (?:an?|some|any|information|info|help|advice)\b"
    r"|找|推荐|一[个家款些]|哪[个家些]|有没有",
    Cue.REFERS_BACK: r"\b(?:it|its|that one|th(?:at|is)(?= ?[.,?!]|$)|those|these|they|them|their|the same|instead|again"
    r"|still|the (?:first|second|last|other|above)|you (?:said|mentioned|suggested)|(?<!is )(?<!are )there(?= ?[.,?!]))\b"
    r"|它|[他她]家?的|[这那该][个家里儿]|刚才|上面|你说的",
    Cue.THANKS: r"\b(?:thanks?|thx|appreciate)\b|谢",
    Cue.REPORTS_DONE: r"\b(?:success(?:ful(?:ly)?)?|all set|done|complete[d]?|confirmed|booked|reserved|scheduled"
    r"|(?:has|have) been \w+ed)\b|已经?[为帮给]|成功|完成|好了",
}

_AT_EITHER_END = {
    Cue.TAKES_LEAVE: r"\b(?:(?:good ?)?bye|see you|take care|good (?:luck|night)|have a \w+ (?:day|night|trip|time|one)"
    r"|(?:you['’]?re|you are) (?:\w+ )?welcome|my pleasure|no problem|any ?time[.!]|enjoy|(?:glad|happy) (?:i|we) could"
    r"|that(?:['’]s| is| was| will be|['’]ll be| should be) (?:all|it|everything)|all (?:i|we) need|nothing else)"
    r"|再见|拜拜|晚安|不客气|不用[谢客]|不谢|祝[你您]|下次[再见聊]|就这些|没有?(?:别的|其[他它])",
    Cue.OFFERS_MORE: r"\b(?:any(?:thing)? (?:else|more|further)|what else|(?:other|more|further) (?:questions|help|assistance)"
    r"|something else|be all|let me know if|feel free)\b|还有(?:什么|其[他它]|别的)|随时",
}

_STARTS = [(cue, re.compile(pattern).match) for cue, pattern in _AT_START.items()]
_HEADS = [(cue, re.compile(pattern).search) for cue, pattern in _NEAR_START.items()]
_ENDS = [(cue, re.compile(pattern).search) for cue, pattern in _AT_EITHER_END.items()]
_QUESTION = re.compile(r"[?？]|[吗呢]\W*$|\b(?:please|kindly) (?:provide|confirm|specify|share|tell|give)\b|请(?:提供|告诉|确认)")


def cues_in(text: str) -> Cue:
    """The cues at the two ends of a turn. The cost does not grow with its length."""
    head, tail = text[:EDGE_CHARS].lstrip().lower(), text[-EDGE_CHARS:].lower()
    ends = head if len(text) <= EDGE_CHARS else f"{head}\n{tail}"
    found = sum(cue for cue, finds in (*_STARTS, *_HEADS) if finds(head))
    found += sum(cue for cue, finds in _ENDS if finds(ends))
    # "Anything else?" ends a subject, where any other question holds it open.
    if not found & Cue.OFFERS_MORE and _QUESTION.search(tail):
        found += Cue.ASKS
    return Cue(found)
