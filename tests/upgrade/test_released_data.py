"""Data that commit 4e353fb wrote still opens, whole. Users have such data, so never make these files anew.

That commit's API and workers, on real Postgres and Redis, were sent three made-up conversations a few turns at a time,
and the context was read after each post so that folds were stored:

- `chat` has dates and used no model. It has a replaced goal, workers' pins of all three reasons, a dismissed pin, a
  caller's pin and closed topics. Its last turns are folded but not audited, and that audit is still owed.
- `agent` used no model. It calls tools that give JSON, and runs shell commands.
- `model` was folded, audited and archived by `tests/fake_model.py`, which once invented a note that a repair removed.

The workers were then stopped, and three files were saved:

- `answers.json.gz` has the API's answers by session and path, without `lag` and `pending`, which follow the clock.
- `export.jsonl.gz` is the export of `chat`.
- `database.sql.gz` is from `pg_dump --data-only --column-inserts --exclude-table=alembic_version` at schema revision
  0004, without the lines that only psql or a recent Postgres understands.

The tests read the result through the HTTP API where they can, so that they hold however the memory is made.
Their stack has no model.
"""

import gzip
import json
import re
from pathlib import Path

import psycopg
import pytest

from foldline_migrations import migrate
from tests.context.invariants import fates
from tests.talk import assistant, user
from tests.transfer.exports import records, send


def unpacked(name):
    return gzip.decompress(Path(__file__).with_name(name).read_bytes()).decode()


RELEASED = json.loads(unpacked("answers.json.gz"))
ROOMY_BUDGETS = {"chat": 4_000, "agent": 2_200, "model": 880}
"""Each is too small for the session's history, but leaves room for all of its memory."""
MORE_TURNS = [
    user("Please find a printer for the spring leaflets."),
    assistant("The shop called Inkwell Press prints leaflets for $140."),
    user("Remember that the leaflets go on recycled paper."),
    assistant("I have booked the print run under order IP-66120."),
    user("When will they be ready?"),
    assistant("They will be ready on Friday."),
]

each_session = pytest.mark.parametrize("name", RELEASED)


@pytest.fixture(scope="module")
def stack(servers, start_module_foldline):
    """It has no worker yet, since the audit that is owed would change the answers."""
    url = servers.empty_database()
    migrate(url, "0004")
    with psycopg.connect(url) as connection:
        connection.execute(unpacked("database.sql.gz"))
    migrate(url)
    return start_module_foldline(workers=0, beats=0, FOLDLINE_DATABASE_URL=url)


@pytest.fixture(scope="module")
def today(stack):
    """What the API answers after the upgrade, before anything is written."""

    def read(session, released):
        def ask(paths):
            return {path: session.request("GET", path).json() for path in paths}

        fresh = f"/context?version=latest&budget={ROOMY_BUDGETS[session.id]}"
        return ask([*released["answers"], *released["diffs"], "/context"]) | {"fresh": ask([fresh])[fresh]}

    return {name: read(stack.session(name), released) for name, released in RELEASED.items()}


@pytest.fixture(scope="module")
def working(stack, today):
    """The same stack with a worker. It asks for `today` so that the tests can run in any order."""
    stack.add_worker()
    return stack


def losses(old, new, place=""):
    """Says where `new` differs from `old`, other than by having more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        gone = [f"{place}.{key} is gone" for key in old if key not in new]
        return gone + [loss for key in old if key in new for loss in losses(old[key], new[key], f"{place}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [loss for at, item in enumerate(old) for loss in losses(item, new[at], f"{place}[{at}]")]
    return [] if old == new else [f"{place} was {old!r} and is {new!r}"]


def words(text):
    return " " + " ".join(re.findall(r"\w+", text.casefold())) + " "


def missing(texts, context):
    """Gives the texts that the context lacks. Case, spacing and punctuation count as layout."""
    served = words("\n".join(message.get("content") or "" for message in context["messages"]))
    return [text for text in texts if words(text) not in served]


def pins(name, *origins):
    """Gives the text of the released pins that were not dismissed."""
    listed = RELEASED[name]["answers"]["/pins"]["pins"]
    return [pin["text"] for pin in listed if not origins or pin["origin"] in origins]


def assert_holds_the_memory(context, name):
    latest = RELEASED[name]["answers"]["/summaries/latest"]
    memory = latest["memory"]
    assert context.get("version") == latest["version"], context
    assert context["tokens"] <= context["budget"] < context["full_tokens"]
    notes = [note for topic in memory.get("topics", ()) for note in topic.get("notes", ())] + memory["working"]
    # A call that is served as it was posted needs no line in the memory.
    notes = [note for note in notes if fates(context)[note["seq"]] != "verbatim"]
    texts = [entry["text"] for entry in (memory["goal"], *memory.get("former_goals", ()), *notes)]
    values = [fact["value"] for fact in memory["facts"] if fates(context)[fact["seq"]] != "verbatim"]
    assert missing([*texts, *pins(name), *values], context) == []


@each_session
def test_every_answer_is_contained_in_todays(today, name):
    assert losses(RELEASED[name]["answers"], today[name]) == []


@each_session
def test_the_standing_context_is_unchanged(today, name):
    released, context = RELEASED[name]["context"], today[name]["/context"]
    assert losses(released, context) == []
    assert context["messages"] == released["messages"]


@each_session
def test_a_fresh_fold_holds_all_of_the_old_memory(today, name):
    assert_holds_the_memory(today[name]["fresh"], name)


def changes(diff):
    """Gives what a diff names. It leaves out the text of facts and topics, which is a matter of layout."""
    sides = {"added": diff["added"], "removed": diff["removed"], "changed": [pair["new"] for pair in diff["changed"]]}
    return {
        (side, entry["part"], entry["seq"], "" if entry["part"] in ("facts", "topics") else entry["text"])
        for side, entries in sides.items()
        for entry in entries
    }


@each_session
def test_old_versions_can_be_compared(today, name):
    for path, released in RELEASED[name]["diffs"].items():
        diff = today[name][path]
        assert diff.get("text"), (path, diff)
        assert changes(released) <= changes(diff), path


@each_session
def test_new_versions_build_on_the_old(working, name):
    session, released = working.session(name), RELEASED[name]["answers"]
    session.post(MORE_TURNS)
    state = session.compact()
    assert (state["last_error"], state["held"]) == (None, None)
    assert state["through_seq"] > released[""]["last_seq"]

    made = session.get("/summaries", after=released[""]["version"])["summaries"]
    folded = next(version for version in made if version["kind"] == "incremental")
    assert folded["from_seq"] == released[""]["through_seq"] + 1
    # An audit may first put a repair in the old version's place, so the fold may build on either.
    repairs = [version["version"] for version in made if version["kind"] != "incremental"]
    assert folded["parent"] in (released[""]["version"], *repairs)

    listed = [pin["text"] for pin in session.get("/pins")["pins"]]
    kept = pins(name, "stressed", "caller")
    assert set(kept) <= set(listed)
    assert missing(kept, session.context(version="latest")) == []
    dismissed = {pin["text"] for pin in released["/summaries/latest"]["memory"]["pins"]} - set(pins(name))
    assert not dismissed & set(listed)

    audited = [(audit["from_seq"], audit["through_seq"]) for audit in session.get("/audits")["audits"]]
    assert {seq for first, last in audited for seq in range(first, last + 1)} >= set(range(2, state["through_seq"] + 1))


def test_the_export_imports_and_serves_a_context(working):
    session, released = working.session(), RELEASED["chat"]["answers"]
    assert send(session, records(unpacked("export.jsonl.gz"))).json().get("done")
    assert session.settle()["last_error"] is None
    assert losses(released["/turns"], session.get("/turns")) == []
    old = session.context(version=released[""]["version"], budget=ROOMY_BUDGETS["chat"])
    assert_holds_the_memory(old, "chat")

    context = session.context()
    assert context["version"] >= released[""]["version"]
    assert missing(pins("chat", "stressed", "caller"), context) == []


@pytest.mark.parametrize(
    ("error", "source"),
    [
        ("The fold job failed and will be tried again: KeyError; see the worker's log.", "fold"),
        ("The fast model small cannot be reached. The strong model big cannot be reached.", "fast"),
        ("The daily cap on model tokens is reached.", "cap"),
    ],
)
def test_work_that_an_outage_left_is_still_owed(empty_database_url, error, source):
    migrate(empty_database_url, "0004")
    with psycopg.connect(empty_database_url) as connection:
        connection.execute(unpacked("database.sql.gz"))
        connection.execute("UPDATE public.sessions SET last_error = %s WHERE id = 'model'", [error])
        connection.execute(
            "INSERT INTO public.stopgaps"
            " SELECT pk, through_seq, through_seq - 3 FROM public.sessions WHERE id = 'model'"
        )
    migrate(empty_database_url)
    with psycopg.connect(empty_database_url) as connection:
        found = connection.execute(
            "SELECT id, error_source, memory FROM sessions JOIN versions ON (session, number) = (pk, version)"
        ).fetchall()
    for name, stored_source, memory in found:
        released = RELEASED[name]["answers"]["/summaries/latest"]["memory"]
        waiting = {"unread_from": released["through_seq"] - 3} if name == "model" else {}
        assert (stored_source, json.loads(memory)) == (source if waiting else None, released | waiting)
    assert len(found) == len(RELEASED)
