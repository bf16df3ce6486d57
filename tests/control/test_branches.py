"""What is taken back can be restored."""

import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldline import Foldline
from foldline_core.limits import BRANCHES_PER_SESSION
from tests.control.traces import copy_by_export, done, served, tables_with
from tests.stack import eventually
from tests.talk import assistant, chat, system, user


def take_back(session, first):
    done(session.request("DELETE", "/turns", params={"from": first, "branch": True}))


def branches(session):
    return session.get("/branches")["branches"]


def restore(session, branch):
    return done(session.request("POST", f"/branches/{branch['id']}/restore"))


def messages(session):
    return [turn["message"] for turn in session.get("/turns")["turns"]]


@pytest.fixture
def client(foldline):
    with Foldline(foldline.url, "") as client:
        yield client


def test_a_fresh_history_under_an_old_id_loses_nothing(foldline, client, session):
    stepper, history = client.session(session.id), [system("Be brief."), *chat(60)]
    for end in (41, 81, 121):
        stepper.step(history[:end], budget=900, audit_rounds=2)
        stepper.pin(f"Pinned at turn {end}.")
        session.compact()
    stepper.correct(stepper.memory()[3].id, "A corrected line.")
    paths = ("/turns", "/pins", "/memory", "/topics", "/entities", "/summaries", "/audits")
    before = [session.get(path) for path in paths], served(session, version="latest")

    stepper.step([system("Be kind."), user("Hello again.")])
    assert (len(messages(session)), stepper.pins(), stepper.memory()) == (2, [], [])
    (branch,) = stepper.branches()
    assert (branch.first_seq, branch.last_seq, branch.pins, branch.opening) == (2, 121, 3, history[1]["content"])
    assert (branch.expires_at - branch.created_at).days == 7
    assert [each["id"] for each in foldline.http.get("/v1/sessions", params={"q": branch.id}).json()["sessions"]] == []

    assert stepper.restore(branch.id).last_seq == 121
    session.settle()
    assert ([session.get(path) for path in paths], served(session, version="latest")) == before
    assert stepper.search(history[2]["content"]).hits[0].seq == 3
    assert [each.opening for each in stepper.branches()] == ["Hello again."]
    assert stepper.step([*history, *chat(10, seed=1)]).last_seq == 141
    assert session.compact()["through_seq"] > 121


CHANGES = st.tuples(st.sampled_from(["add", "add", "take back", "restore", "compact", "rebuild"]), st.integers(0, 99))


@settings(max_examples=12)
@given(changes=st.lists(CHANGES, min_size=6, max_size=12))
def test_every_branch_restores_the_history_and_the_pins_that_it_was_taken_from(foldline, changes):
    session, history, kept = foldline.session(), [], {}
    session.put(keep_rounds=1, audit_rounds=1)

    def remember_new_branches(possible_histories):
        return {branch["id"]: kept.get(branch["id"], possible_histories) for branch in branches(session)}

    for step, (change, number) in enumerate([("add", 0), ("add", 1), ("compact", 0), ("take back", 5), *changes]):
        if change == "add":
            history = [*history, user(f"Step {step}.", pin=True), *chat(3, seed=step)[1:]]
            session.post(history, start=1)
        elif change == "take back" and history:
            take_back(session, number % len(history) + 1)
            kept, history = remember_new_branches([history]), history[: number % len(history)]
        elif change == "restore" and kept:
            chosen = list(kept)[number % len(kept)]
            restore(session, {"id": chosen})
            # A restore makes branches of the history that it replaces, and of the ends of those that it rests on.
            replaced, history = history, messages(session)
            assert history in kept[chosen]
            kept = remember_new_branches([replaced, *(each for possible in kept.values() for each in possible)])
        elif change == "compact":
            session.compact()
        elif change == "rebuild":
            done(session.request("POST", "/rebuild"))
        pinned = [pin["text"] for pin in session.get("/pins")["pins"] if pin["origin"] == "caller"]
        assert pinned == [message["content"] for message in history if message.get("pin")]
    state = session.compact()
    assert (state["last_error"], state["indexed_through"]) == (None, len(history))
    # An import checks that the versions form one chain, and that nothing names a missing turn.
    assert copy_by_export(foldline, session).get()["through_seq"] == state["through_seq"]


def test_a_branch_whose_earlier_turns_were_taken_back_too_is_restored_with_them(session):
    session.post(chat(10))
    take_back(session, 15)
    session.post([user("Another way.")])
    take_back(session, 1)
    session.post([user("A fresh start.")])
    restore(session, branches(session)[-1])
    assert messages(session) == chat(10)
    assert [(each["first_seq"], each["opening"]) for each in branches(session)] == [
        (15, "Another way."),
        (1, "A fresh start."),
    ]


def test_an_explicit_rewind_is_final_and_takes_the_branches_that_rest_on_its_turns(foldline, session):
    word = uuid.uuid4().hex
    session.post([*chat(3), user(word)])
    take_back(session, 7)
    done(session.request("DELETE", "/turns", params={"from": 4}))
    assert (branches(session), tables_with(foldline, word)) == ([], set())


def test_regenerated_replies_do_not_push_out_a_long_history(session):
    session.post(chat(30))
    take_back(session, 2)
    for attempt in range(BRANCHES_PER_SESSION + 3):
        session.post([assistant(f"Attempt {attempt}.")])
        take_back(session, 2)
    kept = branches(session)
    assert (len(kept), kept[0]["opening"], kept[-1]["last_seq"]) == (BRANCHES_PER_SESSION, f"Attempt {attempt}.", 60)


@pytest.mark.parametrize("what", ["branch", "session"])
def test_a_branch_can_be_deleted_and_goes_with_its_session(foldline, session, what):
    word = uuid.uuid4().hex
    session.post([*chat(2), user(word)])
    take_back(session, 5)
    take_back(session, 2)
    newest = branches(session)[0]["id"]
    done(session.request("DELETE", f"/branches/{newest}" if what == "branch" else ""))
    assert tables_with(foldline, word) == set()
    assert session.request("POST", f"/branches/{newest}/restore").json()["code"] == f"{what}_not_found"


def test_a_branch_expires(start_foldline):
    stack = start_foldline(FOLDLINE_BRANCH_DAYS=1e-9)
    session = stack.session()
    session.post([user("Hello."), assistant("Xylophone.")])
    take_back(session, 2)
    eventually(lambda: not tables_with(stack, "Xylophone"))
    assert (branches(session), messages(session)) == ([], [user("Hello.")])


def test_a_pin_that_was_set_since_is_not_overwritten_by_a_restored_one(session):
    session.post(chat(3))
    session.request("POST", "/pins", json={"key": "dose", "text": "10 mg"})
    session.request("DELETE", "/turns", params={"from": 3, "branch": True})
    session.request("POST", "/pins", json={"key": "dose", "text": "20 mg"})
    session.request("POST", f"/branches/{session.get('/branches')['branches'][0]['id']}/restore")
    assert [pin["text"] for pin in session.get("/pins")["pins"] if pin["key"] == "dose"] == ["20 mg"]
