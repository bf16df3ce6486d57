"""The inspector on a stack of its own, with no workers: a long backlog, keys, and a server that goes away."""

import subprocess

import pytest
from playwright.sync_api import expect

from foldline_cli.stack.parts import FOLDLINE
from foldline_core.store import keys
from foldline_core.store.database import open_engine
from tests.inspector.browsing import enter, loaded, open_tab, visit
from tests.stack import clean_env, eventually

FLOWER = "http://127.0.0.1:5555/"


def test_ten_thousand_turns_are_drawn_a_page_at_a_time(page, start_foldline):
    stack = start_foldline(workers=0, beats=0)
    visit(page, stack)
    command = page.locator(".empty code").text_content().replace("uv run foldline", " ".join(FOLDLINE))
    subprocess.run(command, shell=True, check=True, capture_output=True, env=clean_env())
    expect(page.get_by_role("link", name="trip")).to_be_visible()
    session = stack.session()
    session.put(budget=1_000)
    for start in range(1, 10_001, 1_000):
        roles = ("assistant", "user")
        session.post([{"role": roles[n % 2], "content": f"This is turn {n}."} for n in range(start, start + 1_000)])

    visit(page, stack, session=session.id, tab="turns")
    expect(page.locator(".message").last).to_contain_text("This is turn 10000.")
    expect(page.locator(".figures")).to_contain_text("10,000 turns")
    loaded(page)
    assert page.locator(".chart .served polyline").bounding_box()["height"] > 20
    assert page.locator(".coverage i").last.bounding_box()["width"] >= 3
    page.get_by_role("spinbutton", name="Turn", exact=True).fill("4321")
    page.keyboard.press("Enter")
    expect(page.locator(".chosen")).to_contain_text("This is turn 4321.")
    page.get_by_role("combobox", name="Turns").select_option("Last 100")
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuemin", "9901")
    loaded(page)
    assert page.locator("main *").count() < 1_000

    stack.api.kill()
    expect(open_tab(page, "Pins")).to_contain_text("Foldline cannot be reached")


def test_many_sessions_are_found_sorted_and_kept_current_and_the_place_is_kept(page, start_foldline):
    stack = start_foldline(workers=0, beats=0)
    for number in range(120):
        stack.session(f"ticket-{number:03}").put(user=f"customer-{number % 7}")
    stack.session("ticket-077").post([{"role": "user", "content": "Hello."}])
    visit(page, stack)
    names = page.locator("td.name a:first-child")
    expect(page.get_by_role("status")).to_have_text("120 sessions")
    page.get_by_label("Sort by").select_option("Largest")
    expect(names.first).to_have_text("ticket-077")
    page.get_by_label("Find", exact=True).press_sequentially("ET-11")
    expect(page.get_by_role("status")).to_have_text("10 found")
    stack.session("packet-11").put()
    expect(names).to_have_count(11)

    enter(page, "Find", "customer")
    page.get_by_role("button", name="More sessions").click()
    row = page.get_by_role("link", name="ticket-090")
    row.click()
    expect(page.locator("h1")).to_have_text("ticket-090")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(row).to_be_in_viewport()
        expect(page.get_by_label("Find", exact=True)).to_have_value("customer")


@pytest.fixture
def keyed(start_foldline):
    stack = start_foldline(workers=0, beats=0, FOLDLINE_FLOWER_URL=FLOWER)
    session = stack.session("private")
    session.post([{"role": "user", "content": "Hello.", "pin": True}] * 2)
    session.request("DELETE", "/turns", params={"from": 2, "branch": True})
    engine = open_engine(stack.database_url)
    with engine.begin() as connection:
        _, secret = keys.create(connection, keys.DEFAULT_TENANT, read_only=True)
    engine.dispose()
    eventually(lambda: stack.http.get("/v1/inspector/links").status_code == 401)
    return stack, secret


def test_a_key_is_asked_for_kept_for_the_tab_and_forgotten(page, keyed):
    stack, secret = keyed
    visit(page, stack, session="private", tab="pins")
    enter(page, "API key", "wrong")
    expect(page.get_by_role("alert")).to_have_text("This key is unknown, or it was revoked.")
    enter(page, "API key", f" {secret} ")
    expect(page.locator("h1")).to_have_text("private")
    expect(page.get_by_role("link", name="Flower")).to_have_attribute("href", FLOWER)
    assert secret not in page.url

    page.reload()
    expect(page.get_by_role("banner")).to_contain_text("Tenant default · read-only")
    for name in ("Pins", "Turns", "Branches"):
        panel = open_tab(page, name)
        expect(panel).to_contain_text("Hello.")
        expect(panel.locator(".action, textarea")).to_have_count(0)

    page.get_by_role("button", name="Forget key").click()
    expect(page.get_by_label("API key")).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0
