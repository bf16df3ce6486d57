"""Middleware for LangChain's agents, which run on LangGraph."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Unpack

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage, messages_from_dict
from langgraph.config import get_config
from langgraph.types import Command

from foldline._adapters import Link, chosen_tools, keeping_the_reply
from foldline._client import AsyncFoldline, Foldline
from foldline._errors import FoldlineError
from foldline.types import Context, Policy

__all__ = ["FoldlineMiddleware"]

_Request = ModelRequest[Any]
_Response = ModelResponse[Any]
_ToolResult = ToolMessage | Command[Any]


class FoldlineMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """Sends the model a context in place of the history. The agent's state keeps every message.

    `session` is an id, or a function that gives one. The default is the run's `thread_id`.
    `tools=True` gives the model the search, expand and pin tools; a list of names gives only those.
    """

    def __init__(
        self,
        session: str | Callable[[], str] | None = None,
        *,
        client: Foldline | AsyncFoldline | None = None,
        tools: bool | Iterable[str] = False,
        **policy: Unpack[Policy],
    ) -> None:
        self._link, self._session, self._policy = Link(client, "langchain"), session or _thread, policy
        self._tools = chosen_tools(tools)
        self._definitions: list[Any] | None = None if self._tools else []

    def wrap_model_call(self, request: _Request, handler: Callable[[_Request], _Response]) -> _Response:
        session, history = self._link.blocking(self._id()), _history(request)
        if self._definitions is None:
            self._definitions = session.tools()
        response = handler(self._with(request, session.step(history, **self._policy)))
        if _is_final(response):
            with keeping_the_reply():
                session.sync([*history, *response.result], **self._policy)
        return response

    async def awrap_model_call(
        self, request: _Request, handler: Callable[[_Request], Awaitable[_Response]]
    ) -> _Response:
        session, history = self._link.awaiting(self._id()), _history(request)
        if self._definitions is None:
            self._definitions = await session.tools()
        response = await handler(self._with(request, await session.step(history, **self._policy)))
        if _is_final(response):
            with keeping_the_reply():
                await session.sync([*history, *response.result], **self._policy)
        return response

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolResult]
    ) -> _ToolResult:
        if not self._is_ours(request):
            return handler(request)
        call = request.tool_call
        result = self._link.blocking(self._id()).run_tool(call["name"], call["args"])
        return ToolMessage(result, name=call["name"], tool_call_id=call["id"])

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolResult]]
    ) -> _ToolResult:
        if not self._is_ours(request):
            return await handler(request)
        call = request.tool_call
        result = await self._link.awaiting(self._id()).run_tool(call["name"], call["args"])
        return ToolMessage(result, name=call["name"], tool_call_id=call["id"])

    def _id(self) -> str:
        return self._session if isinstance(self._session, str) else self._session()

    def _is_ours(self, request: ToolCallRequest) -> bool:
        return request.tool_call["name"] in self._tools

    def _with(self, request: _Request, context: Context) -> _Request:
        messages: list[Any] = messages_from_dict(context.messages)
        if request.system_message and isinstance(messages[0], SystemMessage):
            del messages[0]
        ours = (tool for tool in self._definitions or () if tool["function"]["name"] in self._tools)
        return request.override(messages=messages, tools=[*request.tools, *ours])


def _history(request: _Request) -> list[BaseMessage]:
    return [request.system_message, *request.messages] if request.system_message else [*request.messages]


def _is_final(response: _Response) -> bool:
    return not any(isinstance(message, AIMessage) and message.tool_calls for message in response.result[-1:])


def _thread() -> str:
    settings = get_config().get("configurable", {})
    if settings.get("thread_id") in (None, ""):
        detail = "The run has no thread_id. Give one in its config, or give FoldlineMiddleware a session id."
        raise FoldlineError("no_session", detail)
    # An agent inside another graph shares the thread, but not the history. Its path there is "node:task|node:task".
    # As a node it goes on from run to run. Called by a tool it starts afresh, perhaps beside others of its kind.
    outer = settings.get("checkpoint_ns", "").split("|")[:-1]
    path = (step if step.startswith("tools:") else step.partition(":")[0] for step in outer)
    return ":".join([str(settings["thread_id"]), *path])
