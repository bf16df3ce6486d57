"""`sessions`, `show`, `search`, `stats` and `context`."""

import json
import os
import re
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from foldline import Foldline
from foldline_cli.errors import CommandError
from foldline_cli.main import app
from foldline_cli.stack.parts import FOLDLINE
from tests.client.talk import chat, summarize, user

HOSTILE = "[/bold] [red]zebra :smile: \x1b[2J\x9b31m\u202e\x07"
ID = "[link=x]commands\x9b"


@pytest.fixture(scope="module")
def run(foldline):
    with Foldline(foldline.url, "") as client:
        session = client.session(ID)
        session.delete()
        session.configure(user="[b]ana", budget=600)
        session.post([user(f"Remember: {HOSTILE}"), *chat(30)[1:]])
        session.pin(HOSTILE)
        summarize(session)
        session.context()

    def run(*arguments):
        env = {"FOLDLINE_URL": foldline.url, "FOLDLINE_API_KEY": ""}
        # With colour, click strips no escape sequence by itself.
        return CliRunner().invoke(app, arguments, env=env, catch_exceptions=False, color=True).stdout

    return run


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (("sessions", "--user", "[b]ana"), r"\[link=x\]commands\\x9b +60 "),
        (("show", ID), r"User +\[b\]ana.*version \d+ by local.*caller +\[/bold\] \[red\]zebra :smile: \\x1b"),
        (("show", ID, "--turn", "1"), r"^\[user\]\nRemember: \[/bold\] \[red\]zebra :smile: \\x1b"),
        (("search", ID, "red", "zebra", "--role", "USER"), r"Text\n +1 +user .*\[red\]zebra :smile:"),
        (("search", "--user", "[b]ana", "AUR-7004"), r"Text\n\[link=x\]commands\\x9b +10 +assistant "),
        (("stats", ID), r"60 turns.*with a prompt cache"),
        (("context", ID), r"\[red\]zebra.* of 600 tokens; summary version"),
    ],
)
def test_tables_and_json_keep_text_as_text(run, arguments, shown):
    table, as_json = run(*arguments), run(*arguments, "--json")
    assert re.search(shown, table, re.DOTALL), table
    assert not re.search("[\x1b\x9b\u202e\x07]", table + as_json)
    assert json.loads(as_json)


def test_json_is_the_apis_and_loses_nothing(run, foldline):
    assert json.loads(run("show", ID, "--turn", "1", "--json"))["message"] == user(f"Remember: {HOSTILE}")
    assert json.loads(run("stats", ID, "--json")) == foldline.http.get(f"/v1/sessions/{ID}/stats").json()


def test_nothing_to_show(run):
    assert run("sessions", "--user", "nobody") == "This user has no sessions.\n"
    assert run("search", "--user", "nobody", "zebra") == "Nothing matches.\n"
    for arguments, cause in [(("show", "missing"), "session_not_found"), (("show", ID, "--turn", "61"), "no turn 61")]:
        with pytest.raises(CommandError, match=cause):
            run(*arguments)


def test_an_export_saved_as_one_list_is_restored(run, client, id, tmp_path):
    records = [json.loads(line) for line in run("export", ID).split("\n") if line]
    (tmp_path / "list.json").write_text(json.dumps(records, indent=2))
    assert "holds the export: 60 turns, summary version" in run("import", str(tmp_path / "list.json"), "--session", id)
    assert client.session(id).pins() == client.session(ID).pins()
    client.session(id).delete()


def test_eval_tells_the_first_refusal_and_not_that_of_its_cleanup(relay):
    refusals = [json.dumps({"code": "key_read_only", "detail": f"No {verb}."}).encode() for verb in ("POST", "DELETE")]
    relay.faults = [None, None, *((403, refusal, {}) for refusal in refusals)]
    command = [*FOLDLINE, "eval", "-", "--budget", "500"]
    env = os.environ | {"FOLDLINE_URL": relay.url}
    result = subprocess.run(command, input=json.dumps(chat(1)), env=env, capture_output=True, text=True)
    assert [request.method for request in relay.requests] == ["GET", "PUT", "POST", "DELETE"]
    assert result.stderr == "foldline: Standard input: No POST. (key_read_only)\n"


def test_help_loads_nothing_heavy():
    script = "import sys, foldline_cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"foldline", "httpx", "mcp", "numpy", "pydantic", "rich.table", "sqlalchemy"} & set(loaded)
