"""However many targets, suites and shards it has, a verdict is read in the same few queries."""

import re
from itertools import product

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.forges.outbox import comment
from dashboard.gate import verdicts
from dashboard.projects.models import Role
from dashboard.web import groups, live
from tests.dashboard.web.reading import get, link, words
from tests.support import wide
from tests.support.in_process import failed, passed, settle
from tests.support.payloads import benchmarks, junit, sha
from tests.support.scenes import BASE, HEAD, MAIN, OTHER, PULL, WRONG, on_main, propose

PAGE = "/runtime/pull/1"


def queries_of(function, *arguments, **more):
    with CaptureQueriesContext(connection) as queries:
        function(*arguments, **more)
    return len(queries)


def uploaded(gate, targets, suites, shards=2, **proposal):
    uploads = wide.Uploads(gate, targets, suites, shards)
    uploads.on_main()
    uploads.propose(1, **proposal)
    settle()
    return gate


def costs(gate):
    """The number of queries for each way to read the verdict."""
    page = f"/{gate.project.slug}/pull/1"
    stamp = re.search(r'data-live="(\w+)"', get(gate, page))[1]
    trial = verdicts.of_pull(gate.project.pulls.get())
    return {
        "page": queries_of(get, gate, page),
        "commit": queries_of(get, gate, f"/{gate.project.slug}/commit/{trial.head.sha}"),
        "main": queries_of(get, gate, f"/{gate.project.slug}/commit/{BASE}"),
        "refresh": queries_of(gate.client.get, page, headers={live.HEADER: stamp}),
        "json": queries_of(gate.verdict),
        "comment": queries_of(comment.render, trial, verdicts.with_findings(trial)),
    }


@pytest.mark.parametrize("sizes", [((1, 1), (4, 2)), ((3, 3), (5, 4))], ids=["in full", "grid"])
@pytest.mark.parametrize("state", ["passed", "blocked", "pending"])
def test_queries_do_not_grow_with_the_matrix(new_gate, sizes, state):
    found = []
    for targets, suites in sizes:
        broken = list(product(range(suites), range(targets))) if state == "blocked" else ()
        proposal = {"broken": broken, "absent_shards": int(state == "pending")}
        gate = uploaded(new_gate(f"on-{targets}"), targets, suites, shards=targets + 1, **proposal)
        assert gate.verdict()["state"] == state
        found.append(costs(gate))
    assert found[0] == found[1]
    assert max(found[1].values()) <= 35


def test_a_suite_that_passed_adds_only_a_cell(new_gate):
    small, large = (
        len(get(uploaded(new_gate(f"on-{targets}"), targets, 3), f"/on-{targets}/pull/1"))
        for targets in (3, 8)
    )
    assert 0 < (large - small) / 15 < 400


def test_what_broke_leads_the_grid_and_what_passed_is_one_click_away(gate):
    page = get(uploaded(gate, targets=4, suites=3, broken=[(2, 3)]), PAGE)
    text = words(page)
    assert "suite-2/test_1_0 on target-3" in text and "KeyError: 'axis_2_1'" in text
    assert "1 blocked 11 passed suite-2 suite-0 suite-1 target-3 blocked 1 passed passed" in text
    assert page.count('id="suite-') == 1 and "test_2_1" not in page
    folded = words(get(gate, link(page, "name=suite-1&amp;target=target-2")))
    assert "suite-1 on target-2 passed 4 passed" in folded and "test_2_1" in folded
    blocked = words(get(gate, link(page, "name=suite-2&amp;target=target-3")))
    assert "broken test_1_0" in blocked and "test_2_1" not in blocked


def test_many_waits_share_one_form_that_ends_only_the_chosen(gate, person):
    maintainer = person("maintainer", gate.project, Role.MAINTAINER)
    page = get(uploaded(gate, targets=3, suites=3, absent_shards=1), PAGE, maintainer)
    assert page.count('/waive"') == 1 and 'title="Part 2 of 2 not uploaded yet"' in page
    key = re.search(r'<option value="(\w+)">suite-1 on target-2<', page)[1]
    form = {"head": sha("head 1"), "group": key, "reason": "retired", "days": 1}
    maintainer.post(f"{PAGE}/waive", form)
    settle()
    assert "8 pending 1 passed" in words(get(gate, PAGE))


def test_a_grid_keeps_what_a_reader_must_know_of_the_machines(new_gate, repo):
    runners = wide.configure(repo, 3, wide.commands(3))
    propose(gate := new_gate(repo=repo))
    for runner in runners:
        while lease := runner.claim():
            runner.report(lease, "base", passed("a"), software={"rocm": "6.1"})
            runner.report(lease, "head", passed("a"), software={"rocm": "6.2"})
            runner.finish(lease)
    settle()
    page = get(gate, PAGE)
    assert "Software on target-0, target-1 and target-2 differs from base: rocm 6.1" in words(page)
    assert "the chip of target-1" in get(gate, link(page, "name=suite-0&amp;target=target-1"))


@pytest.mark.parametrize("failing", ["runner", "upload"])
def test_a_pass_does_not_cover_a_failure_of_the_same_name(new_gate, repo, failing):
    runners = wide.configure(repo, 3, wide.commands(3))
    head = propose(gate := new_gate(repo=repo))
    lease = runners[0].claim()
    runners[0].report(lease, "base", passed("a"))
    runners[0].report(lease, "head", (failed if failing == "runner" else passed)("a"))
    runners[0].finish(lease)
    content = junit(b=WRONG if failing == "upload" else None)
    gate.upload(content, head, lease.spec.suite, target="target-0", pr=1)
    blocked = words(get(gate, link(get(gate, PAGE), "show=new")))
    assert f"{lease.spec.suite} on target-0 blocked" in blocked


def test_failures_that_base_has_too_do_not_bury_the_news(new_gate, repo, runner):
    repo.commit({"ulpgate.toml": "[suites.conformance]"})
    propose(gate := new_gate(repo=repo))
    old = [failed(f"Op{number}.a", f"wrong {number}") for number in range(40)]
    runner.run([*old, failed("Pad.a"), passed("Sub.a")], [*old, passed("Pad.a"), failed("Sub.a")])
    text = words(get(gate, PAGE))
    assert "fixed conformance/Sub.a" in text and "36 more findings" in text
    assert re.search(r"Trend broken Pad\.a .* fixed Sub\.a", text) and "existing Op" not in text
    new = get(gate, link(get(gate, PAGE), r"/suite\?") + "&show=new")
    assert re.findall(r">(\w+\.a)<", new) == ["Pad.a", "Sub.a"]


def test_each_target_has_its_own_log_and_history(gate):
    for number, seconds in enumerate([1, 2, 1]):
        for target, value in (("steady", 1), ("moving", seconds)):
            origin = {"parent": sha(number - 1), "target": target, **MAIN}
            gate.upload(benchmarks(m=value), BASE if number == 2 else sha(number), "b", **origin)
    for target, why in (("steady", WRONG), ("moving", OTHER)):
        gate.upload(benchmarks(m=1), HEAD, "b", target=target, **PULL)
        gate.upload(f"{why}\n".encode(), HEAD, target=target, exit_code=1, **PULL)
    for finding in gate.verdict()["findings"]:
        log = gate.client.get(finding["log_url"]).getvalue().decode()
        assert {"steady": WRONG, "moving": OTHER}[finding["target"]] in log
    lines = re.findall(r'<polyline points="([^"]*)"', get(gate, PAGE))
    assert [len(set(re.findall(r",(\S+)", line))) for line in lines] == [2, 1]


def test_text_that_looks_like_a_hold_is_not_counted_as_one(gate):
    why = 'ValueError: {"holds":"blocked"}'
    on_main(gate, junit(a=why, b=None))
    gate.upload(junit(a=why, b=WRONG), HEAD, **PULL)
    assert groups.count_holding(gate.project.trials.get(pull__number=1)) == 1
