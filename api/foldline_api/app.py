"""The FastAPI application: its routes, its middleware and its startup."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from foldline_api import inspector
from foldline_api.gate.admission import GUARDED_PREFIXES, Admission
from foldline_api.gate.callers import prepare_keys
from foldline_api.gate.layer import Gate
from foldline_api.proxy.relay import open_relay
from foldline_api.proxy.route import ROUTE as PROXY_ROUTE
from foldline_api.routes import (
    audits,
    branches,
    context,
    corrections,
    erasure,
    health,
    knowledge,
    lookup,
    memory,
    pins,
    search,
    sessions,
    stats,
    summaries,
    transfer,
    turns,
    users,
)
from foldline_api.runtime.resources import open_runtime
from foldline_api.web.problems import handle_errors
from foldline_core.heap import freeze_loaded_objects
from foldline_core.runtime.logs import configure_logs
from foldline_core.runtime.settings import Settings

# Routes are tried in order, so the two that every step of an agent calls come first.
ROUTERS = (
    context.router,
    turns.router,
    sessions.router,
    sessions.tenant_router,
    summaries.router,
    pins.router,
    corrections.router,
    memory.router,
    branches.router,
    erasure.router,
    # A user's id may have slashes, so their routes must come before the one that erases them.
    users.router,
    erasure.tenant_router,
    audits.router,
    search.router,
    search.tenant_router,
    lookup.router,
    knowledge.router,
    stats.router,
    transfer.router,
    health.router,
    inspector.router,
)


def create_app() -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        configure_logs()
        async with open_runtime(Settings()) as runtime, open_relay() as relay:
            with runtime.engine.begin() as connection:
                prepare_keys(connection, runtime.settings)
            admission = Admission(runtime)
            refreshing = asyncio.create_task(admission.callers.keep_fresh())
            freeze_loaded_objects()
            yield {"runtime": runtime, "admission": admission, "relay": relay}
            refreshing.cancel()

    app = FastAPIOffline(
        title="Foldline",
        version=version("foldline"),
        summary="POST an agent's turns; GET a context that fits its budget.",
        lifespan=lifespan,
        redoc_url=None,
        static_url="/docs/static",
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(Gate)
    handle_errors(app)
    app.router.routes.append(PROXY_ROUTE)
    for router in ROUTERS:
        app.include_router(router)
    _declare_keys(app)
    return app


def _declare_keys(app: FastAPI) -> None:
    """Add the API key to the OpenAPI schema. FastAPI cannot infer it, because middleware checks the keys."""
    generate_schema = app.openapi

    def openapi() -> dict[str, Any]:
        schema = generate_schema()
        description = "From `foldline keys create`. A server on loopback needs no key until the first one is created."
        schema["components"]["securitySchemes"] = {
            "key": {"type": "http", "scheme": "bearer", "description": description}
        }
        for path, operations in schema["paths"].items():
            for operation in operations.values():
                operation["security"] = [{"key": []}] if path.startswith(GUARDED_PREFIXES) else []
        return schema

    app.openapi = openapi  # type: ignore[method-assign]
