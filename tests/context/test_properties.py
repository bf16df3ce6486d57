"""The promises, over arbitrary histories, formats, budgets and lag."""

import msgspec
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from foldline_core.context.folding import NoRoomError, make_fold
from foldline_core.context.plan import CallerPin, Material, Pins, Prompt
from foldline_core.context.serve import Style, serve
from foldline_core.digests.make import make_digest
from foldline_core.language.tokens import counter
from foldline_core.memory.snapshot import Goal, Memory, Note
from foldline_core.messages import intake
from foldline_core.messages.costs import message_tokens
from foldline_core.messages.turns import Turn
from foldline_core.messages.view import Result
from tests.context.invariants import check
from tests.strategies import FORMATS, histories

budgets = st.integers(1, 400) | st.integers(200, 3000)


def as_turns(history, format, digested_through):
    turns, ending = [], ""
    for seq, posted in enumerate(intake.accept(history, format), 1):
        message = posted.message
        results = {i: part for i, part in enumerate(message.parts) if isinstance(part, Result) and part.text}
        digests = {i: make_digest(part.text) for i, part in results.items() if seq <= digested_through}
        opens = intake.opens_group(ending, message, posted.kind)
        turns.append(Turn(seq, posted.kind, message, message_tokens(message, counter()), None, digests, opens=opens))
        ending = posted.ending
    return turns


@st.composite
def materials(draw, history, format):
    turns = as_turns(history, format, draw(st.integers(0, len(history))))
    leading = next((i for i, turn in enumerate(turns) if turn.kind != "system"), len(turns))
    prompt = Prompt(tuple(t.message for t in turns[:leading]), sum(t.tokens for t in turns[:leading]), leading)
    line = draw(st.sampled_from([0, *(turn.seq - 1 for turn in turns[leading + 1 :] if turn.opens)]))
    notes = tuple(Note(f"Order ORD-{seq} was sent to Lisbon on day {seq}.", seq, "done") for seq in range(1, line + 1))
    memory = Memory(line, Goal("Move my booking.", 1), working=notes) if line else Memory()
    pins = Pins((CallerPin("p1", "Seat 14C"),) * draw(st.integers(0, 1)))
    return Material(prompt, len(turns), turns[leading:], version=int(line > 0), memory=memory, pins=pins)


def answer(material, budget, style):
    fold = make_fold(material, budget, style).fold
    context = serve(material.prompt, fold, {turn.seq: turn for turn in material.recent}, material.last_seq, style)
    spans = [{"from": first, "to": last, "as": fate} for first, last, fate in context.coverage]
    return msgspec.structs.asdict(context) | {"coverage": spans, "format": style.format, "version": fold.version}


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=80)
@given(data=st.data())
def test_any_fold_is_in_budget_valid_and_honest(format, data):
    history = data.draw(histories(format))
    before = msgspec.json.encode(history)
    material, budget = data.draw(materials(history, format)), data.draw(budgets)
    out = data.draw(st.just(format) | st.sampled_from(FORMATS))
    style = Style(out, counter(), cache_marks=out == "anthropic" and data.draw(st.booleans()))
    try:
        context = answer(material, budget, style)
    except NoRoomError as error:
        budget = error.least
        context = answer(material, budget, style)
    check(history, context, budget, format)
    assert not material.pins.kept or "Seat 14C" in str(context["messages"])
    assert msgspec.json.encode(history) == before


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=12, phases=[Phase.generate])  # Shrinking through a server takes minutes.
@given(data=st.data())
def test_a_live_session_keeps_the_promises_at_every_step(foldline, format, data):
    history, budget = data.draw(histories(format)), data.draw(st.integers(150, 1500))
    session, posted = foldline.session(), 0
    session.put(budget=budget)
    steps = data.draw(st.lists(st.tuples(st.integers(1, 8), st.booleans()), max_size=6))
    for size, settles in [*steps, (999, True)]:
        if posted == len(history):
            break
        posted = session.post(history[posted : posted + size], format=format)["last_seq"]
        if settles:
            assert session.settle()["last_error"] is None
        response = session.request("GET", "/context")
        least = response.json().get("min_budget")
        assert response.status_code == (422 if least else 200), response.text
        check(history[:posted], session.context(budget=least) if least else response.json(), least or budget, format)
    assert [turn["message"] for turn in session.get("/turns")["turns"]] == history
