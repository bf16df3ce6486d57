"""What a search reaches when the workers are behind, memory is short or the turns are another tenant's."""

import httpx
import pytest

from foldline_core.store import keys
from foldline_core.store.database import open_engine
from foldline_core.store.search import TAIL_TURNS
from tests.recall.talks import messages, seqs_found
from tests.stack import Session, eventually


@pytest.fixture(scope="module")
def stack(start_module_foldline):
    return start_module_foldline(workers=0, FOLDLINE_SEARCH_CACHE_MB=1)


@pytest.fixture(scope="module")
def tenants(stack):
    engine = open_engine(stack.database_url)
    with engine.begin() as connection:
        secrets = [keys.create(connection, tenant)[1] for tenant in ("acme", "globex")]
    engine.dispose()
    clients = [
        httpx.Client(base_url=stack.url, headers={"Authorization": f"Bearer {secret}"}, timeout=90, trust_env=False)
        for secret in secrets
    ]
    with clients[0] as acme, clients[1] as globex:
        eventually(lambda: stack.http.get("/v1/tools").status_code == 401)
        yield acme, globex


def test_a_search_says_what_it_left_out_and_a_range_reaches_it(stack, tenants):
    session = Session(tenants[0])
    talk = messages({5: "The gate code is QF-7731.", 1_991: "The wifi network is called Heron."}, length=2_000)
    for start in (0, 1_000):
        session.post(talk[start : start + 1_000])

    behind = session.get("/search", q="Heron")
    assert (behind["hits"][0]["seq"], behind["indexed_through"]) == (1_991, 0)
    assert behind["unsearched"] == [{"from": 1, "to": 2_000 - TAIL_TURNS}]
    assert seqs_found(session, "QF-7731") == []
    assert seqs_found(session, "QF-7731", to=100)[0] == 5

    worker = stack.add_worker(models=False)
    eventually(lambda: session.get()["indexed_through"] == 2_000)
    worker.kill()
    # Half a megabyte holds the index of only the newest turns.
    [gap] = session.get("/search", q="Heron")["unsearched"]
    assert gap["from"] == 1 < gap["to"] < 1_000
    assert seqs_found(session, "QF-7731", **gap)[0] == 5

    session.post(messages({1: "The Heron password is on the fridge."}, length=1))
    assert set(seqs_found(session, "Heron", limit=2)) == {1_991, 2_001}


def test_tenants_with_the_same_user_and_session_find_only_their_own(tenants):
    for http, colour in zip(tenants, ("crimson", "turquoise"), strict=True):
        session = Session(http, "same")
        session.put(user="ada")
        session.post(messages({3: f"My bicycle is {colour}."}, length=150))
    for http, own, other in zip(tenants, ("crimson", "turquoise"), ("turquoise", "crimson"), strict=True):
        for path, params in (
            ("/v1/search", {"user": "ada", "q": "bicycle"}),
            ("/v1/sessions/same/search", {"q": "bicycle"}),
            ("/v1/sessions/same/context", {"query": "bicycle", "budget": 600}),
            ("/v1/sessions/same/turns/3/text", {}),
        ):
            answer = http.get(path, params=params).text
            assert own in answer
            assert other not in answer
