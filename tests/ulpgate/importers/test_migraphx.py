import pytest

from tests.ulpgate.importers.examples import MIGRAPHX_TEST


@pytest.mark.parametrize("prefix", ["", "[2026-01-05T08:00:00.000Z] ", "12: ", "\x1b[32m"])
def test_the_runner_counts_each_case_once(read, prefix):
    report = read("".join(prefix + line for line in MIGRAPHX_TEST.splitlines(keepends=True)))
    assert [(result.case, result.outcome) for result in report.results] == [
        ("add<2, float>", "passed"),
        ("sum<half>", "failed"),
        ("dot<ns::fp8>", "skipped"),
    ]
    failed = report.results[1]
    assert (failed.cause.category, failed.cause.size) == ("accuracy", 0.25)
    assert [metric.value for metric in failed.metrics] == [1500, 0.25, 8]
    assert report.notes == ()


def test_a_case_that_never_finished_is_the_error(only):
    result = only("[   RUN    ] conv\n", exit_code=124)
    assert (result.case, result.outcome, result.cause.category) == ("conv", "error", "timeout")


def test_a_nan_error_still_fails(read):
    failed = read(MIGRAPHX_TEST.replace("0.25", "-nan")).results[1]
    assert failed.outcome == "failed"
    assert failed.metric("rms_error") is None


def test_the_accuracy_checker_fails_though_it_exits_with_zero(only):
    log = "Max Difference: 0.5\nMax Difference: 2.0\nFAILED: MIGraphX is not within tolerance.\n"
    result = only(log, exit_code=0)
    assert (result.outcome, result.metric("max_error").value) == ("failed", 2)


def test_the_drivers_success_does_not_undo_its_failure(only):
    log = "FAILED: m.onnx\nShape mismatch {2} != {3}\nMIGraphX verification passed successfully.\n"
    assert only(log).outcome == "failed"


PASSED = "[   RUN    ] add\n[ COMPLETE ] add (1ms)\n"
SUMMARY = "[==========] 1 tests ran\n"


@pytest.mark.parametrize("exit_code", [None, 0, 1, 139])
def test_a_log_cut_anywhere_before_its_summary_has_an_error(read, exit_code):
    for end in range(len("[   RUN    ] a"), MIGRAPHX_TEST.index("[====")):
        results = read(MIGRAPHX_TEST[:end], exit_code=exit_code).results
        assert results[-1].outcome == "error", MIGRAPHX_TEST[:end]


def test_a_log_that_stops_between_tests_says_so(read):
    _, run = read(PASSED).results
    assert (run.case, run.outcome) == ("(run)", "error")
    assert "cut short" in run.cause.line


@pytest.mark.parametrize(
    "error", ["[   RUN    ] conv\n", "[  ERROR   ] Test case 'conv' not found.\n"]
)
def test_an_error_that_the_run_outlived_explains_no_time_out(read, error):
    causes = {r.case: r.cause for r in read(error + PASSED + SUMMARY, exit_code=124).results}
    assert causes["(run)"].category == "timeout" != causes["conv"].category
