import asyncio

import pytest
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage, RemoveMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from foldline import FoldlineError
from foldline.langchain import FoldlineMiddleware
from tests.client.agent_model import order_record
from tests.client.talk import BUDGET, ORDERS, assert_folded, chat, stored, summarize, user


@tool(response_format="content_and_artifact")
def lookup(order: int, last: int):
    """Look an order up."""
    return order_record(order), b"\xff"


@pytest.fixture
def build(client, model):
    def build(*, session=None, checkpointer=None, own_tools=(lookup,), **options):
        llm = ChatOpenAI(model="m", base_url=model.url, api_key="fake", max_retries=0)
        middleware = FoldlineMiddleware(session, client=client, budget=BUDGET, **options)
        return create_agent(
            llm, own_tools, system_prompt="Be brief.", middleware=[middleware], checkpointer=checkpointer
        )

    return build


def contents(session):
    return [message["data"]["content"] for message in stored(session)[1:]]


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_a_long_run_then_edits(build, client, model, id, mode):
    agent, session = build(checkpointer=InMemorySaver(), tools=True), client.session(id)
    thread = {"configurable": {"thread_id": id}}

    def run(*messages, config=thread):
        given = {"messages": list(messages)} if messages else None
        state = agent.invoke(given, config) if mode == "sync" else asyncio.run(agent.ainvoke(given, config))
        assert contents(session) == [message.content for message in state["messages"]]
        assert model.seen[-1].text.count("Be brief.") == 1
        return state["messages"]

    messages = run(user(f"Check orders 1-{ORDERS}"))
    assert_folded(model, session)
    assert messages[2].content == order_record(1)

    summarize(session)
    assert "ZX0002Q" in run(user("Recall ZX0002Q"))[-1].content
    assert "<memory>" in model.seen[-1].text

    *_, question, answer = run(user("Is it raining?"))
    before_answer = next(state for state in agent.get_state_history(thread) if state.next == ("model",))
    again = run(config=before_answer.config)[-1]
    assert again.content != answer.content

    run(RemoveMessage(again.id), HumanMessage("Is it snowing?", id=question.id))
    assert "snowing" in model.seen[-1].text
    assert "raining" not in model.seen[-1].text


def test_a_history_rebuilt_for_each_run_is_no_edit(build, client, id):
    agent, session = build(session=id), client.session(id)
    answer = agent.invoke({"messages": [*chat(30), user("Thanks.")]})["messages"][-1]
    posted_at = session.turns(2, 2)[0].posted_at
    agent.invoke({"messages": [*chat(30), user("Thanks."), ("ai", answer.content), user("Bye.")]})
    assert session.turns(2, 2)[0].posted_at == posted_at


def test_an_agent_called_by_a_tool_has_a_session_of_its_own(build, client, id):
    inner = build()

    @tool("lookup")
    def delegate(order: int, last: int):
        """Ask another agent."""
        return inner.invoke({"messages": [user("Any news?")]})["messages"][-1].content

    outer, session = build(own_tools=[delegate], checkpointer=InMemorySaver(), user=id), client.session(id)
    outer.invoke({"messages": [user("Check orders 1-1")]}, {"configurable": {"thread_id": id}})
    assert session.info().epoch.endswith("-0")
    assert "Any news?" in contents(client.session(client.sessions(after=id, limit=1)[0].id))


def test_only_the_named_tools_are_offered_and_run(build, model, id):
    state = build(session=id, tools=["foldline_expand"]).invoke({"messages": [user("Recall my seat")]})
    assert [tool["function"]["name"] for tool in model.seen[0].body["tools"]] == ["lookup", "foldline_expand"]
    assert "foldline_search is not a valid tool" in state["messages"][2].content
    with pytest.raises(FoldlineError, match="'search' is not a Foldline tool"):
        build(tools=["search"])


def test_a_run_needs_a_thread_or_a_session(build):
    with pytest.raises(FoldlineError, match="thread_id"):
        build().invoke({"messages": [user("Hello.")]})
