"""The adapter for Pydantic AI's agents."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Unpack

from pydantic_ai import AgentRunResult, FunctionToolset, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import InstructionPart, ModelRequest
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import AgentToolset

from foldline import _pydantic_turns
from foldline._adapters import SessionFactory, chosen_tools, log_sync_failure
from foldline._client import AsyncFoldline, Foldline
from foldline._session import AsyncSession
from foldline.types import Policy

__all__ = ["FoldlineHistory"]


class FoldlineHistory(AbstractCapability[Any]):
    """A capability that sends the model a compressed context instead of the history, which `all_messages()` keeps.

    `session` is a session id, or a function that takes the run's context and returns one. It defaults to the run's
    `conversation_id`. `tools=True` offers the model the search, expand and pin tools, and a list of tool names offers
    only those.
    """

    def __init__(
        self,
        session: str | Callable[[RunContext[Any]], str] | None = None,
        *,
        client: Foldline | AsyncFoldline | None = None,
        tools: bool | Iterable[str] = False,
        **policy: Unpack[Policy],
    ) -> None:
        self._sessions = SessionFactory(client, "openai")
        self._id = session
        self._policy = policy
        self._tools = chosen_tools(tools)

    @classmethod
    def get_serialization_name(cls) -> str | None:
        # This capability cannot be written in an agent spec, because a spec cannot hold a client or a function.
        return None

    # A `process_history` hook would not do: its result replaces the run's history, so the originals would be lost.
    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        pieces = _pydantic_turns.split(request_context.messages)
        instructions = InstructionPart.join(request_context.model_request_parameters.instruction_parts or ())
        history = [piece.turn for piece in pieces if piece.turn]
        context = await self._session(ctx).step(history, system=instructions, **self._policy)
        return replace(request_context, messages=_pydantic_turns.join(pieces, context.messages))

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        messages = result.all_messages()
        history = [piece.turn for piece in _pydantic_turns.split(messages) if piece.turn]
        requests = (message for message in reversed(messages) if isinstance(message, ModelRequest))
        latest_instructions = next((request.instructions for request in requests if request.instructions), None)
        with log_sync_failure():
            await self._session(ctx).sync(history, system=latest_instructions, **self._policy)
        return result

    def get_toolset(self) -> AgentToolset[Any] | None:
        if not self._tools:
            return None
        toolset: FunctionToolset[Any] | None = None

        async def fetch(ctx: RunContext[Any]) -> FunctionToolset[Any]:
            nonlocal toolset
            if toolset is None:
                functions = (tool["function"] for tool in await self._session(ctx).tools())
                toolset = FunctionToolset([self._tool(f) for f in functions if f["name"] in self._tools])
            return toolset

        return fetch

    def _tool(self, function: dict[str, Any]) -> Tool[Any]:
        name = function["name"]
        run = functools.partial(self._run_tool, name)
        return Tool.from_schema(run, name, function["description"], function["parameters"], takes_ctx=True)

    async def _run_tool(self, name: str, ctx: RunContext[Any], /, **arguments: Any) -> str:
        return await self._session(ctx).run_tool(name, arguments)

    def _session(self, ctx: RunContext[Any]) -> AsyncSession:
        if callable(self._id):
            return self._sessions.asynchronous(self._id(ctx))
        return self._sessions.asynchronous(self._id or ctx.conversation_id or "")
