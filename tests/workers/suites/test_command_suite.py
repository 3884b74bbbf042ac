import pytest

from tests.ulpgate.importers.examples import JUNIT, LCOV, MIGRAPHX_TEST
from ulpgate.config.sections import CommandSuite, Target
from ulpgate.importers import RUN_CASE
from ulpgate.messages.results import CaseResult
from workers.checks.assignment import Assignment
from workers.host.workspace import Workspace
from workers.suites import command


@pytest.fixture
def run(tmp_path):
    root = tmp_path / "checkout"
    root.mkdir()
    (root / "junit.txt").write_text(JUNIT)
    (root / "runner.txt").write_text(MIGRAPHX_TEST)
    (tmp_path / "outside.xml").write_text(JUNIT)

    def results(script, only=None, **settings):
        assignment = Assignment(Target(), Workspace(root), only=only)
        found = command.run(CommandSuite(command=script, **settings), assignment)
        return {result.case: result for _, result in found if isinstance(result, CaseResult)}

    return results


def test_results_come_from_the_files_written(run):
    results = run("mkdir -p out/x; cp junit.txt out/x/a.xml; exit 1", results="**/*.xml")
    assert list(results) == ["ops.add", "ops.café", "ops.gemm"]


def test_coverage_comes_from_the_files_written(tmp_path):
    (tmp_path / "lcov.txt").write_text(LCOV)
    suite = CommandSuite(command="cp lcov.txt a.info", results="a.info")
    (_, coverage), _ = command.run(suite, Assignment(Target(), Workspace(tmp_path)))
    assert (coverage.lines, coverage.covered) == (3, 1)


def test_results_come_from_the_output_and_only_those_wanted(run):
    assert list(run("cat runner.txt", only={"sum<half>"})) == ["sum<half>"]


def test_an_earlier_runs_file_is_never_read(run):
    assert "ops.add" in run("cp junit.txt a.xml", results="a.xml")
    (result,) = run("true", results="a.xml").values()
    assert (result.outcome, result.cause.line) == (
        "error",
        "the command wrote no file that matches a.xml",
    )


def test_a_link_out_of_the_checkout_is_not_followed(run):
    assert list(run("ln -s ../outside.xml a.xml", results="a.xml")) == [RUN_CASE]


@pytest.mark.parametrize("wrote", ["true", "head -c 90 junit.txt > a.xml", "cp junit.txt a.xml"])
def test_a_crash_is_explained_from_the_output(run, wrote):
    results = run(f"{wrote}; echo 'MemoryError: std::bad_alloc'; exit 134", results="a.xml")
    assert results[RUN_CASE].cause.category == "out_of_memory"


def test_a_hang_is_a_timeout(run):
    assert run("sleep 30", timeout=0.2)[RUN_CASE].cause.category == "timeout"


def test_silence_passes_only_for_the_log_format(run):
    assert run("true")[RUN_CASE].outcome == "error"
    assert run("true", format="log")[RUN_CASE].outcome == "passed"


def test_output_that_was_cut_is_not_read(run):
    results = run("cat runner.txt; head -c 5000000 /dev/zero")
    assert list(results) == [RUN_CASE]
    assert "set `results`" in results[RUN_CASE].cause.line
