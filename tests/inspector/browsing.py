"""What a person does on the inspector's page."""

from urllib.parse import urlencode

from playwright.sync_api import expect

TABS = ("Context", "Turns", "Memory", "Topics", "Facts", "Versions", "Audits", "Pins", "Branches", "Search")


def visit(page, stack, **params):
    page.goto(f"{stack.url}/#/?{urlencode(params)}")


def loaded(page):
    expect(page.locator("main > *").first).to_be_visible()
    expect(page.locator("[aria-busy]")).to_have_count(0)


def open_tab(page, name):
    link = page.get_by_role("navigation", name="Views").get_by_role("link", name=name)
    link.click()
    expect(link).to_have_attribute("aria-current", "page")
    loaded(page)
    return page.locator(".panel")


def enter(page, label, text):
    field = page.get_by_label(label, exact=True)
    field.fill(str(text))
    field.press("Enter")


def scrolls_sideways(page):
    """Return whether the page, or any table on it, is wider than the screen."""
    return page.evaluate("[...document.querySelectorAll('html, .scrolls')].some(e => e.scrollWidth > e.clientWidth)")


def answer_question(page, *, agree):
    """Answer the page's next question, and return a list that then holds its words."""
    asked = []

    def answer(dialog):
        asked.append(dialog.message)
        return dialog.accept() if agree else dialog.dismiss()

    page.once("dialog", answer)
    return asked


def rounds(*requests):
    return [
        m for text in requests for m in ({"role": "user", "content": text}, {"role": "assistant", "content": "Ok."})
    ]
