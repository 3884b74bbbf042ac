import io
import sys
import time
from pathlib import Path

import pytest

PASS = '<testsuite><testcase name="a"/></testsuite>'
FAILURE = '<testsuite><testcase name="b"><failure message="no"/></testcase></testsuite>'


@pytest.fixture(autouse=True)
def used_workspace(history, monkeypatch):
    """A Jenkins job on `tip`, which was committed before an earlier job wrote the old files."""
    Path("old-pass.xml").write_text(PASS)
    Path("old-failure.xml").write_text(FAILURE)
    time.sleep(1.1)  # The reflog has whole seconds, and a file's ctime cannot be set back.
    history.git("checkout", history.tip)
    time.sleep(0.02)
    Path("new.xml").write_text(FAILURE)
    for name in ("coverage.info", "tests.log", "tests.log.gz"):
        Path(name).write_text("SF:a.c\nDA:1,1\nend_of_record\n")
    monkeypatch.setenv("JENKINS_URL", "http://jenkins.example.com")
    monkeypatch.setenv("BUILD_TAG", "job-2")


@pytest.fixture
def sent(ulpgate, server):
    def upload(*words, exit_code=1):
        assert ulpgate("upload", *words, "--suite=unit", f"--exit-code={exit_code}")[0] == 0
        return set(server.requests[-1].files)

    return upload


def test_a_failed_job_does_not_send_an_earlier_jobs_results(sent, server):
    assert sent("old-failure.xml") == {"run.log"}
    assert server.requests[0].files["run.log"] == b"the run wrote no old-failure.xml\n"
    assert sent("old-*.xml", "tests.log") == {"tests.log"}
    assert sent("old-*.xml", "tests.log.gz") == {"tests.log.gz"}
    assert sent("old-failure.xml", "coverage.info") == {"coverage.info"}


def test_what_a_build_tool_may_have_cached_is_sent(sent):
    assert sent("old-*.xml", "new.xml") == {"old-pass.xml", "new.xml"}
    assert sent("old-*.xml", exit_code=0) == {"old-pass.xml", "old-failure.xml"}


def test_a_file_that_is_left_out_is_named(ulpgate):
    _, said = ulpgate("upload", "*.xml", "--suite=unit", "--exit-code=1")
    assert "note: left out old-failure.xml, which is older than the checkout\n" in said


def test_standard_input_is_new(sent, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FAILURE.encode())))
    assert sent("-", "old-failure.xml") == {"stdin"}


def test_a_job_may_test_two_commits_before_it_uploads(sent, history):
    time.sleep(1.1)
    history.git("checkout", history.fork)
    assert sent("new.xml", f"--commit={history.tip}") == {"new.xml"}
    history.git("checkout", history.tip)
    assert sent("new.xml") == {"new.xml"}
    history.merge(history.tip, history.head)
    assert sent("new.xml", f"--commit={history.tip}") == {"new.xml"}


def test_a_shallow_merge_dates_the_files_too(sent, server, history, monkeypatch):
    history.merge(history.tip, history.head)
    history.git("clone", "--depth=1", Path.cwd().as_uri(), "shallow")
    monkeypatch.chdir("shallow")
    monkeypatch.setenv("CHANGE_ID", "7")
    monkeypatch.setenv("ghprbActualCommit", history.head)
    assert sent("../old-failure.xml") == {"run.log"}
    assert server.requests[0].query["commit"] == history.head


def test_with_no_reflog_the_commit_dates_the_files(sent, history):
    history.merge(history.head)
    history.git("reflog", "expire", "--expire=all", "--all")
    assert sent("old-failure.xml") == {"run.log"}


def test_a_commit_dated_ahead_makes_no_file_old(sent, history, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) + 3600} +0000")
    history.merge(history.head)
    assert sent("new.xml") == {"new.xml"}


def test_tests_may_run_before_the_commit_only_outside_ci(sent, monkeypatch):
    monkeypatch.delenv("JENKINS_URL")
    assert sent("old-failure.xml") == {"old-failure.xml"}
    monkeypatch.setenv("CI", "true")
    assert sent("old-failure.xml") == {"run.log"}
