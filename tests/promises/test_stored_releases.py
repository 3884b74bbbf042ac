"""What a release stored opens whole in this one."""

import html
import io
import json
import re
import shutil
import sqlite3
import zipfile

import pytest

from tests.promises.record_release import RELEASES, SECRET_KEY
from tests.support import payloads
from tests.support.deployment import Deployment


@pytest.fixture(params=sorted(RELEASES.iterdir()), ids=lambda release: release.name)
def stored(request, tmp_path):
    site = Deployment(tmp_path, ULPGATE_SECRET_KEY=SECRET_KEY)
    shutil.copytree(request.param / "artifacts", tmp_path / "home/artifacts")
    database = sqlite3.connect(tmp_path / "home/ulpgate.sqlite3")
    database.executescript((request.param / "database.sql").read_text())
    database.close()
    site.expected = json.loads((request.param / "expected.json").read_text())
    site.api, site.secret = "/api/v1/projects/runtime", site.expected["webhook_secret"]
    site.http.headers["Authorization"] = f"Bearer {site.expected['token']}"
    site.serve("--only=site")  # With no worker, nothing is judged again or aged away.
    yield site
    site.close()


def follow(site, page, pattern):
    address = html.unescape(re.search(rf'href="([^"#]*{pattern}[^"#]*)', page)[1])
    return site.http.get(address).raise_for_status()


def sign_in(site):
    csrf = site.http.get("/accounts/login/").cookies["csrftoken"]
    form = {"login": "maintainer", "password": site.expected["password"]}
    assert site.http.post("/accounts/login/", data=form, headers={"X-CSRFToken": csrf}).is_redirect


def test_verdicts_results_artifacts_and_secrets_all_open(stored):
    verdict = stored.verdict()
    assert verdict["head"] == stored.expected["head"]
    kinds = {each["case"]: each["kind"] for each in verdict["findings"]}
    assert kinds == stored.expected["findings"]

    pull = stored.http.get("/runtime/pull/1").raise_for_status().text
    for kept in ("a known crash", "1.25 ms", "50.00%"):
        assert kept in pull
    assert "Outside the limit" in follow(stored, pull, "id=verify").text
    bundle = zipfile.ZipFile(io.BytesIO(follow(stored, pull, "/bundle").content))
    assert bundle.namelist() and bundle.testzip() is None
    crash = follow(stored, pull, "id=smoke").text
    assert "Segmentation fault" in follow(stored, crash, r"\d/log").text

    stored.hook(payloads.pull_request(2, payloads.sha("later")))
    sign_in(stored)
    for address, kept in stored.expected.get("shown", {}).items():
        answer = stored.http.get(address).raise_for_status()
        assert kept in answer.text, address
