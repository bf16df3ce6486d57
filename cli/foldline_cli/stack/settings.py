"""The operator's settings, checked before anything starts."""

import os
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

from foldline_cli.errors import CommandError

if TYPE_CHECKING:
    from foldline_core.runtime.settings import Settings

ServerSetting = Literal["database_url", "redis_url"]
SCHEMES: dict[ServerSetting, tuple[str, ...]] = {
    "database_url": ("postgresql", "postgres", "postgresql+psycopg"),
    "redis_url": ("redis", "rediss"),
}


def load_settings(*required: ServerSetting) -> "Settings":
    """Read and check the settings. Errors name a variable but never its value, which may hold a password."""
    from pydantic import ValidationError
    from pydantic_settings import SettingsError

    from foldline_core.runtime.settings import Settings

    try:
        settings = Settings()
    except ValidationError as error:
        faults = (f"{_variable(fault['loc'])}{fault['msg']}." for fault in error.errors())
        raise CommandError(" ".join(faults)) from error
    except SettingsError as error:
        raise CommandError(f"A FOLDLINE_ variable is not valid: {error}.") from error
    for name in SCHEMES:
        if name in required or getattr(settings, name):
            _check_url(name, settings.require(name))
    return settings


def _variable(location: tuple[int | str, ...]) -> str:
    if not location:
        return ""
    name = str(location[0])
    return f"{name if name in os.environ else 'FOLDLINE_' + name.upper()} is not valid: "


def _check_url(name: ServerSetting, url: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in SCHEMES[name] and "://" in url and parts.port != 0
        if name == "redis_url":
            int(parts.path.lstrip("/") or 0)
    except ValueError:
        valid = False
    if not valid:
        raise CommandError(
            f"FOLDLINE_{name.upper()} is not valid. Write it as {SCHEMES[name][0]}://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with any special characters in the password percent-encoded."
        )
