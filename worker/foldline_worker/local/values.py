"""Finds the exact values in a sentence of prose: identifiers, amounts, dates, times and names."""

import re
from typing import Literal, NamedTuple, cast

from foldline_core.speech import HAN, has_han

Shape = Literal["id", "path", "phone", "money", "dose", "quantity", "number", "date", "time", "address", "name"]


class Value(NamedTuple):
    start: int
    end: int
    text: str
    shape: Shape


_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)"
)
_WEEKDAY = "(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?<=[ts] )(?-i:Mon|Tues?|Wed|Thu(?:rs)?|Fri))"
_NUMBER = r"\d{1,12}(?:,\d{3}){0,4}(?:\.\d{1,6})?"
_SPELLED = "(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)"
_HOUR = rf"(?:\d\d?(?::\d\d)?|{_SPELLED})"
_DAY = r"\d\d?(?:st|nd|rd|th)"
_DAYPART = "(?:morning|afternoon|evening|night)"
_NUMBER_ZH = r"(?:\d{1,12}(?:\.\d{1,6})?[万千]?|[一二两三四五六七八九十百千万]{1,8})"
_SHAPES: dict[Shape, str] = {
    "path": r"https?://[!-~]{1,200}[\w/]|[~.]{0,2}/?[\w.-]{1,80}(?:/[\w.-]{1,80}){1,20}\.[a-z]\w{0,7}\b"
    r"|[~.]{0,2}(?:/[\w.-]{0,80}\w){2,20}"
    r"|[\w-]{2,80}\.(?:py|js|ts|tsx|json|ya?ml|toml|md|txt|csv|pdf|docx?|xlsx?|sql|sh|go|rs|java|html|css|cfg)\b",
    "date": rf"\d{{4}}[-/]\d\d?[-/]\d\d?|\d\d?/\d\d?/\d{{2,4}}"
    rf"|{_MONTH}\.? (?:the )?\d\d?(?:st|nd|rd|th)?\b(?:,? \d{{4}}\b)?"
    rf"|(?:{_DAY}|\d\d?) (?:of )?{_MONTH}\b(?:,? \d{{4}}\b)?|{_MONTH} \d{{4}}\b"
    rf"|(?:the )?{_DAY}(?: of (?:this|next) month|(?! of)(?!(?-i: [A-Z])))\b"
    rf"|(?:(?:next|this|last) )?{_WEEKDAY}(?: (?:next|this) week)?\b|(?:next|this|last) (?:weekend|week|month|year)\b"
    r"|day after tomorrow|(?:later )?today\b|tomorrow\b|tonight\b|yesterday\b",
    "time": rf"(?:(?:half|quarter) (?:past|to) )?{_HOUR}(?: ?[ap]\.?m\b|(?: o.clock)? in the {_DAYPART}| o.clock)"
    rf"|(?:half|quarter) (?:past|to) {_HOUR}|{_DAYPART} {_HOUR}\b"
    r"|\d\d?:\d\d(?::\d\d)?(?: ?- ?\d\d?:\d\d)?|noon\b|midnight\b",
    "phone": r"\+\d{1,3}(?:[ -]\d{1,8}){2,5}|\(\d{3}\) ?\d{3}-\d{4}|\d{3,4}-\d{3,8}-\d{3,4}|0\d{2,3}-\d{7,8}",
    "money": rf"[$€£¥￥] ?{_NUMBER}(?:k\b| (?:million|billion))?"
    rf"|(?:{_NUMBER}|{_SPELLED}) ?(?:dollars?|bucks|euros?|pounds|usd|eur|gbp|rmb|yuan)\b",
    "dose": rf"{_NUMBER} ?(?:mg|mcg|µg|iu|units?|tablets?|pills?)\b",
    "address": r"\d{1,5}(?-i:(?: (?:[A-Z][a-z]{1,20}|\d{1,3}(?:st|nd|rd|th))){1,4}"
    r" (?:Street|St|Avenue|Ave|Road|Rd|Drive|Boulevard|Lane|Way|Court|Place))\b",
    "quantity": rf"{_NUMBER} ?%|(?:{_NUMBER}|{_SPELLED})[ -]?(?:people|persons?|adults?|guests?|passengers?|tickets?"
    r"|seats?|rooms?|bedrooms?|beds?|baths?|bags?|stars?|nights?|days?|weeks?|months?|years?|hours?|minutes?|seconds?"
    r"|miles?|km|kg|ml|lbs?|degrees(?: fahrenheit| celsius)?|[kmgt]b|ms)\b",
    "id": r"[\w.+-]{1,64}@[\w-]{1,64}(?:\.\w{2,20}){1,4}|#(?=\w{0,39}\d)\w{3,40}"
    r"|(?!\d{1,3}(?:x\b|s\b|-[a-z]))(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[a-z])\w[\w-]{1,78}\w\b"
    r"|[a-z]\w{0,60}_\w{1,60}\b|\d{5,30}\b|\d{1,4}(?:\.\d{1,4}){2,3}\b",
    "number": _NUMBER,
}
_SHAPES_ZH: dict[Shape, str] = {
    "address": r"(?:(?<=地址[是在为：:])|(?<=地址是在|地址就在)|(?<=位于))(?!在|哪|什么|多少|啥)[^，。？！,?!]{5,40}"
    rf"|(?![在是为于址])[{HAN}]{{2}}(?:[省市]|[{HAN}]{{2}}[区县])"
    rf"[{HAN}\d]{{1,24}}[路街道巷村镇同][{HAN}\d-]{{0,12}}\d号[{HAN}A-Z\d-]{{0,12}}(?<![，。])",
    "date": rf"(?:\d{{4}}年)?{_NUMBER_ZH}月{_NUMBER_ZH}[日号]|[今明后昨前]天|[上下]个?[周月](?![边一二三四五六日末])"
    r"|[上下本这]?个?(?:周|星期|礼拜)[一二三四五六日天末](?:[至到]周[一二三四五六日])?"
    r"(?: ?\d\d?:\d\d(?:-\d\d?:\d\d)?)?",
    "time": rf"(?:[上下中]午|[早晚]上|凌晨){_NUMBER_ZH}点(?:半|\d\d?分?)?|\d\d?点(?:半|\d\d?分?)?",
    "money": rf"(?:\d{{1,9}}[-~到至])?{_NUMBER_ZH} ?(?:元|块钱?|美元|欧元)(?:以[上下内])?|免费",
    "dose": rf"{_NUMBER_ZH} ?(?:毫克|毫升|微克|片|粒)(?![{HAN}]{{2}}的)",
    "quantity": r"(?:\d{1,4}(?:\.\d)?(?:小时|天)? ?[-~到至] ?)?(?:\d{1,9}(?:\.\d{1,2})?|[二两三四五六七八九十]{1,3})"
    r"(?:个?小时|分钟|公里|公斤|个人|个月|[天晚人位张间岁年])(?:以[上下内])?|\d(?:\.\d)?分(?:以[上下])?",
}


def _compile(shapes: dict[Shape, str]) -> str:
    return "|".join(f"(?P<{shape}>{pattern})" for shape, pattern in shapes.items())


_VALUE = re.compile(rf"(?<![\w$/])(?=[!-~€£¥￥])(?:{_compile(_SHAPES)})", re.ASCII | re.IGNORECASE)
_VALUE_ZH = re.compile(rf"(?<![\d.])(?:{_compile(_SHAPES_ZH)})")
_MAY_HOLD_VALUE = re.compile(r"[\d_/@#]|\w\.\w").search
_CAPITALISED = r"(?!I\b)(?:(?:Dr|Mr|Mrs|Ms|St|[A-Z])\.(?= [A-Z])|[A-ZÀ-Þ][A-Za-zÀ-ÿ]*+(?:[-'’&][A-Za-z]++)*+)"
_NAME = re.compile(
    rf"(?<![A-Za-z0-9_'’]){_CAPITALISED}"
    rf"(?: (?:(?:of|the|de|da|do|di|du|la|del|van|von|by|&|of the|and the) )?{_CAPITALISED}){{0,7}}(?![A-Za-z0-9_])"
    r"|(?<=[\"“])[A-Z][^\"“”]{1,50}?(?=[.,]?[\"”])"
)
_NO_NAME = re.compile(
    r"(?:(?:OK|Okay|ID|IDs|AM|PM|UTC|Hey|Hi|Hello|Thanks|Yes|No|Please|Is|Are|Do|Does|Can|How|What|Your|My|A"
    r"|An|In|On|At|For|From|To|And|But|So|If|When|Wow|Oh|Book|Find|Call|Play|Try|Tell|Show|Send|Remember|Confirming"
    r"|Dear|Now|Yep|Yeah|Go|Get|Let['’]s|BTW|FYI|Sure|Well|Also|Then|Maybe|Sorry|Would|Could|Will|Did|About|With|That"
    r"|This|It|We|You|[A-Z][a-z]{3,}ing(?= [A-Z]\w+ [A-Z]))(?: |$))+"
)
_BETWEEN_NAMES_ZH = (
    "请问|知道|推荐|建议|可以|觉得|喜欢|选择|考虑|打算|准备|决定|周边|附近|这家|那家|这个|那个|一家|一个|还有|或者"
    "|以及|名叫"
    "|叫做|就是|已经|预订|参观|入住|看看|例如|比如|位于|景点|提供|包含|出发|今天|明天"
    "|[该选您你我他她它去在是有和的了到从叫吧呢啊吗找个给那这就想要住把离像]"
)
_PLACE_ZH = (
    "[店馆院寺园宫城山湖街厦楼场村庄市省塔陵坛庙府站港岛桥厅居坊轩阁斋校殿峡]|[景游新]区|酒家"
    "|[A-Z]口|公司|大学|中心|胡同|公寓|银行|集团"
)
_NAME_ZH = re.compile(
    rf"《[^》]{{1,40}}》|(?:(?!{_BETWEEN_NAMES_ZH})[{HAN}A-Za-z0-9·]){{1,24}}(?:[(（][^()（）]{{1,20}}[)）]"
    rf"|(?:{_PLACE_ZH})(?=[^{HAN}]|$|{_BETWEEN_NAMES_ZH}|[都也很挺还不怎里吃玩游用]))"
    rf"|(?:(?<=[我他她]叫)|(?<=名叫)|(?<=名字是)|(?<=推荐[您你]去)|(?<=[您你]推荐)"
    rf"|(?<=叫做))(?:(?!{_BETWEEN_NAMES_ZH})[{HAN}]){{2,12}}(?=吧?(?![{HAN}(（\d]))|(?P<skip>{_BETWEEN_NAMES_ZH})"
)
_COMMON_NOUN_ZH = re.compile(
    r"[什么哪些几没不能很型]|^[条座]|^(?:.{0,2}(?:酒店|餐馆|餐厅|饭店|宾馆)|[公商医学酒饭书市广机车大城]?.|.?(?:地铁站"
    r"|博物馆"
    r"|图书馆|商务中心))$"
)


def values_in(sentence: str, *, mentions_calendar: bool) -> tuple[Value, ...]:
    """In order, never overlapping. Without `mentions_calendar`, dates and amounts in words are not looked for."""
    found: list[Value] = []
    if chinese := has_han(sentence):
        found += _names_zh(sentence)
        found = _laid_over(found, _shaped(_VALUE_ZH, sentence), unless_within=True)
    if mentions_calendar or _MAY_HOLD_VALUE(sentence):
        found = _laid_over(_shaped(_VALUE, sentence), found)
    # Among Chinese characters a short run of capitals is a common noun, like AI or SPA.
    names = [name for name in _names(sentence) if not chinese or not name.text.isupper()]
    return tuple(_laid_over(names, found))


def _shaped(pattern: re.Pattern[str], sentence: str) -> list[Value]:
    return [Value(*match.span(), match[0], cast(Shape, match.lastgroup)) for match in pattern.finditer(sentence)]


def _laid_over(under: list[Value], over: list[Value], *, unless_within: bool = False) -> list[Value]:
    """`over`, and what it leaves untouched of `under`. With `unless_within`, a part of a longer value gives way."""
    if not under or not over:
        return under or over
    if unless_within:
        over = [top for top in over if not any(low.start <= top.start and top.end < low.end for low in under)]
    free = [low for low in under if not any(low.start < top.end and top.start < low.end for top in over)]
    return sorted(free + over)


def _names(sentence: str) -> list[Value]:
    names = []
    for match in _NAME.finditer(sentence):
        start, end = match.span()
        # Any word has a capital at the start of a sentence.
        opens = start == 0 or sentence[max(0, start - 2) : start] in (": ", "- ", ". ")
        if (lead := _NO_NAME.match(match[0])) and (
            opens or lead.end() == len(match[0]) or lead[0][:2] in ("AM", "PM", "ID")
        ):
            start, opens = start + lead.end(), False
        text = sentence[start:end]
        is_shouted = " " in text and text.isupper()
        if (
            len(text) > 1
            and not is_shouted
            and sentence[end : end + 1] != ":"
            and (not opens or " " in text or not text[1:].islower())
        ):
            names.append(Value(start, end, text, "name"))
    return names


def _names_zh(sentence: str) -> list[Value]:
    matches = (match for match in _NAME_ZH.finditer(sentence) if not match["skip"])
    return [
        Value(*match.span(), match[0], "name")
        for match in matches
        if match[0][-1] in "》)）" or not _COMMON_NOUN_ZH.search(match[0])
    ]
