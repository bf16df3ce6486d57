"""Detects a Postgres server that has frozen, and fails the queries that are waiting for it.

A frozen server enforces no statement timeout, and its kernel still acknowledges every packet, so a query would wait for
ever. A client-side timeout could not tell that from a slow query. So a thread sends empty queries on a connection of
its own, which a healthy server answers at once.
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
"""The server counts as frozen if it takes longer than this to answer.

It was set by hand. A lower value drops every connection during a brief stall; a higher one leaves requests hanging.
"""

log = structlog.get_logger("foldline.database")


class Watchdog:
    """A circuit breaker for one engine.

    While the server is silent, open connections are cut and new ones fail at once.
    """

    def __init__(self, engine: Engine) -> None:
        _, parameters = engine.dialect.create_connect_args(engine.url)
        self._parameters = {**parameters, "connect_timeout": SILENCE_SECONDS}
        self._sockets: dict[ConnectionPoolEntry, socket.socket] = {}
        self._silent = False
        self._disposed = threading.Event()
        event.listen(engine, "do_connect", self._refuse_while_silent)
        event.listen(engine, "connect", self._track_socket, insert=True)
        event.listen(engine, "close", self._untrack_socket)
        event.listen(engine, "detach", self._untrack_socket)
        event.listen(engine, "checkout", self._replace_if_closed)
        event.listen(engine, "engine_disposed", lambda _: self._disposed.set())

    def start(self) -> None:
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def _refuse_while_silent(self, *_: object) -> None:
        if self._silent:
            raise psycopg.OperationalError("Postgres does not answer.")

    def _track_socket(self, connection: Any, entry: ConnectionPoolEntry) -> None:
        self._untrack_socket(connection, entry)
        # Duplicate the descriptor: libpq may close its own at any time, and another socket could reuse the number.
        descriptor = getattr(connection, "driver_connection", connection).fileno()
        self._sockets[entry] = socket.socket(fileno=os.dup(descriptor))

    def _untrack_socket(self, _: object, entry: ConnectionPoolEntry) -> None:
        if known := self._sockets.pop(entry, None):
            known.close()

    def _replace_if_closed(self, _: object, entry: ConnectionPoolEntry, __: object) -> None:
        """Make the pool discard a connection that the server has closed, without the round trip of a ping.

        The server writes to an idle connection only to close it, so any readable data means that it is dead.
        """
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
                self._ping_until_error()
            except (TimeoutError, psycopg.errors.ConnectionTimeout):
                self._cut_connections()
            except (psycopg.Error, OSError):
                # A server that refuses connections is not frozen: queries fail promptly without the watchdog.
                self._silent = False

    def _ping_until_error(self) -> None:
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

    def _cut_connections(self) -> None:
        if not self._silent:
            log.warning("database is silent; dropping its connections", seconds=SILENCE_SECONDS)
        self._silent = True
        for known in self._sockets.copy().values():
            with suppress(OSError):
                known.shutdown(socket.SHUT_RDWR)
