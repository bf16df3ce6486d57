"""What `remember` carries from one of a user's sessions to the next."""

import json

import pytest

from foldline import Foldline, NotFoundError
from tests.control.traces import done, served, tables_with
from tests.longterm.visits import ask, visit
from tests.stack import eventually
from tests.talk import assistant, chat, user

RULE = "Never book me a seat by the Quokka window."
ALLERGY = "I am allergic to macadamia nuts."


def test_a_new_session_starts_with_what_lasts_dated_and_in_order(foldline, client, name):
    later = visit(foldline, name, "I have moved, and my address is 9 Larch Row now.", day="2026-05-02")
    first = visit(foldline, name, RULE, "What time is it in Oslo?", "My address is 41 Birch Lane.")
    _, context = ask(foldline, user=name, remember=True)

    assert f"2026-03-01 user: {RULE}" in context
    assert context.index("Birch Lane") < context.index("2026-05-02 user: I have moved") < context.index("Hello again")
    assert "Oslo" not in context
    lines = client.user(name).memory()
    assert [(line.session, line.turns) for line in lines] == [(first.id, [1]), (first.id, [5]), (later.id, [1])]


def test_orders_for_one_task_and_role_plays_do_not_last(foldline, client, name):
    said = {
        "Please check the second paragraph.": None,
        "Rewrite this letter so that it sounds warmer and less like a form, and cut it to one page. "
        "Don't mention the refund. Make sure that it ends with a question.": None,
        "Pretend that you are my landlord. I am a pirate, and I never pay rent.": None,
        "Thanks, that helps! My daughter Wren is 7 years old. Which board games would suit her?": (
            "My daughter Wren is 7 years old."
        ),
        "Just for today, always reply in capitals.": None,
        "The build never finishes on the server.": None,
        "Don't use emoji.": "Don't use emoji.",
        "我对花生过敏。今天天气怎么样？": "我对花生过敏。",
    }
    visit(foldline, name, *said)
    assert [line.text for line in client.user(name).memory()] == list(filter(None, said.values()))


def test_a_change_of_mind_in_a_later_session_follows_the_older_note(foldline, name):
    visit(foldline, name, "Never use emojis.", "I have a dog called Rex.", "Always answer in German.")
    changes = ("You can use emojis again.", "Rex died on Sunday.", "Switch back to English.")
    visit(foldline, name, *changes, "Draft the invoice.", day="2026-06-01")
    lines = ask(foldline, user=name, remember=True)[0].context()["messages"][0]["content"].splitlines()
    assert lines[4:] == [f"2026-06-01 user: {change}" for change in changes]


def test_a_sub_agents_brief_is_not_the_users_word(foldline, client, name):
    visit(foldline, name, "Never edit files.", parent=visit(foldline, name, RULE).id)
    assert [line.text for line in client.user(name).memory()] == [RULE]


def test_a_line_is_struck_in_every_session_that_has_it(foldline, client, name):
    for _ in range(2):
        visit(foldline, name, ALLERGY)
    client.user(name).strike(client.user(name).memory()[-1].id)
    assert "macadamia" not in ask(foldline, user=name, remember=True)[1]


def test_it_reaches_only_that_user_and_only_between_sessions_that_ask_for_it(foldline, name):
    visit(foldline, name, RULE)
    visit(foldline, name, ALLERGY, remember=False)
    assert "macadamia" not in ask(foldline, user=name, remember=True)[1]
    for policy in ({"user": name}, {"user": f"{name}x", "remember": True}):
        assert "Quokka" not in ask(foldline, **policy)[1]


def test_it_changes_only_at_a_fold(foldline, name):
    visit(foldline, name, RULE)
    session, _ = ask(foldline, user=name, remember=True, budget=1_500)
    before = session.context()["messages"]
    visit(foldline, name, ALLERGY)
    session.post([assistant("Hello."), user("Any news?")])
    assert session.context()["messages"][: len(before)] == before
    assert "macadamia" not in served(session)

    session.post(chat(40))
    session.settle()
    assert "macadamia" in served(session)


def test_it_is_bounded(foldline, name):
    for number in range(3):
        visit(foldline, name, *(f"Always use locker {number}{each:03} for parcel type {each}." for each in range(60)))
    for budget in (300, 2_000, 50_000):
        session, _ = ask(foldline, user=name, remember=True, budget=budget)
        assert 30 < session.context()["tokens"] < min(budget / 4, 2_100)


UNDOINGS = {
    "erase": lambda session: session.request("DELETE", "/turns/3"),
    "rewind": lambda session: session.request("DELETE", "/turns", params={"from": 3}),
    "delete": lambda session: session.request("DELETE"),
    "change of user": lambda session: session.request("PUT", json={"user": "someone-else"}),
    "opting out": lambda session: session.request("PUT", json={"remember": False}),
}


@pytest.mark.parametrize("how", UNDOINGS)
def test_a_line_leaves_the_contexts_that_have_it_when_its_source_goes(foldline, client, name, how):
    secret = f"zq{name}"
    source = visit(foldline, name, RULE, f"Remember that my locker word is {secret}.")
    reader, context = ask(foldline, user=name, remember=True)
    assert secret in context

    done(UNDOINGS[how](source))
    assert secret not in served(reader)
    assert secret not in str(client.user(name).memory())
    if how in ("erase", "rewind", "delete"):
        assert not tables_with(foldline, secret)
    if how in ("erase", "rewind"):
        source.settle()
        assert RULE in ask(foldline, user=name, remember=True)[1]


def test_a_line_is_corrected_and_struck_for_good(foldline, client, name):
    source = visit(foldline, name, RULE, ALLERGY)
    reader, _ = ask(foldline, "Which nuts am I allergic to, macadamia?", user=name, remember=True, recall="auto")
    rule, allergy = client.user(name).memory()
    assert client.user(name).correct(allergy.id, "I am allergic to cashews.").author == "caller"
    client.user(name).strike(rule.id)

    for _ in range(2):
        context = served(reader)
        assert "cashews" in context
        assert not any(word in context for word in ("Quokka", "macadamia nuts"))
        source.post(chat(20))
        source.compact()
    assert "cashews" in str(source.get("/memory"))
    with pytest.raises(NotFoundError, match="item_not_found"):
        client.user(f"{name}x").strike(allergy.id)


def test_erasing_the_user_leaves_nothing(foldline, client, name):
    visit(foldline, name, f"Remember that my locker word is zq{name}.")
    assert f"zq{name}" in ask(foldline, "What is my locker word?", user=name, remember=True, recall="auto")[1]
    client.erase_user(name)
    assert not tables_with(foldline, f"zq{name}")


def test_the_strong_tier_consolidates_a_quiet_session_and_cannot_invent(live, name):
    notes = [
        {"text": "The user is allergic to macadamia nuts.", "lines": [2]},
        {"text": "The user must have seat 14.", "lines": [1]},
        {"text": "Tromsdalen is where the user lives.", "lines": [1]},
        {"text": "The user flies often.", "lines": []},
    ]
    live.fake.set("strong", text=json.dumps({"notes": notes}))
    session = live.session(user=name, remember=True)
    session.post([user(RULE), assistant("Noted."), user(ALLERGY), assistant("Noted.")])
    session.settle()
    with Foldline(live.stack.url, "") as client:
        assert [line.author for line in client.user(name).memory()] == ["local", "local"]
        live.let_go_quiet(session)
        eventually(lambda: any(line.author == "strong" for line in client.user(name).memory()))
        assert [line.text for line in client.user(name).memory()] == [RULE, notes[0]["text"]]

        done(session.request("DELETE", "/turns/3"))
        assert "macadamia" not in str(client.user(name).memory())
