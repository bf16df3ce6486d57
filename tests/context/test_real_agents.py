"""Histories that providers refuse, or that overflow, unless they are handled."""

import json

import pytest

from foldline_core.language.tokens import counter
from tests.context.invariants import check, fates
from tests.formats import provider_rules
from tests.memory.talks import small_talk
from tests.talk import assistant, calls, chat, result, rows, system, tool_steps, user


def read(session, history, budget, format="openai", **policy):
    session.put(budget=budget, **policy)
    session.post(history, format=format)
    session.settle()
    context = session.context()
    check(history, context, budget, format)
    return context


def test_a_history_that_fits_is_served_unchanged(either):
    history = [system("Be brief."), *chat(30), *tool_steps(3)]
    context = read(either, history, 8000)
    assert json.dumps(context["messages"]) == json.dumps(history)
    assert context["version"] == 0


def test_fifty_parallel_results_stay_with_their_calls(either):
    ids = [f"c{i}" for i in range(50)]
    history = [*chat(20), user("Check them all."), calls(*ids), *(result(id, rows(20)) for id in ids)]
    assert [m["tool_call_id"] for m in read(either, history, 2500)["messages"] if m["role"] == "tool"] == ids


def test_a_call_that_waits_for_its_result_is_pending_and_never_folded(either):
    context = read(either, [*chat(40), user("Look up both."), calls("a", "b"), result("a", "found")], 400)
    assert context["pending_calls"] == ["b"]
    assert context["messages"][-2:] == [calls("a", "b"), result("a", "found")]
    either.post([result("b", "found too")])
    assert either.context()["pending_calls"] == []


def test_a_missing_result_is_filled_in_and_a_late_one_is_data(either):
    messages = read(either, [user("Go."), calls("a"), user("Never mind."), result("a", "late 42")], 8000)["messages"]
    assert messages[2] == result("a", "[no result recorded]")
    assert messages[-1]["role"] == "user"
    assert "late 42" in messages[-1]["content"]


def test_one_request_outlives_hundreds_of_tool_steps(either):
    request = user("Find why order ORD-7 was billed twice.")
    assert request in read(either, [system("Be careful."), request, *tool_steps(300)], 1500)["messages"]


def test_tool_output_in_a_user_message_is_digested_and_is_not_the_request(either):
    history = [user("Fix the flaky test in tests/test_pay.py.")]
    for step in range(12):
        listing = "\n".join(f"src/pay/module_{step}_{i}.py:{i}: def charge_{i}(card):" for i in range(120))
        history += [
            assistant("```bash\ngrep -rn charge src\n```"),
            user(f"<returncode>0</returncode>\n<output>\n{listing}\n</output>"),
        ]
    context = read(either, history, 1200)
    assert history[0] in context["messages"]
    assert fates(context)[len(history)] == "digested"


def test_a_result_that_fits_is_whole_while_it_is_the_newest(either):
    history = [*chat(40), user("List the orders."), calls("a"), result("a", rows(50))]
    assert read(either, history, 2000)["messages"][-1] == history[-1]


def test_a_superseded_result_goes_first(lagging):
    def step(id, page):
        return [calls(id, page=page), result(id, rows(20, page))]

    history = [user("Watch the orders."), *step("a", 1), *step("b", 2), *step("c", 2)]
    whole = read(lagging, history, 8000)["tokens"]
    context = lagging.context(budget=whole - 20)
    sizes = {m["tool_call_id"]: len(m["content"]) for m in context["messages"] if m["role"] == "tool"}
    assert sizes["b"] < sizes["a"] <= sizes["c"]


def test_a_finished_chain_of_calls_shrinks_to_one_line(lagging):
    history = [
        user("Total the orders."),
        *tool_steps(12, size=1),
        assistant("They total $4,210."),
        user("Refund half."),
    ]
    text = json.dumps(read(lagging, history, 300)["messages"])
    assert "turns 2-25 shortened: the assistant called lookup" in text
    assert "They total $4,210." in text


def test_the_memory_is_a_labelled_user_message_with_the_goal_and_no_greeting(either):
    goal = "Please plan my trip to Tbilisi for under $900."
    history = [system("Be brief."), user("Hi!"), assistant("Hello."), user(goal), assistant("Gladly."), *small_talk(50)]
    _, memory, following, *_ = read(either, history, 700)["messages"]
    assert memory["role"] == "user"
    assert memory["content"].startswith("<memory>")
    assert memory["content"].splitlines()[2] == f"[4] user: {goal}" or following == user(goal)


def test_a_later_system_message_stays(either):
    rule = system("From now on, quote prices in euros.")
    assert rule in read(either, [*chat(3), rule, *chat(60)], 900)["messages"]


def test_the_newest_rounds_stay_verbatim(session):
    history = chat(100)
    assert read(session, history, 3000)["messages"][-10:] == history[-10:]


def test_signed_thinking_from_before_a_fold_is_dropped_and_later_thinking_is_untouched(either):
    def thought(n):
        thinking = {"type": "thinking", "thinking": f"Plan {n}", "signature": f"sig{n}"}
        return assistant([thinking, {"type": "text", "text": f"Answer {n} is about the ferry to Lisbon. " * 4}])

    history = [message for n in range(40) for message in (user(f"What about day {n}?"), thought(n))]
    assert "signature" not in json.dumps(read(either, [*history, user("And then?")], 1500, "anthropic")["messages"])
    either.post([thought(99), user("Go on.")], format="anthropic")
    assert either.context()["messages"][-2] == thought(99)


@pytest.mark.parametrize("text", [" " * 1_000_000, "word " * 400_000], ids=["spaces", "words"])
def test_a_huge_message_is_clipped_and_kept(either, text):
    history = [user("Read this."), assistant("Send it."), user(f"Start.{text}End.")]
    newest = read(either, history, 1000)["messages"][-1]["content"]
    assert newest.startswith("Start.")
    assert newest.endswith("End.")
    assert either.get("/turns", **{"from": 3})["turns"][0]["message"] == history[-1]


def test_an_image_has_a_bounded_cost(either):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "QUJD" * 200_000}}
    history = [user([{"type": "text", "text": "What is this?"}, image])]
    context = read(either, history, 8000)
    assert context["messages"] == history
    assert 50 < context["tokens"] < 5000


def test_a_budget_too_small_names_the_least_that_works(either):
    history = [system("Follow the rules. " * 60), *chat(20)]
    either.put(reserve=30, margin=0.2)
    either.post(history)
    problem = either.request("GET", "/context", params={"budget": 100}).json()
    assert problem["code"] == "budget_too_small"
    assert either.request("GET", "/context", params={"budget": problem["min_budget"] - 1}).status_code == 422
    check(history, either.context(budget=problem["min_budget"]), problem["min_budget"])


def test_reserve_margin_and_tokenizer_narrow_the_room(either):
    either.post([user("请把订单改到周五，记住不要打电话给我。" * 3), assistant("好的，已经改好了。")] * 40)
    either.put(budget=1000, reserve=400, margin=0.5, tokenizer="cl100k_base")
    messages = either.context()["messages"]
    assert 150 < provider_rules.tokens("openai", messages, count=counter("cl100k_base")) <= 400
