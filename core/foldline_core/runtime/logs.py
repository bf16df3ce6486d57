"""JSON logs on standard error, for Foldline and its libraries. They carry ids, but never turn text or keys."""

import logging
import sys
import traceback
from contextlib import suppress
from datetime import UTC, datetime

import msgspec
import structlog
from structlog.typing import ExcInfo, Processor

from foldline_core.errors import FoldlineError
from foldline_core.runtime.settings import Settings

# Other errors, such as a KeyError or a broken constraint, may quote the user's text in their message.
_SAFE_MESSAGES = (OSError, ImportError, NameError, AttributeError, TypeError, IndexError)

_requests = logging.getLogger("foldline.requests")


def configure_logs() -> None:
    level = Settings().log_level
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper(fmt="iso", utc=True),
    ]
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, *shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        cache_logger_on_first_use=True,
    )
    rendering: list[Processor] = [
        structlog.stdlib.ProcessorFormatter.remove_processors_meta,
        structlog.processors.format_exc_info
        if level == "debug"
        else structlog.processors.ExceptionRenderer(_safe_traceback),
        structlog.processors.JSONRenderer(),
    ]
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(foreign_pre_chain=shared, processors=rendering))
    logging.basicConfig(handlers=[handler], level=logging.ERROR if level == "error" else logging.WARNING, force=True)
    logging.getLogger("foldline").setLevel(level.upper())
    for name in ("uvicorn", "uvicorn.error"):
        logging.getLogger(name).handlers.clear()
        logging.getLogger(name).propagate = True


def _safe_traceback(exc_info: ExcInfo) -> str:
    """Format a traceback without the error messages that could hold a user's text."""
    chain: list[BaseException] = []
    error: BaseException | None = exc_info[1]
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return "\n\nThat led to:\n\n".join(
        "".join([*traceback.format_tb(each.__traceback__), _headline(each)]) for each in reversed(chain)
    )


def _headline(error: BaseException) -> str:
    from sqlalchemy.exc import OperationalError  # Beat and Flower have no other use for SQLAlchemy.

    name = type(error).__name__
    if isinstance(error, FoldlineError):
        return f"{name}: {error.code}"
    is_safe = isinstance(error, (*_SAFE_MESSAGES, OperationalError))
    return f"{name}: {error}" if is_safe else f"{name} (its message is logged at level debug)"


def log_request(**fields: object) -> None:
    """Log one request. The line is written directly, because `logging` would be the request's largest overhead."""
    if _requests.isEnabledFor(logging.INFO):
        line = {"event": "request", **fields, "level": "info", "logger": _requests.name, "timestamp": datetime.now(UTC)}
        with suppress(OSError):
            sys.stderr.write(msgspec.json.encode(line).decode() + "\n")
