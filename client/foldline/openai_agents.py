"""A session for the OpenAI Agents SDK."""

from collections.abc import Hashable, Iterable
from typing import Any, Unpack, cast

from agents import FunctionTool, SessionABC, Tool, TResponseInputItem
from agents.run import CallModelData, ModelInputData
from agents.tool_context import ToolContext

from foldline._adapters import Link
from foldline._client import AsyncFoldline, Foldline
from foldline.types import Policy

__all__ = ["FoldlineSession"]


class FoldlineSession(SessionABC):
    """Keeps a conversation in Foldline, and starts each run from its context.

    The SDK reads a session once a run. To stay within the budget during a run too, give `fit` to its `RunConfig` as
    the `call_model_input_filter`.
    """

    def __init__(
        self, session_id: str, *, client: Foldline | AsyncFoldline | None = None, **policy: Unpack[Policy]
    ) -> None:
        self.session_id = session_id
        self._session, self._policy = Link(client, "responses").awaiting(session_id), policy
        self._configured = False
        self._in_run: set[Hashable] = set()

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The context; or with a `limit`, that many of the newest items as they were added."""
        last_seq = await self._open()
        if limit is not None:
            return await self._originals(max(1, last_seq - limit + 1), last_seq) if limit > 0 else []
        items = (await self._session.context()).messages
        self._in_run = _landmarks(items)
        return items

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        if not items:
            return
        if not self._configured:
            await self._open()
        await self._session.post(items)
        self._in_run |= _landmarks(items)

    async def pop_item(self) -> TResponseInputItem | None:
        last_seq = await self._open()
        if not (newest := await self._originals(last_seq, last_seq)):
            return None
        await self._session.rewind(last_seq)
        self._in_run -= _landmarks(newest)
        return newest[0]

    async def clear_session(self) -> None:
        await self._session.delete()
        self._configured, self._in_run = False, set()

    async def fit(self, call: CallModelData[Any]) -> ModelInputData:
        """The context in place of the run's input.

        An input that is not the session's history passes as it is: a nested agent's, or one that a handoff filtered.
        """
        given = call.model_data
        keys = [_key(item) for item in given.input]
        if not self._in_run.issubset(keys):
            return given
        if not self._configured:
            await self._open()
        context = await self._session.context()
        newest = [_key(item) for item in await self._originals(context.last_seq, context.last_seq)]
        if not newest or newest[0] not in keys:
            return given
        # The SDK stores some items only after the call, such as the input of a streamed run.
        unstored = given.input[len(keys) - keys[::-1].index(newest[0]) :]
        return ModelInputData([*context.messages, *unstored], given.instructions)

    async def tools(self) -> list[Tool]:
        """The search, expand and pin tools, on this session."""

        async def run(call: ToolContext[Any], arguments: str) -> str:
            return await self._session.run_tool(call.tool_name, arguments)

        return [
            FunctionTool(tool["name"], tool["description"], tool["parameters"], run, strict_json_schema=False)
            for tool in await self._session.tools()
        ]

    async def _open(self) -> int:
        """Creates the session if need be, and gives its last turn's number."""
        info = await self._session.configure(**self._policy)
        self._configured = True
        return info.last_seq

    async def _originals(self, first: int, last: int) -> list[TResponseInputItem]:
        turns = await self._session.turns(first, last) if last else []
        return [cast(TResponseInputItem, turn.message) for turn in turns]


def _key(item: Any) -> tuple[str, Hashable]:
    """What stays the same while the SDK and Foldline tidy an item's other fields."""
    if "role" not in item:
        return item.get("type", ""), item.get("call_id") or item.get("id")
    content = item.get("content") or ""
    return "message", (
        item["role"],
        content if isinstance(content, str) else "".join(b.get("text", "") for b in content),
    )


def _landmarks(items: Iterable[Any]) -> set[Hashable]:
    """Messages and results. The SDK itself drops reasoning and unanswered calls from an input."""
    return {key for key in map(_key, items) if key[0] == "message" or key[0].endswith("_output")}
