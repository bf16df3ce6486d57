"""A user's memory and graph, and the knowledge bases, in the inspector."""

import uuid

from playwright.sync_api import expect

from tests.inspector.browsing import answer_question, enter, loaded, open_tab, scrolls_sideways, visit
from tests.longterm import visits
from tests.longterm.test_graph import look_up
from tests.stack import eventually


def test_a_users_memory_is_corrected_and_their_graph_is_drawn(page, foldline):
    name = uuid.uuid4().hex
    source = visits.visit(foldline, name, "Never seat me by <b>the window</b>.")
    for day, courier in (("2026-03-01", "CR-88"), ("2026-04-01", "CR-91")):
        look_up(foldline, name, day, "get_parcel", {"parcel_id": "PX-5521", "courier_id": courier})
    visit(page, foldline, user=name)

    expect(open_tab(page, "Memory").locator(".text")).to_have_text(["Never seat me by <b>the window</b>."])
    expect(page.get_by_role("link", name=f"{source.id} #1")).to_be_visible()
    page.get_by_role("button", name="Reword").click()
    enter(page, "New wording", "Never seat me on the aisle.")
    expect(page.locator(".rows > li", has_text="corrected")).to_contain_text("aisle")

    open_tab(page, "Graph")
    expect(page.locator(".graph .node")).to_have_text(["PX-5521", "CR-88", "CR-91"])
    expect(page.locator(".graph .ended")).to_have_count(1)
    page.screenshot(path="/tmp/graph.png")
    enter(page, "As of", "2026-03-15")
    expect(page.locator(".graph .node")).to_have_text(["PX-5521", "CR-88"])
    page.set_viewport_size({"width": 375, "height": 700})
    assert not scrolls_sideways(page)


def test_a_base_is_searched_and_a_document_deleted(page, foldline):
    base = f"/v1/knowledge/{(name := uuid.uuid4().hex)}"
    foldline.http.put(f"{base}/documents/hr/leave.md", json={"text": "Five days of leave carry over."})
    eventually(lambda: foldline.http.get(f"{base}/documents").json()["documents"][0]["indexed"])
    visit(page, foldline)
    page.get_by_role("link", name="Knowledge").click()
    page.get_by_role("link", name=name).click()
    enter(page, "Search", "leave")
    expect(page.locator("mark")).to_have_text("leave")
    page.get_by_role("link", name="hr/leave.md").click()
    loaded(page)
    answer_question(page, agree=True)
    page.get_by_role("button", name="Delete this document").click()
    expect(page.get_by_text("Nothing matches")).to_be_visible()
