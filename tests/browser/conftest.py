"""The small demo, run once for real, and Chromium pointed at it."""

import json
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from tests.support.deployment import Deployment
from tests.support.services import wait_for

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    site = Deployment(tmp_path_factory.mktemp("demo"))
    process = site.start("demo", "--small", "--no-trends", f"--port={site.port}")
    log = site.folder / "log"
    try:
        wait_for(lambda: "All is judged" in log.read_text() or process.poll() is not None, 1200)
        assert process.poll() is None, log.read_text()
        site.api = "/api/v1/projects/demo-small"
        account = site.command("user", "add", "maintainer", "--site-admin", "--json")
        site.password = json.loads(account)["password"]
        yield site
    finally:
        site.close()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(params=[(1440, "light"), (390, "dark")], ids=["desktop", "phone"])
def page(request, browser, demo):
    """Fails the test on any console error, or any request to another host."""
    width, scheme = request.param
    context = browser.new_context(
        base_url=demo.url, viewport={"width": width, "height": 900}, color_scheme=scheme
    )
    opened, faults = context.new_page(), []
    opened.on("console", lambda said: said.type == "error" and faults.append(said.text))
    opened.on("pageerror", lambda error: faults.append(str(error)))
    opened.on(
        "request", lambda sent: sent.url.startswith((demo.url, "blob:")) or faults.append(sent.url)
    )
    yield opened
    context.close()
    assert faults == []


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
