"""Tells the words that say what a sentence is about from those that any talk is full of. English and Chinese."""

import re

from foldline_core.speech import has_han
from foldline_core.terms import terms

# A Chinese term is a pair of characters, and the pairs of a run of words overlap.
WORDS_PER_TERM_ZH = 0.6

_LIGHT_TEXT = """
    ah aw aww btw bye haha hello hey hi hmm lol nah nope oh ok okay omg please sorry thank thanks ugh um welcome whoa
    woah woo woohoo wow y'all ya yay yeah yep yes yup congrats congratulations cheers

    absolutely actually almost along already always anyway anywhere around away back basically certainly completely
    currently definitely either else enough especially even ever everywhere exactly finally forward hopefully however
    indeed instead just lately later maybe much never often perhaps plus pretty probably quite rather really recently
    since sometimes soon still super sure though together totally truly well whatever whether without yet 'cause cause

    another anybody anyone anything bit couple every everybody everyone everything few kind kinda little lot lots many
    nobody nothing one ones others several somebody someone something somewhere sort stuff thing things ton us 'em

    able agree appreciate ask assist believe bet bring came catch check come continue feel felt find gave get give
    given go goes gonna gone got gotta gotten guess happen hear heard help hope imagine keep kept knew know known let
    like look love made make matter may mean meant might must need proceed put remind said saw say see seem seen shall
    share sound stand stay take taken talk tell think thought told took try understand use wait wanna want went wish
    wonder chat spoke

    amazing awesome bad beautiful best better big busy cool crazy cute different easy excellent exciting fantastic
    fine fun glad good gorgeous great happy hard hectic helpful huge important impressive incredible interesting lovely
    lucky new nice perfect positive proud pumped ready real right rough special stoked strong sweet thrilled tough
    tricky true unforgettable whole wild wonderful worth

    advice assistance challenge chance dream effort encouragement enjoy experience grateful idea inspiration inspire
    journey joy life luck moment motivate motivation passion passionate progress question rock success support time
    tip vibe way word determined determination chase push pic place spot
"""
_LIGHT = frozenset(terms(_LIGHT_TEXT))
_LIGHT_ZH = re.compile(
    "[你您我他她它咱]们?|[这那哪][个些里儿样么种]?|一[个下些点直定起]|什么|怎么样?|为什么|如何|多少|有没有|是不是|能不能"
    "|可以|可能|能够|应该|需要|想要|希望|觉得|感觉|感到|认为|知道|告诉|请问|请教|帮助|帮忙|分享|聊聊|建议|问题|事情|东西"
    "|非常|特别|真的|确实|当然|其实|比较|还是|还有|而且|但是|不过|所以|然后|如果|或者|现在|今天|最近|已经|继续|谢谢|感谢"
    "|不错|很好|好的|太好|有用|有趣|开心|高兴|愉快|美好|听起来|没有|不用|加油|努力|相信|哈哈"
    "|[的了吗呢吧啊呀哦嗯啦嗨是在有和与也就都很还请想要给帮再太真棒好对]"
)


def substance(text: str, found: frozenset[str] | None = None) -> frozenset[str]:
    """Its terms, without fillers, praise and the verbs that fit anywhere. `found` is `terms(text)`, if at hand."""
    if found is None or has_han(text):
        found = frozenset(terms(_LIGHT_ZH.sub(" ", text)))
    return found - _LIGHT


def word_count(found: frozenset[str]) -> float:
    """About how many words these terms stand for."""
    return sum(1 if term.isascii() or not has_han(term) else WORDS_PER_TERM_ZH for term in found)
