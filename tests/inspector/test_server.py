"""The inspector on a stack of its own, with no workers: a long backlog, keys, and a server that goes away."""

import pytest
from playwright.sync_api import expect

from foldline_core.store import keys
from foldline_core.store.database import open_engine
from tests.inspector.browsing import enter, loaded, open_tab, visit
from tests.stack import eventually

FLOWER = "http://127.0.0.1:5555/"


def test_ten_thousand_turns_are_drawn_a_page_at_a_time(page, start_foldline):
    stack = start_foldline(workers=0, beats=0)
    visit(page, stack)
    expect(page.get_by_text("No sessions yet")).to_be_visible()
    session = stack.session()
    session.put(budget=1_000)
    for start in range(1, 10_001, 1_000):
        roles = ("assistant", "user")
        session.post([{"role": roles[n % 2], "content": f"This is turn {n}."} for n in range(start, start + 1_000)])

    visit(page, stack, session=session.id, tab="turns")
    expect(page.locator(".message").last).to_contain_text("This is turn 10000.")
    expect(page.locator(".figures")).to_contain_text("10,000 turns")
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


@pytest.fixture
def keyed(start_foldline):
    stack = start_foldline(workers=0, beats=0, FOLDLINE_FLOWER_URL=FLOWER)
    stack.session("private").put()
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
    expect(page.get_by_role("alert")).to_contain_text("Authorization")
    enter(page, "API key", f" {secret} ")
    expect(page.locator("h1")).to_have_text("private")
    expect(page.get_by_role("link", name="Flower")).to_have_attribute("href", FLOWER)
    assert secret not in page.url

    page.reload()
    enter(page, "New pin", "A key that only reads cannot set this.")
    expect(page.locator(".panel")).to_contain_text("this key only reads")

    page.get_by_role("button", name="Forget key").click()
    expect(page.get_by_label("API key")).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0
