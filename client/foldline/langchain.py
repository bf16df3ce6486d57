"""The adapter for LangChain's agents, which run on LangGraph."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Unpack

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage, messages_from_dict
from langgraph.config import get_config
from langgraph.types import Command

from foldline._adapters import SessionFactory, chosen_tools, log_sync_failure
from foldline._client import AsyncFoldline, Foldline
from foldline._errors import FoldlineError
from foldline.types import Context, Policy

__all__ = ["FoldlineMiddleware"]

_Request = ModelRequest[Any]
_Response = ModelResponse[Any]
_ToolResult = ToolMessage | Command[Any]


class FoldlineMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """Middleware that sends the model a compressed context instead of the history, which the agent's state keeps.

    `session` is a session id, or a function that returns one. It defaults to the run's `thread_id`. `tools=True` offers
    the model the search, expand and pin tools, and a list of tool names offers only those.
    """

    def __init__(
        self,
        session: str | Callable[[], str] | None = None,
        *,
        client: Foldline | AsyncFoldline | None = None,
        tools: bool | Iterable[str] = False,
        **policy: Unpack[Policy],
    ) -> None:
        self._sessions = SessionFactory(client, "langchain")
        self._session = session or _session_id_from_thread
        self._policy = policy
        self._tools = chosen_tools(tools)
        # None means that the tools' definitions have yet to be fetched from the server.
        self._definitions: list[Any] | None = None if self._tools else []

    def wrap_model_call(self, request: _Request, handler: Callable[[_Request], _Response]) -> _Response:
        session, history = self._sessions.blocking(self._session_id()), _history(request)
        if self._definitions is None:
            self._definitions = session.tools()
        policy = self._policy_for(session.id)
        response = handler(self._with_context(request, session.step(history, **policy)))
        if _is_final(response):
            with log_sync_failure():
                session.sync([*history, *response.result], **policy)
        return response

    async def awrap_model_call(
        self, request: _Request, handler: Callable[[_Request], Awaitable[_Response]]
    ) -> _Response:
        session, history = self._sessions.asynchronous(self._session_id()), _history(request)
        if self._definitions is None:
            self._definitions = await session.tools()
        policy = self._policy_for(session.id)
        response = await handler(self._with_context(request, await session.step(history, **policy)))
        if _is_final(response):
            with log_sync_failure():
                await session.sync([*history, *response.result], **policy)
        return response

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolResult]
    ) -> _ToolResult:
        if not self._is_foldline_tool(request):
            return handler(request)
        call = request.tool_call
        result = self._sessions.blocking(self._session_id()).run_tool(call["name"], call["args"])
        return ToolMessage(result, name=call["name"], tool_call_id=call["id"])

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolResult]]
    ) -> _ToolResult:
        if not self._is_foldline_tool(request):
            return await handler(request)
        call = request.tool_call
        result = await self._sessions.asynchronous(self._session_id()).run_tool(call["name"], call["args"])
        return ToolMessage(result, name=call["name"], tool_call_id=call["id"])

    def _session_id(self) -> str:
        return self._session if isinstance(self._session, str) else self._session()

    def _policy_for(self, session_id: str) -> Policy:
        """Return the policy, which links a nested agent's session to that of its thread."""
        if self._session is not _session_id_from_thread:
            return self._policy
        thread = str(get_config()["configurable"]["thread_id"])
        return self._policy if session_id == thread else Policy(parent=thread) | self._policy

    def _is_foldline_tool(self, request: ToolCallRequest) -> bool:
        return request.tool_call["name"] in self._tools

    def _with_context(self, request: _Request, context: Context) -> _Request:
        """Return the request with the context as its messages, and with the chosen Foldline tools added."""
        messages: list[Any] = messages_from_dict(context.messages)
        # LangChain prepends the request's system message itself, so it would otherwise be sent twice.
        if request.system_message and isinstance(messages[0], SystemMessage):
            del messages[0]
        offered = (tool for tool in self._definitions or () if tool["function"]["name"] in self._tools)
        return request.override(messages=messages, tools=[*request.tools, *offered])


def _history(request: _Request) -> list[BaseMessage]:
    return [request.system_message, *request.messages] if request.system_message else [*request.messages]


def _is_final(response: _Response) -> bool:
    """Return whether the response ends the run, so that no later step would store it."""
    return not any(isinstance(message, AIMessage) and message.tool_calls for message in response.result[-1:])


def _session_id_from_thread() -> str:
    """Return the default session id: the run's `thread_id`, extended with the path to a nested agent."""
    settings = get_config().get("configurable", {})
    if settings.get("thread_id") in (None, ""):
        detail = "The run has no thread_id. Give one in its config, or give FoldlineMiddleware a session id."
        raise FoldlineError("no_session", detail)
    # An agent nested in another graph shares its thread but has its own history, so it needs its own session.
    # `checkpoint_ns` is the path to it, as "node:task|node:task", where each task id is unique to one execution.
    parts = [str(settings["thread_id"])]
    for level in settings.get("checkpoint_ns", "").split("|")[:-1]:
        if level.startswith("tools:"):
            # An agent that a tool calls starts afresh each time, and several may run at once, so keep the task id.
            parts.append(level)
        else:
            # An agent that is a node continues its history from one run to the next, so drop the task id.
            parts.append(level.partition(":")[0])
    return ":".join(parts)
