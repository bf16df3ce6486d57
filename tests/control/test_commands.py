"""`memory`, `correct`, `strike`, `erase`, `branches` and `restore`."""

import json
import re

import pytest
from typer.testing import CliRunner

from foldline_cli.errors import CommandError
from foldline_cli.main import app
from tests.talk import assistant, chat, user


@pytest.fixture
def run(foldline):
    def run(*arguments):
        env = {"FOLDLINE_URL": foldline.url, "FOLDLINE_API_KEY": ""}
        return CliRunner().invoke(app, arguments, env=env, catch_exceptions=False).stdout

    return run


def test_a_line_is_listed_reworded_and_struck(run, session):
    session.post([user("My budget is $917."), *chat(10)[1:]])
    session.compact()
    item = re.search(r"^(\S+) +local +user +My budget is \$917", run("memory", session.id), re.MULTILINE)[1]
    assert "now reads: It is $950." in run("correct", session.id, item, "It is $950.")
    assert json.loads(run("memory", session.id, "--json"))["items"] == session.get("/memory")["items"]
    with pytest.raises(CommandError, match="--yes"):
        run("strike", session.id, item)
    assert "$950" in run("memory", session.id)
    run("strike", session.id, item, "--yes")
    assert "$950" not in run("memory", session.id)


def test_a_turn_and_a_user_are_erased_only_when_confirmed(run, session):
    session.put(user=f"of/{session.id}")
    session.post([user("My card is CX-99231."), assistant("Charging CX-99231.")])
    for arguments, cause in (((), "either"), (("--turn", "1"), "--yes"), (("--turn", "3", "-y"), "no turn 3")):
        with pytest.raises(CommandError, match=cause):
            run("erase", session.id, *arguments)
    assert re.search(r"Turn 1 is erased.\n.* not erased: 2\.", run("erase", session.id, "--turn", "1", "--yes"))
    assert "with 1 session." in run("erase", f"of/{session.id}", "--user", "--yes")
    assert session.request("GET").status_code == 404


def test_a_branch_is_listed_and_restored(run, session):
    session.post(chat(3))
    assert run("branches", session.id) == "The session has no branches.\n"
    session.request("DELETE", "/turns", params={"from": 3, "branch": True})
    branch = re.search(r"^(\w+) +3-6 ", run("branches", session.id), re.MULTILINE)[1]
    assert "has 6 turns" in run("restore", session.id, branch)
