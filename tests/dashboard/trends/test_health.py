"""A branch's health, and the commit at fault."""

from datetime import timedelta

import pytest

from dashboard.controls import retiring
from dashboard.gate import actions
from dashboard.trends import health
from tests.support.in_process import failed, passed, settle
from tests.support.payloads import benchmarks, junit, push, sha
from tests.support.scenes import MAINTAINER, WRONG

GOOD, BAD = junit(a=None, b=None), junit(a=None, b=WRONG)


def on_main(gate, number, content=GOOD, suite="unit", **query):
    query = {"branch": "main", "parent": sha(number - 1) if number else ""} | query
    gate.upload(content, sha(number), suite, **query)


def read(gate):
    gate.project.refresh_from_db()
    return health.of(gate.project)


def faults(gate):
    return [(each.finding.case, str(each.blame)) for each in read(gate).faults]


def short(number):
    return sha(number)[:7]


def test_a_failed_tip_is_failing_though_another_suite_is_awaited(gate):
    for number in range(3):
        on_main(gate, number)
        on_main(gate, number, benchmarks(m=1), "bench")
    assert (read(gate).state, read(gate).since.sha) == ("healthy", sha(0))
    on_main(gate, 3, BAD)
    assert (read(gate).state, read(gate).reason) == ("failing", "unit/b fails.")
    on_main(gate, 4, benchmarks(m=1), "bench")
    assert faults(gate) == [("unit/b", f"with {short(3)}")]
    on_main(gate, 5)
    assert read(gate).state == "unknown"
    assert "Waiting for bench" in read(gate).reason
    on_main(gate, 5, benchmarks(m=1), "bench")
    assert (read(gate).state, read(gate).since.sha) == ("healthy", sha(5))


def test_an_old_failure_is_blamed_on_its_first_commit_until_the_case_is_deleted(gate):
    for number, content in enumerate([GOOD, BAD, BAD, BAD]):
        on_main(gate, number, content)
    assert faults(gate) == [("unit/b", f"with {short(1)}")]
    assert read(gate).since.sha == sha(1)
    on_main(gate, 4, junit(a=None, c=None))
    on_main(gate, 5, junit(a=None, c=WRONG, d=WRONG))
    assert faults(gate) == [(case, f"with {short(5)}") for case in ("unit/c", "unit/d")]


@pytest.mark.parametrize("has_parents", [True, False])
def test_commits_that_were_never_uploaded_may_be_at_fault(gate, has_parents):
    for number, content in ((10, GOOD), (20, BAD)):
        on_main(gate, number, content, **{} if has_parents else {"parent": ""})
    assert faults(gate) == [("unit/b", f"somewhere between {short(10)} and {short(20)}")]
    assert read(gate).faults[0].blame.suspects is None


def test_a_failure_stands_while_its_shard_is_awaited(gate):
    for number, message in enumerate([None, WRONG]):
        on_main(gate, number, junit(a=None), part="1/2")
        on_main(gate, number, junit(b=message), part="2/2")
    on_main(gate, 2, junit(a=None), part="1/2")
    assert read(gate).state == "failing"
    on_main(gate, 2, junit(b=None), part="2/2")
    assert read(gate).state == "healthy"


def test_a_failure_that_is_not_yet_judged_is_not_healthy(gate):
    on_main(gate, 0)
    gate.send(junit(c=WRONG), sha(0), "other", branch="main")
    assert read(gate).state == "unknown"


def test_a_quarantine_excuses_a_failure_for_as_long_as_it_lasts(gate, clock):
    on_main(gate, 0)
    on_main(gate, 1, BAD)
    actions.quarantine(gate.project, MAINTAINER, "unit/b", "flaky", days=1)
    on_main(gate, 2, BAD)
    assert read(gate).state == "healthy"
    assert "quarantined by maintainer" in read(gate).excused[0].excuse
    clock.ahead = timedelta(days=2)
    assert read(gate).state == "failing"


def test_a_flaky_case_is_excused_if_its_last_try_passed(gate):
    for number, content in enumerate([GOOD, BAD, GOOD, BAD, GOOD, BAD]):
        on_main(gate, number, content)
    for number, (content, state) in enumerate([(GOOD, "healthy"), (BAD, "failing")]):
        on_main(gate, 5, content, run=number)
        assert read(gate).state == state


def test_a_slower_tip_says_so(gate):
    for number in range(12):
        on_main(gate, number, benchmarks(m=0.01), "bench")
    for attempt, seconds in enumerate([0.02, 0.0201]):
        on_main(gate, 12, benchmarks(m=seconds), "bench", key=attempt)
    assert read(gate).reason.startswith("bench/m: latency went from 10.0 ms to 20")
    assert faults(gate) == [("bench/m", f"with {short(12)}")]


@pytest.mark.parametrize("way_out", ["upload", "retire", "quarantine"])
def test_a_suite_that_failed_and_fell_silent_leaves_the_health_unknown(gate, clock, way_out):
    on_main(gate, 0)
    on_main(gate, 1)
    on_main(gate, 1, BAD, "weekly")
    on_main(gate, 1, GOOD, "dropped", part="1/2")
    on_main(gate, 2)
    assert read(gate).state == "failing"
    clock.ahead = timedelta(days=9)
    for number in (3, 4):
        on_main(gate, number)
    assert read(gate).state == "unknown"
    assert read(gate).reason.startswith(f"weekly/b failed at {short(1)}, and has not run since.")
    if way_out == "upload":
        on_main(gate, 4, GOOD, "weekly")
    elif way_out == "retire":
        retiring.retire(gate.project, "weekly/b", "max")
    else:
        actions.quarantine(gate.project, MAINTAINER, "weekly/b", "known", days=1)
    assert read(gate).state == "healthy"


def test_a_failed_nightly_suite_counts_until_it_leaves_the_policy(new_gate, repo, runner):
    nightly = '[suites.accuracy]\nmodels = ["distilgpt2_fp16"]\nnightly = true\n'
    gate = new_gate(repo=repo)
    gate.hook(push(repo.commit({"ulpgate.toml": f"[suites.verify]\n{nightly}"})))
    settle()
    while lease := runner.claim():
        runner.report(lease, "head", (failed if lease.spec.suite == "accuracy" else passed)("m"))
        runner.end(lease)
    for files, state in ({"a": "1"}, "failing"), ({"ulpgate.toml": "[suites.verify]"}, "healthy"):
        assert read(gate).reason == "accuracy/m fails."
        gate.hook(push(repo.commit(files)))
        runner.run([passed("m")])
        assert read(gate).state == state
