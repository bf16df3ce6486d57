"""A file that a part with no port touches while it is in good health."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from celery.utils.dispatch import Signal

HeartbeatOption = Annotated[
    Path | None, typer.Option(help="Touch this file once ready and every few seconds after, for health checks.")
]


def touch_on(file: Path | None, *signals: "Signal") -> None:
    if file is None:
        return

    def touch(**_: object) -> None:
        file.touch()

    for signal in signals:
        signal.connect(touch, weak=False)
