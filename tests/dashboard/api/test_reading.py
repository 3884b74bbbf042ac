"""All that the pages show can be read as JSON."""

import shutil
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.urls import resolve, reverse

from dashboard.trends.models import Shift
from tests.support.in_process import settle
from tests.support.payloads import benchmarks, junit, pull_request, sha
from tests.support.scenes import BASE, HEAD, PULL, WRONG, metric, on_main


def get(gate, route, code=200, **query):
    response = gate.client.get(f"{gate.api}/{route}", query)
    assert response.status_code == code, response.content
    return response.json()


def test_a_finding_leads_to_its_node_log_bundle_and_command(located):
    verdict = located.verdict()
    first, second = verdict["findings"]
    assert (verdict["state"], verdict["locating"]) == ("blocked", False)
    assert (first["node"], first["operator"]) == ("layer3/Softmax", "Softmax")
    assert first["command"].endswith("--case verify/a")
    assert located.client.get(first["bundle_url"]).content == b"a zip file"
    assert "b\x07" in located.client.get(second["log_url"]).text
    assert (second["node"], second["bundle_url"]) == (first["node"], first["bundle_url"])
    assert located.client.get(first["url"]).status_code == 200
    assert Client().get(first["bundle_url"]).status_code == 404


def test_a_verdict_is_told_though_its_artifacts_are_lost(located, settings):
    bundle_url = located.verdict()["findings"][0]["bundle_url"]
    shutil.rmtree(settings.MEDIA_ROOT)
    verdict = located.verdict()
    assert (verdict["state"], verdict["findings"][0]["node"]) == ("blocked", None)
    assert "could not be read" in located.client.get(bundle_url).json()["detail"]
    download = located.client.get(
        reverse("bundle", kwargs=resolve(urlsplit(bundle_url).path).kwargs)
    )
    assert (download.status_code, "could not be read" in download.text) == (507, True)


def test_passing_cases_have_their_figures(located):
    rows = get(located, "cases", pr=1, q="VERIFY/c")["items"]
    assert [(row["case"], row["outcome"], row["kinds"]) for row in rows] == [
        ("verify/c", "passed", [])
    ]
    (figure,) = rows[0]["metrics"]
    assert (figure["base"], figure["head"], figure["change"]) == (0.2, 0.25, pytest.approx(0.25))
    case = get(located, "case", commit="branch-1", id="verify/a")
    assert [(each["side"], each["outcome"]) for each in case["attempts"]] == [
        ("base", "passed"),
        ("head", "failed"),
    ]
    assert case["located"]["node"] == case["node"] == "layer3/Softmax"


def test_jobs_and_runners_are_listed(located):
    jobs = get(located, "jobs", pr=1)["items"]
    assert [(job["purpose"], job["status"], job["runner"]) for job in jobs] == [
        ("locate", "done", "runner"),
        ("test", "done", "runner"),
    ]
    assert get(located, "jobs", status="queued")["count"] == 0
    assert [(each["name"], each["online"]) for each in get(located, "runners")["items"]] == [
        ("runner", True)
    ]


def test_a_branchs_health_names_the_commit_at_fault(gate):
    assert get(gate, "branches/main")["state"] == "unknown"
    on_main(gate, junit(a=None), junit(a=WRONG), junit(a=WRONG))
    health = get(gate, "branches/main")
    (fault,) = health["faults"]
    assert (health["state"], health["reason"]) == ("failing", "unit/a fails.")
    assert (health["tip"]["sha"], fault["case"]) == (BASE, "unit/a")
    assert health["since"] == fault["blame"]["culprit"]
    assert health["since"]["sha"] == sha("main 1")
    assert get(gate, "branches")["items"] == [health]
    assert "does not track" in get(gate, "branches/release/1", 404)["detail"]


def test_a_fix_is_not_said_to_have_the_failure_before_the_next_scan(gate, clock):
    on_main(gate, junit(a=None), junit(a=WRONG), junit(a=None))
    clock.ahead += timedelta(minutes=1)
    settle()
    assert Shift.objects.update(fixed_in=None) == 1
    assert get(gate, "commits/main/verdict")["reason"].endswith("1 fixed.")


def test_a_branch_may_have_slashes_and_a_sha_may_be_short(gate):
    gate.project.other_branches = ["release/*"]
    gate.project.save()
    gate.upload(junit(a=None), BASE, branch="release/1.0")
    assert get(gate, "branches/release/1.0")["state"] == "healthy"
    for name in ("release/1.0", BASE[:7].upper(), BASE):
        assert get(gate, f"commits/{name}/verdict")["head"] == BASE
    gate.upload(junit(a=WRONG), BASE[:7] + HEAD[7:], **PULL)
    get(gate, f"commits/{BASE[:7]}/verdict", 404)


def test_a_step_is_in_the_series_the_changes_and_the_comparison(gate, clock):
    on_main(gate, *(benchmarks(m=level + n / 1e4) for level in (1, 2) for n in range(12)))
    clock.ahead += timedelta(minutes=1)
    settle()
    trend = get(gate, "series", case="unit/m", commits=13)
    assert [round(each["values"]["latency"]) for each in trend["series"][0]["points"]] == [
        1,
        *[2] * 12,
    ]
    (change,) = get(gate, "changes")["items"]
    assert (change["status"], change["blame"]["culprit"]["sha"]) == ("slower", sha("main 12"))
    assert get(gate, "branches/main")["regressions"] == [change]
    compared = get(gate, "compare", base=sha("main 0")[:8], head="main")
    (row,) = compared["items"]
    assert compared["headline"] != "No worse than base"
    assert row["metrics"][0]["change"] == pytest.approx(1, abs=0.01)
    commits = get(gate, "commits", limit=2, offset=1)
    assert (commits["count"], commits["items"][0]["sha"]) == (24, sha("main 22"))


def test_a_change_from_zero_is_valid_json(gate):
    on_main(gate, metric(0, "errors", better="lower", gated=True))
    gate.upload(metric(5, "errors", better="lower", gated=True), HEAD, **PULL)
    for route in ("pulls/1/verdict", "cases?pr=1", f"compare?base=main&head={HEAD}"):
        text = gate.client.get(f"{gate.api}/{route}").text
        assert '"change": null' in text and "Infinity" not in text


def test_closed_pull_requests_are_listed_only_when_asked_for(gate):
    gate.hook(pull_request(1, HEAD))
    gate.hook(pull_request(2, BASE))
    gate.hook(pull_request(2, BASE, action="closed"))
    numbers = {
        status: [each["number"] for each in get(gate, "pulls", **query)["items"]]
        for status, query in {"open": {}, "all": {"status": "all"}}.items()
    }
    assert numbers == {"open": [1], "all": [2, 1]}


@pytest.mark.parametrize(
    ("route", "status"),
    [
        ("cases", 400),
        ("cases?pr=1&commit=main", 400),
        ("cases?pr=99999999999", 400),
        ("cases?commit=%00", 404),
        ("case?pr=1&id=unit/%00", 404),
        ("series?case=unit/a&commits=0", 400),
        ("series?case=unit/a&branch=%00", 404),
        ("commits/%00/verdict", 404),
        ("branches/%00", 404),
        ("jobs/99999999999999999999", 404),
        ("results/99999999999999999999/1/log", 404),
        ("compare?base=main&head=none", 404),
    ],
)
def test_a_wrong_request_gets_one_line(gate, route, status):
    on_main(gate, junit(a=None))
    gate.upload(junit(a=None), HEAD, **PULL)
    response = gate.client.get(f"{gate.api}/{route}")
    assert (response.status_code, list(response.json())) == (status, ["detail"])
