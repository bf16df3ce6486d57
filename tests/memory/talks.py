"""Folds a talk the way the fold job does on the local tier.

A talk is a list of messages to post, or a script written as in tests/topics/conversations.py.
"""

import json

from msgspec.structs import replace

from foldline_core.language.tokens import counter
from foldline_core.memory.render import Renderer, whole_text
from foldline_core.memory.snapshot import Memory
from foldline_core.messages.intake import accept, opens_group
from foldline_core.messages.turns import Turn
from foldline_core.policy import Policy
from foldline_core.profiles import find_profile
from foldline_worker.summarizers.archives import bound
from foldline_worker.summarizers.brief import Brief
from foldline_worker.summarizers.quoting import quote
from tests.talk import assistant, calls, result, user
from tests.topics.conversations import parse

BRIEF = Brief(Policy(), find_profile("general"))
SMALL = Brief(Policy(budget=1_000), find_profile("general"))


def turns_of(talk, format="openai"):
    if isinstance(talk, str):
        return [replace(turn, opens=turn.kind != "output") for turn in parse(talk)[0]]
    if isinstance(talk[0], Turn):
        return talk
    turns, ending = [], ""
    for seq, posted in enumerate(accept(talk, format), 1):
        opens = opens_group(ending, posted.message, posted.kind)
        turns.append(Turn(seq, posted.kind, posted.message, 10, posted.created_at, opens=opens))
        ending = posted.ending
    return turns


def fold(talk, brief=BRIEF, *, chunk=1_000):
    """In steps of `chunk` turns, or a few more so as not to split a group."""
    memory, waiting = Memory(), []
    for turn in turns_of(talk):
        if turn.opens and len(waiting) >= chunk:
            memory, waiting = bound(quote(memory, waiting, brief)[0], brief), []
        waiting.append(turn)
    return bound(quote(memory, waiting, brief)[0], brief)


def facts_of(talk):
    return quote(Memory(), turns_of(talk), BRIEF)[1]


def text(memory, allowance=None):
    return whole_text(memory) if allowance is None else Renderer(memory, counter()).render(allowance).text


def pins(talk, **options):
    return [pin.text for pin in fold(talk, **options).pins]


def said(*requests, **fields):
    """Each request with a bare acknowledgement."""
    return [message for request in requests for message in (user(request, **fields), assistant("Noted."))]


def step(tool, answer, **arguments):
    return calls("c", name=tool, **arguments), result("c", answer if isinstance(answer, str) else json.dumps(answer))


_SUBJECTS = ("volcano", "sonnet", "glacier", "sourdough", "eclipse", "origami", "lichen", "compass", "tundra", "fugue")
_ASPECTS = ("history", "purpose", "structure", "colour", "origin", "shape", "chemistry", "appeal", "variety")


def small_talk(rounds):
    """One-off questions, which are the first to go when room is short."""
    messages = []
    for n in range(rounds):
        subject, aspect = _SUBJECTS[n % len(_SUBJECTS)], _ASPECTS[n % len(_ASPECTS)]
        answer = f"Opinions on the {aspect} of a {subject} vary widely. Most reference books give a fair overview."
        messages += [user(f"What is known about the {aspect} of a {subject}?"), assistant(answer)]
    return messages


TRIP = """
U Hello!
A Hello! How can I help?
U I need to book a flight to Lisbon for the conference.
A When would you like to travel?
U Remember that I am allergic to peanuts. My budget is $900.
A Flight TP1351 leaves on March 4th and costs $640. Shall I book TP1351?
U Yes, please.
A Your flight is booked, reference QX7R2B.
U I prefer an aisle seat near the front. I still need to renew my passport.
A Noted, and I have saved that for your next booking.
U Actually, my budget is $1,200.
A Understood.
"""

TRIP_ZH = """
U 你好！
A 你好，有什么可以帮您？
U 帮我订一张去上海的机票。
A 请问哪天出发？
U 记住，我对花生过敏。我的预算是900元。
A 航班CA1234在3月4日起飞，票价是640元。确认预订CA1234吗？
U 好的。
A 已经预订成功，订单号是QX7R2B。
U 我喜欢靠过道的座位。我还没有办签证手续。
A 明白了。
U 我的预算改成1200元。
A 明白了。
"""
