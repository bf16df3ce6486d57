"""The check that keeps a misunderstood request from destroying more than its sender meant."""

from fastapi import Depends, Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Query
from fastapi.routing import APIRoute

from foldline_api.web.problems import MAX_FIELD_NAME_CHARS
from foldline_core.errors import InvalidError

_EMPTY_BODIES = (b"", b"{}", b"null")


async def _refuse_what_is_not_understood(request: Request) -> None:
    route: APIRoute = request.scope["route"]
    known = [field.alias for field in get_flat_params(route.dependant) if isinstance(field.field_info, Query)]
    for name in request.query_params:
        if name not in known:
            takes = f"only {' and '.join(f'`{each}`' for each in known)}" if known else "no parameters"
            raise _refusal(f"{name[:MAX_FIELD_NAME_CHARS]}: this route takes {takes}.")
        if len(request.query_params.getlist(name)) > 1:
            raise _refusal(f"{name}: give it once.")
    if route.body_field is None and (await request.body()).strip() not in _EMPTY_BODIES:
        raise _refusal("body: this route takes none.")


def _refusal(cause: str) -> InvalidError:
    return InvalidError("unknown_parameter", f"{cause} Nothing was changed.")


DESTROYS = [Depends(_refuse_what_is_not_understood)]
"""The dependencies of a route that removes or replaces anything. It refuses a parameter that it would ignore."""
