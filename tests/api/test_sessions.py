import pytest

from tests.talk import chat, user


def test_put_changes_only_the_fields_sent(session):
    assert session.put()["policy"]["budget"] == 8000
    session.put(budget=3000, prices={"fast_input": 0.2})
    policy = session.put(profile="coding", prices={"strong_input": 2})["policy"]
    assert (policy["budget"], policy["profile"]) == (3000, "coding")
    assert (policy["prices"]["fast_input"], policy["prices"]["strong_input"]) == (0.2, 2)


@pytest.mark.parametrize(
    ("policy", "named"),
    [
        ({"budget": 0}, "budget"),
        ({"budgit": 1}, "budgit"),
        ({"profile": "x"}, "coding"),
        ({"reserve": 8000}, "reserve"),
    ],
)
def test_a_bad_policy_names_its_fault_and_creates_nothing(session, policy, named):
    response = session.request("PUT", json=policy)
    assert response.status_code == 422
    assert named in response.json()["detail"]
    assert session.request("GET").status_code == 404


def test_sessions_are_listed_in_pages(foldline):
    for id in ("list-a", "list-b", "list-c"):
        foldline.session(id).put(user="lister")
    first = foldline.http.get("/v1/sessions", params={"user": "lister", "limit": 2}).json()
    rest = foldline.http.get("/v1/sessions", params={"user": "lister", "after": first["next"]}).json()
    assert [found["id"] for found in first["sessions"] + rest["sessions"]] == ["list-a", "list-b", "list-c"]
    assert rest["next"] is None


def test_a_deleted_session_comes_back_empty(session):
    session.put(budget=600)
    session.post(chat(30))
    session.settle()
    assert session.context()["version"]
    assert session.request("DELETE").status_code == 204
    assert session.request("GET", "/context").status_code == 404
    session.post([user("Again")])
    assert session.context(budget=600)["messages"] == [user("Again")]
    assert session.get("/summaries")["summaries"] == []


def test_rounds_trigger_a_version_that_leaves_the_newest_rounds_alone(session):
    session.post(chat(9))
    assert session.settle()["version"] == 0
    session.post(chat(1, seed=1))
    state = session.settle()
    assert (state["version"], state["through_seq"], state["lag"]["turns"]) == (1, 10, 0)
    (version,) = session.get("/summaries")["summaries"]
    assert (version["kind"], version["status"], version["author"]) == ("incremental", "active", "local")
    assert chat(1)[0]["content"].partition(". ")[0] in version["text"]


def test_tokens_trigger_a_version(session):
    session.put(trigger_rounds=1000, trigger_tokens=300, keep_rounds=1)
    session.post(chat(4))
    assert session.settle()["version"] == 0
    session.post(chat(4, seed=1))
    assert session.settle()["through_seq"] == 14


def test_compact_folds_whatever_the_triggers_say(session):
    session.put(trigger_rounds=1000, trigger_tokens=100_000, keep_rounds=2)
    session.post(chat(6))
    assert session.settle()["version"] == 0
    assert session.compact()["through_seq"] == 8


def test_stats_compare_what_was_served_with_the_whole_history(session):
    session.put(budget=600)
    session.post(chat(60))
    posted, served = session.settle()["tokens"], session.context()["tokens"]
    session.context()
    session.context(version="latest")
    stats = session.get("/stats")
    assert (stats["reads"], stats["tokens_served"], stats["tokens_served_cacheable"]) == (2, 2 * served, served)
    assert stats["without_cache"]["share"] == pytest.approx(1 - served / posted)
    assert stats["with_cache"]["foldline"] == pytest.approx(served * (1.25 + 0.1) / 1e6)


def test_the_list_is_searched_sorted_and_counted(start_foldline):
    stack = start_foldline(workers=0, beats=0)
    for id, owner, sizes in (("a-Émile", None, [900]), ("b", "émile@x", [1, 1, 1]), ("c_1", None, [5, 5])):
        stack.session(id).put(user=owner)
        stack.session(id).post([{"role": "user", "content": "word " * size} for size in sizes])

    def listed(**params):
        page = stack.http.get("/v1/sessions", params=params).json()
        return "".join(session["id"][0] for session in page["sessions"]), page["total"]

    assert [listed(sort=order)[0] for order in ("id", "lag", "size", "activity")] == ["abc", "bca", "acb", "cba"]
    assert listed(sort="size", offset=1, limit=1) == ("c", 3)
    assert [listed(q=text) for text in ("ÉMIL", "_", "%")] == [("ab", 2), ("c", 1), ("", 0)]
