"""Keys, filled sessions and a look into the database, for the tests of access."""

import json
import socket
from contextlib import contextmanager

import httpx
from sqlalchemy import func, select

from foldline_core.store import keys
from foldline_core.store.database import open_engine
from foldline_core.store.tables import metadata
from tests import talk
from tests.stack import PATIENCE_SECONDS

JSON = {"Content-Type": "application/json"}


@contextmanager
def transaction(url):
    engine = open_engine(url, connections=1)
    try:
        with engine.begin() as connection:
            yield connection
    finally:
        engine.dispose()


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def new_key(stack, tenant="default", read_only=False):
    with transaction(stack.database_url) as connection:
        return bearer(keys.create(connection, tenant, read_only=read_only)[1])


def row_counts(url):
    with transaction(url) as connection:
        return {name: connection.scalar(select(func.count()).select_from(t)) for name, t in metadata.tables.items()}


def fill(session, word="heliotrope"):
    """Gives the session some of everything that can be stored, with `word` in its text."""
    session.put(user="ann", budget=1_500, anchors=[f"The project is {word}."], audit_rounds=2, economize=False)
    messages = [talk.user(f"Remember: my code word is {word}."), *talk.chat(20)[1:], *talk.tool_steps(2, size=120)]
    body = {"messages": [*messages, *talk.chat(8, seed=1)], "system": f"You are {word}."}
    assert session.request("POST", "/turns", json=body, headers={"Idempotency-Key": "first"}).status_code == 202
    assert session.request("POST", "/pins", json={"text": f"Always say {word}."}).status_code == 201
    assert session.compact()["version"] >= 1
    session.context()
    return session


def refusal(response):
    assert response.headers["Content-Type"] == "application/problem+json", response.text
    return response.status_code, response.json()["code"]


def log_lines(part):
    return [json.loads(line) for line in part.log().splitlines()]


def begin_post(stack, path, length):
    """A connection that has sent a POST's headers, and waits to be asked for the body."""
    url = httpx.URL(stack.url)
    connection = socket.create_connection((url.host, url.port), PATIENCE_SECONDS)
    headers = f"Host: localhost\r\nContent-Type: application/json\r\nExpect: 100-continue\r\nContent-Length: {length}"
    connection.sendall(f"POST {path}/turns HTTP/1.1\r\n{headers}\r\n\r\n".encode())
    return connection


def status(connection):
    return int(connection.recv(4096).split()[1])
