import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.stack import PATIENCE_SECONDS

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


# Playwright's event loop keeps other tests from running theirs, so it must not outlive the module.
@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("The inspector's tests need `chromium` on PATH. On Debian: apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--no-proxy-server"])


@pytest.fixture
def page(browser):
    """A test fails if its page throws, breaks its security policy, misses a file or asks another server."""
    page, faults, hosts = browser.new_page(), [], set()
    page.set_default_timeout(PATIENCE_SECONDS * 1000)
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line.text))
    page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
    page.on("response", lambda answer: answer.ok or "/v1/" in answer.url or faults.append(answer.url))
    yield page
    page.close()
    assert faults == []
    assert len(hosts) == 1
