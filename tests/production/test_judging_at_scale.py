"""Work does not grow with the data, and a verdict is right whoever judges it and when."""

import json
import math

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from dashboard.gate import judging, scheduling
from dashboard.gate.models import StoredVerdict
from dashboard.jobs.models import Trial
from dashboard.results import series
from dashboard.results.branch import BranchReader
from tests.support.in_process import settle
from tests.support.payloads import benchmarks, junit, sha

WRONG = "AssertionError: shapes differ"


def queries(action):
    with CaptureQueriesContext(connection) as captured:
        action()
    return len(captured)


def test_queries_grow_with_neither_cases_nor_commits(new_gate):
    def costs(slug, cases, commits):
        gate, values = new_gate(slug), {f"case_{i}": 1 for i in range(cases)}
        for commit in range(commits):
            gate.upload(benchmarks(**values), sha(commit), branch="main")
        slower, pull = benchmarks(**dict.fromkeys(values, 2)), {"pr": 1, "base": sha(commits - 1)}
        storing = queries(lambda: gate.send(slower, sha("head"), **pull))
        judging_it = queries(scheduling.judge_stale)
        assert len(gate.verdict()["findings"]) == cases
        return storing, judging_it, queries(gate.verdict)

    assert costs("small", 2, 6) == costs("large", 300, 12)


def test_history_has_each_commits_last_value_and_gaps(gate):
    def upload(commit, *results):
        rows = [
            {
                "case": case,
                "outcome": outcome,
                "metrics": [metric(*each) for each in values.items()],
            }
            for case, outcome, values in results
        ]
        gate.upload(json.dumps({"results": rows}), sha(commit), branch="main")

    def metric(name, value):
        return {"name": name, "value": value, "better": "lower", "gated": True}

    upload(0, ("b", "passed", {"x": 1}))
    upload(1, ("a", "passed", {"x": 2}), ("b", "passed", {"y": 3, "x": 4}))
    upload(1, ("b", "passed", {"y": 5}))
    upload(2, ("a", "failed", {"x": 6}))
    last = gate.project.commits.get(sha=sha(2))
    history = BranchReader(series.SeriesKey("unit", "default"), last).gated_metrics()
    assert {key[:2]: list(each.values) for key, each in history.items()} == {
        ("a", "x"): pytest.approx([math.nan, 2, math.nan], nan_ok=True),
        ("b", "x"): pytest.approx([1, 4, math.nan], nan_ok=True),
        ("b", "y"): pytest.approx([math.nan, 5, math.nan], nan_ok=True),
    }


def test_a_pull_request_does_not_wait_for_a_backlog(gate, monkeypatch):
    for commit in range(5):
        gate.send(junit(a=None), sha(commit), branch="main")
    order, judge = [], judging.judge

    def spy(pk):
        order.append(Trial.objects.get(pk=pk).head.sha)
        judge(pk)
        if len(order) == 1:
            gate.send(junit(a=None), sha("head"), pr=1)

    monkeypatch.setattr(judging, "judge", spy)
    scheduling.judge_stale()
    assert order == [sha(each) for each in (4, "head", 3, 2, 1, 0)]


@pytest.mark.parametrize("was_judged", [False, True])
def test_a_slow_judge_does_not_overwrite_a_newer_verdict(gate, monkeypatch, was_judged):
    (gate.upload if was_judged else gate.send)(junit(a=None), sha("head"), pr=1)
    trial, gather = Trial.objects.get(), judging.gather

    def overtaken(*given):
        gathered = gather(*given)
        monkeypatch.undo()
        gate.upload(junit(a=WRONG), sha("head"), pr=1)
        return gathered

    monkeypatch.setattr(judging, "gather", overtaken)
    judging.judge(trial.pk)
    assert StoredVerdict.objects.get().state == "blocked"
    assert gate.outcome() == ("blocked", {"unit/a": "broken"})


@pytest.mark.parametrize("uploads", [1, 2, 3, 4])
def test_another_base_always_puts_the_verdict_behind(gate, uploads):
    for run in range(uploads):
        gate.upload(junit(a=WRONG), sha("failing"), branch="main", run=run)
    gate.upload(junit(a=None), sha("passing"), branch="main")
    gate.upload(junit(a=WRONG), sha("head"), pr=1, base=sha("failing"))
    assert gate.outcome() == ("passed", {"unit/a": "existing"})

    gate.send(junit(a=WRONG), sha("head"), pr=1, base=sha("passing"))
    assert gate.verdict()["state"] == "pending"
    settle()
    assert gate.outcome() == ("blocked", {"unit/a": "broken"})
