"""Pages that are open, or in use, while results arrive at a real server."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.deployment import Deployment
from tests.support.payloads import benchmarks, junit, sha
from tests.support.scenes import BASE, HEAD, OTHER, PULL, WRONG, metric
from tests.support.services import wait_for

PROMISED_MS = 10_000
"""How soon an open page shows a new verdict."""
ADD_PROJECTS = """
import json, pathlib
from dashboard.projects.registration import add_project
tokens = {{f"p{{n}}": add_project(f"p{{n}}")[1] for n in range(40)}}
pathlib.Path({path!r}).write_text(json.dumps(tokens))
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Deployment(tmp_path_factory.mktemp("site"))
    try:
        account = site.command("user", "add", "maintainer", "--site-admin", "--json")
        site.password = json.loads(account)["password"]
        tokens = site.folder / "tokens.json"
        site.python(ADD_PROJECTS.format(path=str(tokens)))
        site.unused = json.loads(tokens.read_text())
        site.serve()
        yield site
    finally:
        site.close()


class Project:
    """A private project of a test's own, as its CI sees it."""

    def __init__(self, site):
        slug, token = site.unused.popitem()
        self.site, self.home = site, f"/{slug}/"
        site.api, site.http.headers["Authorization"] = f"/api/v1/projects/{slug}", f"Bearer {token}"

    def upload(self, content, commit, suite="unit", **query):
        query |= {"commit": commit, "suite": suite}
        address = f"{self.site.api}/uploads"
        self.site.http.post(address, content=content, params=query).raise_for_status()

    def on_main(self, *contents, suite="unit", start=0):
        for number, content in enumerate(contents, start):
            parent = sha(number - 1) if number else ""
            self.upload(content, sha(number), suite, branch="main", parent=parent)

    def becomes(self, state):
        wait_for(lambda: self.site.verdict()["state"] == state)


@pytest.fixture
def project(site, signed_in):
    return Project(site)


def heading(page, text):
    return page.get_by_role("heading", name=text)


def begin_waiver(page, reason):
    page.get_by_text("Waive", exact=True).first.click()
    page.get_by_label("Why may it merge anyway?").first.fill(reason)


def test_an_open_tab_follows_pushes_and_fetches_nothing_between(page, project, audit):
    project.upload(junit(a=None), HEAD, **PULL)
    project.becomes("passed")
    page.goto(f"{project.home}pull/1")
    expect(heading(page, "Passed: this may merge")).to_be_visible()
    page.wait_for_event("response", lambda answer: answer.status == 204)

    for name, message, state in (("second", WRONG, "blocked"), ("third", None, "passed")):
        project.upload(junit(a=message), sha(name), **PULL)
        project.becomes(state)
        expect(heading(page, f"{state}: this may")).to_be_visible(timeout=PROMISED_MS)
        assert page.title().lower().startswith(state)
        audit()


def test_a_tab_follows_a_waiver_and_its_end_in_another(page, project, audit):
    project.upload(junit(a=WRONG), HEAD, **PULL)
    project.becomes("blocked")
    page.goto(f"{project.home}pull/1")
    other = page.context.new_page()
    other.goto(page.url)
    begin_waiver(other, "meant")
    other.get_by_role("button", name="Waive 1 finding").dblclick()
    expect(other.get_by_role("status")).to_have_text([re.compile("Waived")])
    expect(heading(page, "Passed: this may merge")).to_be_visible()
    audit()
    other.get_by_role("button", name="End now").click()
    expect(heading(page, "Blocked: this may not merge")).to_be_visible()


def test_a_waiver_covers_what_was_shown_when_it_was_begun(page, project, audit):
    project.upload(junit(a=OTHER), HEAD, part="1/2", **PULL)
    project.becomes("blocked")
    page.goto(f"{project.home}pull/1")
    begin_waiver(page, "only this one")
    project.upload(junit(**{f"t{n}": OTHER for n in range(30)}), HEAD, part="2/2", **PULL)
    expect(heading(page, "31 cases")).to_be_visible()
    expect(page.get_by_label("Why may it merge anyway?")).to_be_focused()

    page.get_by_role("button", name="Waive 1 finding").click()
    expect(page.get_by_role("status")).to_contain_text("not the 30 findings that came since")
    expect(heading(page, "30 cases")).to_be_visible()
    expect(heading(page, "Blocked: this may not merge")).to_be_visible()
    audit()


def test_news_leave_scroll_focus_and_selection_alone(page, project):
    project.upload(junit(a=None), sha("earlier"), **PULL)
    project.upload(junit(a=WRONG), HEAD, part="1/2", **PULL)
    project.becomes("blocked")
    page.goto(f"{project.home}pull/1")
    table = page.locator("#pushes .scroll")
    table.focus()
    page.locator(".cause").evaluate("cause => getSelection().selectAllChildren(cause)")
    left = table.evaluate("table => (table.scrollLeft = 200, table.scrollLeft)")
    assert left or page.viewport_size["width"] > 400

    project.upload(junit(b=OTHER), HEAD, part="2/2", **PULL)
    expect(page.locator(".cause")).to_have_count(2)
    expect(table).to_be_focused()
    assert table.evaluate("table => table.scrollLeft") == left
    assert page.evaluate("String(getSelection())") == WRONG


def test_a_page_owns_to_being_signed_out_and_a_typed_reason_is_kept(page, project, site, faults):
    project.upload(junit(a=WRONG), HEAD, **PULL)
    project.becomes("blocked")
    page.goto(f"{project.home}pull/1")
    begin_waiver(page, "a long explanation")
    page.context.clear_cookies(name="sessionid")
    expect(page.get_by_role("alert")).to_contain_text("may be out of date")
    page.get_by_role("button", name="Waive 1 finding").click()
    page.get_by_role("link", name="Sign in and go on").click()
    page.get_by_label("Name").fill("maintainer")
    page.get_by_label("Password").fill(site.password)
    page.get_by_label("Password").press("Enter")
    page.get_by_role("button", name="Send it again").click()
    expect(page.locator("#waivers")).to_contain_text("a long explanation")
    faults[:] = [each for each in faults if not re.search("status of 40[34]", each)]


def test_an_open_overview_turns_red_at_a_failed_tip_though_a_suite_is_awaited(page, project, audit):
    project.on_main(*[junit(a=None)] * 3)
    project.on_main(*[benchmarks(m=0.01)] * 3, suite="bench")
    page.goto(project.home)
    expect(heading(page, "main is healthy")).to_be_visible()
    audit()
    project.on_main(junit(a=WRONG), start=3)
    expect(heading(page, "main is failing")).to_be_visible()
    expect(page.locator("#health")).to_contain_text(f"Came with {sha(3)[:7]}")
    assert "ulpgate: failing" in page.request.get(f"{project.home}badge.svg").text()
    audit()


def test_compare_owns_to_a_loss(page, project, audit):
    project.on_main(metric(26.5, "rate", "/s"), metric(10.6, "rate", "/s"), suite="bench")
    page.goto(f"{project.home}compare?base={sha(0)[:7]}&head=main")
    expect(heading(page, "worse than base")).not_to_contain_text("No worse")
    diff = page.get_by_role("cell", name="−60.0%", exact=True).bounding_box()
    assert diff["x"] + diff["width"] < page.viewport_size["width"]
    expect(page.get_by_role("link", name="Compare", exact=True)).to_be_in_viewport(ratio=1)
    audit()


def test_a_log_is_one_click_away_and_hides_no_wrong_value(page, project, audit):
    values = ("1.000", "1.000", "917.25", "1.000")
    lines = [f"tensor {n}: expected 1.000 got {value}" for n, value in enumerate(values)]
    failure = {"case": "a", "outcome": "failed", "log": "\n".join([*lines, WRONG])}
    project.upload(junit(a=None), BASE, branch="main")
    project.upload(json.dumps({"results": [failure]}), HEAD, **PULL)
    project.becomes("blocked")
    page.goto(f"{project.home}pull/1")
    log = page.get_by_role("link", name="Log", exact=True)
    expect(log).to_be_in_viewport()
    log.click()
    expect(page.get_by_text("got 917.25")).to_be_visible()
    audit()


def test_a_charts_filters_match_what_is_drawn(page, project, audit):
    project.on_main(*[benchmarks(m=0.01, n=0.02)] * 2, suite="bench")
    page.goto(f"{project.home}trends?case=bench/m&case=bench/n")
    expect(page.locator(".legendtext")).to_have_text(["bench/m", "bench/n"])
    axis = page.get_by_label("Axis")
    with page.expect_navigation():
        axis.select_option("date")
    audit()
    page.go_back()
    expect(axis).to_have_value("")

    axis.press("ArrowDown")
    page.wait_for_timeout(500)
    expect(axis).to_be_focused()
    assert "axis=date" not in page.url
