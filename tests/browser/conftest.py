"""Chromium at a desktop's width and a phone's, pointed at the `site` that a test file starts."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def faults():
    """Any console error, or any request to another host, fails the test."""
    found = []
    yield found
    assert found == []


@pytest.fixture(params=[(1440, "light"), (390, "dark")], ids=["desktop", "phone"])
def page(request, browser, site, faults):
    width, scheme = request.param
    context = browser.new_context(
        base_url=site.url, viewport={"width": width, "height": 900}, color_scheme=scheme
    )
    context.set_default_timeout(120_000)  # Plotly is slow to draw on a busy machine.
    context.on("console", lambda said: said.type == "error" and faults.append(said.text))
    context.on("weberror", lambda thrown: faults.append(str(thrown.error)))
    context.on(
        "request", lambda sent: sent.url.startswith((site.url, "blob:")) or faults.append(sent.url)
    )
    yield context.new_page()
    context.close()


@pytest.fixture
def signed_in(page, site):
    """As the site's admin, whose name is `maintainer`."""
    page.goto("/accounts/login/")
    page.get_by_label("Name").fill("maintainer")
    page.get_by_label("Password").fill(site.password)
    with page.expect_navigation():
        page.keyboard.press("Enter")


@pytest.fixture
def audit(page):
    """Checks the page that is open: no serious axe violation, and nothing wider than the screen."""

    def check():
        page.wait_for_load_state()
        violations = Axe().run(page).response["violations"]
        serious = [each for each in violations if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], page.url
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url

    return check
