"""The heartbeat file, which lets a health check watch a worker or beat, since neither has a port."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from celery.utils.dispatch import Signal

HeartbeatOption = Annotated[
    Path | None, typer.Option(help="Touch this file once ready and every few seconds after, for health checks.")
]


def touch_on(file: Path | None, *signals: "Signal") -> None:
    """Touch `file` whenever one of these Celery signals fires."""
    if file is None:
        return

    def touch(**_: object) -> None:
        file.touch()

    for signal in signals:
        signal.connect(touch, weak=False)
