"""Review, rollback, rebuild and the record of audits, on the local tier."""

import pytest

from tests.models.errands import errands
from tests.models.live import EAGER, audits, latest, served, talk, versions
from tests.models.talk import assistant, user
from tests.stack import Session

FILLER = [user("What else is there to say about the weather?"), assistant("It stays mild all week.")]
DOSE = [user("My warfarin dose is 5 mg."), assistant("Noted."), *FILLER * 3]
NEW_DOSE = [user("My warfarin dose is now 50 mg."), assistant("Noted."), *FILLER]


def act(session, path):
    response = session.request("POST", path)
    assert response.is_success, response.text
    return session.settle()


def held_version(session):
    session.put(**EAGER, review=True)
    talk(session, DOSE, len(DOSE))
    state = talk(session, NEW_DOSE)
    assert (state["version"], state["held"]) == (1, 2)
    return session.get("/summaries/2")


def test_a_changed_dose_is_held_with_its_diff_until_approved(session):
    held = held_version(session)
    assert held["status"] == "held"
    assert any("5 mg" in reason and "50 mg" in reason for reason in held["reasons"])
    assert "50 mg" in session.get("/summaries/2/diff")["text"]
    talk(session, FILLER * 4, 8)
    assert (len(versions(session)), latest(session)["version"]) == (2, 1)
    assert "now 50 mg" in served(session)

    state = act(session, "/summaries/2/approve")
    assert (state["held"], state["version"]) == (None, 3)
    assert "50 mg" in latest(session)["text"]
    again = session.request("POST", "/summaries/2/approve")
    assert (again.status_code, again.json()["code"]) == (409, "version_not_held")


def test_a_rejected_version_is_not_offered_again_until_there_are_new_turns(session):
    held_version(session)
    state = act(session, "/summaries/2/reject")
    assert (state["held"], state["version"]) == (None, 1)
    assert [version["status"] for version in versions(session)] == ["active", "rejected"]
    assert talk(session, FILLER * 2)["held"] == 3


@pytest.mark.parametrize("verdict", ["hold", "reject"])
def test_a_review_that_stops_the_work_shows_as_lag(session, verdict):
    held_version(session)
    state = talk(session, FILLER * 8, 16)
    if verdict == "reject":
        while state["held"]:
            state = act(session, f"/summaries/{state['held']}/reject")
        assert state["rejected"]
    assert not state["pending"]
    assert state["lag"]["turns"] == state["last_seq"] - state["through_seq"] > len(FILLER) * 8
    assert session.context()["lag"]["turns"] == state["lag"]["turns"]
    assert state["lag"]["seconds"] > 0


@pytest.mark.parametrize("way", ["reopen", "rebuild", "review off"])
def test_there_is_a_way_forward_after_a_rejection(session, way):
    held = held_version(session)
    assert act(session, "/summaries/2/reject")["rejected"] == 2
    if way == "reopen":
        assert act(session, "/summaries/2/reopen")["held"] == 2
        assert session.request("POST", "/summaries/2/reopen").json()["code"] == "version_not_rejected"
        act(session, "/summaries/2/approve")
    elif way == "rebuild":
        act(session, "/rebuild")
    else:
        session.put(review=False)
    state = session.compact()
    assert (state["rejected"], state["lag"]["turns"], state["through_seq"]) == (None, 0, held["through_seq"])


def test_a_rollback_is_served_at_once_and_later_versions_build_on_it(session):
    session.put(**EAGER, budget=400)
    talk(session, errands(10))
    made = session.get()["version"]
    assert session.context()["version"] == made > 2
    assert act(session, "/summaries/2/rollback")["version"] == 2
    assert session.context()["version"] == 2
    refused = session.request("POST", "/summaries/3/rollback")
    assert (refused.status_code, refused.json()["code"]) == (409, "version_not_active")
    session.compact()
    assert [(v["version"], v["parent"]) for v in versions(session, status="active")] == [(1, 0), (2, 1), (made + 1, 2)]


def test_a_rebuild_starts_again_from_the_raw_turns(session):
    session.put(**EAGER)
    talk(session, errands(10))
    before = latest(session)
    act(session, "/rebuild")
    (rebuilt,) = versions(session, status="active")
    assert (rebuilt["parent"], rebuilt["from_seq"], rebuilt["through_seq"]) == (0, 1, before["through_seq"])
    assert latest(session)["memory"]["pins"] == before["memory"]["pins"]
    assert (audits(session)[-1]["version"], audits(session)[-1]["from_seq"]) == (rebuilt["version"], 1)


def test_audits_follow_the_rounds_in_pages_and_go_with_a_rewind(session):
    session.put(**EAGER, audit_rounds=4)
    talk(session, errands(14))
    spans = [(audit["from_seq"], audit["through_seq"], audit["author"], audit["repair"]) for audit in audits(session)]
    assert spans == [(1, 10, "local", None), (11, 18, "local", None), (19, 26, "local", None)]
    first = session.get("/audits", limit=2)
    rest = session.get("/audits", after=first["next"])
    assert (first["audits"] + rest["audits"], rest["next"]) == (audits(session), None)
    assert session.request("DELETE", "/turns", params={"from": 15}).is_success
    assert [audit["through_seq"] for audit in audits(session)] == [10]
    assert Session(session.http).request("GET", "/audits").status_code == 404
