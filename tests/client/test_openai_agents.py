import asyncio

import openai
import pytest
from agents import Agent, OpenAIResponsesModel, RunConfig, Runner, RunState, function_tool
from agents.run import CallModelData, ModelInputData

from foldline.openai_agents import FoldlineSession
from tests.client.agent_model import order_record
from tests.client.talk import BUDGET, ORDERS, assert_folded, chat, reply, stored, summarize, user


def lookup(order: int, last: int) -> str:
    """Look an order up."""
    return order_record(order)


def build(model, *tools):
    llm = OpenAIResponsesModel("m", openai.AsyncOpenAI(base_url=model.url, api_key="fake", max_retries=0))
    return Agent(name="Clerk", instructions="Be brief.", model=llm, tools=list(tools))


def config(session):
    return RunConfig(call_model_input_filter=session.fit, tracing_disabled=True)


@pytest.mark.parametrize("streamed", [False, True])
def test_a_long_run_then_edits(client, model, id, streamed):
    remote = client.session(id)

    async def run(agent, given):
        session = FoldlineSession(id, client=client, budget=BUDGET)
        options = {"session": session, "run_config": config(session), "max_turns": 20}
        if not streamed:
            return await Runner.run(agent, given, **options)
        result = Runner.run_streamed(agent, given, **options)
        async for _ in result.stream_events():
            pass
        return result

    async def talk():
        session = FoldlineSession(id, client=client)
        agent = build(model, function_tool(lookup), *await session.tools())
        await run(agent, f"Check orders 1-{ORDERS}")
        assert_folded(model, remote)
        assert stored(remote)[3]["output"] == order_record(1)
        assert len(stored(remote)) == 1 + 3 * ORDERS + 2

        summarize(remote)
        assert "ZX0002Q" in (await run(agent, "Recall ZX0002Q")).final_output
        assert "<memory>" in model.seen[-1].text

        before = stored(remote)
        answer = (await run(agent, "Is it raining?")).final_output
        newest = await session.get_items(limit=3)
        assert [await session.pop_item() for _ in range(2)] == newest[:0:-1]
        assert (await run(agent, [])).final_output != answer
        assert model.seen[-1].messages[-1] == user("Is it raining?")

        assert [await session.pop_item() for _ in range(3)][-1] == user("Is it raining?")
        await run(agent, "Is it snowing?")
        assert "raining" not in model.seen[-1].text
        assert stored(remote)[:-2] == [*before, user("Is it snowing?")]

    asyncio.run(talk())


def test_a_run_resumed_elsewhere_after_an_approval(client, model, id):
    async def needs_approval(_context, arguments, _call):
        return arguments["order"] == 3

    async def talk():
        agent = build(model, function_tool(lookup, needs_approval=needs_approval))
        session = FoldlineSession(id, client=client, budget=BUDGET)
        request = f"Check orders 1-{ORDERS}"
        paused = await Runner.run(agent, request, session=session, run_config=config(session), max_turns=20)
        state = await RunState.from_string(agent, paused.to_state().to_string())
        state.approve(state.get_interruptions()[0])
        session = FoldlineSession(id, client=client, budget=BUDGET)
        await Runner.run(agent, state, session=session, run_config=config(session))

    asyncio.run(talk())
    assert_folded(model, client.session(id))


def test_an_input_that_is_not_the_history_passes(client, id):
    async def fitted(items):
        return (await session.fit(CallModelData(ModelInputData(items, None), None, None))).input

    async def talk():
        await session.add_items(chat(60))
        for foreign in ([user("A nested agent's task.")], chat(60)[-2:]):
            assert await fitted(foreign) == foreign
        fit = await fitted([*chat(60), user("Not stored yet.")])
        assert len(fit) < 60
        assert fit[-3:] == [*chat(60)[-2:], user("Not stored yet.")]

    session = FoldlineSession(id, client=client, budget=BUDGET)
    asyncio.run(talk())


def test_an_empty_or_cleared_session(client, id):
    async def talk():
        session = FoldlineSession(id, client=client, budget=BUDGET)
        for _ in range(2):
            assert [await session.pop_item(), await session.get_items(), await session.get_items(5)] == [None, [], []]
            await session.clear_session()
            await session.add_items([reply("Hello.")])
            assert (await session.get_items(0), await session.get_items(5)) == ([], [reply("Hello.")])
            assert client.session(id).info().policy["budget"] == BUDGET
            await session.clear_session()

    asyncio.run(talk())
