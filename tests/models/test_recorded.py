"""Replays a capable model's answers. Both the conversations and the answers in `recorded/` are model-written.

After a change to the prompts' data, record anew from any OpenAI-compatible server, and plant the drift again:

    RECORD_URL=http://127.0.0.1:8080/v1 RECORD_MODEL=name uv run pytest tests/models/test_recorded.py
"""

import json
import os
import re
from pathlib import Path

import httpx
import pytest
from msgspec.structs import replace

from foldline_core.memory.snapshot import Memory
from foldline_worker.audit.by_model import Case, audit_notes, claims_in
from foldline_worker.audit.repair import repair
from foldline_worker.llm.escalation import Models
from foldline_worker.summarizers.archives import bound
from foldline_worker.summarizers.model import writing
from foldline_worker.summarizers.quoting import quote
from foldline_worker.summarizers.revising import with_notes
from tests.memory.talks import text, turns_of
from tests.models.talk import brief_of, settings_of

FOLDER = Path(__file__).parent / "recorded"
BRIEF = brief_of("general", budget=3_000)

DRIFT = {
    "group_chat": [
        ("Tobias builds; Ruthanne money", "Ruthanne builds; Tobias money"),
        ("Kwabena: no haze; triggers hall alarm, fire department bills", "Kwabena: use haze"),
        ("now opens 2025-06-20 (was 13th)", "opens 2025-06-13"),
    ],
    "chinese_chat": [
        ("用户妈妈左眼", "用户姐姐左眼"),
        ("用户决定不办贷款", "用户决定办贷款"),
        ("开工由11月3日推至2025-11-12", "11月3日开工"),
    ],
    "back_office": [
        ("ask Ffion; Dermot is on leave", "ask Dermot; Ffion is on leave"),
        ("not refunded, must not be; bank settles it", "refunded"),
        ("£528 only, not £572", "£572"),
    ],
}
"""A swap of people, a lost negation and a stale value, each as the true phrase and the planted one."""


class Tape:
    """The answers of one test, in order. Each is kept with the numbered entries that it refers to."""

    def __init__(self, path):
        self._path, self._url = path, os.environ.get("RECORD_URL")
        self._calls = [] if self._url else json.loads(path.read_text(encoding="utf-8"))

    def __call__(self, request):
        entries = re.findall(r"^\d+\. \w+ #[\d,]+", request.prompt, re.MULTILINE)
        if self._url:
            body = request.body | {"model": os.environ["RECORD_MODEL"]}
            key = {"Authorization": f"Bearer {os.environ.get('RECORD_KEY', 'none')}"}
            reply = httpx.post(f"{self._url}/chat/completions", json=body, headers=key, timeout=1_800).json()
            self._calls.append({"entries": entries, "answer": json.loads(reply["choices"][0]["message"]["content"])})
            self._path.write_text(json.dumps(self._calls, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")
            return json.dumps(self._calls[-1]["answer"], ensure_ascii=False)
        call = self._calls.pop(0)
        return json.dumps(call["answer"], ensure_ascii=False) if call["entries"] == entries else "The tape is stale."


def halves(turns):
    middle = next(turn.seq for turn in turns[len(turns) // 2 :] if turn.opens) - 1
    return turns[:middle], turns[middle:]


def audited(models, memory, span, turns):
    span = range(span[0].seq, span[-1].seq + 1)
    return audit_notes(models, memory, Case(claims_in(memory, span), span, turns, []), BRIEF).findings


@pytest.mark.timeout(0 if os.environ.get("RECORD_URL") else None)
@pytest.mark.parametrize("name", DRIFT)
def test_faithful_notes_pass_and_stay_and_planted_drift_is_repaired(fake, monkeypatch, name):
    turns = turns_of([json.loads(line) for line in (FOLDER / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()])
    tape, checkers, checked = Tape(FOLDER / f"{name}.answers.json"), [], writing.Task.checked
    fake.script("fast", "summary", tape)
    fake.script("strong", "audit", tape)
    monkeypatch.setattr(writing.Task, "checked", lambda *given: checkers.append(checked(*given)) or checkers[-1])
    models, memory = Models(settings_of(fake, model_timeout_seconds=1_800)), Memory()

    for span in halves(turns):
        memory = quote(memory, span, BRIEF)[0]
        for edit in writing.write_notes(models, memory, span, BRIEF).edits:
            memory = bound(edit.applied_to(memory), BRIEF)
        assert [found.text for found in audited(models, memory, span, turns) if found.kind == "unsupported"] == []
    assert (models.failure, [fault for checker in checkers for fault in checker.dropped]) == (None, [])
    notes = [note for note in memory.notes if note.author == "fast"]
    assert len(notes) > 10
    assert all(note.text in text(memory, 2_000) for note in notes if note.weight > 0.5)

    drifted = memory
    for true, false in DRIFT[name]:
        drifted = with_notes(drifted, lambda n, a=true, b=false: n if n.part else replace(n, text=n.text.replace(a, b)))
    planted = {note.text for note in drifted.notes} - {note.text for note in memory.notes}
    repaired = repair(drifted, audited(models, drifted, turns, turns))
    left = {note.text for note in repaired.notes}
    assert (len(planted), planted & left) == (len(DRIFT[name]), set())
    assert sum(note.author == "strong" for note in repaired.notes) >= len(planted)
    assert {note.text for note in drifted.notes} - planted <= left
