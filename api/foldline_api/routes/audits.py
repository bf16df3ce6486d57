"""The record of audits."""

from foldline_api.routing import session_router

router = session_router("audits")
