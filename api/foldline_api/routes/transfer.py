"""Export and import of a whole session."""

from foldline_api.routing import session_router

router = session_router("transfer")
