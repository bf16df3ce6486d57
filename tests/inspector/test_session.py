"""The inspector in headless Chromium, on a stack with workers."""

import json
import uuid
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.inspector.browsing import TABS, enter, loaded, open_tab, rounds, scrolls_sideways, visit

TRIP = json.loads((Path(__file__).resolve().parents[2] / "examples" / "trip.json").read_text())
MARKUP = '<img src=x onerror="document.title=1"><b id=injected>bold</b>'


@pytest.fixture(scope="module")
def trip(foldline):
    session = foldline.session()
    session.put(budget=1_200, user=uuid.uuid4().hex, audit_rounds=2)
    session.post(TRIP)
    session.compact()
    session.context()
    return session


def test_the_list_leads_to_the_context_that_the_model_gets(page, foldline, trip):
    served = trip.context()
    visit(page, foldline)
    enter(page, "Find", trip.get()["policy"]["user"])
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("tbody")).to_contain_text(f"{trip.get('/stats')['without_cache']['share']:.0%}")
    page.get_by_role("link", name=trip.id).click()

    expect(page.locator(".message")).to_have_count(len(served["messages"]))
    expect(page.locator(".figures")).to_contain_text(f"{served['tokens']:,} tokens")
    fates = page.locator(".coverage i").evaluate_all("marks => marks.map(mark => mark.dataset.fate)")
    assert fates == [span["as"] for span in served["coverage"]]
    expect(page.locator(".topics i")).to_have_count(len(trip.get("/topics")["topics"]))

    memory = page.locator(".message", has_text="<memory>")
    assert memory.locator(".text").text_content() == served["messages"][1]["content"]
    assert memory.get_by_role("link", name="4", exact=True).get_attribute("href").endswith("turn=4")
    expect(page.locator(".message .seq").last).to_have_text(f"#{len(TRIP)}")

    page.get_by_label("Show as").select_option("JSON")
    page.locator(".panel > .card").get_by_role("button", name="Show more").click()
    assert json.loads(page.locator(".panel .code").text_content()) == {"messages": served["messages"]}


def test_looking_stores_no_fold_and_counts_as_no_read(page, foldline, trip):
    before = trip.get("/stats")
    fresh_tokens = trip.context(budget=1_300, version="latest")["tokens"]
    folds_made = trip.context(budget=1_301)["fold"]
    visit(page, foldline, session=trip.id)
    enter(page, "Budget", 1_300)
    expect(page.locator(".figures")).to_contain_text(f"{fresh_tokens:,} tokens")
    expect(page.locator(".figures")).to_contain_text("budget 1,300")
    enter(page, "Query", "Which seats do we have?")
    expect(page.locator(".panel")).to_contain_text("Earlier turns recalled")
    for name in TABS:
        expect(open_tab(page, name).get_by_role("alert")).to_have_count(0)
    assert trip.get("/stats")["reads"] == before["reads"] + 1
    assert trip.context(budget=1_302)["fold"] == folds_made + 1


def test_the_keyboard_reaches_a_turn_from_the_timeline_and_a_search_does_too(page, foldline, trip):
    visit(page, foldline, session=trip.id)
    slider = page.get_by_role("slider")
    loaded(page)
    slider.focus()
    page.keyboard.press("Home")
    whole = trip.context(at=1)["tokens"]
    expect(page.locator(".readout")).to_contain_text(f"{whole} of {whole} tokens would be served")
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".chosen")).to_contain_text(TRIP[3]["content"])

    open_tab(page, "Search")
    page.get_by_role("searchbox").fill("shellfish (allergic")
    page.keyboard.press("Enter")
    expect(page.locator(".message").first.locator("mark")).to_have_text(["allergic", "shellfish"])
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.locator(".message").first.get_by_role("link").click()
    expect(page.locator(".chosen")).to_contain_text("She loves fado")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("shellfish (allergic")


def test_facts_and_audits_are_listed(page, foldline, trip):
    visit(page, foldline, session=trip.id)
    expect(open_tab(page, "Facts")).to_contain_text("QX7R2M")
    # A fact with no owner must not read as one of the entity above it.
    expect(page.locator("tbody tr", has=page.get_by_text("Other", exact=True))).to_contain_text(
        trip.get("/entities")["facts"][0]["value"]
    )
    audits = trip.get("/audits")["audits"]
    assert audits
    expect(open_tab(page, "Audits").locator(".rows > li")).to_have_count(len(audits))


def test_a_budget_that_is_too_small_offers_the_least_that_works(page, foldline, trip):
    visit(page, foldline, session=trip.id, budget=5)
    expect(page.get_by_role("alert")).to_contain_text("cannot hold")
    page.get_by_role("button", name="Use ").click()
    expect(page.get_by_role("slider")).to_be_visible()


@pytest.mark.parametrize(("verdict", "status"), [("Approve", "active"), ("Reject", "rejected")])
def test_a_held_version_is_reviewed_by_its_diff(page, foldline, session, verdict, status):
    session.put(review=True, keep_rounds=1)
    for dose in ("5 mg", "now 50 mg"):
        session.post(rounds(f"My warfarin dose is {dose}.", "How is the weather?", "And tomorrow?"))
        held = session.compact()["held"]
    visit(page, foldline, session=session.id)
    page.get_by_role("link", name="Review it").click()
    expect(page.locator(".diff ins", has_text="50 mg").first).to_be_visible()
    expect(page.locator("article")).to_contain_text("may change the dose 5 mg")
    page.get_by_role("button", name=verdict).click()
    expect(page.locator("article h2")).to_have_text(f"Version {held} {status}")
    assert session.get(f"/summaries/{held}")["status"] == status


def test_a_pin_is_added_and_removed(page, foldline, session):
    session.post(rounds("Hello."))
    visit(page, foldline, session=session.id, tab="pins")
    enter(page, "New pin", "Never book before nine.")
    expect(page.locator(".rows")).to_contain_text("Never book before nine.")
    expect(open_tab(page, "Context")).to_contain_text("Never book before nine.")
    page.on("dialog", lambda dialog: dialog.accept())
    open_tab(page, "Pins").get_by_role("button", name="Remove").click()
    expect(page.locator(".panel")).to_contain_text("No pins")
    assert session.get("/pins")["pins"] == []


def test_users_text_stays_text_and_fits_a_phone(page, foldline):
    id = f"<i id=injected>&?#%20 {uuid.uuid4().hex * 4}"
    session = foldline.session(quote(id, safe=""))
    session.put(user=MARKUP, keep_rounds=1)
    session.post(rounds(f"Remember that my markup is {MARKUP} {'w' * 300}", "How is the weather?", "And tomorrow?"))
    session.request("POST", "/pins", json={"text": MARKUP, "key": MARKUP}).raise_for_status()
    session.compact()
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, foldline, user=MARKUP)
    expect(page.locator("tbody")).to_contain_text(MARKUP)
    assert not scrolls_sideways(page)
    page.get_by_role("link", name=id).click()
    expect(page.locator("h1")).to_have_text(id)
    for name in TABS:
        panel = open_tab(page, name)
        if name == "Search":
            page.get_by_role("searchbox").fill(MARKUP)
            page.keyboard.press("Enter")
        if name in ("Context", "Turns", "Memory", "Pins", "Search"):
            expect(panel.locator(".text", has_text=MARKUP).first).to_be_visible()
        assert page.locator("#injected, main img").count() == 0
        assert not scrolls_sideways(page), name
    attempt = "() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } }"
    with page.context.browser.new_page() as other:
        visit(other, foldline)
        assert other.evaluate(attempt) == "TypeError"


@pytest.mark.parametrize("format", ["openai", "anthropic", "responses", "langchain"])
def test_each_format_shows_its_words_calls_and_results(page, foldline, format):
    source, session = foldline.session(), foldline.session()
    source.post(TRIP[:7])
    written = source.context(format=format)
    session.post(written["messages"], format=format, system=written.get("system"))
    visit(page, foldline, session=session.id)
    expect(page.locator(".message[data-role=system]")).to_contain_text(TRIP[0]["content"])
    expect(page.locator(".message[data-role=user] .text").first).to_have_text("Hello!")
    expect(page.locator(".message[data-role=assistant] .label")).to_have_text(["Calls get_customer"])
    expect(page.get_by_text(TRIP[5]["content"], exact=True)).to_be_visible()


def test_an_empty_session_says_so_and_then_offers_what_is_new(page, foldline, session):
    visit(page, foldline, session=session.id)
    expect(page.get_by_role("alert")).to_contain_text("There is no session")
    session.put()
    page.get_by_role("button", name="Try again").click()
    for name in TABS:
        expect(open_tab(page, name).locator(".empty")).to_be_visible()
    session.post(rounds("Hello."))
    page.get_by_role("button", name="Show what is new").click()
    expect(open_tab(page, "Turns").locator(".message")).to_have_count(2)
