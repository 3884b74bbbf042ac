"""A suite of small graphs on the site: its table of operators, and its lines in the comment."""

import pytest

from dashboard.forges.outbox import comment
from dashboard.gate import verdicts
from dashboard.jobs.models import Job, Trial
from tests.dashboard.web.reading import get, link, words
from tests.support import payloads
from tests.support.in_process import Gate, ScriptedRunner, failed, passed
from ulpgate.messages.results import PASS_RATE, SUMMARY, Metric
from workers.suites.small_graphs.side import skipped

CONFIG = "[targets.cpu]\n[targets.gpu]\n[suites.conformance]\n"
OTHERS = [f"Op{number}" for number in range(20)]


def summary(rate):
    return passed(SUMMARY, metrics=[Metric(name=PASS_RATE, value=rate, unit="%", better="higher")])


def wrong(case):
    return failed(case, "Output y is wrong", signature=case.partition(".")[0])


BASE = [
    *(summary(80), passed("Abs.a"), wrong("Add.a"), passed("Pad.a"), passed("Pad.b")),
    *(passed("PadTo.a"), passed("Cast.a"), *(passed(f"{each}.a") for each in OTHERS)),
]
HEAD = [
    *(summary(70), passed("Abs.a"), wrong("Add.a"), wrong("Pad.a"), wrong("Pad.b")),
    *(passed("PadTo.a"), skipped("Cast.a", "no fp8"), *(wrong(f"{each}.a") for each in OTHERS)),
]


@pytest.fixture
def judged(db, repo):
    base = repo.commit({"ulpgate.toml": CONFIG})
    gate, cpu, gpu = Gate(repo=repo), ScriptedRunner(), ScriptedRunner("gpu", ("gpu",))
    gate.hook(payloads.push(base))
    for runner in (cpu, gpu):
        runner.run(BASE)
    gate.hook(payloads.pull_request(1, repo.commit({"a": "b"}, branch="change")))
    cpu.run(BASE)
    gpu.run(HEAD, BASE)
    return gate


def test_the_table_has_what_changed_first_and_the_pass_rate_has_a_trend(judged):
    page = get(judged, link(get(judged, "/runtime/pull/1"), "/operators"))
    text = words(page)
    assert "Pass rate 80.00% · 80.00% on base 70.00% · 80.00% on base" in text
    rows = [
        "Pad 2 of 2 0 of 2 · 2 failed 2 broken",
        "Cast 1 of 1 0 of 1 · 1 skipped 1 missing",
        "Add 0 of 1 · 1 failed 0 of 1 · 1 failed",
        "Abs 1 of 1 1 of 1",
    ]
    assert sorted(rows, key=text.index) == rows
    assert "main on gpu" in text and "pass rate" in get(judged, link(page, r"/trends\?"))
    cases = words(get(judged, link(page, "target=gpu&amp;family=Pad")))
    assert "Pad.b" in cases and "PadTo.a" not in cases


def test_each_group_is_located_and_has_a_line_in_the_comment(judged):
    assert len(Job.objects.get(purpose=Job.Purpose.LOCATE).only) == len(OTHERS) + 1
    trial = Trial.objects.get(pull__number=1)
    lines = comment.render(trial, verdicts.with_findings(trial)).splitlines()
    for family in ("Pad", "Cast", *OTHERS):
        assert sum(f"[`conformance/{family}.a`]" in line for line in lines) == 1
    assert not any("one cause" in line or "more findings" in line for line in lines)
