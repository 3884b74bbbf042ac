"""The machine's fault is not the change's, and every hold has a way out."""

import os
import subprocess
import sys
from datetime import timedelta

import pytest

from dashboard.gate import actions
from tests.support.in_process import ScriptedRunner, failed, passed, settle
from tests.support.payloads import junit, pull_request, push, sha
from tests.support.scenes import (
    BASE,
    HEAD,
    MAIN,
    MAINTAINER,
    PULL,
    WRONG,
    on_main,
    propose,
    rerun,
    run_here,
    state,
    waiver_forms,
)

GOOD = [passed("m")]


@pytest.fixture
def gated(new_gate, repo):
    repo.commit({"ulpgate.toml": "[suites.verify]"})
    return new_gate(repo=repo)


@pytest.mark.parametrize(
    ("log", "exit_code"),
    [
        ("fatal: unable to access 'https://models.example/': Could not resolve host", 128),
        ("curl: (56) Recv failure: Connection reset by peer", 56),
        ("The runner has received a shutdown signal.", 1),
        ("collecting", 143),
        ("OSError: [Errno 28] No space left on device", 1),
        ("collecting", 137),
        ("make: *** [test] Error 137", 2),
    ],
)
@pytest.mark.parametrize("part", ["1/1", "2/2"])
def test_the_machines_fault_is_cleared_by_a_complete_run(gate, log, exit_code, part):
    gate.upload(junit(a=None, b=None), BASE, **MAIN)
    gate.upload(log, HEAD, exit_code=exit_code, part=part, **PULL)
    if part == "2/2":
        gate.upload(junit(a=None), HEAD, part="1/2", **PULL)
    assert (state(gate), gate.outcome()[1]["unit/(run)"]) == ("undecided", "no_signal")
    assert "run it again" in " ".join(gate.verdict()["advice"])
    gate.upload(junit(a=None, b=None), HEAD, part=part, **PULL)
    assert gate.outcome() == ("passed", {})


@pytest.mark.parametrize(("exit_code", "times"), [(139, 1), (124, 1), (137, 2)])
def test_the_codes_own_death_blocks(gate, exit_code, times):
    for run in range(times):
        gate.upload("collecting", HEAD, exit_code=exit_code, run=run, **PULL)
    assert gate.outcome() == ("blocked", {"unit/(run)": "broken"})
    gate.upload(junit(a=None), HEAD, **PULL)
    assert state(gate) == ("passed" if exit_code == 137 else "blocked")


@pytest.mark.parametrize(
    "log",
    [
        "ModuleNotFoundError: No module named 'kernels'",
        "FileNotFoundError: [Errno 2] No such file or directory: 'model.onnx'",
        "curl: (7) Failed to connect to localhost port 8000: Connection refused",
    ],
)
def test_an_error_that_only_looks_like_the_machines_blocks(gate, log):
    gate.upload(log, HEAD, exit_code=1, **PULL)
    assert gate.outcome() == ("blocked", {"unit/(run)": "broken"})


def test_one_kill_of_a_case_is_cleared_by_its_pass(gate):
    gate.upload(junit(a="Killed", b=None), HEAD, **PULL)
    assert gate.outcome() == ("undecided", {"unit/a": "no_signal"})
    gate.upload(junit(a=None, b=None), HEAD, **PULL)
    assert gate.outcome() == ("passed", {})


def test_a_deleted_cache_is_the_runners_fault(repo):
    repo.commit(
        {
            "ulpgate.toml": '[suites.unit]\ncommand = "sh test.sh"',
            "test.sh": "cat report",
            "report": junit(a=None),
        }
    )
    (repo.path / "test.sh").write_text('rm -r "$PWD"; cat report')
    verdict = run_here(repo)
    assert (verdict["state"], "cache was deleted" in verdict["reason"]) == ("undecided", True)


def test_an_upgraded_runner_runs_base_again(gated):
    propose(gated, 1)
    ScriptedRunner("old", harness="one").run(GOOD)
    propose(gated, 2)
    assert ScriptedRunner("new", harness="two").run([*GOOD, failed("new")]).run_base
    assert gated.outcome(2) == ("passed", {"verify/new": "existing"})


def test_a_cached_base_that_lacks_a_built_in_case_is_run_again(gated, runner):
    propose(gated, 1)
    runner.run(GOOD)
    propose(gated, 2)
    runner.run([*GOOD, failed("new")])
    assert state(gated, 2) == "pending"
    runner.run([*GOOD, failed("new")])
    assert gated.outcome(2) == ("passed", {"verify/new": "existing"})


def test_a_complete_split_replaces_an_abandoned_one(gate):
    for part, name in enumerate("abc", 1):
        gate.upload(junit(**{name: None}), HEAD, part=f"{part}/4", **PULL)
    gate.upload(junit(lint=None), HEAD, **PULL)
    gate.upload(junit(a=None, b=None), HEAD, part="1/2", **PULL)
    assert state(gate) == "pending"
    gate.upload(junit(c=None, d=None), HEAD, part="2/2", **PULL)
    assert state(gate) == "passed"


@pytest.mark.parametrize("renamed", [{"suite": "tests"}, {"target": "gfx942"}])
def test_the_wait_for_a_renamed_upload_is_waived_on_the_page(gate, person, renamed):
    gate.upload(junit(a=None), BASE, **MAIN)
    gate.upload(junit(a=None), HEAD, **renamed, **PULL)
    maintainer = person("ada", gate.project, 2)
    assert "If it was renamed or removed, waive it" in gate.client.get("/runtime/pull/1").text
    maintainer.post("/runtime/pull/1/waive", waiver_forms(maintainer)[0])
    settle()
    assert state(gate) == "passed"
    gate.upload(junit(a=None), HEAD, part="1/2", **PULL)
    assert state(gate) == "pending"


@pytest.mark.parametrize(("name", "expected"), [("unit", "passed"), ("all", "pending")])
def test_or_by_a_comment_that_names_it(team, name, expected):
    team.gate.upload(junit(a=None), team.propose(HEAD), "tests", **PULL)
    assert "`/ulpgate waive unit REASON` ends the wait" in team.comment()
    team.say("maintainer", f"/ulpgate waive {name} it was renamed")
    assert state(team.gate) == expected


def test_the_comment_says_what_to_do(team):
    team.gate.upload("collecting", team.propose(HEAD), exit_code=143, **PULL)
    assert "**What to do**\n- For unit: run it again" in team.comment().replace("\\", "")


def test_a_nightly_upload_for_base_is_not_required(gate):
    on_main(gate, *[junit(a=None)] * 4)
    gate.upload(junit(a=None), HEAD, **PULL)
    gate.upload(junit(long=None), BASE, "nightly", **MAIN)
    assert state(gate) == "passed"


def test_nor_is_a_suite_that_merged_changes_never_ran(gate):
    gate.upload(junit(a=None), BASE, **MAIN)
    for number in (2, 3, 4):
        gate.hook(pull_request(number, sha(number)))
    gate.upload(junit(a=None), BASE, "deploy", **MAIN)
    for number in (2, 3, 4):
        gate.upload(junit(a=None), sha(number), pr=number, base=BASE)
        pull = gate.project.pulls.get(number=number)
        actions.waive(pull, MAINTAINER, actions.waits(pull), "only main deploys")
        gate.hook(pull_request(number, sha(number), action="closed", merged=True))
    gate.upload(junit(a=None), HEAD, **PULL)
    assert state(gate) == "passed"


@pytest.mark.parametrize("has_repository", [False, True])
def test_attempts_on_an_earlier_merge_do_not_count(new_gate, repo, has_repository):
    old, head, new = (
        repo.commit({"a": "1"}),
        repo.commit({"b": ""}, "change"),
        repo.commit({"a": "2"}),
    )
    gate = new_gate(repo=repo if has_repository else None)
    gate.upload(junit(a=None, gone=WRONG), old, **MAIN)
    gate.upload(junit(a=None), new, parent=old, **MAIN)
    for run, base in enumerate((old, new, old)):
        cases = {"gone": WRONG} if base == old else {}
        gate.upload(junit(a=None, **cases), head, pr=1, base=base, merged=True, run=run)
    assert gate.outcome() == ("passed", {})


def test_a_failed_try_is_followed_by_a_pause(gated, runner, clock):
    propose(gated)
    for seconds in (20, 70):
        runner.end(runner.claim(), "failed", "git fetch: the remote is away")
        assert runner.claim() is None
        clock.ahead += timedelta(seconds=seconds)
    runner.run(GOOD)
    assert state(gated) == "passed"


REBUILDS = """
import os, subprocess, sys
from pathlib import Path
from ulpgate.config.sections import Environment
from ulpgate.planning.git import Repository
from ulpgate.planning.plans import Revision
from workers.host import cache
from workers.job import builds

if os.geteuid() == 0:  # Root may write anywhere, unless it gives that up.
    import ctypes
    header = (ctypes.c_uint32 * 2)(0x20080522, 0)
    ctypes.CDLL(None).capset(header, (ctypes.c_uint32 * 6)())
for round in "12":
    environment = Environment(build=f"mkdir -p go/mod; touch go/mod/{round}; chmod -R a-w go")
    builder = builds.Builder(Repository(Path.cwd()), "", print)
    root = builder.build(Revision(sha=sys.argv[1], environment=environment)).root
cache._trim(0)
sys.exit(root.exists())
"""


def test_a_read_only_folder_is_removed_from_the_cache(repo, tmp_path):
    variables = os.environ | {"ULPGATE_CACHE": str(tmp_path / "cache")}
    command = [sys.executable, "-c", REBUILDS, repo.commit({"a": ""})]
    done = subprocess.run(command, cwd=repo.path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_job_runs_after_the_clock_has_jumped_and_returned(gated, runner, clock):
    propose(gated)
    clock.ahead += timedelta(hours=8)
    settle()
    assert (state(gated), "start a runner" in gated.verdict()["advice"][0]) == ("undecided", True)
    clock.ahead = timedelta()
    runner.run(GOOD)
    assert state(gated) == "passed"


def test_a_cached_base_whose_build_then_fails_by_accident_is_run_again(new_gate, repo, runner):
    repo.commit({"ulpgate.toml": "[suites.verify]"})
    propose(gate := new_gate(repo=repo))
    runner.run([passed("m")])
    propose(gate, 2)
    lease = runner.claim()
    assert not lease.spec.run_base
    runner.report(lease, "base", failed("(build)", "No space left on device", party="runner"))
    runner.report(lease, "head", passed("m"))
    runner.end(lease)
    assert state(gate, 2) == "undecided"
    rerun(gate, 2)
    runner.run([passed("m")])
    assert (state(gate), state(gate, 2)) == ("passed", "passed")


DISK_FULL = "OSError: [Errno 28] No space left on device"


@pytest.mark.parametrize("is_resumed", [False, True])
def test_an_outage_of_base_after_its_clean_run_is_cleared_by_a_rerun(gated, runner, is_resumed):
    gated.hook(push(gated.repo.git("rev-parse", "main")))
    of_main = runner.claim()
    propose(gated, 1)
    runner.run(GOOD)
    runner.report(of_main, "head", passed("n"), failed("(run)", DISK_FULL, party="runner"))
    if is_resumed:
        runner.end(of_main, "released")
        of_main = runner.claim()
        runner.report(of_main, "head", *GOOD)
    runner.end(of_main, "failed")
    assert state(gated) == "undecided"
    rerun(gated)
    assert runner.run([*GOOD, passed("n")]).run_base
    assert state(gated) == "passed"


def test_a_full_disk_inside_a_test_of_base_is_cleared_by_a_rerun(gated, runner):
    propose(gated, 1)
    runner.run([*GOOD, passed("n")], base=[*GOOD, failed("n", DISK_FULL, party="runner")])
    assert state(gated) == "undecided"
    rerun(gated)
    runner.run([*GOOD, passed("n")])
    assert state(gated) == "passed"


def outlast_the_planners_tries(clock):
    for _ in range(4):
        clock.ahead += timedelta(seconds=20)
        settle()


def waive_all(gate):
    pull = gate.project.pulls.get()
    actions.waive(pull, MAINTAINER, actions.holding(pull), "meant")
    settle()


@pytest.mark.parametrize(("head", "expected"), [(GOOD, "passed"), ([failed("m")], "blocked")])
def test_waiving_an_unread_repository_hides_no_suite(gated, runner, clock, head, expected):
    propose(gated, 1)
    runner.run(head, base=GOOD)
    gated.repo.path.rename(gated.repo.path.with_name("away"))
    rerun(gated)
    outlast_the_planners_tries(clock)
    assert gated.outcome() == ("undecided", {"repository": "no_signal"})
    waive_all(gated)
    runner.run(head, base=GOOD)
    assert state(gated) == expected


def test_waiving_an_unread_repository_hides_no_upload_and_covers_one_commit(gated, clock):
    gated.repo.path.rename(gated.repo.path.with_name("away"))
    gated.hook(pull_request(1, HEAD))
    gated.upload(junit(a=WRONG, b=None), HEAD, **PULL)
    outlast_the_planners_tries(clock)
    waive_all(gated)
    assert (state(gated), gated.outcome()[1]["unit/a"]) == ("blocked", "broken")
    gated.hook(pull_request(1, sha("next"), action="synchronize"))
    gated.upload(junit(a=None, b=None), sha("next"), **PULL)
    outlast_the_planners_tries(clock)
    assert gated.outcome() == ("undecided", {"repository": "no_signal"})


def test_waiving_an_invalid_first_policy_hides_no_upload(new_gate, repo):
    repo.commit({"README": "no policy yet"})
    gate = new_gate(repo=repo)
    head = propose(gate, 1, {"ulpgate.toml": "[suites"})
    waive_all(gate)
    gate.upload(junit(a=WRONG, b=None), head, pr=1)
    assert (state(gate), gate.outcome()[1].get("unit/a")) == ("blocked", "broken")
