"""Snapshots of every prompt. After a change that is meant, rewrite them with UPDATE_SNAPSHOTS=1 and read the diff."""

import json
import os
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

import pytest
from msgspec.structs import replace

from foldline_core.memory.snapshot import Fact, Goal, Memory, Note
from foldline_core.policy import Policy
from foldline_core.profiles import find_profile
from foldline_worker.audit.by_model import Case, audit_notes
from foldline_worker.llm.answers import parse
from foldline_worker.llm.escalation import Models
from foldline_worker.summarizers.brief import Brief
from foldline_worker.summarizers.model.answer import Answer
from foldline_worker.summarizers.model.writing import write_notes
from foldline_worker.summarizers.quoting import quote
from tests.models.talk import TRIP, brief_of, settings_of, turns_of

TURNS = [replace(turn, created_at=datetime(2031, 2, 1, tzinfo=UTC)) for turn in turns_of(TRIP, first=11)]
NOTE = Note("The user still has to choose a train.", 9, "open", 0.9)
FACT = Fact("home", "Oslo", 3, "attribute", "user", "person", author="fast")
MEMORY = Memory(10, Goal("Plan our week in <western> Norway.", 1), working=(NOTE,), facts=(FACT,))
BRIEF = brief_of(anchors={"customer": "C-20417"}, instructions="Keep seat numbers.")

ASKS = {
    "summary": lambda models: write_notes(models, quote(MEMORY, TURNS, BRIEF)[0], TURNS, BRIEF),
    "audit": lambda models: audit_notes(models, MEMORY, Case([NOTE, FACT], range(11, 18), TURNS, [11, 16]), BRIEF),
}


@pytest.mark.parametrize("name", ASKS)
def test_the_prompt_is_its_snapshot(fake, name):
    assert ASKS[name](Models(settings_of(fake)))
    (request,) = fake.requests
    schema = json.dumps(request.body["response_format"]["json_schema"]["schema"])
    sent = "\n\n=====\n\n".join([*(message["content"] for message in request.body["messages"]), schema]) + "\n"
    snapshot = Path(__file__).parent / "snapshots" / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(sent, encoding="utf-8")
    assert sent == snapshot.read_text(encoding="utf-8")


@pytest.mark.parametrize("profile", ["general", "support", "coding", "travel"])
def test_each_profile_has_its_own_example_which_is_a_valid_answer(fake, profile):
    write_notes(Models(settings_of(fake)), MEMORY, TURNS, Brief(Policy(), find_profile(profile)))
    example = fake.requests[0].body["messages"][0]["content"].splitlines()[-1]
    assert parse(example, Answer).notes
    assert example in (files("foldline_worker.llm.prompts") / "examples" / f"{profile}.md").read_text()
