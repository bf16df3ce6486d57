"""The clients, and the routes that span sessions."""

from collections.abc import Mapping
from datetime import date
from typing import Any, ClassVar, Self

from foldline._connection import Connection
from foldline._errors import FoldlineError, UnavailableError
from foldline._messages import encode
from foldline._operations import Awaiting, Blocking, Wired, operation
from foldline._pages import collect
from foldline._session import AsyncSession, Session
from foldline._wire import AsyncWire, BlockingWire, Wire
from foldline.types import Entities, Format, Role, SessionInfo, UserHits


class _Client(Wired):
    _wiring: ClassVar[type[Wire]]

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, timeout: float = 30, retries: int = 4
    ) -> None:
        """`url` and `api_key` default to FOLDLINE_URL and FOLDLINE_API_KEY. `timeout` is in seconds."""
        self._wire = self._wiring(Connection(url, api_key, timeout, retries))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._wire.connection.url!r})"

    @operation
    async def sessions(
        self, *, user: str | None = None, after: str | None = None, limit: int | None = None
    ) -> list[SessionInfo]:
        """In the order of their ids."""
        return await collect(self._wire, SessionInfo, "/v1/sessions", "after", {"user": user, "after": after}, limit)

    @operation
    async def search(
        self,
        query: str,
        *,
        user: str,
        limit: int | None = None,
        role: Role | list[Role] | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
    ) -> UserHits:
        """Search the sessions whose policy names this user."""
        params = {"q": query, "user": user, "limit": limit, "role": role, "since": since, "until": until}
        return await self._wire.get(UserHits, "/v1/search", params)

    @operation
    async def entities(self, *, user: str) -> Entities:
        """What this user's sessions have learned, as one record."""
        return await self._wire.get(Entities, "/v1/entities", {"user": user})

    @operation
    async def ready(self) -> bool:
        """Whether Foldline can serve requests."""
        try:
            await self._wire.call("GET", "/readyz")
        except UnavailableError:
            return False
        return True

    @operation
    async def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, object] | None = None,
        body: object = None,
        repeatable: bool | None = None,
    ) -> Any:
        """Any route's JSON, as it is. `body` is a value to write as JSON, or bytes to send as they are.

        `repeatable` says that sending it twice does no harm. By default that holds for all but a POST.
        """
        if not path.startswith("/") or path.startswith("//"):
            raise FoldlineError("invalid_request", "path: give it from the server's root, as /v1/sessions.")
        method = method.upper()
        content = body if body is None or isinstance(body, bytes) else encode(body)
        repeatable = method != "POST" if repeatable is None else repeatable
        return await self._wire.call(method, path, params, content, repeatable=repeatable)


class Foldline(_Client, Blocking):
    """The blocking client. Threads may share it."""

    _wiring = BlockingWire

    def session(self, id: str, *, format: Format | None = None) -> Session:
        """No request is made. `format` is that of the messages and tools that go in and out."""
        return Session(self._wire, id, format)

    def close(self) -> None:
        self._wire.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncFoldline(_Client, Awaiting):
    """The asyncio client. Tasks and event loops may share it."""

    _wiring = AsyncWire

    def session(self, id: str, *, format: Format | None = None) -> AsyncSession:
        """No request is made. `format` is that of the messages and tools that go in and out."""
        return AsyncSession(self._wire, id, format)

    async def close(self) -> None:
        await self._wire.connection.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
