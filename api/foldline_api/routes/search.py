"""Search and recall."""

from foldline_api.routing import session_router, v1_router

router = session_router("search")
across = v1_router("search")
