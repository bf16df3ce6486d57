"""Runs Flower read-only, and refuses requests from other sites' web pages."""

import os
import threading
import traceback
from functools import cache
from typing import Any

from celery.beat import Scheduler, Service
from flower.app import Flower
from flower.options import options
from flower.urls import settings
from tornado.httputil import HTTPServerRequest
from tornado.web import ErrorHandler

from foldline_core.runtime.hosts import is_loopback
from foldline_core.runtime.job_kinds import QUEUES
from foldline_worker.app import app

TASKS_KEPT = 10_000


class _Monitor(Flower):  # type: ignore[misc]
    def find_handler(self, request: HTTPServerRequest, **kwargs: Any) -> Any:
        if options.basic_auth or _is_local(request):
            return super().find_handler(request, **kwargs)
        return self.get_handler_delegate(request, ErrorHandler, {"status_code": 403})

    def get_handler_delegate(self, request: HTTPServerRequest, target_class: Any, *args: Any, **kwargs: Any) -> Any:
        return super().get_handler_delegate(request, _with_all_queues(target_class), *args, **kwargs)

    def log_request(self, handler: object) -> None:
        """Log nothing, because Flower's pages poll every second."""


@cache
def _with_all_queues(handler: type) -> type:
    """Make a page list every queue. Flower knows only those of the workers that it has heard from so far."""
    return type(handler.__name__, (handler,), {"get_active_queue_names": lambda _: sorted(set(QUEUES.values()))})


def _is_local(request: HTTPServerRequest) -> bool:
    """Return whether a request is local. Another site's page shows in Origin, or in Host after DNS rebinding."""
    own_origin = f"http://{request.host}"
    return is_loopback(request.host_name) and request.headers.get("Origin", own_origin) == own_origin


def start_beat() -> None:
    """Run beat in a thread. If it fails, the process ends, so that its supervisor starts both again."""

    def run() -> None:
        try:
            Service(app, scheduler_cls=Scheduler).start()
        except Exception:
            traceback.print_exc()
        os._exit(1)

    threading.Thread(target=run, name="beat", daemon=True).start()


def serve(host: str, port: int, login: str | None) -> None:
    # If this variable is set, Flower opens its API to every origin.
    os.environ.pop("FLOWER_UNAUTHENTICATED_API", None)
    options.address, options.port = host, port
    options.basic_auth = [login] if login else []
    options.read_only = True
    options.max_tasks = TASKS_KEPT
    monitor = _Monitor(capp=app, options=options, **settings)
    monitor.start_http_server()
    try:
        monitor.start()
    finally:
        monitor.stop()
