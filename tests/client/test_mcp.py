"""`foldline mcp`, through the official client."""

import asyncio
import json

from mcp import Client, StdioServerParameters

from foldline_cli.stack.parts import FOLDLINE
from tests.client.talk import chat, summarize


def talk_to(foldline, talk, *options):
    async def connect():
        server = StdioServerParameters(command=FOLDLINE[0], args=[*FOLDLINE[1:], "mcp", *options], env=foldline.env)
        async with Client(server) as host:

            async def call(name, *, fails=False, **arguments):
                result = await host.call_tool(name, arguments)
                assert result.is_error == fails, result
                return result.content[0].text

            await talk({tool.name: tool for tool in (await host.list_tools()).tools}, call)

    asyncio.run(connect())


def test_each_call_names_its_session(foldline, client, id):
    session = client.session(id)
    session.post(chat(30))
    summarize(session)

    async def talk(tools, call):
        assert list(tools) == ["search", "expand", "pin", "context"]
        assert all("session" in tool.input_schema["required"] for tool in tools.values())
        seq = json.loads(await call("search", session=id, q="AUR-7004"))["hits"][0]["seq"]
        assert json.loads(await call("expand", session=id, seq=seq))["text"] == chat(30)[9]["content"]
        await call("pin", session=id, text="No stairs.")
        context = await call("context", session=id, budget=600)
        assert all(text in context for text in ("No stairs.", "AUR-7029", "summarized"))

        assert "session id" in await call("search", q="room", fails=True)
        assert "no session" in await call("context", session=f"{id}-missing", fails=True)
        assert "budget" in await call("context", session=id, budget="many", fails=True)
        assert "no tool" in await call("delete", session=id, fails=True)

    talk_to(foldline, talk)
    assert session.stats().reads == 0


def test_one_session_only(foldline, client, id):
    async def talk(tools, call):
        assert "session" not in tools["pin"].input_schema["properties"]
        await call("pin", session=f"{id}-other", text="No stairs.")

    talk_to(foldline, talk, "--session", id)
    assert [pin.text for pin in client.session(id).pins()] == ["No stairs."]
