"""The words that tell what a sentence does, in English and Chinese."""

import re
from typing import Literal

from foldline_core.speech import has_han
from foldline_core.terms import terms

Cue = Literal[
    "stress", "rule", "prefer", "decide", "done", "todo", "promise", "confirm", "yes", "no", "negation",
    "correct", "new_goal", "undo", "seek", "offer", "failure", "finding", "self", "event", "reaction", "calendar",
    "revise", "lift",
]  # fmt: skip

# `^` ties a phrase to the start of a clause.
_ENGLISH: dict[Cue, str] = {
    "stress": """^remember|please remember|to remember that|you remember that i|and remember|don't forget
        |do not forget|never forget
        |keep in mind|bear in mind|^note that|please note|make a note|^important :|^important note|^importantly
        |it's important that|is important that
        |very important :|very important that|for the record
        |for future reference|from now on
        |under no circumstances|allergic to""",
    "rule": """^make sure|please make sure|be sure to
        |^always|^never|please always|please never|should always|should never|must|mustn't|^do not|^don't
        |please don't|please do not|^avoid|^only use|^use only|no more than|at most|not allowed|^call me""",
    "prefer": """i prefer|i'd prefer|i would prefer|we prefer|i'd rather|i would rather|my favorite|my favourite
        |my fave|my fav|^i like|^i love|^i enjoy|^i really like|^i really love|^i also like
        |^i also love|i hate|i dislike|i don't like|i can't stand|i don't eat|i don't want
        |i do not want|i'm vegetarian|i'm vegan|i am vegetarian|i am vegan
        |also prefer|really prefer|much prefer|usually prefer|my preference|^i usually|^i always
        |^i never|^stick to|^stick with|^stop using|^prefer""",
    "decide": """decided|we agreed|let's go with|i'll go with|we'll go with|i'll take|let's use|we'll use|we will use
        |we'll take|settled on|i choose|we chose|the decision is""",
    "done": """successfully|successful|booked|reserved|is confirmed|been confirmed|been made|was made|scheduled
        |cancelled|canceled|refunded|been processed|been updated|been changed|been sent|been added|been placed|been set
        |been submitted|been issued|is complete|completed|purchased|i've sent|i have sent|i sent|i've updated
        |i have updated|i updated|i've added|i have added|i added|i've created|i have created|i created|i have made
        |i've made|fixed|resolved|deployed|merged|implemented|finished|^done|is done|are done|now pass|now passes
        |tests pass|tests passed|i've changed|i have changed|^sent|was sent|i paid|been paid|renewed|i've emailed""",
    "todo": """still need|still needs|still have to|remind me to|remind me about|todo|to-do|not yet|haven't yet|yet to
        |waiting for
        |waiting on|is pending|remains to|next step|follow up""",
    "promise": "i'll|i will|we'll|we will|let me|i'm going to|i am going to|i need to|i should|we need to",
    "confirm": """confirm|confirming|is that right|is that correct|is this correct|is this right|is that ok|is that okay
        |shall i|should i|proceed|go ahead|want me to|like me to|so you|you wish""",
    "yes": """^yes|^yeah|^yep|^yup|^sure|^correct|^confirmed|^i confirm|^ok|^okay|^go ahead|^please do|^do it|^exactly
        |^perfect|^that's right|^that is right|^that's correct|^that is correct|sounds good|sounds great|that works
        |^that's fine|^that is fine|please proceed|^approved|^agreed""",
    "no": "^no|^nope|^nah|^not now|^wait|^hold on",
    "negation": """not|never|no|none|neither|nor|without|cannot|can't|don't|doesn't|didn't|won't|isn't|aren't|wasn't
        |weren't|hasn't|haven't|hadn't|couldn't|shouldn't|wouldn't|mustn't|unable|avoid""",
    "correct": """actually|instead|^no|change|changed|make it|make that|correction|i meant|rather than|switch|moved
        |move it|on second thought|^sorry|^update|is now|reschedule""",
    "revise": """make|set|change|changed|move|moved|update|updated|lower|lowered|raise|raised|reduce|reduced|increase
        |increased|cut|push|pushed""",
    "lift": "after all|no longer|anymore|any more|is fine now|is ok now|is okay now|can now|may now",
    "new_goal": """new goal|new task|new plan|change of plan|change of plans|^forget that|^forget about|^forget the
        |^forget it|^scrap that|^scrap the|^never mind|start over|goal is now|different task""",
    "undo": "cancel|undo|revert|abandon|scrap|stop|drop|instead of|no longer",
    "seek": "find|search|looking for|look for|recommend|suggest|which|another|other|else",
    "offer": "how about|what about|recommend|suggest|i found|there is|there's|there are|you might like|option",
    "failure": "unable|failed|fails|couldn't|could not|cannot|can't|unfortunately|error|denied|not possible",
    "finding": """because|the issue|the problem|the bug|the cause|root cause|the fix|turns out|caused by|the reason
        |this means|this confirms|defined in""",
    "self": "i|i'm|i've|my|we|we've|we're|our",
    "event": """i just|i recently|i finally|i got|i went|i bought|i started|i joined|i moved|i lost|i met|i took|i won
        |i made|i had|i visited|i signed|i adopted|i opened|i launched|i work|i live|i'm starting|i'm planning|i have a
        |i've started|we went|we just|we got|we had|we moved|ago|yesterday|last week|last month|last year|last night
        |last weekend|next month|next week""",
    "reaction": """wow|awesome|amazing|cool|glad|congrats|congratulations|sounds|that's great|so great|proud of you
        |keep it up|keep going|can't wait|sorry to hear|i agree|totally|thanks|thank you|you're right|you got this
        |^noted|i understand|i apologize|let me know|i hope|happy to help|good luck|good to see|hey|appreciate""",
    "calendar": """today|tomorrow|tonight|yesterday|monday|tuesday|wednesday|thursday|friday|saturday|sunday|week|tue
        |thu|fri|wed|mon
        |weekend|month|year|noon|midnight|o'clock|past|quarter|january|february|march|april|june|july|august|september
        |october|november|december|morning|afternoon|evening|night|dollars|bucks|people|tickets|seats|rooms|days""",
}
_CHINESE: dict[Cue, str] = {
    "stress": "记住|^请?记得|别忘|不要忘|务必|切记|千万[别不要]|请注意|^注意|^重要|从现在起|从现在开始|过敏",
    "rule": "必须|(?<![，你])一定要|^请?不要|不许|不准|禁止|不能超过|不得|以后都|每次都要|^别(?!的|人|墅)|叫我",
    "prefer": "我[也还很更最不都比较特别非常平时]{0,4}(?:喜欢|爱|讨厌|偏好|习惯)|我不吃|我的爱好|我吃素",
    "decide": "决定|就选|就定|就订|就用|定下来|敲定",
    "done": "已经?(?:[为帮给][您你])?(?:成功)?(?:预[订定约]|订|完成|取消|提交|发送|发给|修复|更新|修改|退款|支付|安排"
    "|部署|办理|下单)"
    "|(?:预[订定约]|支付|提交|下单|退款|取消)成功|[订办改做修写发]好了|完成了|搞定|做完了",
    "todo": "(?:还没有?|尚未)(?:预?订|做|完成|处理|收到|发|付|修|写|交|解决|确认|回复|到账|办|买)|还需要|我们?还得|待办"
    "|提醒我|下一步",
    "promise": "我会|我将|稍后|我来|接下来",
    "confirm": "确认|对吗|是吗|可以吗|是否|要我|需要我",
    "yes": r"^(?:是的|对的|对|好的|好|可以|行|没错|确认|没问题|同意|嗯)[啊呀吧]?(?!\w)",
    "no": r"^(?:不|不是|不对|不用了?|不行|不要|等等)(?!\w)",
    "negation": "不(?!错|过|少|仅|但|客气)|没(?!错|问题)|(?<![特区分类级性告识个])别(?![的人墅])|未(?!来)|无法|禁止|勿",
    "correct": "改成|改为|改到|换成|换到|其实|更正|说错|不对|变成|调整[为到]",
    "revise": "[改换变调整降低减少加高][成为到至]",
    "lift": "不再|不用再|可以[^，。]{1,12}了",
    "new_goal": "新的?(?:目标|任务)|换个任务|计划有变|计划变了|重新开始|目标改|先不管",
    "undo": "取消|撤销|放弃|回滚|不再",
    "seek": "找|哪[个家些]|有没有|推荐|换一",
    "offer": "推荐|建议|可以去|可以试",
    "failure": "失败|无法|抱歉|对不起|报错|没有找到|没有查到",
    "finding": "因为|原因|问题在于|导致|发现",
    "self": "我",
    "event": "我们?(?:最近|今天|昨天|刚|已经|曾经|正在|叫|住在|是)|我们?[^，。]{0,8}[了过]",
    "reaction": "真棒|太棒|太好了|听起来|哈哈|加油|很高兴|希望[你您]|我理解|随时|谢谢|感谢|不客气|祝[你您]|相信[你您]",
}

STRESSING = frozenset(
    terms(
        "remember please forget keep mind note important make sure always never really reminder yes ok "
        "请记住 别忘了 记得 务必"
    )
)
"""The terms that only give weight to the rest of a sentence."""

_TOKEN = re.compile(r"[a-z0-9]+(?:['-][a-z]+)*|[,;:—]| - ")
_CLAUSE_MARKS = frozenset([",", ";", ":", "—", " - "])
_OPENERS = frozenset(["and", "but", "also", "oh", "so", "just", "please", "then", "well", "yeah", "actually"])
_THIS_NOT_THAT = re.compile(
    r"(?:(?:please|and|also|just),? )?(?:use|write|answer|reply|respond) .{1,80}(?:, not|instead of|rather than) "
)
_CLAUSE_START_ZH = "(?<![^，；：,;: ])"
_PATTERNS_ZH = {cue: re.compile(re.sub(r"(?<!\[)\^", _CLAUSE_START_ZH, pattern)) for cue, pattern in _CHINESE.items()}


def _by_first_word() -> dict[str, list[tuple[list[str], bool, Cue]]]:
    table: dict[str, list[tuple[list[str], bool, Cue]]] = {}
    for cue, phrases in _ENGLISH.items():
        for phrase in phrases.split("|"):
            words = phrase.lstrip("^").split()
            table.setdefault(words[0], []).append((words, phrase.startswith("^"), cue))
    return table


_PHRASES = _by_first_word()


def cues_in(sentence: str) -> set[Cue]:
    """Of one `plain` sentence."""
    found: set[Cue] = {"prefer"} if _THIS_NOT_THAT.match(sentence) else set()
    if has_han(sentence):
        found.update(cue for cue, pattern in _PATTERNS_ZH.items() if pattern.search(sentence))
    words = _TOKEN.findall(sentence)
    start = 0
    for at, word in enumerate(words):
        for phrase, opens_clause, cue in _PHRASES.get(word, ()):
            if len(phrase) > 1 and (words[at + 1 : at + len(phrase)] != phrase[1:]):
                continue
            if not opens_clause or at == start:
                found.add(cue)
        if word in _CLAUSE_MARKS or (at == start and word in _OPENERS):
            start = at + 1
    return found


_DENIES_NOTHING = re.compile(r"(?:don't|do not|never) forget|^no\b[,.!]|not only|no problem|别忘|不要忘|^不[对是]?，")
_NEGATION = re.compile(rf"\b(?:{'|'.join(map(str.strip, _ENGLISH['negation'].split('|')))})\b|{_CHINESE['negation']}")


def count_negations(sentence: str) -> int:
    """Of one `plain` sentence."""
    return len(_NEGATION.findall(_DENIES_NOTHING.sub("", sentence)))
