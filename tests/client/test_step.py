"""Whatever happens to a history, a step makes the session equal to it."""

import asyncio
import logging
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldline import AsyncFoldline, ConflictError, Foldline, FoldlineError
from tests.client.agent_model import order_record
from tests.client.talk import chat, reply, stored, summarize, system, user


def test_a_step_posts_only_what_is_new_in_two_requests(relay, relayed, id):
    session, history = relayed.session(id), [system("Be brief."), *chat(3)]
    assert session.step(history, budget=900).messages == history
    relay.posted()
    history.append(user("And breakfast?"))
    context = session.step(history, budget=900)
    assert [request.method for request in relay.requests] == ["POST", "GET"]
    assert relay.posted() == [history[-1:]]
    assert (context.messages, context.budget, session.info().policy["budget"]) == (history, 900, 900)


def test_an_edit_made_in_place_is_noticed_and_leaves_no_trace(client, id):
    session, history = client.session(id), chat(30)
    session.step(history, budget=600)
    summarize(session)
    assert "AUR-7020" in str(session.search("AUR-7020"))
    history[10]["content"] = "Cancel the rest."
    del history[11:]
    context = session.step(history, budget=600)
    assert stored(session) == history
    assert "AUR-7020" not in f"{context} {session.search('AUR-7020')} {session.summaries()}"


CHANGES = st.tuples(
    st.sampled_from(["add", "add", "pop", "edit", "remove", "prompt", "restart", "delete"]),
    st.integers(0, 7),
    st.integers(0, 1),
)


@settings(max_examples=15)
@given(changes=st.lists(CHANGES, min_size=4, max_size=10))
def test_any_changes_from_two_processes(foldline, changes):
    id, prompt, turns = uuid.uuid4().hex, [system("Prompt.")] * (len(changes) % 3), chat(2)
    clients = [Foldline(foldline.url, ""), Foldline(foldline.url, "")]
    for number, (change, where, who) in enumerate(changes):
        at = where % len(turns)
        if change == "add":
            turns = [*turns, (user, reply)[len(turns) % 2](f"Turn {number}.")]
        elif change == "pop":
            turns = turns[: at + 1]
        elif change == "edit":
            turns = [*turns[:at], turns[at] | {"content": f"Edit {where % 2}."}, *turns[at + 1 :]]
        elif change == "remove":
            turns = turns[:at] + turns[at + 1 :] or turns
        elif change == "prompt":
            prompt = [system(f"Day {number}.")] * (where % 3)
        elif change == "restart":
            clients[who].close()
            clients[who] = Foldline(foldline.url, "")
        else:
            clients[1 - who].session(id).delete()
        session = clients[who].session(id)
        assert session.step(prompt + turns).messages == prompt + turns
        assert [message for message in stored(session) if message["role"] != "system"] == turns
    for each in clients:
        each.close()


def test_an_edit_by_another_process_that_kept_the_length(foldline, client, id):
    history = chat(3)
    client.session(id).step(history)
    with Foldline(foldline.url, "") as other:
        other.session(id).step([history[0], reply("Another branch."), *history[2:]])
    history.append(user("Go on."))
    assert client.session(id).step(history).messages == history


def test_a_new_prompt_or_a_fresh_process_rewinds_nothing(foldline, client, id):
    session = client.session(id)
    epoch = session.step([system("It is Monday."), *chat(2)]).epoch
    for prompt in ([system("It is Tuesday."), system("Be kind.")], [], [system("It is Friday.")]):
        with Foldline(foldline.url, "") as fresh:
            for each in (session, fresh.session(id)):
                context = each.step(prompt + chat(3))
                assert (context.messages, context.epoch, context.last_seq) == (prompt + chat(3), epoch, 7)


def test_a_long_history_goes_in_batches_and_an_error_names_its_place(relay, relayed, id):
    session = relayed.session(id)
    history = [system("Hi."), *(user(str(i)) for i in range(1_010))]
    with pytest.raises(FoldlineError, match=r"messages\[1011\]\.role") as caught:
        session.step([*history, {"role": "robot", "content": "?"}])
    assert (caught.value.code, caught.value.extra["index"]) == ("invalid_message", 1_011)
    assert [len(batch) for batch in relay.posted()] == [1, 1_000, 11]
    assert session.step(history).last_seq == 1_011
    assert stored(session) == history
    session.delete()


def test_a_bad_history_takes_nothing_back(client, id):
    session = client.session(id)
    session.step(chat(3))
    for bad in ([], [user("Edited."), {"role": "robot"}], [user("Edited."), user(object())], user("One."), "Hello"):
        with pytest.raises(FoldlineError):
            session.step(bad)
    assert stored(session) == chat(3)


@pytest.mark.parametrize("shorter", [chat(1), [user("Something else.")]])
def test_rewinding_can_be_refused(client, id, shorter):
    session = client.session(id)
    session.step(chat(3))
    with pytest.raises(ConflictError, match="history_differs"):
        session.step(shorter, rewind=False)
    assert stored(session) == chat(3)


def test_losing_every_turn_is_warned_of(client, id, caplog):
    client.session(id).step(chat(3))
    client.session(id).step([user("Only the newest message.")])
    assert [r.levelno for r in caplog.records if r.name == "foldline"] == [logging.WARNING]


def tool_loop(calls):
    history = [user("Check my orders.")]
    for i in range(calls):
        call = {"id": f"c{i}", "type": "function", "function": {"name": "lookup", "arguments": "{}"}}
        history += [reply(None) | {"tool_calls": [call]}]
        history += [{"role": "tool", "tool_call_id": f"c{i}", "content": order_record(i) * 8}]
    return history


@pytest.mark.parametrize("history", [chat(40), tool_loop(1)], ids=["memory", "digest"])
def test_a_context_is_refused_as_the_history(client, id, history):
    session = client.session(id)
    context = session.step(history, budget=600)
    with pytest.raises(ConflictError, match="context_as_history"):
        session.step([*context.messages, user("Go on.")], budget=600)
    assert stored(session) == history


def test_a_writer_between_the_post_and_the_read(client, relay, relayed, id):
    relayed.session(id).step(chat(1))
    relay.faults = [None, lambda: client.session(id).post([user("From elsewhere.")])]
    assert relayed.session(id).step(chat(2)).messages == chat(2)


def test_one_async_client_serves_many_tasks_and_loops(foldline, id):
    client = AsyncFoldline(foldline.url, "")

    async def steps(rounds):
        return await asyncio.gather(*(client.session(f"{id}-{i % 3}").step(chat(rounds)) for i in range(6)))

    for rounds in (1, 3, 2):
        assert [context.messages for context in asyncio.run(steps(rounds))] == [chat(rounds)] * 6
