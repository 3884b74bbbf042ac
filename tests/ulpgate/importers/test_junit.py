import subprocess
import sys

import pytest

from tests.ulpgate.importers.examples import JUNIT
from ulpgate import encoding


def suite(*cases):
    return f'<testsuite name="s">{"".join(cases)}</testsuite>'


def failing(message, text=""):
    return suite(f'<testcase name="a"><failure message="{message}">{text}</failure></testcase>')


def test_cases_have_names_outcomes_and_an_unjudged_duration(read):
    add, cafe, gemm = read(JUNIT).results
    assert (add.case, add.outcome) == ("ops.add", "passed")
    assert [(m.value, m.unit, m.gated) for m in add.metrics] == [(0.25, "s", False)]
    assert (cafe.case, cafe.outcome, cafe.cause.line) == ("ops.café", "failed", "expected 3 got 4")
    assert (gemm.outcome, gemm.cause.line) == ("skipped", "no GPU")


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_alike_wherever_it_is_cut_into_pieces(read, monkeypatch, codec):
    log = "\x1b[31mValueError\x1b[0m: 5 µs&#x1B;[0m is\x07 late\r\r\nby far"
    data = f'\n<?xml version="1.0"?>{failing("no", log)}'.encode(codec)
    whole = read(data)
    assert whole.results[0].log == "no\nValueError: 5 µs is  late\nby far"
    for size in range(70, len(data)):
        monkeypatch.setattr(encoding, "PIECE", size)
        assert read(data) == whole


def test_what_pytest_really_writes(read, tmp_path):
    (tmp_path / "test_x.py").write_text(
        "import pytest\n"
        "@pytest.fixture\n"
        "def leaky():\n    yield\n    raise OSError('leak')\n"
        "def test_ok(): pass\n"
        "def test_twice(leaky): assert 1 + 1 == 3\n"
        "@pytest.mark.xfail\n"
        "def test_known(): assert False\n"
    )
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "--junitxml=out.xml"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    results = read((tmp_path / "out.xml").read_bytes()).results
    assert {result.case: result.outcome for result in results} == {
        "test_x.test_ok": "passed",
        "test_x.test_twice": "error",
        "test_x.test_known": "skipped",
    }
    assert "== 3" in results[1].log and "leak" in results[1].log


@pytest.mark.parametrize(
    ("case", "outcome"),
    [
        ('<testcase name="a" status="notrun"/>', "skipped"),
        ('<testcase name="a" status="run" result="skipped"/>', "skipped"),
        ('<testcase name="a" status="FAILED"/>', "failed"),
        ('<testcase name="a"><skipped/><failure/></testcase>', "failed"),
        ('<testcase name="a"><failure/><error/></testcase>', "error"),
        (
            '<testcase name="a" status="notrun"><skipped message="SKIP_RETURN"/></testcase>',
            "skipped",
        ),
        (
            '<testcase name="a" status="notrun"><skipped message="Failed to start"/></testcase>',
            "error",
        ),
        ('<testcase name="a"><failure/></testcase><testcase name="a"/>', "failed"),
        ('<testcase name="a"><skipped/></testcase><testcase name="a"/>', "passed"),
        ('<error message="could not load the class"/>', "error"),
        ('<testcase xmlns="urn:x" name="a"><failure>&#27;[31m\x01</failure></testcase>', "failed"),
    ],
)
def test_dialects(only, case, outcome):
    assert only(suite(case)).outcome == outcome


@pytest.mark.parametrize(
    ("written", "seconds"), [("1,234.5", [1234.5]), ("0,5", [0.5]), ("NaN", [])]
)
def test_durations(only, written, seconds):
    result = only(suite(f'<testcase name="a" time="{written}"/>'))
    assert [metric.value for metric in result.metrics] == seconds


def test_surefire_reruns_are_earlier_attempts(read):
    flaky = '<flakyFailure message="lost"><stackTrace>at A.b(A.java:1)</stackTrace></flakyFailure>'
    report = read(suite(f'<testcase name="a">{flaky}</testcase>'))
    assert [(r.case, r.outcome) for r in report.results] == [("s.a", "passed")]
    assert [(r.case, r.outcome) for r in report.earlier] == [("s.a", "failed")]
    assert "A.java" in report.earlier[0].log


def test_ctest_says_how_a_test_ended(only):
    case = '<testcase name="t" classname="t" status="fail"><failure message="Timeout"/></testcase>'
    result = only(suite(case))
    assert (result.case, result.cause.category) == ("t", "timeout")


@pytest.mark.parametrize(
    ("base", "head", "same"),
    [
        ("lost block 0x7f12 in /tmp/a1/x", "lost block 0x5e99 in /tmp/b2/x", True),
        ("connection refused", "connection refused", True),
        ("connection refused", "wrong shape", False),
        ("assert 1 == 2", "KeyError: 'bias'", False),
    ],
)
def test_a_signature_tells_reasons_apart(only, base, head, same):
    before, after = (only(failing(message)).cause.signature for message in (base, head))
    assert before and after
    assert (before == after) is same


def test_a_tests_output_is_kept_but_is_not_its_cause(only):
    noise = "<system-out>RuntimeError: CUDA out of memory</system-out>"
    result = only(suite(f'<testcase name="a"><failure message="assert 1 == 2"/>{noise}</testcase>'))
    assert result.cause.line == "assert 1 == 2"
    assert "out of memory" in result.log


@pytest.mark.parametrize("exit_code", [None, 2])
def test_an_interrupted_pytest_is_an_error(read, tmp_path, exit_code):
    (tmp_path / "test_x.py").write_text(
        "def test_bad(): assert False\ndef test_cut(): raise KeyboardInterrupt\n"
    )
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "--junitxml=out.xml"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    results = read((tmp_path / "out.xml").read_bytes(), exit_code=exit_code).results
    assert {r.case: r.outcome for r in results} == {"test_x.test_bad": "failed", "(run)": "error"}


@pytest.mark.parametrize(("failures", "outcome"), [(0, "skipped"), (1, "failed")])
def test_catch2_allows_a_failure_only_if_it_counted_none(only, failures, outcome):
    marks = '<skipped message="TEST_CASE tagged with !mayfail"/><failure message="x == 1"/>'
    case = f'<testcase name="a">{marks}</testcase>'
    assert (
        only(f'<testsuite errors="0" failures="{failures}">{case}</testsuite>').outcome == outcome
    )


@pytest.mark.parametrize("escape", ["[NON-XML-CHAR-0x1B]", "#x1B", "&#27;", "&#x1b;"])
def test_colours_are_dropped_however_xml_spells_them(only, escape):
    failure = f"<failure>{escape}[1;31mKeyError: 'axis'{escape}[0m</failure>"
    assert only(f'<testcase name="a">{failure}</testcase>').cause.line == "KeyError: 'axis'"
