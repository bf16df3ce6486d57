"""The turns of phrase with which people open, carry on and close a subject, in English and Chinese."""

import re
from enum import IntFlag, auto

EDGE_CHARS = 160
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
    AMENDS = auto()
    """Orders a next step on work that is already there."""
    REFERS_BACK = auto()
    THANKS = auto()
    TAKES_LEAVE = auto()
    OFFERS_MORE = auto()
    ASKS = auto()


FILLER = (
    r"(?:(?:(?:ok(?:ay)?|oh|so|and|well|now|great|thanks|thank you|alright)\b|好的|好了|好|行|嗯|谢谢)\W{1,3}){0,3}"
)
GREETING = (
    r"(?:hi|hello|hey|hiya|greetings|good (?:morning|afternoon|evening|day)|excuse me)\b"
    r"|[你您]们?好|嗨|哈喽|(?:早上|上午|中午|下午|晚上)好|早安|在吗|打扰(?:一下|了)"
)
# Each needs its pause after it: "new task: ..." changes the subject, and "new task ids are ..." does not.
CHANGE_OF_SUBJECT = (
    r"(?:on (?:another|an? (?:\w+ )?(?:different|separate|unrelated)) (?:note|topic|subject|matter)"
    r"|(?:an? )?(?:(?:totally|completely) )?(?:new|different|separate|unrelated) (?:topic|subject|question|task|matter)"
    r"|(?:(?:totally|completely) )?(?:unrelated(?:ly)?|off[- ]topic)"
    r"|(?:let['’]?s |to |can we )?(?:change|changing|switch|switching) (?:the subject|subjects|topics?|gears)"
    r"|(?:let['’]?s talk about |for )?something (?:else|(?:completely )?different))"
    r"(?: now| here)?(?: ?[:,.;!?—–]| -| but\b)"
    r"|(?:我们|咱们)?(?:换一?个(?:话题|问题)|(?:说|聊|问)(?:点|个|件)儿?(?:别的|其他的)事?|另外?一件事|说?个?题外话)吧?"
)

_AT_START = {
    Cue.GREETS: GREETING,
    Cue.CHANGES_SUBJECT: f"{FILLER}(?:{CHANGE_OF_SUBJECT})",
    Cue.RESPONDS: r"(?:yes|yeah|yep|yup|no|nope|not|sure|ok(?:ay)?|alright|right|fine|great"
    r"|good(?! (?:morn|after|even))"
    r"|perfect|cool|nice|wow|oh|ah|hmm+|well|but|and|so|then|now|also|actually|sorry|wait|sounds|looks|that|those|these"
    r"|it|they|just|either|any|both|how about|what about|(?:please )?(?:continue|proceed|go on|go ahead|try)"
    r"|here(?:['’]s| is| are)|i (?:see|think|like|agree|guess|don['’]?t|do not)|i['’]ll)\b"
    r"|好|行|嗯|恩|哦|对(?!了)|是|不|没|可以|当然|那|这|它|他|她|太|听起来|继续|但|可是|还是",
    Cue.AMENDS: rf"{FILLER}(?:(?:now|also|then|please|(?:can|could|would) you) ){{0,3}}"
    r"(?:add|remove|delete|drop|include|use|change|update|edit|fix|rename|replace|move|rewrite|reword|shorten|expand"
    r"|refactor|revert|undo|redo|retry|(?:re)?run|test|commit|push|merge|deploy|make (?:it|them|the|this|that|sure))\b"
    r"|(?:请|帮我|麻烦你?|现在|然后){0,2}(?:把|再?(?:加|添加|删|去掉|改|修改|更新|运行|跑|提交|重试|重新|撤销))",
}

_NEAR_START = {
    Cue.MOVES_ON: rf"^{FILLER}(?:by the way|btw|next|anyway|moving on)\b"
    r"|\b(?:also (?:need|want|like|looking|help|find|book)|(?:another|one (?:more|other|last)) (?:thing|question))"
    r"|对了|顺便|另外|接下来|然后|最后|[之以完]后|[吃玩逛忙]完|还[想要需得]|再[帮给去找]",
    Cue.WANTS: r"\b(?:i(?: am|['’]m)? (?:\w+ )?(?:need|want|looking|trying|planning|hoping|interested|thinking|having)"
    r"|i(?: would|['’]d) (?:\w+ )?(?:like|love)|help (?:me|with|finding)|(?:can|could|would) you|how (?:do|can) i"
    r"|(?:tell|give|show|find|get) me)\b"
    r"|^(?:please )?(?:write|draft|explain|create|find|book|plan|describe|list|remind|translate"
    r"|send|schedule|order|buy|play|search|recommend|suggest)\b"
    r"|想|打算|准备|计划|需要|帮|给我|麻烦|请问",
    Cue.SEEKS: r"\b(?:(?:looking|look|searching|search) for|need|want|find(?:ing)?|recommend|suggest|book|buy"
    r"|plan(?:ning)?|write|draft|create|is there|are there)(?: me| us)? (?:an?|some|any|information|info|help|advice)\b"
    r"|找|推荐|一[个家款些]|哪[个家些]|有没有",
    Cue.REFERS_BACK: r"\b(?:it|its|that one|th(?:at|is)(?= ?[.,?!]|$)|those|these|they|them|their|the same|instead"
    r"|again|still|too(?= ?[.,?!]|$)|as well|the (?:first|second|last|other|above)"
    r"|i said|you (?:said|mentioned|suggested|just|changed|added|wrote)"
    r"|(?<!is )(?<!are )(?<!hi )(?<!hello )there(?= ?[.,?!]))\b"
    r"|它|[他她]家?的|[这那该][个家里儿]|刚才|上面|[你我]说[的得过]|听起来|有道理|还是不|^我也|^是的",
    Cue.THANKS: r"\b(?:thanks?|thx|appreciate)\b|谢",
}

# A long answer that ends with "good luck" or "feel free to ask" closes nothing.
_IN_SHORT_TURNS = {
    Cue.TAKES_LEAVE: r"\b(?:(?:good ?)?bye|see you|take care|good (?:luck|night)|have a \w+ (?:day|night|trip|time|one)"
    r"|(?:you['’]?re|you are) (?:\w+ )?welcome|my pleasure|any ?time[.!]|enjoy your|(?:glad|happy) (?:i|we) could"
    r"|that(?:['’]s| is| was| will be|['’]ll be| should be) (?:all|it|everything)\b|all (?:i|we) need|nothing else)"
    r"|再见|拜拜|晚安|不客气|不用[谢客]|不谢|祝[你您]|下次[再见聊]|就这些|没有?(?:别的|其[他它])",
    Cue.OFFERS_MORE: r"\b(?:anything (?:else|more|further)|(?:what|something) else|be all|let me know if|feel free"
    r"|(?:other|more|further) (?:questions|help|assistance)|(?:can|may) i (?:help|assist|do for))\b"
    r"|还有(?:什么|其[他它]|别的)|随时|(?:可以|能)帮[到助]?[你您]",
}

_STARTS = [(cue.value, re.compile(pattern).match) for cue, pattern in _AT_START.items()]
_HEADS = [(cue.value, re.compile(pattern).search) for cue, pattern in _NEAR_START.items()]
_CLOSINGS = [(cue.value, re.compile(pattern).search) for cue, pattern in _IN_SHORT_TURNS.items()]
_QUESTION = re.compile(
    r"[?？]|[吗呢][。！]?$|(?:please|kindly) (?:provide|confirm|specify|share|send|paste|tell|give)"
    r"|need your |请(?:提供|告诉|确认)"
)


def cues_in(text: str, *, is_request: bool) -> Cue:
    """The cues at the two ends of a turn; of a reply, only how it closes. The cost does not grow with its length."""
    found = 0
    if is_request:
        head = text[:EDGE_CHARS].lower()
        found += sum(bit for bit, finds in (*_STARTS, *_HEADS) if finds(head))
    if len(text) <= 2 * EDGE_CHARS:
        found += sum(bit for bit, finds in _CLOSINGS if finds(text.lower()))
    # "Anything else?" ends a subject, where any other question holds it open.
    if not found & Cue.OFFERS_MORE.value and _QUESTION.search(text[-EDGE_CHARS:].lower()):
        found += Cue.ASKS.value
    return Cue(found)
