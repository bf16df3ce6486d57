"""Correcting, erasing and undoing in the inspector, and its marks on what is old or only supposed."""

import uuid

from playwright.sync_api import expect

from tests.inspector.browsing import answer_question, enter, loaded, open_tab, rounds, visit
from tests.models.live import EAGER, talk, versions
from tests.models.test_live_audits import BOOKING, RIGHT, WRONG, drifting
from tests.stack import eventually
from tests.talk import calls, chat, result


def click_if_confirmed(page, button, has_happened):
    """Decline the button's question, see that nothing happened, and then agree to it."""
    asked = answer_question(page, agree=False)
    button.click()
    assert "cannot be undone" in asked[0]
    assert not has_happened()
    answer_question(page, agree=True)
    button.click()
    eventually(has_happened)


def test_a_line_is_reworded_and_struck(page, foldline, session):
    session.post([*rounds("My budget is $917."), *chat(8)])
    session.compact()
    visit(page, foldline, session=session.id, tab="memory")
    page.locator("li", has_text="$917").get_by_role("button", name="Reword").click()
    enter(page, "New wording", "My budget is $950.")
    line = page.locator(".rows > li", has_text="corrected")
    expect(line).to_contain_text("$950")
    click_if_confirmed(
        page, line.get_by_role("button", name="Strike"), lambda: "$950" not in str(session.get("/memory"))
    )
    expect(line).to_have_count(0)


def test_a_turn_and_then_its_user_are_erased(page, foldline, session):
    user = uuid.uuid4().hex
    session.put(user=user)
    session.post(rounds("My card is CX-99231.", "Charge CX-99231."))
    visit(page, foldline, session=session.id, tab="turns")
    erase = page.get_by_role("button", name="Erase").first
    click_if_confirmed(page, erase, lambda: "My card" not in str(session.get("/turns")))
    expect(page.locator(".panel .banner")).to_contain_text("These turns repeat part of it: #3")
    expect(page.locator(".message").first).to_contain_text("[erased]")
    page.get_by_role("link", name=user).click()
    erase = page.get_by_role("button", name="Erase this user")
    click_if_confirmed(page, erase, lambda: session.request("GET").status_code == 404)
    expect(page.get_by_text("No session matches")).to_be_visible()


def test_a_branch_is_restored(page, foldline, session):
    session.post(rounds("The first way.", "And on."))
    session.request("DELETE", "/turns", params={"from": 1, "branch": True})
    session.post(rounds("The second way."))
    visit(page, foldline, session=session.id, tab="branches")
    page.locator("li", has_text="The first way.").get_by_role("button", name="Restore").click()
    expect(page.locator(".rows")).to_contain_text("The second way.")
    expect(open_tab(page, "Turns").locator(".message")).to_have_count(4)


def test_two_versions_are_compared_and_one_is_gone_back_to(page, foldline, session):
    session.put(keep_rounds=1)
    for city in ("Quito", "Osaka", "Perth"):
        session.post(rounds(f"I have a flat in {city}.", "How is the weather?"))
        session.compact()
    visit(page, foldline, session=session.id, tab="versions")
    added = page.locator(".diff ins", has_text="flat in Osaka")
    loaded(page)
    expect(added).to_have_count(0)
    enter(page, "Compare with version", 1)
    expect(added.first).to_be_visible()
    page.get_by_role("link", name="Version 1").click()
    click_if_confirmed(page, page.get_by_role("button", name="Go back"), lambda: session.get()["version"] == 1)
    expect(page.locator(".figures")).to_contain_text("Version 1 reaches")


def test_a_rejection_shows_its_lag_and_a_way_forward(page, foldline, session):
    session.put(review=True, keep_rounds=1)
    for dose in ("5 mg", "now 50 mg"):
        session.post(rounds(f"My warfarin dose is {dose}.", "How is the weather?", "And tomorrow?"))
        held = session.compact()["held"]
    session.request("POST", f"/summaries/{held}/reject")
    behind = session.settle()["lag"]["turns"]
    visit(page, foldline, session=session.id)
    expect(page.locator(".heading .chip")).to_have_text("Stopped")
    expect(page.locator(".figures")).to_contain_text(f"Lag{behind} turns")
    page.get_by_role("button", name="Review it again").click()
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("article h2")).to_have_text(f"Version {held} active")


def test_an_old_turn_is_shown_as_served_and_a_what_if_is_marked(page, foldline, session):
    session.put(budget=900)
    session.post(chat(40))
    session.compact()
    served = session.context()
    session.post(chat(5, seed=1))
    session.put(budget=5_000)
    visit(page, foldline, session=session.id, at=80)
    expect(page.locator(".figures")).to_contain_text(f"{served['tokens']} tokens")
    expect(page.locator(".panel .banner")).to_contain_text("as served at turn 80")
    enter(page, "Budget", 5_000)
    expect(page.locator(".panel .banner")).to_contain_text("what-if")

    page.get_by_role("button", name="Show the next context").click()
    open_tab(page, "Turns")
    session.request("POST", "/pins", json={"text": "Pinned from elsewhere."})
    expect(open_tab(page, "Context")).to_contain_text("Pinned from elsewhere.")
    expect(page.locator(".panel .banner")).to_have_count(0)


def test_a_pin_that_is_too_big_is_warned_of_or_refused_and_never_cut(page, foldline, session):
    session.put(budget=500)
    visit(page, foldline, session=session.id, tab="pins")
    with page.expect_event("dialog") as asked:
        answer_question(page, agree=False)
        enter(page, "New pin", "Keep to the rules. " * 200)
    assert "Reads may fail" in asked.value.message
    expect(page.get_by_role("button", name="Pin")).to_be_enabled()
    enter(page, "New pin", "x" * 10_001)
    expect(page.get_by_role("alert")).to_contain_text("at most 10000 characters")
    assert session.get("/pins")["pins"] == []


def test_searching_again_finds_a_new_turn_which_opens_at_the_match(page, foldline, session):
    session.post(rounds("Where is the marmalade?"))
    visit(page, foldline, session=session.id, tab="search", q="marmalade")
    expect(page.locator(".message mark")).to_have_count(1)
    stock = [f"Shelf {number} holds tins of beans." for number in range(2_000)]
    stock[1_500] = "Shelf 1500 holds the marmalade."
    session.post([*chat(20), calls("c1"), result("c1", "\n".join(stock)), *chat(3)])
    session.settle()
    page.get_by_role("searchbox").press("Enter")
    page.get_by_role("link", name="#44", exact=True).click()
    expect(page.locator(".chosen mark")).to_have_text("marmalade")
    expect(page.locator(".chosen mark")).to_be_in_viewport()
    expect(open_tab(page, "Search").get_by_role("searchbox")).to_have_value("marmalade")


def test_findings_repairs_and_redone_versions_are_shown(page, live):
    live.fake.set("*", "500")
    session = live.session(**EAGER)
    talk(session, [*BOOKING, *chat(2)], 12)
    live.fake.set()
    drifting(live)
    (repair,) = eventually(lambda: versions(session, "repair"))
    visit(page, live.stack, session=session.id, tab="audits")
    audit = page.locator(".rows > li", has_text="repaired by")
    expect(audit.locator(".findings")).to_contain_text(f'contradicted"{WRONG}" is contradicted by turn 3')
    audit.get_by_role("link", name=f"version {repair['version']}").click()
    expect(page.locator("article")).to_contain_text("Repair by strong")
    expect(page.locator(".diff del")).to_have_text([WRONG])
    expect(page.locator(".diff ins")).to_have_text([RIGHT])
    page.get_by_role("link", name="redo").click()
    expect(page.locator("article")).to_contain_text("Redo by fast")
