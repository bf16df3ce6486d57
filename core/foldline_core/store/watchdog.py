"""Noticing a Postgres that has stopped answering.

A frozen server enforces no statement timeout, and its kernel still acknowledges every packet, so a query would wait
for ever. A timeout on each query could not tell that from a slow one; a second connection that asks for nothing can.
"""

import os
import selectors
import socket
import threading
from contextlib import suppress
from typing import Any

import psycopg
import structlog
from sqlalchemy import Engine, event
from sqlalchemy.exc import DisconnectionError
from sqlalchemy.pool import ConnectionPoolEntry

PING_SECONDS = 1
SILENCE_SECONDS = 5

log = structlog.get_logger("foldline.database")


class Watchdog:
    """While the server is silent, the engine's queries fail and so, at once, does each new connection."""

    def __init__(self, engine: Engine) -> None:
        _, parameters = engine.dialect.create_connect_args(engine.url)
        self._parameters = {**parameters, "connect_timeout": SILENCE_SECONDS}
        self._sockets: dict[ConnectionPoolEntry, socket.socket] = {}
        self._silent = False
        self._disposed = threading.Event()
        event.listen(engine, "do_connect", self._refuse_while_silent)
        event.listen(engine, "connect", self._remember, insert=True)
        event.listen(engine, "close", self._forget)
        event.listen(engine, "detach", self._forget)
        event.listen(engine, "checkout", self._replace_if_closed)
        event.listen(engine, "engine_disposed", lambda _: self._disposed.set())

    def start(self) -> None:
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def _refuse_while_silent(self, *_: object) -> None:
        if self._silent:
            raise psycopg.OperationalError("Postgres does not answer.")

    def _remember(self, connection: Any, entry: ConnectionPoolEntry) -> None:
        self._forget(connection, entry)
        # A copy, because libpq may close its own at any time, and the number may then go to another socket.
        descriptor = getattr(connection, "driver_connection", connection).fileno()
        self._sockets[entry] = socket.socket(fileno=os.dup(descriptor))

    def _forget(self, _: object, entry: ConnectionPoolEntry) -> None:
        if known := self._sockets.pop(entry, None):
            known.close()

    def _replace_if_closed(self, _: object, entry: ConnectionPoolEntry, __: object) -> None:
        """All that a server says to an idle connection is goodbye, so a look does the work of a round trip."""
        try:
            self._sockets[entry].recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except BlockingIOError:
            return
        except OSError as error:
            raise DisconnectionError from error
        raise DisconnectionError

    def _watch(self) -> None:
        while not self._disposed.wait(PING_SECONDS):
            try:
                self._ping_until_trouble()
            except (TimeoutError, psycopg.errors.ConnectionTimeout):
                self._give_up()
            except (psycopg.Error, OSError):
                # A refusal is an answer: the engine's own connections get it as quickly.
                self._silent = False

    def _ping_until_trouble(self) -> None:
        connection = psycopg.connect(**self._parameters, autocommit=True)
        self._silent = False
        with connection, selectors.DefaultSelector() as selector:
            wire = connection.pgconn
            selector.register(wire.socket, selectors.EVENT_READ)
            while not self._disposed.wait(PING_SECONDS):
                wire.send_query(b"")
                if not selector.select(SILENCE_SECONDS):
                    connection.close()
                    raise TimeoutError
                while wire.get_result():
                    pass

    def _give_up(self) -> None:
        if not self._silent:
            log.warning("database is silent; dropping its connections", seconds=SILENCE_SECONDS)
        self._silent = True
        for known in self._sockets.copy().values():
            with suppress(OSError):
                known.shutdown(socket.SHUT_RDWR)
