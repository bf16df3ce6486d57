"""What a message does in a conversation, judged from its words. English and Chinese."""

import re

MAX_PLEASANTRY_CHARS = 200
# A message this long is a task or a report, whatever its wording.
BRIEFING_CHARS = 600
MIN_FOREIGN_REQUEST_WORDS = 4

HAN = "\u3400-\u4dbf\u4e00-\u9fff"
has_han = re.compile(f"[{HAN}]").search

_WORD = re.compile(r"[^\W_]+(?:'[a-z]+)?")
_COURTESY = re.compile(
    r"\b(?:hi|hello|hey|howdy|greetings|thanks?|thx|appreciated?|welcome|bye|goodbye|cheers|pleasure|take care"
    r"|good (?:morning|afternoon|evening|night|luck)|(?:see|meet|talk to|hear from) (?:you|ya)|how are (?:you|things)"
    r"|how's it going|what's (?:up|new)|have an? \w+ (?:day|one|night|evening|weekend|time|trip)|enjoy your"
    r"|(?:any|some)thing (?:else|more|further)|(?:can|may) i (?:\w+ )?(?:help|assist)|(?:glad|happy) to (?:help|assist)"
    r"|no (?:problem|worries)|feel free|(?:further|more|other) (?:help|assistance|questions)"
    r"|that(?:'s| is| will be) all)\b"
)
_SMALL_WORDS = frozenset(
    """a about afternoon again ahead all am an and any anything appreciate appreciated are as ask assist assistance
    assisting at awesome be been bunch bye can care cheers could day do doing don't else enjoy evening ever everything
    feel for free from further glad going good goodbye great greetings have hear hello help helpful helping hesitate hey
    hi how how's howdy i i'd i'm if is it it's kind know later let like lot lovely luck many may me meet more morning
    much my need needed new nice night now of oh one or other please pleasure problem questions quite reach really
    require rest right see should so something soon take talk thank thanks that that's the there things this thx time
    to today too trip up very want was weekend welcome well what what's will with wonderful worries would ya you you're
    you've your out""".split()  # noqa: SIM905
)
_COURTESY_ZH = re.compile(
    "[你您]们?好|大家好|[早晚]上好|下午好|[早晚]安|嗨|哈喽|谢谢|多谢|感谢|谢了|不用?客气|别客气|不用谢|再见|拜拜"
    "|回头见|辛苦|麻烦[你您]了"
    "|很高兴(?:认识|见到|为|能帮到?)[你您](?:服务)?|祝[你您][^，。！,.!]{0,6}(?:愉快|开心|顺利)|应该做?的"
    "|还?有(?:什么|其他|别的)(?:问题|需要|需求)?(?:可以|能)?(?:帮[到助]?[你您])?的?[吗么]"
)
_SMALL_WORDS_ZH = re.compile(r"非常|十分|真是|帮助|帮忙|请问|这是|[你您我的了啊呀啦哈哦呢吧太那真\W]")

_SENTENCE = re.compile(r"[^.!?。！？\n]+[.!?。！？]*")
_ASKING = re.compile(
    r"[?？]|\b(?:please|pls|(?<!will )(?<!to )(?<!would )(?<!really )help me|(?:can|could|would|will) you"
    r"|let's(?! (?:keep|go|do|make|get|see|stay|hope|be|have|not)\b)"
    r"|(?:i|we)(?:'d| would) (?:\w+ )?(?:like|love)"
    r"|(?:i|we)(?: \w+)? (?:need|want|wanna|wish|require|have to|must)|(?:looking|searching) (?:for|to)|trying to"
    r"|interested in|in need of|(?:goal|task|job) is|new (?:goal|task)"
    r"|(?:doesn't|does not|won't|isn't|not) work(?:ing)?"
    r"|^(?:how|what|why|where|which) (?:is|are|do|does|can|should|to)(?! you)"
    r"|fails|failing|crashes|is broken|wanted to (?:ask|know|check))\b"
    r"|请(?!假|客)|帮我|帮忙|给我|麻烦|我们?[也还]?(?:想|要|需要|打算|希望)|能不能|能否|可不可以|推荐(?!的)|怎么|如何"
    r"|[吗呢]\W*$|无法|报错|^把|任务是|目标是"
)
_IMPERATIVE = re.compile(
    r"\W*(?:(?:now|also|then|and|just|first|next|ok|okay|so|yes|no|actually|instead|hi|hello|hey)\W+){0,3}"
    r"(?:add|analy[sz]e|book|build|buy|calculate|call|cancel|change|check|compare|convert|create|debug|delete|deploy"
    r"|describe|design|draft|edit|exchange|explain|find|fix|generate|get|give|implement|improve|install|investigate"
    r"|list|look (?:for|up|into)|make|migrate|move|open|order|plan|play|port|prepare|read|recommend|refactor|refund"
    r"|remove|rename|replace|research|reserve|return|review|rewrite|run|schedule|search|send|set|share|show|suggest"
    r"|summari[sz]e|switch|tell|test|transfer|translate|update|upgrade|write) (?!is\b|was\b|has\b|\d+ (?:is|was)\b)"
)
_ENGLISH = frozenset(
    "the i i'm it it's is are was to and of my you that this we in for with have at".split()  # noqa: SIM905
)


def plain(text: str) -> str:
    """Lower case with straight apostrophes, as every cue is written."""
    return text.lower().replace("’", "'")


def is_pleasantry(text: str) -> bool:
    """A greeting, thanks or farewell and nothing more. A "yes" or a "no" answers something, so it never is one."""
    if len(text) > MAX_PLEASANTRY_CHARS:
        return False
    text = plain(text)
    if has_han(text):
        rest, found = _COURTESY_ZH.subn("", text)
        return bool(found) and not _SMALL_WORDS_ZH.sub("", rest)
    words = _WORD.findall(text.replace("no problem", "").replace("no worries", ""))
    return _SMALL_WORDS.issuperset(words) and bool(_COURTESY.search(text))


def asks_something(text: str) -> bool:
    """It holds a question, an order, a wish or a fault report, beyond any greeting."""
    if len(text) >= BRIEFING_CHARS:
        return not text.isspace()
    text = plain(text)
    if any(is_asking(sentence.strip()) and not is_pleasantry(sentence) for sentence in _SENTENCE.findall(text)):
        return True
    # In a language with no cues here, a goal that is only a statement does less harm than no goal.
    words = _WORD.findall(text)
    return len(words) >= MIN_FOREIGN_REQUEST_WORDS and not has_han(text) and _ENGLISH.isdisjoint(words)


def is_asking(sentence: str) -> bool:
    """Of one `plain` sentence: it has the form of a question, an order or a wish."""
    return bool(_IMPERATIVE.match(sentence) or _ASKING.search(sentence))
