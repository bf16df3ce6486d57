"""Real workers on a fake model."""

import psycopg

EAGER = {"economize": False, "trigger_rounds": 2, "keep_rounds": 1}
"""A policy under which every two rounds are one fold."""


class Live:
    CAP = 10**9

    def __init__(self, stack, fake):
        self.stack, self.fake, self._sessions = stack, fake, []

    def session(self, **policy):
        session = self.stack.session()
        session.put(**policy)
        self._sessions.append(session)
        return session

    def delete_sessions(self):
        while self._sessions:
            self._sessions.pop().request("DELETE")

    def sql(self, statement, *values):
        with psycopg.connect(self.stack.database_url, autocommit=True) as connection:
            connection.execute(statement, values)

    def let_go_quiet(self, session):
        """As if an hour had passed. Nothing is woken: that is left to beat."""
        self.sql("UPDATE sessions SET active_at = active_at - interval '1 hour' WHERE id = %s", session.id)
        own = "session = (SELECT pk FROM sessions WHERE id = %s)"
        self.sql(f"UPDATE jobs SET due_at = due_at - interval '1 hour' WHERE {own}", session.id)


def talk(session, messages, at_a_time=4):
    """Posts as an agent that is slower than the workers."""
    for at in range(0, len(messages), at_a_time):
        session.post(messages[at : at + at_a_time])
        state = session.settle()
    return state


def versions(session, kind=None, **params):
    found = session.get("/summaries", limit=1_000, **params)["summaries"]
    return [version for version in found if kind in (None, version["kind"])]


def audits(session):
    return session.get("/audits")["audits"]


def latest(session):
    return session.get("/summaries/latest")


def notes(session):
    memory = latest(session)["memory"]
    return [note for topic in memory.get("topics", ()) for note in topic.get("notes", ())] + memory.get("working", [])


def served(session, **params):
    return "\n".join(message.get("content") or "" for message in session.context(**params)["messages"])


def spent(session, field="input_tokens"):
    return sum(tier[field] for tier in session.get("/stats")["model_spend"].values())
