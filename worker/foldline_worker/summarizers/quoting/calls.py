"""Adds an agent's calls to the log, and links each one to the earlier calls that it may have made out of date."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from foldline_core.digests.digest import Digest
from foldline_core.digests.make import make_digest
from foldline_core.language.values import identifier_kind
from foldline_core.memory.snapshot import DETAILS, OUTCOME_MARK, PLAN_LABEL, Fact, Key, Note
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Result
from foldline_worker.summarizers.quoting import steps
from foldline_worker.summarizers.quoting.actions import Action
from foldline_worker.summarizers.quoting.dialogue import date_of
from foldline_worker.summarizers.quoting.log import Log
from foldline_worker.summarizers.quoting.objects import object_facts
from foldline_worker.summarizers.quoting.outcomes import Outcome, outcome_of
from foldline_worker.summarizers.quoting.plans import Plan, Task, plan_of
from foldline_worker.summarizers.quoting.steps import Detail

FIRST_PART = 1_001
"""The parts of a turn's calls are numbered from here, after any of its sentences."""
OPEN_ITEM, FINISHED_ITEM = 0.9, 0.2
RERUN_SHARE, ALIKE_RUN_SHARE = 0.85, 0.4
"""The share of its weight that an earlier run of a command keeps, if its outcome differed or if it was the same."""
REREAD_WEIGHT = 0.02
UNDONE_CALLS = 20
"""An undo that names no file may take back this many changes before it."""
MOST_FACTS = 40

_DURATION = re.compile(r"[\d.]+(?= ?m?s\b)")


class Exchange(NamedTuple):
    """A call with its result."""

    action: Action
    result: Result | None
    result_seq: int = 0
    digest: Digest | None = None


def log_call(log: Log, turn: Turn, exchange: Exchange) -> list[Fact]:
    """Add the call's note and its details to the log, and return the facts that the call and its result state."""
    action = exchange.action
    outcome = outcome_of(action, exchange.result)
    facts: list[Fact] = []
    if not outcome.has_failed and (plan := plan_of(action)):
        facts += _log_plan(log, turn, plan)
        action = Action(action.tool, {key: value for key, value in action.arguments.items() if key != plan.argument})
        if not (action.script or action.paths or action.asks_user):
            return facts
    call, written = steps.describe(action)
    found = _result_facts(action, call, outcome, exchange.result_seq)
    owners = [fact.owner for fact in found[:1] if fact.owner_kind]
    said = outcome.text or ", ".join(f"{found[0].owner_kind} {owner}" for owner in owners if owner not in call)
    if not said and not action.only_reads:
        said = f"returned {found[0].owner_kind} {owners[0]}" if owners else "returned data"
    about = steps.subjects(action)
    is_new_file = not any(log.holding(subject, "call") for subject in about) and bool(action.paths)
    note = Note(
        f"{call}{OUTCOME_MARK}{said}" if said else call,
        turn.seq,
        "background",
        steps.weigh(action, outcome),
        date=date_of(turn),
        kind="call",
        part=_next_part(log, turn.seq),
        about=tuple(dict.fromkeys([steps.signature(action), *about, *owners])),
        claim="test" if outcome.is_test else "",
        is_change=action.changes or not (action.script or action.only_reads),
    )
    log.add(_linked(log, note, action))

    details = [] if action.only_reads else list(steps.written_details(written, is_new_file=is_new_file))
    if found and not outcome.is_whole:
        fields = {(detail.label, detail.text): detail for detail in steps.fact_details(found)}
        details += (detail for detail in fields.values() if not _repeats_call(detail, note.text))
    elif exchange.result and not outcome.is_whole and (action.script or not action.changes):
        details += steps.result_details(action, exchange.digest or make_digest(exchange.result.text))
    for detail in details:
        _add_detail(log, note, detail)
    return [*facts, *found]


def _repeats_call(detail: Detail, call: str) -> bool:
    """Return whether a result's field only repeats what the call passed."""
    ids = steps.ids_in(detail.about)
    return f"{detail.label}={detail.text}" in call or (bool(ids) and all(value in call for value in ids))


def _result_facts(action: Action, call: str, outcome: Outcome, seq: int) -> list[Fact]:
    """Return the heaviest facts of a JSON result in their own order, or one fact for a result that is just an id."""
    if outcome.data is None:
        kind = identifier_kind(outcome.text)
        return [Fact("result", outcome.text, seq, kind, call)] if kind in ("id", "path", "amount", "date") else []
    facts = list(dict.fromkeys(fact for fact in object_facts(outcome.data, action, call, seq) if fact.value))
    kept = set(sorted(facts, key=lambda fact: -fact.weight)[:MOST_FACTS])
    return [fact for fact in facts if fact in kept]


def _next_part(log: Log, seq: int) -> int:
    last = next(log.newest_first(), None)
    return max(FIRST_PART, last.part + 1 if last and last.seq == seq else 0)


def _linked(log: Log, note: Note, action: Action) -> Note:
    """Return the note with its links.

    A change revises the last change to the same thing, and a rerun all earlier runs.
    """
    revises: list[Key] = []
    for key in log.holding(note.about[0], "call")[-1:]:
        earlier = log.notes[key]
        revises.append(key)
        if action.only_reads or earlier.claim or note.claim or (action.script and not action.changes):
            weight = REREAD_WEIGHT if action.only_reads else _rerun_weight(earlier, note)
            revises += earlier.revises[-UNDONE_CALLS:]
            log.replace(replace(earlier, weight=weight, revises=()))
            _lighten_details(log, earlier, weight)
    if not action.only_reads and (action.changes or not action.script):
        for subject in note.about[1:]:
            changes = (key for key in reversed(log.holding(subject, "call")) if log.notes[key].is_change)
            revises += islice(changes, 1)
            # What was read of the thing, such as its status, may no longer hold. The ids in it still name the same.
            revises += (key for key in log.holding(subject, "detail") if not steps.ids_in(log.notes[key].about))
        if action.undoes and not action.paths:
            revises += [held.key for held in log.newest_first() if held.is_change][:UNDONE_CALLS]
    if note.claim:
        for held in [held for held in log.newest_first() if held.claim == "test"]:
            log.replace(replace(held, claim=""))
    return replace(note, revises=tuple(sorted(set(revises))))


def _rerun_weight(earlier: Note, latest: Note) -> float:
    """Return an earlier run's new weight. It keeps more if its outcome differed, since that shows progress."""
    is_alike = _DURATION.sub("", earlier.text) == _DURATION.sub("", latest.text)
    return round(earlier.weight * (ALIKE_RUN_SHARE if is_alike else RERUN_SHARE), 2)


def _lighten_details(log: Log, call: Note, weight: float) -> None:
    part = call.part + 1
    while (detail := log.notes.get((call.seq, part))) and detail.kind in DETAILS:
        log.replace(replace(detail, weight=min(detail.weight, round(weight / 2, 2))))
        part += 1


def _add_detail(log: Log, call: Note, detail: Detail) -> None:
    earlier = [log.notes[key] for field in detail.about[:1] for key in log.holding(field, "detail")[-1:]]
    for held in earlier:
        log.replace(replace(held, weight=REREAD_WEIGHT))
    log.add(
        Note(
            detail.text,
            call.seq,
            "background",
            round(detail.weight, 2),
            detail.label,
            kind=detail.kind,
            part=_next_part(log, call.seq),
            more=not detail.is_field,
            needs=(call.key,),
            revises=tuple(held.key for held in earlier),
            about=detail.about,
        )
    )


def _log_plan(log: Log, turn: Turn, plan: Plan) -> Iterator[Fact]:
    """Replace the plan in the log, and yield its items as facts. A partial plan amends the old items by their ids."""
    tasks: dict[str, Task] = {}
    for held in [held for held in log.notes.values() if held.kind == "plan"]:
        log.remove(held)
        if plan.is_partial:
            id, state = held.about
            tasks[id or held.text] = Task(held.text.removeprefix(f"[{state}] "), state, id)
    for task in plan.items:
        earlier = tasks.get(task.id)
        if text := task.text or (earlier.text if earlier else task.id):
            tasks[task.id or text] = task._replace(text=text)
    for task in tasks.values():
        text = f"[{task.state}] {task.text}" if task.state else task.text
        weight, part = FINISHED_ITEM if task.is_finished else OPEN_ITEM, _next_part(log, turn.seq)
        log.add(Note(text, turn.seq, "background", weight, kind="plan", part=part, about=(task.id, task.state)))
        yield Fact(PLAN_LABEL, task.text, turn.seq, "action", "assistant", many=True, done=task.is_finished)


def exchanges_of(calls: Sequence[tuple[str, Action]], following: Sequence[Turn]) -> list[Exchange]:
    """Pairs native calls, given with their ids, with the first result of that id in the given turns."""
    results: dict[str, list[tuple[Result, int, Digest | None]]] = {}
    for turn in following:
        for at, part in enumerate(turn.message.parts):
            if isinstance(part, Result):
                results.setdefault(part.call_id, []).append((part, turn.seq, turn.digests.get(at)))
    return [
        Exchange(action, *results[id].pop(0)) if results.get(id) else Exchange(action, None) for id, action in calls
    ]
