"""An export may have been edited or damaged on its way."""

import random

import pytest

from tests.transfer.exports import V1, fixture, send

ODD_VALUES = (None, -1, 0, 9, 2**40, 1e300, "", "\0", "0001-01-01T00:00:00+23:00", [], {}, True)


def changed(place, value):
    whole = inner = fixture()
    for step in place[:-1]:
        inner = inner[step]
    inner[place[-1]] = value
    return whole


def places(value, place=()):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, item in items:
        yield (*place, step)
        yield from places(item, (*place, step))


@pytest.mark.parametrize(
    ("place", "value", "told"),
    [
        ((0, "foldline_export"), 3, "record 1: this release reads exports up to format 2"),
        ((0, "policy", "budget"), "lots", "record 1: policy.budget"),
        ((0, "policy", "profile"), "legal", "record 1: profile: there is no 'legal'"),
        ((2, "seq"), 3, "record 3: it is turn 3, where turn 2 belongs"),
        ((2, "message", "role"), "narrator", "record 3: message.role must be one of"),
        ((2, "tenant"), "other", "record 3: Object contains unknown field `tenant`"),
        ((5,), fixture()[0], "record 6: a file holds one session"),
        ((9, "messages", 0, "role"), "user", "record 10: system[0] must be a system message"),
        ((11, "number"), 1, "record 12: it repeats or contradicts"),
        ((15, "memory", "working", 0, "seq"), 50, "record 16: it names turn 50"),
        ((15, "through_seq"), 4, "record 16: version 2 and its memory cover different turns"),
        ((14, "status"), "active", "record 16: version 2 is active, but does not follow"),
        ((19,), fixture()[-1] | {"records": 20}, "record 21: it comes after the end"),
        ((20, "records"), 30, "record 21: the file had 30 records"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) and value.startswith("record") else "",
)
def test_a_fault_is_named_and_nothing_is_stored(session, place, value, told):
    problem = send(session, changed(place, value)).json()
    assert (problem["code"], problem["detail"][: len(told)]) == ("bad_export", told)
    assert session.request("GET").status_code == 404


def test_any_change_is_refused_or_gives_a_session_that_works(foldline):
    rng, outcomes = random.Random(1), set()
    for place in rng.sample(list(places(fixture())), 60):
        session, value = foldline.session(), rng.choice(ODD_VALUES)
        status = send(session, changed(place, value)).status_code
        outcomes.add(status)
        assert status in (200, 422), (place, value)
        for route in ("/context?version=latest", "/topics", "/export") if status == 200 else ():
            assert session.request("GET", route).is_success, (place, value, route)
        session.request("DELETE")
    assert outcomes == {200, 422}


def test_a_file_cut_short_stores_nothing(foldline, session):
    lines = V1.read_text(encoding="utf-8").splitlines(keepends=True)
    result = foldline.cli("import", "-", "--session", session.id, input="".join(lines[:-3]))
    assert (result.returncode, "is cut short" in result.stderr) == (1, True)
    assert session.request("GET").status_code == 404
