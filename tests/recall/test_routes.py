"""Search, recall and a turn's text through the API, with the workers indexing."""

import json
import re
import uuid

import pytest

from foldline_core.language.tokens import counter
from foldline_core.search.packing import HEADING
from tests.formats.provider_rules import faults
from tests.memory.talks import step
from tests.recall.talks import messages, seqs_found
from tests.talk import chat

BUDGET = 1_200
NEEDLES = {
    11: "My locker code at the pool is ZK-40917.",
    41: "我对花生过敏，点菜的时候请注意。",
    72: "The spare key is under the blue flowerpot.",
    151: "Our dog Biscuit had surgery on his paw.",
}
LOG = "".join(f"step {n} ok\n" if n != 2_500 else "step 2500 FAILED in src/app/main.py\n" for n in range(1, 4_001))


def with_log(call_id="c1"):
    call = {"id": call_id, "type": "function", "function": {"name": "build", "arguments": "{}"}}
    return [
        {"role": "user", "content": "Run the build."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": LOG},
    ]


@pytest.fixture(scope="module")
def folded(foldline):
    """201 turns, ten to a day from 1 March 2025, that end with a request."""
    session = foldline.session()
    session.put(budget=BUDGET)
    talk = messages(NEEDLES, length=201)
    session.post([{**m, "created_at": f"2025-03-{1 + i // 10:02}T12:00:00Z"} for i, m in enumerate(talk)])
    session.compact()
    return session


def recalled(context):
    [text] = [m["content"] for m in context["messages"] if (m["content"] or "").startswith(HEADING)]
    return text


@pytest.mark.parametrize(
    ("q", "seq"), [("zk-40917", 11), ("我对什么过敏？", 41), ("Where is the spare key?", 72), ("puppy operation", 151)]
)
def test_a_folded_turn_is_found_and_recalled(folded, q, seq):
    answer = folded.get("/search", q=q, limit=3)
    assert (answer["hits"][0]["seq"], answer["hits"][0]["text"]) == (seq, NEEDLES[seq])
    assert (answer["indexed_through"], answer["unsearched"]) == (201, [])
    context = folded.context(query=q)
    assert f"#{seq} {'user' if seq % 2 else 'assistant'}: {NEEDLES[seq]}" in recalled(context).splitlines()
    assert f"2025-03-{1 + (seq - 1) // 10:02}:" in recalled(context)
    assert context["tokens"] <= BUDGET


def test_filters_narrow_the_hits(folded):
    def printers(**filters):
        return {seq for seq in seqs_found(folded, "printer jams", limit=100, **filters) if seq % 8 in (1, 2)}

    assert printers(**{"from": 17, "to": 33}) == {17, 18, 25, 26, 33}
    assert printers(role="assistant", to=20) == {2, 10, 18}
    assert printers(role=["assistant", "user"], to=9) == {1, 2, 9}
    assert printers(since="2025-03-02", until="2025-03-03") == {17, 18, 25, 26}
    assert printers(since="2025-03-02T13:00:00+01:00", until="2025-03-03 11:59z") == {17, 18}


@pytest.mark.parametrize(
    ("path", "params", "status", "named"),
    [
        ("/search", {}, 422, "q"),
        ("/search", {"q": " \n"}, 422, "q"),
        ("/search", {"q": "x", "since": "03/04/2025"}, 422, "since"),
        ("/search", {"q": "x", "since": "2025-03-02", "until": "2025-03-01"}, 422, "until"),
        ("/search", {"q": "x", "from": 5, "to": 4}, 422, "to"),
        ("/search", {"q": "x", "role": "boss"}, 422, "role"),
        ("/turns/999/text", {}, 404, "There is no turn 999"),
        ("/turns/11/text", {"page": 2}, 422, "page"),
    ],
)
def test_bad_input_is_named(folded, path, params, status, named):
    response = folded.request("GET", path, params=params)
    assert response.status_code == status
    assert response.json()["detail"].startswith(named)


@pytest.mark.parametrize(
    "q", ["\x00", "'; --", "%", "(((", "🙂", "9999-99-99", "0000-01-01 999 months ago", "a" * 8_000]
)
def test_any_query_is_only_text(folded, q):
    assert isinstance(folded.get("/search", q=q, since="0001-01-01", until="9999-12-31")["hits"], list)
    assert folded.context(query=q)["tokens"] <= BUDGET


def test_the_prefix_is_the_same_from_one_query_to_the_next(folded):
    first, second = (folded.context(query=q) for q in ("locker code", "spare key"))
    assert first["fold"] == second["fold"]
    assert first["messages"][:-2] == second["messages"][:-2]
    assert [context["messages"][-2]["content"] for context in (first, second)] == [recalled(first), recalled(second)]
    assert recalled(first) != recalled(second)
    assert first["messages"][-1]["content"] == messages({}, length=201)[-1]["content"]


def test_no_turn_comes_twice(folded):
    context = folded.context(query="printer tray figures spreadsheet rain umbrella meeting room brighter")
    seqs = [int(seq) for seq in re.findall(r"^#(\d+) ", recalled(context), re.MULTILINE)]
    verbatim = {n for s in context["coverage"] if s["as"] == "verbatim" for n in range(s["from"], s["to"] + 1)}
    assert len(seqs) > 10
    assert seqs == sorted(set(seqs))
    assert verbatim
    assert verbatim.isdisjoint(seqs)


def test_a_look_at_an_earlier_turn_recalls_nothing_later(folded):
    assert "Biscuit" in json.dumps(folded.context(query="Biscuit and the locker", at=200))
    assert "Biscuit" not in json.dumps(folded.context(query="Biscuit and the locker", at=140))
    assert len(folded.context(query="locker", at=60)["messages"]) == 60


@pytest.mark.parametrize("format", ["openai", "anthropic", "responses", "langchain", "gemini", "ai-sdk"])
@pytest.mark.parametrize("pending", [False, True])
def test_recall_in_a_tool_loop_leaves_a_context_that_the_provider_takes(session, format, pending):
    step = with_log()
    session.post(messages(NEEDLES, length=160) + step[: 2 if pending else 3])
    context = session.context(query="locker code", budget=BUDGET, format=format)
    assert "ZK-40917" in json.dumps(context["messages"])
    assert context["tokens"] <= BUDGET
    if pending:
        assert "build" in json.dumps(context["messages"][-1])
    else:
        assert not faults(format, context["messages"], context.get("system"))


def test_a_small_share_bounds_recall_though_the_fold_leaves_more_room(session):
    session.put(budget=4_000, recall_share=0.1)
    session.post(chat(300))
    session.compact()
    context = session.context(query="ferry Lisbon hostel reference")
    assert 400 < counter()(recalled(context)) <= 600
    assert context["tokens"] < 3_500


def test_a_history_that_fits_is_left_alone(session):
    talk = messages(NEEDLES, length=20)
    session.post(talk)
    assert session.context(query="locker code")["messages"] == talk


def test_nothing_comes_back_from_beyond_a_rewind(foldline, session):
    session.post(messages(NEEDLES, length=160))
    session.compact()
    assert seqs_found(session, "Biscuit")[0] == 151
    fork = foldline.session()
    session.request("POST", "/fork", json={"id": fork.id, "through": 150}).raise_for_status()
    session.request("DELETE", "/turns", params={"from": 151}).raise_for_status()
    for each in (session, fork):
        each.post(messages({1: "Our cat Waffle had surgery on her tail."}, length=100))
        each.compact()
        assert each.get("/search", q="Biscuit surgery")["hits"][0]["text"].startswith("Our cat Waffle")
        assert "Biscuit" not in json.dumps(each.context(query="Biscuit surgery", budget=BUDGET))
        assert seqs_found(each, "locker code")[0] == 11


def test_a_big_result_is_found_by_one_line_and_read_in_parts(session):
    session.post(with_log())
    session.settle()
    hit = session.get("/search", q="main.py", role="tool")["hits"][0]
    assert "step 2500 FAILED" in hit["text"]
    assert len(hit["text"]) < 1_000

    path = f"/turns/{hit['seq']}/text"
    assert session.get(path, from_line=7, to_line=8)["text"] == "step 7 ok\nstep 8 ok\n"
    by_keyword = session.get(path, keyword="failed", around=0)
    assert (by_keyword["text"], by_keyword["matches"]) == ("2500:step 2500 FAILED in src/app/main.py\n", 1)
    pages = [session.get(path, page_chars=20_000)]
    while pages[-1]["next_page"]:
        pages.append(session.get(path, page_chars=20_000, page=pages[-1]["next_page"]))
    assert (len(pages), pages[0]["lines"], "".join(page["text"] for page in pages)) == (3, 4_000, LOG)


def test_search_and_entities_span_the_sessions_of_one_user(foldline):
    user = uuid.uuid4().hex
    older, newer, stranger = (foldline.session() for _ in range(3))
    for session, owner, number in ((older, user, "LT-1001"), (newer, user, "LT-2002"), (stranger, "x", "LT-3003")):
        session.put(user=owner)
        looked_up = step("get_customer", {"customer_id": "C-5521", "plan_code": number})
        said = messages({3: f"My customer number is {number}."}, length=30)
        session.post([*said[:10], *looked_up, *said[10:]])
        session.compact()

    found = foldline.http.get("/v1/search", params={"user": user, "q": "my customer number", "limit": 2}).json()
    assert [(hit["session"], hit["seq"]) for hit in found["hits"]] == [(newer.id, 3), (older.id, 3)]
    assert (found["sessions"], found["incomplete"]) == (2, [])

    record = foldline.http.get("/v1/entities", params={"user": user}).json()
    said = [(fact["value"], fact["session"]) for fact in record["facts"] if fact["value"].startswith("LT-")]
    assert sorted(said) == [("LT-1001", older.id), ("LT-2002", newer.id)]
    [[number]] = [entity["attributes"] for entity in record["entities"]]
    assert (number["value"], number["session"], number["seq"]) == ("LT-2002", newer.id, 12)
    assert [(old["value"], old["session"], old["seq"]) for old in number["earlier"]] == [("LT-1001", older.id, 12)]


def test_the_tools_take_only_arguments_that_their_routes_take(foldline):
    paths = foldline.http.get("/openapi.json").json()["paths"]
    search, expand, _ = foldline.http.get("/v1/tools", params={"format": "anthropic"}).json()["tools"]
    for tool, path in ((search, "/search"), (expand, "/turns/{seq}/text")):
        taken = {parameter["name"] for parameter in paths["/v1/sessions/{id}" + path]["get"]["parameters"]}
        assert set(tool["input_schema"]["properties"]) - {"scope"} <= taken  # A scope leads to /lookup instead.
    names = [tool["function"]["name"] for tool in foldline.http.get("/v1/tools").json()["tools"]]
    assert names == ["foldline_search", "foldline_expand", "foldline_pin"]
