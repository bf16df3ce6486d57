"""Measures the start-up time and the idle memory of `foldline up`."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import httpx

from bench.rig import Figure, Rig, drain, family
from foldline_cli.stack.network import LOOPBACK, free_port
from foldline_cli.stack.parts import FOLDLINE
from foldline_cli.stack.process import Process, stop
from tests.stack import Session, clean_env

STOP_SECONDS = 30


def footprint(rig: Rig) -> Iterator[Figure]:
    port = free_port()
    with (
        tempfile.TemporaryDirectory() as folder,
        httpx.Client(base_url=f"http://{LOOPBACK}:{port}", trust_env=False) as http,
    ):
        log = Path(folder, "up.log")
        command = [*FOLDLINE, "up", f"--port={port}", f"--flower-port={free_port()}", f"--data-dir={folder}/data"]
        up = Process("up", command, log, clean_env(), lambda: "Foldline is up" in log.read_text(), log.touch)

        def start() -> float:
            log.unlink(missing_ok=True)
            started = time.perf_counter()
            up.start()
            up.wait_until_ready()
            return time.perf_counter() - started

        def megabytes() -> float:
            return sum(process.memory_full_info().pss for process in family(up.pid)) / 1e6

        try:
            start()
            stop([up], STOP_SECONDS)
            yield Figure("Warm start of `foldline up`, seconds", start(), most=10)
            fresh = megabytes()
            sessions = [Session(http) for _ in range(8)]
            for seed, session in enumerate(sessions):
                session.post(rig.turns(300, seed))
            drain(sessions)
            sessions[0].context(budget=2_000, query="ferry")
            yield Figure("Idle after use, MB (PSS)", megabytes(), f"{fresh:.0f} MB before the first request", most=650)
        finally:
            stop([up], STOP_SECONDS)
