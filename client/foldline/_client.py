"""The blocking and asyncio clients, with the methods that are not about a single session."""

from collections.abc import Mapping
from datetime import date
from typing import Any, ClassVar, Self

from foldline._connection import Connection
from foldline._errors import FoldlineError, UnavailableError
from foldline._long_term import AsyncKnowledge, AsyncUser, Knowledge, User
from foldline._messages import encode
from foldline._operations import Asynchronous, Blocking, HasTransport, operation
from foldline._pages import fetch_all
from foldline._session import AsyncSession, Session
from foldline._transport import AsyncTransport, BlockingTransport, Transport, path_segment
from foldline.types import Base, Entities, Format, Role, SessionInfo, UserHits


class _Client(HasTransport):
    """The methods that `Foldline` and `AsyncFoldline` share."""

    _transport_class: ClassVar[type[Transport]]

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, timeout: float = 30, retries: int = 4
    ) -> None:
        """Create a client. No connection is opened until the first request.

        `url` and `api_key` default to FOLDLINE_URL and FOLDLINE_API_KEY. `timeout` is in seconds. `retries` is how many
        more times a request is sent after a temporary failure.
        """
        self._transport = self._transport_class(Connection(url, api_key, timeout=timeout, retries=retries))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._transport.connection.url!r})"

    @operation
    async def sessions(
        self, *, user: str | None = None, after: str | None = None, limit: int | None = None
    ) -> list[SessionInfo]:
        """List the sessions, sorted by id. `user` selects one user's sessions, and `after` starts after that id."""
        params = {"user": user, "after": after}
        return await fetch_all(
            self._transport, SessionInfo, "/v1/sessions", params, field="sessions", cursor="after", limit=limit
        )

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
        """Search the turns of all sessions whose policy names this user."""
        params = {"q": query, "user": user, "limit": limit, "role": role, "since": since, "until": until}
        return await self._transport.get(UserHits, "/v1/search", params)

    @operation
    async def entities(self, *, user: str) -> Entities:
        """Return the intents, entities, facts and actions of all of this user's sessions, merged."""
        return await self._transport.get(Entities, "/v1/entities", {"user": user})

    @operation
    async def erase_user(self, user: str) -> int:
        """Delete all sessions of this user and of their sub-agents, for good, and return how many there were."""
        answer = await self._transport.call("DELETE", f"/v1/users/{path_segment('The user', user, slashes=True)}")
        return self._transport.convert(int, answer.get("sessions"))

    @operation
    async def knowledge_bases(self) -> list[Base]:
        """List the knowledge bases, with their sizes and the progress of their indexing."""
        return self._transport.convert(list[Base], (await self._transport.call("GET", "/v1/knowledge")).get("bases"))

    @operation
    async def ready(self) -> bool:
        """Return whether the server is reachable and able to serve requests."""
        try:
            await self._transport.call("GET", "/readyz")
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
        """Call any route and return its decoded JSON. `body` is a value to encode as JSON, or bytes to send unchanged.

        `repeatable` says whether the request is idempotent, and so safe to retry. By default all but a POST are.
        """
        if not path.startswith("/") or path.startswith("//"):
            raise FoldlineError("invalid_request", "path: give it from the server's root, as /v1/sessions.")
        method = method.upper()
        content = body if body is None or isinstance(body, bytes) else encode(body)
        if repeatable is None:
            repeatable = method != "POST"
        return await self._transport.call(method, path, params, content, repeatable=repeatable)


class Foldline(_Client, Blocking):
    """The blocking client. It is safe to share between threads."""

    _transport_class = BlockingTransport

    def session(self, id: str, *, format: Format | None = None) -> Session:
        """Return a handle on the session with this id, without making a request.

        `format` is the message format of everything that you post and read, including tool definitions.
        """
        return Session(self._transport, id, format)

    def user(self, name: str) -> User:
        """Return a handle on what is remembered of this user, without making a request."""
        return User(self._transport, name)

    def knowledge(self, base: str) -> Knowledge:
        """Return a handle on the knowledge base with this name, without making a request."""
        return Knowledge(self._transport, base)

    def close(self) -> None:
        """Close the client's open connections."""
        self._transport.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncFoldline(_Client, Asynchronous):
    """The asyncio client. It is safe to share between tasks and between event loops."""

    _transport_class = AsyncTransport

    def session(self, id: str, *, format: Format | None = None) -> AsyncSession:
        """Return a handle on the session with this id, without making a request.

        `format` is the message format of everything that you post and read, including tool definitions.
        """
        return AsyncSession(self._transport, id, format)

    def user(self, name: str) -> AsyncUser:
        """Return a handle on what is remembered of this user, without making a request."""
        return AsyncUser(self._transport, name)

    def knowledge(self, base: str) -> AsyncKnowledge:
        """Return a handle on the knowledge base with this name, without making a request."""
        return AsyncKnowledge(self._transport, base)

    async def close(self) -> None:
        """Close the connections that the client opened in this event loop."""
        await self._transport.connection.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
