"""The adapter for the OpenAI Agents SDK."""

from collections.abc import Hashable, Iterable
from typing import Any, Unpack, cast

from agents import FunctionTool, SessionABC, Tool, TResponseInputItem
from agents.run import CallModelData, ModelInputData
from agents.tool_context import ToolContext

from foldline._adapters import SessionFactory
from foldline._client import AsyncFoldline, Foldline
from foldline.types import Policy

__all__ = ["FoldlineSession"]


class FoldlineSession(SessionABC):
    """An SDK session that stores the conversation in Foldline, and starts each run from the compressed context.

    The SDK reads a session only once per run. To stay within the budget during a run too, pass `fit` to its `RunConfig`
    as the `call_model_input_filter`.
    """

    def __init__(
        self, session_id: str, *, client: Foldline | AsyncFoldline | None = None, **policy: Unpack[Policy]
    ) -> None:
        self.session_id = session_id
        self._session = SessionFactory(client, "responses").asynchronous(session_id)
        self._policy = policy
        self._configured = False
        # The keys of the items that this run has read or added. `fit` recognizes the session's own history by them.
        self._expected_keys: set[Hashable] = set()

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """Return the compressed context. With a `limit`, return that many of the newest original items instead."""
        last_seq = await self._configure()
        if limit is not None:
            if limit <= 0:
                return []
            return await self._originals(max(1, last_seq - limit + 1), last_seq)
        items = (await self._session.context()).messages
        self._expected_keys = _stable_keys(items)
        return items

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        if not items:
            return
        if not self._configured:
            await self._configure()
        await self._session.post(items)
        self._expected_keys |= _stable_keys(items)

    async def pop_item(self) -> TResponseInputItem | None:
        last_seq = await self._configure()
        if not (newest := await self._originals(last_seq, last_seq)):
            return None
        await self._session.rewind(last_seq, branch=True)
        self._expected_keys -= _stable_keys(newest)
        return newest[0]

    async def clear_session(self) -> None:
        await self._session.delete()
        self._configured, self._expected_keys = False, set()

    async def fit(self, call: CallModelData[Any]) -> ModelInputData:
        """Replace the input of one model call with the compressed context.

        An input that is not this session's history, such as a nested agent's or one that a handoff has filtered, is
        returned unchanged.
        """
        given = call.model_data
        keys = [_item_key(item) for item in given.input]
        if not self._expected_keys.issubset(keys):
            return given
        if not self._configured:
            await self._configure()
        context = await self._session.context()
        newest = [_item_key(item) for item in await self._originals(context.last_seq, context.last_seq)]
        if not newest or newest[0] not in keys:
            return given
        # The SDK stores some items only after the call, such as the input of a streamed run.
        last_stored = max(i for i, key in enumerate(keys) if key == newest[0])
        unstored = given.input[last_stored + 1 :]
        return ModelInputData([*context.messages, *unstored], given.instructions)

    async def tools(self) -> list[Tool]:
        """Return the search, expand and pin tools, bound to this session."""

        async def run(call: ToolContext[Any], arguments: str) -> str:
            return await self._session.run_tool(call.tool_name, arguments)

        return [
            FunctionTool(tool["name"], tool["description"], tool["parameters"], run, strict_json_schema=False)
            for tool in await self._session.tools()
        ]

    async def _configure(self) -> int:
        """Set the policy, creating the session if necessary, and return the number of its last turn."""
        info = await self._session.configure(**self._policy)
        self._configured = True
        return info.last_seq

    async def _originals(self, first: int, last: int) -> list[TResponseInputItem]:
        turns = await self._session.turns(first, last) if last else []
        return [cast(TResponseInputItem, turn.message) for turn in turns]


def _item_key(item: Any) -> tuple[str, Hashable]:
    """Return an item's type and identity, which stay the same when the SDK or Foldline normalizes its other fields."""
    if "role" not in item:
        return item.get("type", ""), item.get("call_id") or item.get("id")
    content = item.get("content") or ""
    if not isinstance(content, str):
        content = "".join(block.get("text", "") for block in content)
    return "message", (item["role"], content)


def _stable_keys(items: Iterable[Any]) -> set[Hashable]:
    """Return the keys of the messages and tool results. The SDK may drop reasoning and unanswered calls."""
    return {
        (kind, identity) for kind, identity in map(_item_key, items) if kind == "message" or kind.endswith("_output")
    }
