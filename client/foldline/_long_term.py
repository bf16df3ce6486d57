"""The client's handles on what outlasts a session: a user, and a knowledge base."""

from datetime import date

from foldline._messages import encode
from foldline._operations import Asynchronous, Blocking, HasTransport, operation
from foldline._pages import fetch_all
from foldline._transport import Transport, path_segment
from foldline.types import Document, Graph, Passage, UserMemoryItem


class _User(HasTransport):
    """The methods that `User` and `AsyncUser` share."""

    def __init__(self, transport: Transport, name: str) -> None:
        self._transport, self._path = transport, f"/v1/users/{path_segment('The user', name, slashes=True)}"
        self.name = name

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    @operation
    async def memory(self) -> list[UserMemoryItem]:
        """Return what lasts from the user's sessions with `remember`, oldest first."""
        return await fetch_all(self._transport, UserMemoryItem, f"{self._path}/memory", field="items", cursor="offset")

    @operation
    async def correct(self, item: str, text: str) -> UserMemoryItem:
        """Reword the line with this id, here and in the memory of the session that it comes from."""
        answer = await self._transport.call("PUT", self._item_path(item), body=encode({"text": text}))
        return self._transport.convert(UserMemoryItem, answer)

    @operation
    async def strike(self, item: str) -> None:
        """Remove the line with this id for good, here and in the memory of the session that it comes from."""
        await self._transport.call("DELETE", self._item_path(item))

    @operation
    async def graph(self, entity: str | None = None, *, at: date | str | None = None) -> Graph:
        """Return the user's entities and relations, or one entity's neighbours. `at` keeps only what held then."""
        return await self._transport.get(Graph, f"{self._path}/graph", {"entity": entity, "at": at})

    def _item_path(self, item: str) -> str:
        return f"{self._path}/memory/{path_segment('The item id', item)}"


class User(_User, Blocking):
    """A blocking handle on what is remembered of one user. Get one from `Foldline.user`."""


class AsyncUser(_User, Asynchronous):
    """An asyncio handle on what is remembered of one user. Get one from `AsyncFoldline.user`."""


class _Knowledge(HasTransport):
    """The methods that `Knowledge` and `AsyncKnowledge` share."""

    def __init__(self, transport: Transport, name: str) -> None:
        self._transport, self._path = transport, f"/v1/knowledge/{path_segment('The base name', name)}"
        self.name = name

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    @operation
    async def put(self, id: str, text: str, *, title: str = "") -> Document:
        """Add a text or Markdown document, or replace the one with this id. The first one creates the base."""
        answer = await self._transport.call("PUT", self._document_path(id), body=encode({"title": title, "text": text}))
        return self._transport.convert(Document, answer)

    @operation
    async def get(self, id: str) -> Document:
        """Return a document with its text."""
        return await self._transport.get(Document, self._document_path(id))

    @operation
    async def remove(self, id: str) -> None:
        """Delete a document. It leaves the contexts that had recalled it."""
        await self._transport.call("DELETE", self._document_path(id))

    @operation
    async def documents(self) -> list[Document]:
        """List the documents, without their text, in the order of their ids."""
        return await fetch_all(self._transport, Document, f"{self._path}/documents", field="documents", cursor="after")

    @operation
    async def search(self, query: str, *, limit: int | None = None) -> list[Passage]:
        """Return the passages that best match the query."""
        answer = await self._transport.call("GET", f"{self._path}/search", {"q": query, "limit": limit})
        return self._transport.convert(list[Passage], answer.get("hits"))

    @operation
    async def delete(self) -> None:
        """Delete the base with all its documents."""
        await self._transport.call("DELETE", self._path)

    def _document_path(self, id: str) -> str:
        return f"{self._path}/documents/{path_segment('The document id', id, slashes=True)}"


class Knowledge(_Knowledge, Blocking):
    """A blocking handle on one knowledge base. Get one from `Foldline.knowledge`."""


class AsyncKnowledge(_Knowledge, Asynchronous):
    """An asyncio handle on one knowledge base. Get one from `AsyncFoldline.knowledge`."""
