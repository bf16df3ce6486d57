"""Which session the proxy puts a request in, and what becomes of turns that a request no longer has."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.proxy.conftest import stored
from tests.talk import assistant, calls, chat, result, system, tool_steps, user

PROMPT = system("You are a coding agent in a terminal.")
TITLE = [system("Write a short title."), user("Title this: fix the invoices")]


def work(steps, task="Fix the invoices."):
    return [PROMPT, user(task), *tool_steps(steps)]


def branches(session):
    return session.get("/branches")["branches"]


@pytest.fixture(params=["x-foldline-session", "thread-id", "x-session-id", "x-claude-code-session-id"])
def named(request):
    return {request.param: uuid.uuid4().hex}


def test_a_session_has_the_clients_id_and_a_retry_stores_nothing(proxy, named):
    session = proxy.walk(work(12), named)
    before = proxy.forwarded.data
    assert session.id in named.values()
    assert proxy.send(work(12), named).headers["x-foldline-outcome"] == "folded"
    assert (stored(session), branches(session), proxy.forwarded.data) == (work(12), [], before)


def test_what_a_regeneration_or_a_compaction_takes_back_can_be_restored(proxy, named):
    session = proxy.walk(work(4), named)
    proxy.send(work(2), named)
    compacted = [PROMPT, user("Summary: four pages were read."), assistant("Understood."), user("Go on.")]
    proxy.send(compacted, named)
    assert stored(session) == compacted
    assert session.request("POST", f"/branches/{branches(session)[-1]['id']}/restore").is_success
    assert stored(session) == work(4)


@pytest.mark.parametrize("first", [True, False], ids=["before the first step", "after it"])
def test_a_request_for_a_title_takes_nothing_back(proxy, named, first):
    if first:
        proxy.send(TITLE, named, tools=False)
    session = proxy.walk(work(3), named)
    for side in (TITLE, [TITLE[0], *work(3)[1:], user("Sum it up.")]):
        assert proxy.send(side, named, tools=False).headers["x-foldline-outcome"] == "side"
        assert proxy.forwarded.history == side
    assert (stored(session), branches(session)) == (work(3), [])


@pytest.mark.parametrize(
    "header",
    [{"x-codex-turn-metadata": '{"request_kind": "compaction"}'}, {"x-claude-code-request-class": "auxiliary"}],
)
def test_a_request_that_says_it_is_no_step_goes_on_whole(proxy, named, header):
    session, history = proxy.walk(work(12), named), [*work(12), user("Summarize the conversation.")]
    proxy.send(history, named | header)
    assert (proxy.forwarded.history, stored(session)) == (history, work(12))


@pytest.mark.parametrize(
    ("parent", "child"),
    [
        ({"thread-id": "p"}, {"thread-id": "c", "x-codex-parent-thread-id": "p"}),
        ({"x-session-id": "p"}, {"x-session-id": "c", "x-parent-session-id": "p"}),
        ({"x-claude-code-session-id": "p"}, {"x-claude-code-session-id": "p", "x-claude-code-agent-id": "c"}),
        (
            {"x-foldline-session": "mine"},
            {"x-foldline-session": "mine", "thread-id": "c", "x-codex-parent-thread-id": "p"},
        ),
    ],
)
def test_a_sub_agent_gets_a_session_of_its_own_that_names_its_parent(proxy, parent, child):
    person = {"x-foldline-user": uuid.uuid4().hex}
    main, task = proxy.walk(work(4), parent | person), [*work(3), user("Look only at page 9.")]
    sub = proxy.session(task, child | person)
    assert (stored(main), stored(sub)) == (work(4), task)
    assert (sub.get()["policy"]["parent"], sub.get()["policy"]["user"]) == (main.id, person["x-foldline-user"])


@pytest.mark.parametrize("headers", [{}, {"x-session-id": "same"}], ids=["by prefix", "by id"])
def test_callers_with_different_upstream_keys_never_share_a_session(proxy, headers):
    assert proxy.walk(work(3), headers).id != proxy.walk(work(3), headers | {"Authorization": "Bearer other"}).id


def test_a_clients_id_does_not_take_over_a_session_of_the_api(proxy):
    own = proxy.stack.session()
    own.post(chat(2))
    assert proxy.session(work(1), {"x-session-id": own.id}).id != own.id
    assert stored(own) == chat(2)


@pytest.mark.parametrize("shared", [0, 1, 8])
def test_conversations_that_start_alike_and_run_at_once_never_share_memory(proxy, shared):
    def run(code):
        history = [*work(shared), calls("secret"), result("secret", f"The vault code is {code}.")]
        for step in tool_steps(24)[16:]:
            history.append(step)
            if step["role"] == "tool":
                session = proxy.session(history, {"x-run": code})
        return session, history

    proxy.walk(work(shared))
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(run, ("VC-1111", "VC-2222")))
    assert [stored(session) for session, _ in runs] == [history for _, history in runs]
    for request in proxy.upstream.requests:
        other = {"VC-1111": b"VC-2222", "VC-2222": b"VC-1111"}.get(request.headers.get("x-run"))
        assert not other or other not in request.data


@pytest.mark.parametrize("headers", [{}, {"x-session-id": "masking"}], ids=["by prefix", "by id"])
def test_masked_results_moved_marks_and_a_new_date_change_nothing(proxy, headers):
    session, history = proxy.walk(work(12), headers), work(13)
    history[0] = system(f"{PROMPT['content']} Today is Friday.")
    history[1] = user([{"type": "text", "text": history[1]["content"], "cache_control": {"type": "ephemeral"}}])
    history[3:20:2] = [message | {"content": "[masked]"} for message in history[3:20:2]]
    assert proxy.session(history, headers).id == session.id
    assert (stored(session), branches(session)) == (work(13), [])
    assert proxy.forwarded.history[0] == history[0]
    assert proxy.forwarded.data.count(b"cache_control") == 1


def test_an_unnamed_chat_keeps_its_session_through_an_edit_and_forks_at_an_older_one(proxy):
    history = chat(6)[:-1]
    session = proxy.walk(history, tools=False)
    edited = [*history[:-1], user("No, make that Oslo.")]
    assert proxy.session(edited, tools=False).id == session.id
    assert [branch["first_seq"] for branch in branches(session)] == [len(history)]
    earlier = [*history[:6], user("Start again from here.")]
    assert (stored(proxy.session(earlier, tools=False)), stored(session)) == (earlier, edited)


def test_an_erased_turn_and_a_pin_reach_the_provider_as_the_api_serves_them(proxy, named):
    history = [PROMPT, user("My key is zq-88-hunter."), assistant("Noted."), user("Go on.")]
    session = proxy.walk(history, named)
    session.request("DELETE", "/turns/2")
    session.request("POST", "/pins", json={"text": "Never deploy on Friday."})
    proxy.send([*history, assistant("Done."), user("Thanks.")], named)
    assert b"Never deploy on Friday." in proxy.forwarded.data
    assert "hunter" not in proxy.forwarded.data.decode() + json.dumps(stored(session))
    assert branches(session) == []


def test_two_api_processes_follow_one_conversation(proxy):
    other, history = proxy.stack.add_api(), work(12)
    ids = set()
    for step, end in enumerate(range(2, len(history) + 1, 2)):
        url = f"{(other.url, proxy.stack.url)[step % 2]}/proxy/openai/v1/chat/completions"
        ids.add(
            proxy.stack.http.post(url, json={"messages": history[:end], "tools": [{}]}).headers["x-foldline-session"]
        )
    (id,) = ids
    assert stored(proxy.stack.session(id)) == history


def test_a_short_result_is_not_taken_for_a_mask_of_another_conversations_long_one(proxy):
    def run(account):
        history = [PROMPT, user("Show my account."), calls("a"), result("a", account)]
        return [*history, calls("b"), result("b", "ok"), calls("c"), result("c", "ok")]

    alice, bob = run("Alice has a long statement. " * 20), run("Bob has none.")
    assert [stored(proxy.walk(history)) for history in (alice[:-2], bob)] == [alice[:-2], bob]


@pytest.mark.parametrize(
    "change",
    [
        {5: result("c1", "[redacted]")},
        {4: calls("fixed", page=1), 5: result("fixed", "The password is hunter2.")},
        {4: calls("c1", page=1) | {"reasoning_details": [{"type": "reasoning.text", "signature": "new"}]}},
    ],
    ids=["a result", "an id", "a signature"],
)
def test_what_a_client_repairs_in_its_history_is_an_edit(proxy, named, change):
    history = work(4)
    history[5] = result("c1", "The password is hunter2.")
    session = proxy.walk(history, named)
    repaired = [change.get(index, message) for index, message in enumerate(history)]
    proxy.send(repaired, named)
    assert stored(session) == repaired


def test_a_request_for_a_title_takes_nothing_back_from_a_chat_with_no_tools(proxy, named):
    history = chat(5)[:-1]
    session = proxy.walk(history, named, tools=False)
    for side in (TITLE[1:], [TITLE[0], *history[:2], user("Title this.")]):
        assert proxy.send(side, named, tools=False).headers["x-foldline-outcome"] == "side"
    assert stored(session) == history


def test_an_unnamed_agent_that_ends_each_request_with_a_passing_note_settles_in_one_session(proxy):
    ids = [proxy.session([*work(step), user(f"<state>step {step}</state>")]).id for step in range(12)]
    assert len(set(ids[5:])) == 1
