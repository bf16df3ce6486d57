import asyncio
from dataclasses import replace

import pytest
from pydantic_ai import Agent, ModelRetry
from pydantic_ai import messages as ai
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

from foldline._pydantic_turns import join, split
from foldline.pydantic_ai import FoldlineHistory
from tests.client.agent_model import order_record
from tests.client.talk import BUDGET, ORDERS, assert_folded, stored, summarize


def lookup(order: int, last: int) -> str:
    """Look an order up."""
    if order == 5:
        raise ModelRetry("Order 5 has no tracking yet.")
    return order_record(order)


@pytest.mark.parametrize("api", [OpenAIChatModel, OpenAIResponsesModel])
def test_a_long_run_then_edits(client, model, id, api):
    llm = api("m", provider=OpenAIProvider(base_url=model.url, api_key="fake"))
    history = FoldlineHistory(client=client, budget=BUDGET, tools=True)
    agent = Agent(llm, system_prompt="Be kind.", instructions="Be brief.", tools=[lookup], capabilities=[history])
    session = client.session(id)

    async def run(prompt, messages):
        saved = ai.ModelMessagesTypeAdapter.validate_json(ai.ModelMessagesTypeAdapter.dump_json(messages))
        result = await agent.run(prompt, message_history=saved, conversation_id=None if messages else id)
        assert stored(session)[-1]["content"] == result.output
        assert [str(model.seen[-1].body).count(text) for text in ("Be kind.", "Be brief.")] == [1, 1]
        return result.all_messages()

    async def talk():
        messages = await run(f"Check orders 1-{ORDERS}", [])
        assert_folded(model, session)
        assert messages[2].parts[0].content == stored(session)[3]["content"] == order_record(1)

        summarize(session)
        messages = await run("Recall ZX0002Q", messages)
        assert "ZX0002Q" in messages[-1].text
        assert "<memory>" in model.seen[-1].text
        assert session.info().epoch.endswith("-0")

        before = stored(session)
        asked = await run("Is it raining?", messages)
        assert (await run(None, asked[:-1]))[-1].text != asked[-1].text
        await run("Is it snowing?", messages)
        assert "raining" not in model.seen[-1].text
        assert stored(session)[:-2] == before

    asyncio.run(talk())


def test_only_the_named_tools_are_offered(client, model, id):
    llm = OpenAIChatModel("m", provider=OpenAIProvider(base_url=model.url, api_key="fake"))
    agent = Agent(llm, capabilities=[FoldlineHistory(id, client=client, tools=["foldline_search"])])
    asyncio.run(agent.run("Hello."))
    assert [tool["function"]["name"] for tool in model.seen[0].body["tools"]] == ["foldline_search"]


IMAGE = ai.BinaryContent(b"\x89PNG", media_type="image/png")


def rounds(count):
    for i in range(count):
        thought = ai.ThinkingPart(f"Order {i} next.", signature=f"sig{i}", provider_name="anthropic")
        yield ai.ModelResponse([thought, ai.ToolCallPart("lookup", {"order": i}, "same-id")], model_name="m")
        yield ai.ModelRequest(
            [ai.ToolReturnPart("lookup", [order_record(i), IMAGE] if i == 0 else order_record(i), "same-id")]
        )


def history(count):
    opening = [ai.SystemPromptPart("Be kind."), ai.UserPromptPart(["What is this?", IMAGE, ai.CachePoint()])]
    passing = ai.SystemPromptPart("Three steps are left.", scope="request")
    messages = [ai.ModelRequest(opening), *rounds(count)]
    messages[4] = replace(
        messages[4], parts=[*messages[4].parts, ai.ToolAvailabilityDeltaPart(tools_added=["pay"]), passing]
    )
    return messages


def served(session, messages, budget):
    pieces = split(messages)
    return join(pieces, session.step([piece.turn for piece in pieces if piece.turn], budget=budget).messages)


def test_a_history_that_fits_goes_on_as_the_same_objects(client, id):
    messages = history(3)
    assert all(a is b for a, b in zip(served(client.session(id), messages, 20_000), messages, strict=True))


def test_a_fold_keeps_the_frameworks_records_and_drops_stale_thinking(client, id):
    messages = history(60)
    folded = served(client.session(id), messages, 3_000)
    parts = [part for message in folded for part in message.parts]
    kinds = [part.part_kind for part in parts]
    assert parts[0] is messages[0].parts[0]
    assert parts[-1] is messages[-1].parts[0]
    assert kinds.count("tool-call") == kinds.count("tool-return") < 60
    assert [kinds.count(kind) for kind in ("thinking", "tool-availability-delta", "system-prompt")] == [0, 1, 1]

    # Workers may publish at any moment, and a new fold makes the newest thinking stale too.
    fold = client.session(id).context().fold
    later = [*messages, *list(rounds(61))[-2:]]
    kept = served(client.session(id), later, 3_000)[-2] is later[-2]
    assert kept or client.session(id).context().fold != fold


def test_a_shortened_call_keeps_the_signature_in_its_provider_details(client, id):
    details = {"thought_signature": "c2ln"}
    call = ai.ToolCallPart("write", {"text": "A long line. " * 900}, "a", provider_name="g", provider_details=details)
    messages = [
        ai.ModelRequest([ai.UserPromptPart("Write it.")]),
        ai.ModelResponse([call]),
        ai.ModelRequest([ai.ToolReturnPart("write", "Done.", "a")]),
    ]
    (shortened,) = served(client.session(id), messages, 800)[-2].parts
    assert (shortened.args != call.args, shortened.provider_details) == (True, details)
