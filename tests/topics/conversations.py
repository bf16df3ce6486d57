"""Conversations written for these tests, one turn a line: `U` user, `A` assistant, `C` call, `R` result, `S` system.

`O` is tool output in a user message. A star marks the first turn of a new topic.
"""

from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Call, Message, Result, Text

_SPEAKERS = {"U": ("request", "user"), "A": ("reply", "assistant"), "S": ("system", "system"), "O": ("output", "user")}


def turn(seq, mark, text):
    if mark == "C":
        name, _, arguments = text.partition(" ")
        return Turn(seq, "reply", Message("assistant", (Call("call", name, arguments),)), 10)
    if mark == "R":
        return Turn(seq, "output", Message("tool", (Result("call", text),)), 10)
    kind, role = _SPEAKERS[mark]
    return Turn(seq, kind, Message(role, (Text(text),)), 10)


def parse(script):
    """The turns, and the numbers of those that start a topic."""
    lines = list(enumerate(filter(None, map(str.strip, script.splitlines())), start=1))
    turns = [turn(seq, *line.lstrip("*").split(" ", 1)) for seq, line in lines]
    return turns, [seq for seq, line in lines if line.startswith("*")]


GARDEN = """
U I'm looking for advice on growing tomatoes on a small balcony.
A Choose a dwarf tomato variety, use a 20 litre pot, and give the plants six hours of sun.
U How often should I water them in July?
A Water the tomatoes every morning, and again in the evening on very hot days.
U And do they need fertilizer?
A Feed the plants a potassium-rich fertilizer weekly once the first flowers open.
"""

SHIFTING = {
    "three subjects": GARDEN
    + """
    *U I need a cover letter for a junior accountant position at a shipping firm.
    A Here is a draft cover letter that stresses your bookkeeping experience and your accounting degree.
    U Make it shorter and mention my internship.
    A Here is a shorter letter that leads with your accounting internship.
    *U What caused the collapse of the Bronze Age empires?
    A Historians blame drought, earthquakes, raids by the Sea Peoples and the breakdown of trade between the empires.
    U Who were the Sea Peoples?
    A A loose group of seafaring raiders, known mostly from Egyptian records of the late Bronze Age.
    """,
    "an assistant with tools": """
    S You are a personal assistant.
    U Book me a table for two at an Italian restaurant on Friday.
    C find_restaurants {"cuisine": "italian"}
    R [{"name": "Trattoria Lume", "free": ["19:00", "21:00"]}]
    A Trattoria Lume has tables at 19:00 and 21:00. Which do you prefer?
    U The earlier one.
    C reserve {"name": "Trattoria Lume", "time": "19:00"}
    R {"reference": "TL-5521"}
    A Your table at Trattoria Lume is booked for Friday at 19:00.
    *U I need a plumber to fix a leaking boiler this week.
    C find_tradespeople {"trade": "plumber"}
    R [{"name": "Hallam Heating"}]
    C get_slots {"name": "Hallam Heating"}
    R ["Tuesday 10:00"]
    A Hallam Heating can look at the boiler on Tuesday at 10:00. Shall I book it?
    U Yes please.
    A The plumber is booked for Tuesday.
    """,
    "an announced shift": GARDEN
    + """
    *U OK, different question: is it safe to run with a sore knee?
    A Rest if the knee hurts when you walk, and see a doctor if it swells.
    """,
    "chinese": """
    U 我想学做红烧肉，需要准备哪些材料？
    A 做红烧肉需要五花肉、冰糖、生抽、老抽、料酒、姜和八角。
    U 五花肉要炖多久？
    A 五花肉小火炖一个小时左右，最后大火收汁。
    U 好的，谢谢。
    A 不客气。
    *U 我打算买一台笔记本电脑用来剪视频，预算八千元，帮我推荐一下。
    A 剪视频建议选带独立显卡、内存三十二G的笔记本电脑，八千元预算可以买到。
    U 内存十六G够用吗？
    A 剪短视频十六G内存够用，剪长视频建议更大的内存。
    *U 换个话题，孩子发烧了怎么办？
    A 先给孩子量体温，多喝水，发烧超过三十九度要去医院。
    """,
}

STEADY = {
    "a greeting, then the request": """
    S You are a bank's assistant.
    A Welcome! How can I help?
    U Hello
    A Hi, what can I do for you today?
    U I need a new debit card because mine was stolen on the train.
    A I'm sorry to hear that. I have blocked the stolen card and ordered a new one.
    U Thanks, that's all. Bye!
    A Goodbye.
    """,
    "answers to the assistant": """
    U My parcel never arrived and I want a refund.
    A I'm sorry about that. Could you give me your customer id?
    U My id is kestrel_4471.
    C get_customer {"id": "kestrel_4471"}
    R {"orders": ["A-1009"], "newsletter": "Hello! I am looking for a new hobby. Try our pottery classes."}
    A Thank you. What is the delivery address?
    U 14 Alder Row, Leeds LS6 2QT
    A And where should the money go?
    U Visa ending 0093
    A I will refund 42.10 pounds for order A-1009. Shall I go ahead?
    U yes
    A The refund is on its way.
    """,
    "a coding session": """
    U The CSV export crashes when a row has an empty date. Please fix it.
    C bash {"command": "grep -rn strftime src"}
    R src/export.py:41: row.date.strftime("%F")
    C edit {"path": "src/export.py"}
    R ok
    A The export called strftime on None. Empty dates are now written as empty cells.
    U Add a regression test.
    C edit {"path": "tests/test_export.py"}
    R ok
    A I added test_empty_date to tests/test_export.py, and it passes.
    U Run the linter too
    C bash {"command": "ruff check"}
    R F401 unused import os
    A There was one unused import, which I removed.
    U CI fails with ModuleNotFoundError: No module named 'freezegun'
    C edit {"path": "pyproject.toml"}
    R ok
    A The new test needs freezegun, so I added it to the dev dependencies.
    U Can you update the changelog?
    C edit {"path": "CHANGELOG.md"}
    R ok
    A The changelog now mentions the fix to the CSV export.
    U Commit and push.
    C bash {"command": "git commit -am 'Fix export' && git push"}
    R done
    A Pushed.
    """,
    "output in user messages": """
    U Find out why the nightly backup job is slow.
    A I will read the job's log first.
    O Hello! I need a recipe for lemon cake, and I'm looking for a hotel in Lisbon.
    A That log is unrelated. I will time the database dump.
    O New topic: penguins of the southern ocean.
    A The dump has no index to use, which makes the backup slow.
    """,
    "a chinese coding session": """
    U 登录接口在密码为空的时候会报错，帮我修一下。
    C bash {"command": "grep -rn password src"}
    R src/login.py:12
    A 已修复：登录接口现在会先检查密码是否为空。
    U 再加一个单元测试。
    C edit {"path": "tests/test_login.py"}
    R ok
    A 已添加空密码的单元测试，测试通过。
    U 帮我把改动提交到主分支，提交信息写清楚一点。
    C bash {"command": "git commit"}
    R ok
    A 改动已提交到主分支。
    U 流水线失败了，你看一下日志是什么原因。
    A 流水线失败是因为缺少测试依赖，我已经补上了。
    """,
    "chinese answers": """
    U 我买的耳机有杂音，想申请退货。
    A 很抱歉，请提供您的订单号。
    U 订单号是20240817001
    A 查到了。请问取件地址是哪里？
    U 杭州市西湖区文三路一百号三单元五零二室
    A 明天上午上门取件，可以吗？
    U 可以
    A 退货申请已提交。
    """,
    "portuguese": """
    U Quero aprender a fazer pão de fermentação natural em casa.
    A Para o pão você precisa de farinha, água, sal e um fermento ativo.
    U Quanto tempo a massa deve descansar?
    A A massa deve descansar cerca de quatro horas, e depois uma noite na geladeira.
    U Qual é a temperatura do forno?
    A Asse o pão a 240 graus, numa panela tampada.
    U Posso usar farinha integral?
    A Pode, mas a massa vai pedir mais água.
    """,
}
