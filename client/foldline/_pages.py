"""Fetching every page of a paginated list."""

from collections.abc import Mapping
from typing import TypeVar

from foldline._transport import Transport

T = TypeVar("T")

PAGE_ITEMS = 1_000
"""The largest page that the API serves."""


async def fetch_all(
    transport: Transport,
    kind: type[T],
    path: str,
    params: Mapping[str, object] | None = None,
    *,
    field: str,
    cursor: str,
    limit: int | None = None,
) -> list[T]:
    """Return the items of all pages, or only the first `limit` items.

    Each page lists its items under `field`. Its `next` value is sent as the query parameter `cursor` to get the
    following page.
    """
    query = dict(params or {})
    items: list[T] = []
    while limit is None or len(items) < limit:
        query["limit"] = None if limit is None else min(limit - len(items), PAGE_ITEMS)
        page = await transport.call("GET", path, query)
        items += (transport.convert(kind, item) for item in page[field])
        if page["next"] is None:
            break
        query[cursor] = page["next"]
    return items
