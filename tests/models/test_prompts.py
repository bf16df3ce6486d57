"""Snapshots of every prompt. After a change that is meant, rewrite them with UPDATE_SNAPSHOTS=1 and read the diff."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest
from msgspec.structs import replace

from foldline_core.memory.snapshot import Fact, Goal, Memory, Note
from foldline_worker.models.comparison import compare
from foldline_worker.models.doubts import judge_shifts
from foldline_worker.models.ladder import Models
from foldline_worker.models.reading import read_passages
from foldline_worker.models.summary import write_summary
from tests.models.talk import TRIP, brief_of, settings_of, turns_of

TURNS = [replace(turn, created_at=datetime(2031, 2, 1, tzinfo=UTC)) for turn in turns_of(TRIP, first=11)]
NOTE = Note("The user still has to choose a train.", 9, "open", 0.9)
FACT = Fact("home", "Oslo", 3, "attribute", "user", "person", author="fast")
MEMORY = Memory(10, Goal("Plan our week in <western> Norway.", 1), working=(NOTE,), facts=(FACT,))
BRIEF = brief_of(anchors={"customer": "C-20417"}, instructions="Keep seat numbers.")

ASKS = {
    "summary": lambda models: write_summary(models, MEMORY, TURNS, BRIEF),
    "reading": lambda models: read_passages(models, TURNS, [11, 16], [NOTE], MEMORY, BRIEF),
    "comparison": lambda models: compare(models, [NOTE], [NOTE], [FACT], ["No night trains."]),
    "shifts": lambda models: judge_shifts(models, [16], {turn.seq: turn for turn in TURNS}),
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
