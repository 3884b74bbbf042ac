"""The demo's verdicts, and the journeys that a reviewer and a maintainer make through them."""

import json
import re
import subprocess
import sys
import zipfile

import pytest
from playwright.sync_api import expect

from tests.support.deployment import ULPGATE, Deployment
from tests.support.services import wait_for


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


@pytest.fixture
def site(demo):
    return demo


def test_a_healthy_run_logs_no_warning_and_says_how_long_it_took(demo):
    assert not re.findall(".*(?:WARNING|ERROR).*", (demo.folder / "home/demo.log").read_text())
    assert re.search(r"has its verdict, after \d+ s", (demo.folder / "log").read_text())


def kinds(verdict):
    return {each["case"]: each["kind"] for each in verdict["findings"]}


@pytest.mark.parametrize(
    ("number", "state", "case", "kind"),
    [
        (1, "passed", "verify/softmax_large_f32", "existing"),
        (2, "blocked", "verify/int8_gemm_convert_sum_f16", "broken"),
        (3, "blocked", "accuracy/seeded_tiny_bert_fp16", "broken"),
        (3, "blocked", "accuracy/seeded_tiny_gpt2_fp16", "broken"),
        (4, "blocked", "performance/seeded_tiny_gpt2_fp16/b1_s16", "slower"),
        (5, "passed", "verify/softmax_large_f32", "fixed"),
        (6, "blocked", "decode/seeded_tiny_gpt2_fp32", "broken"),
        (7, "blocked", "quality/classifier_int8", "worse"),
    ],
)
def test_each_branch_gets_its_verdict(demo, number, state, case, kind):
    verdict = demo.verdict(number)
    assert (verdict["state"], kinds(verdict).get(case)) == (state, kind)


def test_a_second_start_reuses_its_data(demo):
    report = json.loads(demo.command("demo", "--small", "--no-trends", "--exit", "--json"))
    pulls, culprits = report["pulls"], {each["subject"] for each in report["changes"]}
    assert "Drop the shift in front of an fp32 softmax" in culprits
    assert [(pull["branch"], pull["head"]) for pull in pulls][2] == (
        "layernorm-epsilon",
        demo.verdict(3)["head"],
    )
    assert [pull["state"] for pull in pulls] == [
        "passed",
        "blocked",
        "blocked",
        "blocked",
        "passed",
        "blocked",
        "blocked",
    ]


def test_a_reviewer_gets_from_the_projects_to_the_wrong_node(page, audit):
    for address in ("/accounts/login/", "/"):
        page.goto(address)
        audit()
    page.get_by_role("link", name="demo-small").click()
    expect(page.get_by_role("heading", name="main is failing")).to_be_visible()
    for culprit in ("Drop the shift in front of an fp32 softmax", "Check short inputs against"):
        expect(page.locator("#health").get_by_text(culprit).first).to_be_in_viewport()
    assert page.evaluate("innerWidth < 900 || document.body.scrollHeight <= innerHeight")
    audit()

    page.get_by_role("link", name=re.compile("Raise LayerNorm")).click()
    expect(page.get_by_role("heading", name="Blocked: this may not merge")).to_be_in_viewport()
    expect(page.get_by_text("one cause")).to_have_count(0)
    expect(page.get_by_text("embeddings/LayerNorm").first).to_be_visible()
    assert page.evaluate("typeof Plotly") == "undefined"
    audit()

    page.get_by_role("link", name="accuracy/seeded_tiny_bert_fp16", exact=True).click()
    expect(page.get_by_text("Outside the limit").first).to_be_visible()
    expect(page.get_by_role("img", name=re.compile("LayerNormalization .wrong"))).to_be_visible()
    expect(page.locator("#layers .xtick").first).to_have_text("embeddings/LayerNorm")
    expect(page.locator(".chart .heatmaplayer image").first).to_be_attached()
    audit()

    page.get_by_role("link", name="Trend", exact=True).click()
    expect(page.locator(".chart .scatterlayer .point").first).to_be_attached()
    audit()


def test_the_command_and_the_bundle_both_reproduce_the_failure(page, demo, tmp_path):
    page.goto("/demo-small/pull/2")
    command = page.locator(".command code").first.inner_text()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the reproducer").first.click()
    zipfile.ZipFile(download.value.path()).extractall(tmp_path / "bundle")

    clone = tmp_path / "clone"
    subprocess.run(
        ["git", "clone", "-q", demo.folder / "home/demo-small-repository", clone], check=True
    )
    script = [sys.executable, tmp_path / "bundle/reproduce.py"]
    assert subprocess.run(script, cwd=clone).returncode == 0
    pasted = subprocess.run(
        command.replace("ulpgate run", f"{ULPGATE} run"), shell=True, cwd=clone, capture_output=True
    )
    assert (pasted.returncode, b"broken" in pasted.stdout) == (1, True)
    assert subprocess.run(script, cwd=clone).returncode == 1


def test_a_slowdown_names_its_operators(page, audit):
    page.goto("/demo-small/pull/4")
    page.get_by_role("link", name=re.compile("^performance.seeded")).click()
    expect(page.get_by_role("row", name=re.compile("^Neg new"))).to_be_visible()
    audit()


def test_a_suite_is_searched_by_keyboard_and_the_view_is_in_the_address(page, audit):
    page.goto("/demo-small/pull/2")
    page.get_by_role("link", name=re.compile("Search all")).click()
    page.get_by_label("Search").fill("int8_gemm_convert")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("q=int8_gemm_convert"))
    page.get_by_label("Show").select_option("failed")
    expect(page).to_have_url(re.compile("show=failed"))
    expect(page.locator("tbody tr")).to_have_count(4)
    audit()


def test_every_tab_is_sound(signed_in, page, audit):
    for tab in ("Pull requests", "Trends", "Changes", "Flaky", "Runners", "Controls", "Settings"):
        page.goto("/demo-small/")
        page.get_by_role("navigation", name="Project").get_by_role("link", name=tab).click()
        expect(page.get_by_role("link", name=tab, exact=True).first).to_have_attribute(
            "aria-current", "page"
        )
        audit()


def test_a_waiver_turns_the_page_green_by_itself_and_its_end_red(signed_in, page, audit):
    page.goto("/demo-small/pull/4")
    while page.get_by_role("heading", name="Blocked").is_visible():
        page.get_by_text("Waive", exact=True).first.click()
        page.get_by_label("Why may it merge anyway?").first.fill("<b>accuracy</b> matters more")
        page.get_by_role("button", name=re.compile("^Waive")).first.click()
        expect(page.get_by_role("heading", name=re.compile("^(Passed|Blocked)"))).to_be_visible()
    expect(page.get_by_role("heading", name="Passed: this may merge")).to_be_visible()
    expect(page.get_by_text("<b>accuracy</b> matters more").first).to_be_visible()
    audit()
    while page.get_by_role("button", name="End now").count():
        with page.expect_navigation():
            page.get_by_role("button", name="End now").first.click()
    expect(page.get_by_role("heading", name="Blocked: this may not merge")).to_be_visible()
