"""The rules by which results become findings, and findings a verdict."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.in_process import failed, passed
from ulpgate.config.sections import PerformanceSuite, UploadSuite, VerifySuite
from ulpgate.judge.baseline import FELL_BACK, Baseline, BranchRecord, Comparability, MetricHistory
from ulpgate.judge.suite import Status, SuiteResults
from ulpgate.judge.verdicts import judge
from ulpgate.messages.evidence import Comparison, Evidence, OutputDiff
from ulpgate.messages.results import Better, CaseResult, Metric
from ulpgate.messages.verdict import Progress


def suite(head, base=(), target="cpu", settings=None, progress=Progress.DONE, **more):
    def by_case(results):
        return {each.case: [r for r in results if r.case == each.case] for each in results}

    metrics = {
        key: MetricHistory(Better.LOWER, past) for key, past in more.pop("history", {}).items()
    }
    comparability = more.pop("comparability", Comparability.SAME)
    before = Baseline(by_case(base), comparability, record=BranchRecord(metrics))
    settings = settings or VerifySuite()
    return SuiteResults("s", target, settings, Status(progress), by_case(head), before, **more)


def outcome(*suites):
    verdict = judge(suites)
    return verdict.state, [finding.kind for finding in verdict.findings]


def erring(used, **evidence):
    diff = OutputDiff(name="y", shape=(1,), rule="", passed=True, budget_used=used)
    return passed("a", evidence=Evidence(outputs=[diff], **evidence))


def timed(ratio=2, **flags):
    interval = {"ratio": ratio, "low": ratio - 0.1, "high": ratio + 0.1}
    pair = Comparison(metric="latency", base=1, head=ratio, detectable=0.1, **interval, **flags)
    return passed("a", evidence=Evidence(comparisons=[pair]))


def silent(category):
    return failed("a", "", category=category)


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        (erring(0.4), erring(0.59), ("passed", [])),
        (erring(0.4), erring(0.61), ("blocked", ["worse"])),
        (erring(0.1), erring(0.49), ("passed", [])),  # Still only rounding.
        (erring(0.4, fused=True), erring(0.4, fused=False), ("blocked", ["worse"])),
        (failed("a", size=3), failed("a", size=4), ("passed", ["existing"])),
        (failed("a", size=3), failed("a", size=4000), ("blocked", ["worse"])),
        (silent("crash"), silent("crash"), ("undecided", ["no_signal"])),
        (silent("crash"), silent("timeout"), ("blocked", ["worse"])),
        (silent("crash"), failed("a"), ("blocked", ["worse"])),
        (failed("a", party="reference"), failed("a"), ("blocked", ["broken"])),
        (passed("a"), failed("a", party="reference"), ("undecided", ["no_signal"])),
        (passed("a"), timed(confirmed=True), ("blocked", ["slower"])),
        (passed("a"), timed(suspect=True), ("pending", ["suspect"])),
        (passed("a"), timed(1.2, suspect=True), ("passed", ["suspect"])),
        (passed("a"), timed(improved=True), ("passed", ["faster"])),
    ],
)
def test_one_case(base, head, expected):
    assert outcome(suite([head], [base])) == expected


def test_a_device_that_is_used_on_neither_side_is_no_pass():
    on_cpu = failed("a", signature=FELL_BACK)
    assert outcome(suite([on_cpu], [on_cpu])) == ("undecided", ["no_signal"])


@pytest.mark.parametrize(
    ("second", "kind"),
    [
        ({"budget_used": 0.4}, "existing"),
        ({"budget_used": 5}, "worse"),
        ({"problem": "NaN"}, "worse"),
    ],
)
def test_a_failing_output_does_not_hide_another(second, kind):
    def failing(**other):
        diffs = [
            OutputDiff(name=name, shape=(1,), rule="", passed=False, **fields)
            for name, fields in (("first", {"budget_used": 9}), ("second", other))
        ]
        return failed("a", size=9).model_copy(update={"evidence": Evidence(outputs=diffs)})

    assert outcome(suite([failing(**second)], [failing(budget_used=0.4)]))[1] == [kind]


@pytest.mark.parametrize(
    ("again", "state"),
    [({"noisy": True}, "blocked"), ({"suspect": True}, "blocked"), ({}, "passed")],
)
def test_only_a_clear_measurement_lifts_a_confirmed_loss(again, state):
    assert outcome(suite([timed(confirmed=True), timed(**again)], [passed("a")]))[0] == state


@pytest.mark.parametrize(
    ("base", "expected"),
    [
        (failed("a", party="runner"), ("undecided", ["no_signal"])),
        (failed("(build)", category="environment"), ("undecided", ["no_signal"])),
        (failed("(build)", category="compile"), ("passed", ["fixed"])),
    ],
)
def test_a_timing_without_its_base_is_not_passed_in_silence(base, expected):
    settings = PerformanceSuite(models=["distilgpt2_fp16"])
    assert outcome(suite([passed("a")], [base], settings=settings)) == expected


def test_a_build_that_fails_on_base_too_is_no_pass():
    build = failed("(build)", party="setup")
    assert outcome(suite([build], [passed("a")])) == ("blocked", ["broken"])
    assert outcome(suite([build], [build])) == ("undecided", ["no_signal"])


def test_a_suite_in_which_nothing_ran_is_no_pass():
    skipped = CaseResult(case="a", outcome="skipped")
    assert outcome(suite([skipped], [skipped])) == ("undecided", ["no_signal"])


def test_tests_lost_to_a_crash_are_not_taken_for_removed():
    crash = failed("(run)")
    found = outcome(suite([crash, passed("b")], [crash, passed("a"), passed("b")]))
    assert found == ("undecided", ["no_signal", "missing"])


@pytest.mark.parametrize("removed", [1, 11, 600])
def test_a_pass_says_how_many_tests_were_removed(removed):
    base = [passed("a"), *(passed(f"old_{n}") for n in range(removed))]
    verdict = judge([suite([passed("a")], base, settings=UploadSuite())])
    assert verdict.reason == f"This change breaks nothing: 1 case passed, {removed} removed."


def test_an_advisory_suite_holds_nothing():
    advisory = VerifySuite(advisory=True)
    assert outcome(suite([failed("a")], settings=advisory, progress=Progress.WAITING)) == (
        "passed",
        ["broken"],
    )


def test_a_failure_on_one_target_only_is_hardware_specific():
    verdict = judge(
        [suite([failed("a"), failed("b")]), suite([passed("a"), failed("b")], target="gpu")]
    )
    assert {(f.name, f.hardware_specific) for f in verdict.findings} == {("a", True), ("b", False)}


@pytest.mark.parametrize(
    ("slower", "base", "expected"),
    [
        ("confirm", Comparability.SAME, ("passed", ["suspect"])),
        ("wait", Comparability.SAME, ("pending", ["suspect"])),
        ("once", Comparability.SAME, ("blocked", ["slower"])),
        ("once", Comparability.APPROXIMATE, ("passed", ["suspect"])),
        ("once", Comparability.STAND_IN, ("pending", ["suspect"])),
    ],
)
def test_one_slow_value(slower, base, expected):
    slow = passed(
        "a", metrics=[Metric(name="time", value=1.3, unit="s", better="lower", gated=True)]
    )
    settings, history = UploadSuite(slower=slower, threshold=5), {("a", "time", "s"): [1.0]}
    assert (
        outcome(suite([slow], settings=settings, history=history, comparability=base)) == expected
    )


def test_a_second_run_is_not_awaited_past_the_deadline():
    slow = passed("a", metrics=[Metric(name="time", value=2, better="lower", gated=True)])
    late = suite(
        [slow],
        settings=UploadSuite(slower="wait"),
        history={("a", "time", ""): [1.0]},
        is_final=True,
    )
    assert outcome(late) == ("undecided", ["suspect"])


RESULTS = st.lists(
    st.sampled_from([passed("a"), passed("b"), failed("a"), failed("b", party="runner")])
)


@given(st.lists(st.builds(suite, RESULTS, RESULTS, progress=st.sampled_from(Progress)), min_size=1))
def test_a_pass_needs_an_answer_from_all_that_is_required(suites):
    verdict = judge(suites)
    required = [each for each in suites if each.status.progress is not Progress.NOT_REQUIRED]
    assert verdict.reason.endswith(".")
    assert (verdict.state == "blocked") == any(finding.blocking for finding in verdict.findings)
    if verdict.state == "passed":
        assert all(each.status.progress is Progress.DONE and each.head for each in required)
