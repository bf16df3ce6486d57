"""One session's routes."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any, BinaryIO, Unpack

from foldline import _posting, _tools
from foldline._errors import FoldlineError
from foldline._messages import encode, encode_messages
from foldline._operations import Awaiting, Blocking, Wired, operation
from foldline._pages import collect
from foldline._step import Step
from foldline._wire import Wire, segment
from foldline.types import (
    Audit,
    Context,
    Diff,
    Entities,
    Excerpt,
    Format,
    Hits,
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


class _Session(Wired):
    def __init__(self, wire: Wire, id: str, format: Format | None) -> None:
        self._wire, self._path = wire, f"/v1/sessions/{segment('The session id', id)}"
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
        """Make the session equal to the whole `history`, and give the context to send in its place.

        Only what is new is posted. Turns that the history no longer has are rewound, or with `rewind=False` raise
        ConflictError. `policy` is set on the session, as by `configure`.
        """
        messages = encode_messages(history, self.format)
        return await Step(self._wire, self._path, messages, system, rewind, copy.deepcopy(policy)).context(query)

    @operation
    async def sync(
        self,
        history: Iterable[object],
        *,
        system: str | Sequence[object] | None = None,
        rewind: bool = True,
        **policy: Unpack[Policy],
    ) -> SessionInfo:
        """`step` without the context: for the reply that ends a run."""
        messages = encode_messages(history, self.format)
        return await Step(self._wire, self._path, messages, system, rewind, copy.deepcopy(policy)).info()

    @operation
    async def post(
        self,
        messages: Iterable[object],
        *,
        system: str | Sequence[object] | None = None,
        start: int | None = None,
        idempotency_key: str | None = None,
    ) -> Receipt:
        """Append messages. If a later batch fails, the error's `extra["posted"]` says how many are stored."""
        format, encoded, _ = encode_messages(messages, self.format)
        return await _posting.post(
            self._wire, self._path, encoded, format, start=start, system=system, key=idempotency_key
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
        """The history within a budget. `query` also recalls old turns; `version` and `at` only look."""
        params = {"budget": budget, "format": self.format, "query": query, "version": version, "at": at}
        return await self._wire.get(Context, f"{self._path}/context", params)

    @operation
    async def turns(self, first: int = 1, last: int | None = None) -> list[Turn]:
        """The originals from `first` to `last`, inclusive."""
        return await collect(self._wire, Turn, f"{self._path}/turns", "from", {"from": first, "to": last})

    @operation
    async def rewind(self, first: int) -> SessionInfo:
        """Remove the turns from `first` on, and all that was derived from them."""
        return self._wire.typed(SessionInfo, await self._wire.call("DELETE", f"{self._path}/turns", {"from": first}))

    @operation
    async def fork(self, id: str, *, through: int | None = None) -> SessionInfo:
        """Copy the session, up to a turn, into a new one."""
        body = encode({"id": id, "through": through})
        answer = await self._wire.call("POST", f"{self._path}/fork", body=body, repeatable=False)
        return self._wire.typed(SessionInfo, answer)

    @operation
    async def info(self, *, wait: float = 0) -> SessionInfo:
        """The session's state, after waiting up to `wait` seconds for its workers to finish."""
        return await self._wire.get(SessionInfo, self._path, {"wait": wait or None}, wait)

    @operation
    async def configure(self, **policy: Unpack[Policy]) -> SessionInfo:
        """Create the session, or change these fields of its policy."""
        return self._wire.typed(SessionInfo, await self._wire.call("PUT", self._path, body=encode(policy)))

    @operation
    async def delete(self) -> None:
        """Remove the session and everything of it."""
        await self._wire.call("DELETE", self._path)

    @operation
    async def compact(self) -> SessionInfo:
        """Have the workers fold all that they can now. `info(wait=...)` waits for them."""
        return self._wire.typed(SessionInfo, await self._wire.call("POST", f"{self._path}/compact"))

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
        """The turns that best match, folded or not."""
        params = {"q": query, "limit": limit, "role": role, "since": since, "until": until, "from": first, "to": last}
        return await self._wire.get(Hits, f"{self._path}/search", params)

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
        """A page of one turn's original text, of a range of its lines, or of the lines that hold a keyword."""
        lines = {"keyword": keyword, "around": around, "from_line": from_line, "to_line": to_line}
        params = {**lines, "page": page, "page_chars": page_chars}
        return await self._wire.get(Excerpt, f"{self._path}/turns/{seq:d}/text", params)

    @operation
    async def tools(self) -> list[Any]:
        """Definitions of the search, expand and pin tools, ready for the provider's `tools`."""
        answer = await self._wire.call("GET", "/v1/tools", {"format": self.format})
        return self._wire.typed(list[Any], answer.get("tools"))

    @operation
    async def run_tool(self, name: str, arguments: str | Mapping[str, Any]) -> str:
        """The result of a model's call to one of `tools()`. A mistake of the model's comes back as text for it."""
        try:
            return await _tools.run_tool(self._wire, self._path, name, arguments)
        except FoldlineError as error:
            if not _tools.is_mistake(error):
                raise
            return _tools.MISTAKE + error.detail

    @operation
    async def pin(self, text: str, *, key: str | None = None) -> Pin:
        """Keep a text, word for word, in every context. It supersedes the pin with the same key."""
        body = encode({"text": text, "key": key})
        return self._wire.typed(Pin, await self._wire.call("POST", f"{self._path}/pins", body=body))

    @operation
    async def pins(self) -> list[Pin]:
        """Yours, and those that the workers made."""
        return self._wire.typed(list[Pin], (await self._wire.call("GET", f"{self._path}/pins")).get("pins"))

    @operation
    async def unpin(self, id: str) -> None:
        """Remove the pin with this id."""
        await self._wire.call("DELETE", f"{self._path}/pins/{segment('The pin id', id)}")

    @operation
    async def topics(self) -> list[Topic]:
        """Oldest first, the open one last."""
        return await collect(self._wire, Topic, f"{self._path}/topics", "from", {})

    @operation
    async def entities(self) -> Entities:
        """Intents, entities and actions in the folded turns."""
        return await self._wire.get(Entities, f"{self._path}/entities")

    @operation
    async def summaries(self, *, status: str | None = None) -> list[Summary]:
        """The versions of the memory, oldest first."""
        return await collect(self._wire, Summary, f"{self._path}/summaries", "after", {"status": status})

    @operation
    async def summary(self, version: Version = "latest") -> Summary:
        """One version, with the memory that its text was written from."""
        return await self._wire.get(Summary, self._version_path(version))

    @operation
    async def diff(self, version: Version = "latest", *, against: int | None = None) -> Diff:
        """What a version changes, by default in the one that it was made from."""
        return await self._wire.get(Diff, f"{self._version_path(version)}/diff", {"against": against})

    @operation
    async def approve(self, version: int) -> Summary:
        """Make a held version active."""
        return self._wire.typed(Summary, await self._once(f"{self._version_path(version)}/approve"))

    @operation
    async def reject(self, version: int) -> Summary:
        """Turn a held version down."""
        return self._wire.typed(Summary, await self._once(f"{self._version_path(version)}/reject"))

    @operation
    async def roll_back(self, version: int) -> SessionInfo:
        """Make an earlier version the latest."""
        return self._wire.typed(SessionInfo, await self._once(f"{self._version_path(version)}/rollback"))

    @operation
    async def rebuild(self) -> SessionInfo:
        """Have the workers make the memory anew from the raw turns."""
        return self._wire.typed(SessionInfo, await self._once(f"{self._path}/rebuild"))

    @operation
    async def audits(self) -> list[Audit]:
        """Each check of the memory against the raw turns, oldest first."""
        return await collect(self._wire, Audit, f"{self._path}/audits", "after", {})

    @operation
    async def stats(self) -> Stats:
        """Tokens posted and served, model spend and the net saving."""
        return await self._wire.get(Stats, f"{self._path}/stats")

    @operation
    async def export(self, file: BinaryIO) -> None:
        """Write the whole session to `file`, as JSON Lines, while it arrives."""
        await self._wire.call("GET", f"{self._path}/export", repeatable=False, sink=file.write)

    def _version_path(self, version: Version) -> str:
        return f"{self._path}/summaries/{segment('version', str(version))}"

    async def _once(self, path: str) -> Any:
        return await self._wire.call("POST", path, repeatable=False)


class Session(_Session, Blocking):
    """One conversation. Get it from `Foldline.session`."""


class AsyncSession(_Session, Awaiting):
    """One conversation. Get it from `AsyncFoldline.session`."""
