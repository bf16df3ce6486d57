"""The client's handle on one session, with a method for each of the session's routes."""

import copy
import logging
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any, BinaryIO, Unpack

from foldline import _posting, _tools
from foldline._errors import FoldlineError
from foldline._messages import encode, encode_messages
from foldline._operations import Asynchronous, Blocking, HasTransport, operation
from foldline._pages import fetch_all
from foldline._step import Step
from foldline._transport import Transport, path_segment
from foldline.types import (
    Audit,
    Branch,
    Context,
    Diff,
    Entities,
    ErasedTurn,
    Excerpt,
    Format,
    Hits,
    MemoryItem,
    Pin,
    Policy,
    Receipt,
    Role,
    SessionInfo,
    Stats,
    Summary,
    Topic,
    Turn,
    Version,
)

log = logging.getLogger("foldline")


class _Session(HasTransport):
    """The methods that `Session` and `AsyncSession` share."""

    def __init__(self, transport: Transport, id: str, format: Format | None) -> None:
        self._transport, self._path = transport, f"/v1/sessions/{path_segment('The session id', id)}"
        self.id, self.format = id, format

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.id!r})"

    @operation
    async def step(
        self,
        history: Iterable[object],
        *,
        system: str | Sequence[object] | None = None,
        query: str | None = None,
        rewind: bool = True,
        **policy: Unpack[Policy],
    ) -> Context:
        """Store the agent's full `history`, and return the context to send to the model in its place.

        Only new messages are posted. If the history was edited or shortened, the session is rewound to match it, and
        what that takes back is kept as a branch; with `rewind=False` it raises ConflictError instead. `query` also
        recalls old turns that are relevant to it. `policy` fields are set on the session, as by `configure`.
        """
        return await self._new_step(history, system=system, rewind=rewind, policy=policy).context(query)

    @operation
    async def sync(
        self,
        history: Iterable[object],
        *,
        system: str | Sequence[object] | None = None,
        rewind: bool = True,
        **policy: Unpack[Policy],
    ) -> SessionInfo:
        """Store the full `history` as `step` does, without reading a context. Use it for the last reply of a run."""
        return await self._new_step(history, system=system, rewind=rewind, policy=policy).info()

    @operation
    async def post(
        self,
        messages: Iterable[object],
        *,
        system: str | Sequence[object] | None = None,
        start: int | None = None,
        idempotency_key: str | None = None,
    ) -> Receipt:
        """Append messages to the session, and return the turn numbers that they got.

        `start` is the turn number of the first message; turns that are already stored are then compared and not added
        again. A long list is sent in batches. If a batch after the first fails, the error's `extra["posted"]` says how
        many messages were stored.
        """
        format, encoded, _ = encode_messages(messages, self.format)
        return await _posting.post(
            self._transport, self._path, encoded, format, start=start, system=system, idempotency_key=idempotency_key
        )

    @operation
    async def context(
        self,
        *,
        budget: int | None = None,
        query: str | None = None,
        version: Version | None = None,
        at: int | None = None,
    ) -> Context:
        """Return the conversation, compressed to fit a token budget.

        `query` also recalls old turns that are relevant to it. `version` and `at` preview the context with that version
        of the memory or as of that turn, without affecting what the agent is served.
        """
        params = {"budget": budget, "format": self.format, "query": query, "version": version, "at": at}
        return await self._transport.get(Context, f"{self._path}/context", params)

    @operation
    async def turns(self, first: int = 1, last: int | None = None) -> list[Turn]:
        """Return the original turns from `first` to `last`, inclusive."""
        params = {"from": first, "to": last}
        return await fetch_all(self._transport, Turn, f"{self._path}/turns", params, field="turns", cursor="from")

    @operation
    async def rewind(self, first: int, *, branch: bool = False) -> SessionInfo:
        """Delete the turns from `first` on, and all that was derived from them. It is final unless `branch` is set."""
        answer = await self._transport.call("DELETE", f"{self._path}/turns", {"from": first, "branch": branch or None})
        return self._transport.convert(SessionInfo, answer)

    @operation
    async def erase(self, seq: int) -> ErasedTurn:
        """Erase one turn's content everywhere, for good. Posting the same history again does not restore it."""
        return self._transport.convert(ErasedTurn, await self._transport.call("DELETE", f"{self._path}/turns/{seq:d}"))

    @operation
    async def branches(self) -> list[Branch]:
        """Return what was taken back and can still be restored, newest first."""
        answer = await self._transport.call("GET", f"{self._path}/branches")
        return self._transport.convert(list[Branch], answer.get("branches"))

    @operation
    async def restore(self, branch: str) -> SessionInfo:
        """Bring back the branch with this id. The turns that had taken its place become a new branch."""
        answer = await self._post_without_retry(f"{self._branch_path(branch)}/restore")
        return self._transport.convert(SessionInfo, answer)

    @operation
    async def delete_branch(self, branch: str) -> None:
        """Delete the branch with this id before it expires, and any branches that go on from its turns."""
        await self._transport.call("DELETE", self._branch_path(branch))

    @operation
    async def fork(self, id: str, *, through: int | None = None) -> SessionInfo:
        """Copy the session into a new one with this `id`, optionally only up to and including turn `through`."""
        body = encode({"id": id, "through": through})
        answer = await self._transport.call("POST", f"{self._path}/fork", body=body, repeatable=False)
        return self._transport.convert(SessionInfo, answer)

    @operation
    async def info(self, *, wait: float = 0) -> SessionInfo:
        """Return the session's state, after waiting up to `wait` seconds for its background work to finish."""
        return await self._transport.get(SessionInfo, self._path, {"wait": wait or None}, wait=wait)

    @operation
    async def configure(self, **policy: Unpack[Policy]) -> SessionInfo:
        """Create the session, or change these fields of its policy."""
        return self._transport.convert(SessionInfo, await self._transport.call("PUT", self._path, body=encode(policy)))

    @operation
    async def delete(self) -> None:
        """Delete the session and all of its data."""
        await self._transport.call("DELETE", self._path)

    @operation
    async def compact(self) -> SessionInfo:
        """Ask the workers to summarize as much as they can now. Use `info(wait=...)` to wait for them."""
        return self._transport.convert(SessionInfo, await self._transport.call("POST", f"{self._path}/compact"))

    @operation
    async def search(
        self,
        query: str,
        *,
        limit: int | None = None,
        role: Role | list[Role] | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
        first: int | None = None,
        last: int | None = None,
    ) -> Hits:
        """Return the turns that best match the query, whether or not they have been summarized."""
        params = {"q": query, "limit": limit, "role": role, "since": since, "until": until, "from": first, "to": last}
        return await self._transport.get(Hits, f"{self._path}/search", params)

    @operation
    async def expand(
        self,
        seq: int,
        *,
        keyword: str | None = None,
        around: int | None = None,
        from_line: int | None = None,
        to_line: int | None = None,
        page: int | None = None,
        page_chars: int | None = None,
    ) -> Excerpt:
        """Return one page of a turn's original text, optionally only a range of lines or the lines with a keyword."""
        lines = {"keyword": keyword, "around": around, "from_line": from_line, "to_line": to_line}
        params = {**lines, "page": page, "page_chars": page_chars}
        return await self._transport.get(Excerpt, f"{self._path}/turns/{seq:d}/text", params)

    @operation
    async def tools(self) -> list[Any]:
        """Return the definitions of the search, expand and pin tools, ready to pass as the provider's `tools`."""
        answer = await self._transport.call("GET", "/v1/tools", {"format": self.format})
        return self._transport.convert(list[Any], answer.get("tools"))

    @operation
    async def run_tool(self, name: str, arguments: str | Mapping[str, Any]) -> str:
        """Run a model's call to one of `tools()`, and return the text to give it as the result.

        A mistake that the model can correct, such as a bad argument, is returned as text too. Other failures raise.
        """
        try:
            return await _tools.run_tool(self._transport, self._path, name, arguments)
        except FoldlineError as error:
            if not _tools.is_model_mistake(error):
                raise
            return _tools.ERROR_PREFIX + error.detail

    @operation
    async def pin(self, text: str, *, key: str | None = None) -> Pin:
        """Keep a text word for word in every context. It replaces any earlier pin with the same `key`."""
        body = encode({"text": text, "key": key})
        pin = self._transport.convert(Pin, await self._transport.call("POST", f"{self._path}/pins", body=body))
        if pin.warning:
            log.warning("Session %r: %s", self.id, pin.warning)
        return pin

    @operation
    async def pins(self) -> list[Pin]:
        """Return the session's pins: both yours and those that the workers made."""
        answer = await self._transport.call("GET", f"{self._path}/pins")
        return self._transport.convert(list[Pin], answer.get("pins"))

    @operation
    async def unpin(self, id: str) -> None:
        """Remove the pin with this id."""
        await self._transport.call("DELETE", f"{self._path}/pins/{path_segment('The pin id', id)}")

    @operation
    async def memory(self) -> list[MemoryItem]:
        """Return every line of the latest version of the memory, in turn order."""
        answer = await self._transport.call("GET", f"{self._path}/memory")
        return self._transport.convert(list[MemoryItem], answer.get("items"))

    @operation
    async def correct(self, item: str, text: str) -> MemoryItem:
        """Reword the line of the memory with this id. No later summary or rebuild brings the old line back."""
        answer = await self._transport.call("PUT", self._item_path(item), body=encode({"text": text}))
        return self._transport.convert(MemoryItem, answer)

    @operation
    async def strike(self, item: str) -> None:
        """Remove the line of the memory with this id, for good. Its turn stays as it was posted."""
        await self._transport.call("DELETE", self._item_path(item))

    @operation
    async def topics(self) -> list[Topic]:
        """Return the conversation's topics, oldest first. The topic that is still open comes last."""
        return await fetch_all(self._transport, Topic, f"{self._path}/topics", field="topics", cursor="from")

    @operation
    async def entities(self) -> Entities:
        """Return the intents, entities, facts and actions found in the summarized turns."""
        return await self._transport.get(Entities, f"{self._path}/entities")

    @operation
    async def summaries(self, *, status: str | None = None) -> list[Summary]:
        """Return the versions of the memory, oldest first, optionally only those with this `status`."""
        path = f"{self._path}/summaries"
        return await fetch_all(self._transport, Summary, path, {"status": status}, field="summaries", cursor="after")

    @operation
    async def summary(self, version: Version = "latest") -> Summary:
        """Return one version of the memory, both as text and as structured data."""
        return await self._transport.get(Summary, self._version_path(version))

    @operation
    async def diff(self, version: Version = "latest", *, against: int | None = None) -> Diff:
        """Return what a version changed, compared with the version `against`, which defaults to its parent."""
        return await self._transport.get(Diff, f"{self._version_path(version)}/diff", {"against": against})

    @operation
    async def approve(self, version: int) -> Summary:
        """Approve a version that is held for review, which makes it the active one."""
        return self._transport.convert(
            Summary, await self._post_without_retry(f"{self._version_path(version)}/approve")
        )

    @operation
    async def reject(self, version: int) -> Summary:
        """Reject a version that is held for review."""
        return self._transport.convert(Summary, await self._post_without_retry(f"{self._version_path(version)}/reject"))

    @operation
    async def reopen(self, version: int) -> Summary:
        """Hold a rejected version for review again."""
        return self._transport.convert(Summary, await self._post_without_retry(f"{self._version_path(version)}/reopen"))

    @operation
    async def roll_back(self, version: int) -> SessionInfo:
        """Restore an earlier version of the memory as the latest one."""
        return self._transport.convert(
            SessionInfo, await self._post_without_retry(f"{self._version_path(version)}/rollback")
        )

    @operation
    async def rebuild(self) -> SessionInfo:
        """Ask the workers to build the memory again from the original turns."""
        return self._transport.convert(SessionInfo, await self._post_without_retry(f"{self._path}/rebuild"))

    @operation
    async def audits(self) -> list[Audit]:
        """Return the audits, which are checks of the memory against the original turns, oldest first."""
        return await fetch_all(self._transport, Audit, f"{self._path}/audits", field="audits", cursor="after")

    @operation
    async def stats(self) -> Stats:
        """Return the tokens posted and served, the spend on models, and the net saving."""
        return await self._transport.get(Stats, f"{self._path}/stats")

    @operation
    async def export(self, file: BinaryIO) -> None:
        """Stream the whole session to `file` as JSON Lines."""
        await self._transport.call("GET", f"{self._path}/export", repeatable=False, sink=file.write)

    def _new_step(self, history: Iterable[object], *, system: object, rewind: bool, policy: Policy) -> Step:
        return Step(
            transport=self._transport,
            path=self._path,
            history=encode_messages(history, self.format),
            system=system,
            may_rewind=rewind,
            # The policy is cached for comparison with the next one, and the caller may mutate it in between.
            policy=copy.deepcopy(policy),
        )

    def _branch_path(self, branch: str) -> str:
        return f"{self._path}/branches/{path_segment('The branch id', branch)}"

    def _item_path(self, item: str) -> str:
        return f"{self._path}/memory/{path_segment('The item id', item)}"

    def _version_path(self, version: Version) -> str:
        return f"{self._path}/summaries/{path_segment('version', str(version))}"

    async def _post_without_retry(self, path: str) -> Any:
        """POST a request that is not idempotent. It is sent again only if it certainly had no effect."""
        return await self._transport.call("POST", path, repeatable=False)


class Session(_Session, Blocking):
    """A blocking handle on one conversation. Get one from `Foldline.session`."""


class AsyncSession(_Session, Asynchronous):
    """An asyncio handle on one conversation. Get one from `AsyncFoldline.session`."""
