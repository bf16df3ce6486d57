"""Folds a script, written as in tests/topics/conversations.py, the way the fold job does on the local tier."""

from msgspec.structs import replace

from foldline_core.memory.render import render_memory
from foldline_core.memory.snapshot import Memory
from foldline_core.policy import Policy
from foldline_core.profiles import find_profile
from foldline_core.tokens import counter
from foldline_worker import local
from foldline_worker.brief import Brief
from tests.topics.conversations import parse

BRIEF = Brief(Policy(), find_profile("general"))
SMALL = Brief(Policy(budget=1_000), find_profile("general"))


def turns_of(script, user="", assistant=""):
    names = {"request": user, "reply": assistant}
    return [replace(t, message=replace(t.message, name=names.get(t.kind, ""))) for t in parse(script)[0]]


def step(memory, turns, brief=BRIEF):
    memory, _ = local.learn(memory, turns, brief)
    return replace(memory, working=local.summarize(memory.working, turns, memory, brief))


def fold(script, brief=BRIEF, *, chunk=1_000):
    turns = turns_of(script) if isinstance(script, str) else script
    memory = Memory()
    for at in range(0, len(turns), chunk):
        memory = local.bound(step(memory, turns[at : at + chunk], brief), brief)
    return memory


def text(memory, allowance=None, **options):
    return render_memory(memory, allowance, counter(), **options)


def pins(script, **options):
    return [pin.text for pin in fold(script, **options).pins]


def facts(script):
    return [(fact.owner, fact.label, fact.value) for fact in fold(script).facts]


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
