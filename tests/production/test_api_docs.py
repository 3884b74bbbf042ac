"""The API's documentation works in a browser with nothing but the site, under its policy."""

import shutil

import pytest
from playwright.sync_api import sync_playwright


def test_the_docs_need_no_other_host_and_no_inline_code(live_server):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    asked, errors = [], []
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page()
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("pageerror", errors.append)
        response = page.goto(f"{live_server.url}/api/v1/docs")
        assert "default-src 'self'" in response.headers["content-security-policy"]
        page.click('.opblock-post .opblock-summary-path[data-path$="/uploads"]')
        page.get_by_text("exit_code").first.wait_for()
        page.get_by_role("button", name="Authorize", exact=True).click()
        page.get_by_text("Available authorizations").wait_for()
    assert errors == []
    assert [url for url in asked if not url.startswith((live_server.url, "data:"))] == []
