"""A seeded conversation of any length, in English or Chinese, with rules, decisions and changes of subject."""

import random
from itertools import count, islice

from tests.models.talk import assistant, user

ROUNDS_A_SUBJECT = 12

_SUBJECTS = {
    "en": {
        "kitchen": ["oven", "worktop", "dishwasher", "sink", "cupboard", "extractor hood"],
        "garden": ["hedge", "greenhouse", "lawn mower", "apple tree", "compost bin", "pond pump"],
        "orchestra": ["cello", "music stand", "timpani", "oboe reed", "conductor podium", "violin bow"],
        "sailing boat": ["mainsail", "rudder", "anchor chain", "life jacket", "compass", "bilge pump"],
    },
    "zh": {
        "厨房": ["烤箱", "台面", "洗碗机", "水槽", "橱柜", "油烟机"],
        "花园": ["篱笆", "温室", "割草机", "苹果树", "堆肥箱", "水泵"],
        "乐团": ["大提琴", "谱架", "定音鼓", "双簧管", "指挥台", "琴弓"],
        "帆船": ["主帆", "船舵", "锚链", "救生衣", "罗盘", "缆绳"],
    },
}
_OPENINGS = {
    "en": (
        "Let's move on to something different. I need help with buying things for the {subject}.",
        "Gladly. Tell me what the {subject} lacks. We can take the items one at a time. There is no hurry at all.",
    ),
    "zh": (
        "我们换个话题吧。请帮我给{subject}添置一些东西。",
        "好的。说说{subject}还缺什么。我们可以一样一样来。不用着急。",
    ),
}
_ROUNDS = {
    "en": [
        (
            "What would a new {item} for the {subject} cost? The old one has lasted {n} months. It looks worn.",
            "A good {item} costs ${price} at the moment. Delivery takes {n} days. Cheaper ones wear out sooner.",
        ),
        (
            "Please order the {item} for the {subject}. That one looks right. Thanks for checking.",
            "The {item} is booked with reference {id}. The shop packs it this week. It travels by road.",
        ),
        (
            "The {item} in the {subject} measures {price} millimetres. It stands by the wall. I measured it myself.",
            "That is a common size for a {item}. Most shops stock it. It leaves us plenty of choice.",
        ),
    ],
    "zh": [
        (
            "{subject}的新{item}要多少钱？旧的用了{n}个月。看起来很旧了。",
            "好的{item}现在卖{price}元。送货要{n}天。便宜的坏得快。",
        ),
        (
            "请给{subject}订购这个{item}。这一款看着合适。谢谢你帮忙查。",
            "{item}已经订好，订单号是{id}。商店本周打包。走陆路运输。",
        ),
        (
            "{subject}里的{item}长{price}毫米。它靠墙放着。是我自己量的。",
            "这是{item}的常见尺寸。多数商店都有货。可以挑的很多。",
        ),
    ],
}
RULES = {"en": "Remember that I never pay by card.", "zh": "请记住，我从来不用信用卡付款。"}
_AGREEMENT = {"en": "Understood. I shall keep to that in what follows.", "zh": "明白了。后面我会照这个办。"}


def errands(rounds, language="en", seed=0):
    return [message for exchange in islice(_exchanges(language, random.Random(seed)), rounds) for message in exchange]


def _exchanges(language, rng):
    subjects = list(_SUBJECTS[language].items())
    for number in count():
        subject, items = subjects[number // ROUNDS_A_SUBJECT % len(subjects)]
        if number == 1:
            said = RULES[language], _AGREEMENT[language]
        else:
            said = rng.choice(_ROUNDS[language]) if number % ROUNDS_A_SUBJECT else _OPENINGS[language]
        values = {"n": rng.randint(2, 40), "price": rng.randint(100, 999), "id": f"QX{rng.randint(10_000, 99_999)}"}
        values |= {"subject": subject, "item": rng.choice(items)}
        yield user(said[0].format(**values)), assistant(said[1].format(**values))
