"""Lists that the API gives a page at a time."""

from collections.abc import Mapping
from typing import TypeVar

from foldline._wire import Wire

T = TypeVar("T")

PAGE_ITEMS = 1_000


async def collect(
    wire: Wire, kind: type[T], path: str, cursor: str, params: Mapping[str, object], limit: int | None = None
) -> list[T]:
    """A page holds its items under the last word of its path, and the value for `cursor` in `next`."""
    items: list[T] = []
    while limit is None or len(items) < limit:
        size = None if limit is None else min(limit - len(items), PAGE_ITEMS)
        page = await wire.call("GET", path, {**params, "limit": size})
        items += (wire.typed(kind, item) for item in page[path.rpartition("/")[2]])
        if page["next"] is None:
            break
        params = {**params, cursor: page["next"]}
    return items
