"""Foldline's tools as an MCP server."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from foldline import AsyncFoldline, AsyncSession, FoldlineError
from foldline._tools import ERROR_PREFIX
from foldline_cli.terminal.contexts import as_text
from foldline_core.search.tools import tool_definitions

PREFIX = "foldline_"
"""A host puts the server's name before each tool's by itself."""

CONTEXT = {
    "name": "context",
    "description": "Read the whole conversation within a token budget: a summary with turn numbers, then the newest "
    "turns. Use it to pick up where a conversation left off.",
    "input_schema": {
        "type": "object",
        "properties": {
            "budget": {"type": "integer", "minimum": 1, "description": "The most tokens to give."},
            "query": {"type": "string", "description": "Also recall the old turns that bear on this."},
        },
        "required": [],
    },
}
SESSION = {"session": {"type": "string", "description": "The id of the conversation's session."}}


async def serve(only: str | None) -> None:
    """With `only`, no call can reach another session."""
    tools = {tool.name: tool for tool in (_tool(d, only is None) for d in [*tool_definitions("anthropic"), CONTEXT])}
    client = AsyncFoldline()
    fixed = None if only is None else client.session(only)

    async def list_tools(
        _: ServerRequestContext[Any], __: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(tools.values()))

    async def call_tool(_: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        arguments = call.arguments or {}
        if call.name not in tools:
            text = f"{ERROR_PREFIX}There is no tool {call.name!r}. The tools are {', '.join(tools)}."
        else:
            try:
                text = await _run(fixed or client.session(str(arguments.get("session") or "")), call.name, arguments)
            except FoldlineError as error:
                text = ERROR_PREFIX + error.detail
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=text.startswith(ERROR_PREFIX))

    server = Server("foldline", version=version("foldline"), on_list_tools=list_tools, on_call_tool=call_tool)
    async with client, stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def _tool(definition: Mapping[str, Any], names_session: bool) -> types.Tool:
    name, schema = definition["name"].removeprefix(PREFIX), definition["input_schema"]
    if names_session:
        schema = schema | {"properties": SESSION | schema["properties"], "required": [*SESSION, *schema["required"]]}
    hints = types.ToolAnnotations(read_only_hint=name != "pin", idempotent_hint=True, open_world_hint=False)
    return types.Tool(name=name, description=definition["description"], input_schema=schema, annotations=hints)


async def _run(session: AsyncSession, name: str, arguments: Mapping[str, Any]) -> str:
    if name != "context":
        return await session.run_tool(PREFIX + name, arguments)
    # Asking for a version only looks: it leaves the agent's own fold, and the session's figures, alone.
    return as_text(
        await session.context(budget=arguments.get("budget"), query=arguments.get("query"), version="latest")
    )
