"""The graph of a user's entities, as structured tool results state it."""

import json

import pytest

from tests.control.traces import done
from tests.longterm.visits import ask
from tests.talk import assistant, calls, result, user


def look_up(stack, name, day, tool, found):
    session = stack.session()
    session.put(user=name, remember=True)
    messages = [user("Please check."), calls("a", name=tool), result("a", json.dumps(found)), assistant("Checked.")]
    session.post([message | {"created_at": f"{day}T09:00:00Z"} for message in messages])
    session.settle()
    return session


@pytest.fixture
def sources(foldline, name):
    parcel = {"parcel_id": "PX-5521", "status": "waiting", "courier_id": "CR-88"}
    return [
        look_up(foldline, name, "2026-03-01", "get_parcel", parcel),
        look_up(
            foldline, name, "2026-03-02", "get_courier", {"courier_id": "cr-91", "name": "Ilse Varga", "van": "red"}
        ),
        look_up(foldline, name, "2026-04-01", "get_parcel", parcel | {"status": "shipped", "courier_id": "CR-91"}),
    ]


def held(graph):
    attributes = {(entity.id, each.label, each.value) for entity in graph.entities for each in entity.attributes}
    return attributes | {(each.subject, each.label, each.object) for each in graph.relations}


def test_each_statement_has_its_time_and_its_turn(client, name, sources):
    graph = client.user(name).graph()
    old, new = graph.relations
    assert (old.object, old.session, old.seq, old.until) == ("cr-88", sources[0].id, 3, new.since)
    assert (new.object, str(new.since.date()), new.until) == ("cr-91", "2026-04-01", None)
    assert sorted(entity.id for entity in graph.entities) == ["cr-88", "cr-91", "px-5521"]
    assert not client.user(f"{name}x").graph().entities


def test_neighbours_as_of_a_date_under_any_name(client, name, sources):
    graph = client.user(name).graph
    assert {value for *_, value in held(graph("px-5521", at="2026-03-15"))} == {"waiting", "cr-88"}
    assert {"shipped", "cr-91", "red"} <= {value for *_, value in held(graph("parcel PX-5521", at="2026-04-01"))}
    assert held(graph("ilse varga")) == held(graph("CR-91")) != set()
    assert not graph("PX-5521", at="2026-02-01").entities


def test_recall_follows_one_hop_to_what_holds_now(foldline, name, sources):
    _, context = ask(foldline, "Who brings PX-5521?", user=name, recall="auto")
    assert f"session {sources[1].id} #3, since 2026-03-02: courier cr-91: name = Ilse Varga".lower() in context.lower()
    assert "status = waiting" not in context


def test_a_statement_goes_with_its_turn(client, name, sources):
    done(sources[2].request("DELETE", "/turns/3"))
    assert [(each.object, each.until) for each in client.user(name).graph().relations] == [("cr-88", None)]
