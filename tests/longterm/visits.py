"""Sessions of a returning user."""

from tests.control.traces import served
from tests.stack import eventually
from tests.talk import assistant, user


def visit(stack, name, *said, day="2026-03-01", **policy):
    """Post a finished conversation in which the user says these things, and wait for the workers."""
    session = stack.session()
    session.put(**{"user": name, "remember": True} | policy)
    messages = [message for text in said for message in (user(text), assistant("Noted."))]
    session.post([message | {"created_at": f"{day}T09:00:00Z"} for message in messages])
    session.settle()
    return session


def ask(stack, text="Hello again.", **policy):
    """Start a conversation, and return it with the text of its context."""
    session = stack.session()
    session.put(**policy)
    session.post([user(text)])
    return session, served(session)


def indexed(client, name):
    eventually(lambda: not any(base.pending for base in client.knowledge_bases() if base.name == name))
