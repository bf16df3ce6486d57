"""Between rare folds, each context is the one before plus the new turns."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import httpx
import pytest

from tests.context.invariants import check, fates
from tests.stack import Session
from tests.talk import assistant, chat, system, tool_steps, user


def replay(session, history, budget):
    session.put(budget=budget)
    contexts = []
    for end in range(1, len(history) + 1, 2):
        session.post(history[max(0, end - 2) : end])
        session.settle()
        contexts.append(session.context())
        check(history[:end], contexts[-1], budget)
    return contexts


@pytest.mark.parametrize(
    ("history", "budget", "most_folds"),
    [(chat(40), 600, 15), (chat(70), 2000, 6), ([user("Audit every open order."), *tool_steps(24)], 4000, 7)],
    ids=["tiny budget", "chat", "tool loop"],
)
def test_contexts_grow_at_their_end_between_rare_folds(either, history, budget, most_folds):
    contexts = replay(either, history, budget)
    for before, after in pairwise(contexts):
        if before["fold"] == after["fold"]:
            assert after["messages"] == before["messages"] + history[before["last_seq"] : after["last_seq"]]
    assert 2 <= len({context["fold"] for context in contexts}) <= most_folds


def test_what_was_served_at_a_turn_can_be_replayed(session):
    contexts = replay(session, chat(30), 700)
    for context in contexts:
        assert session.context(at=context["last_seq"])["messages"] == context["messages"]


def test_a_look_stores_no_fold(session):
    served = replay(session, chat(30), 700)[-1]
    assert session.context(version=1)["version"] == 1
    assert session.context(version="latest")["version"] == session.get()["version"]
    assert session.context()["messages"] == served["messages"]


def test_a_prompt_that_changes_on_every_step_leaves_the_rest_alone(either):
    history = chat(70)
    either.put(budget=2500)
    either.post([system("It is 09:00."), *history[:120]])
    either.settle()
    before = either.context()["messages"]
    for end in range(122, 130, 2):
        either.post([system(f"It is 09:{end - 100}."), *history[:end]], start=1)
        assert either.context()["messages"] == [system(f"It is 09:{end - 100}."), *before[1:], *history[120:end]]


def test_a_fold_that_omitted_turns_ends_once_a_version_covers_them(start_foldline):
    foldline = start_foldline(workers=0)
    session = foldline.session()
    session.put(budget=800)
    session.post(chat(60))
    behind = session.context()
    assert (fates(behind)[50], behind["lag"]["turns"]) == ("omitted", 120)
    assert "Left out: turns" in behind["messages"][0]["content"]
    foldline.add_worker()
    session.settle()
    assert "omitted" not in fates(session.context()).values()


def test_racing_readers_of_two_processes_agree(no_workers, lagging):
    with (
        httpx.Client(base_url=no_workers.add_api(forked=False).url, trust_env=False, timeout=60) as http,
        ThreadPoolExecutor(6) as pool,
    ):
        readers = [lagging, Session(http, lagging.id)] * 3
        lagging.put(budget=500)
        for seed in range(6):
            readers[seed].post(chat(8, seed))
            if seed % 2:
                readers[seed].request("DELETE", "/turns", params={"from": readers[seed].get()["last_seq"]})
                readers[seed].post([assistant(f"Edit {seed}")])
            first, *others = pool.map(lambda reader: reader.context() | {"lag": None}, readers)
            assert others == [first] * 5
            assert first["messages"][-1] == (assistant(f"Edit {seed}") if seed % 2 else chat(8, seed)[-1])


def test_cache_marks_follow_the_prompt_the_memory_and_the_last_turn(session):
    session.put(budget=800, cache_control=True)
    session.post(chat(40), format="anthropic", system="Be brief.")
    session.settle()
    context = session.context()
    marked = [i for i, message in enumerate(context["messages"]) if "cache_control" in str(message)]
    assert marked == [0, len(context["messages"]) - 1]
    assert context["system"][-1]["cache_control"] == {"type": "ephemeral"}


@pytest.mark.parametrize("budget", [1_500, 9_000, 30_000])
@pytest.mark.parametrize("history", [chat(750), [user("Audit every open order."), *tool_steps(60, 30)]], ids=len)
def test_a_fresh_fold_fills_half_of_any_budget_also_far_above_the_policys(session, history, budget):
    session.put(budget=2_000)
    for at in range(0, len(history), 500):
        session.post(history[at : at + 500])
    session.compact()
    context = session.context(budget=budget)
    assert budget / 2 <= context["tokens"] <= budget < context["full_tokens"]
