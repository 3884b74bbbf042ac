"""Running a commit, trying a branch, backfilling, and cancelling."""

import pytest

from dashboard.controls import running
from dashboard.gate import actions, verdicts
from dashboard.jobs import logs, reconfiguring
from dashboard.jobs.models import Job
from dashboard.projects.models import Role
from dashboard.results.models import Run
from dashboard.trends import case_series, health
from tests.support.in_process import failed, passed, settle
from tests.support.payloads import push
from tests.support.scenes import MAINTAINER, propose, rerun, state
from tests.support.tracked import Main
from ulpgate.errors import InputError
from ulpgate.service.protocol import Heartbeat

POLICY = '[suites.unit]\ncommand = "true"\n'
LINT = '[suites.lint]\ncommand = "true"\n'


@pytest.fixture
def gate(new_gate, repo):
    repo.commit({"ulpgate.toml": POLICY})
    return new_gate(repo=repo)


def run(gate, ref):
    trial = running.run(gate.project, ref, "max")
    settle()
    return trial


def verdict(gate, ref):
    commit = gate.project.commits.get(sha=gate.repo.git("rev-parse", ref))
    return verdicts.with_findings(verdicts.of_commit(commit))


def cancel(job_id):
    running.cancel(Job.objects.get(pk=job_id), "max")
    settle()


def test_a_commit_of_main_runs_with_no_webhook_and_runs_again_when_asked(gate, runner):
    run(gate, gate.repo.git("rev-parse", "--short", "main"))
    runner.run([failed("a")])
    assert health.of(gate.project).state == "failing"
    run(gate, "main")
    assert runner.claim().spec.suite == "unit"
    assert gate.project.audit.filter(action__startswith="ran ").count() == 2


def test_a_branch_is_tried_as_a_pull_request_under_mains_policy(gate, runner):
    gate.repo.commit({"ulpgate.toml": POLICY + "advisory = true"}, "idea")
    run(gate, "idea")
    assert runner.run([failed("a")], base=[passed("a")]).run_base
    assert verdict(gate, "idea").state == "blocked"
    assert not gate.project.pulls.exists()
    assert not gate.project.commits.filter(branch="", runs__trusted=True).exists()

    run(gate, "idea")
    runner.run([passed("a")])
    assert verdict(gate, "idea").state == "blocked"
    fix = gate.repo.commit({"a": "1"}, "idea")
    assert "cancels" in running.describe_run(run(gate, "idea"))
    assert gate.project.trials.get(active=True).head.sha == fix


def test_a_suite_that_a_branch_adds_leaves_nothing_in_mains_history(gate, runner):
    gate.repo.commit({"ulpgate.toml": POLICY + "[suites.verify]"}, "idea")
    run(gate, "idea")
    for _ in ("unit", "verify"):
        runner.run([passed("a")])
    assert verdict(gate, "idea").state == "passed"
    assert list(Run.objects.filter(trusted=True).values_list("suite__name", flat=True)) == ["unit"]


def test_a_commit_that_a_merge_brought_in_is_not_its_own_base(gate, runner):
    gate.repo.commit({"a": "1"}, "idea")
    gate.repo.git("merge", "--no-ff", "--message=Merge", "idea")
    run(gate, "idea")
    runner.run([failed("a")], base=[passed("a")])
    assert verdict(gate, "idea").state == "blocked"


def test_a_forks_code_does_not_run_without_approval(gate, runner):
    head = propose(gate, fork=True)
    gate.repo.git("update-ref", "refs/pull/1/head", head)
    gate.repo.git("branch", "-D", "branch-1")
    run(gate, head)
    assert runner.claim() is None
    propose(gate, fork=True, files={"b": "2"})
    with pytest.raises(InputError, match="on no branch"):
        run(gate, head)


@pytest.mark.parametrize("ref", ["absent", "--all", "main\0", "", "main:ulpgate.toml"])
def test_what_is_no_commit_is_refused(gate, ref):
    with pytest.raises(InputError, match="no commit or branch"):
        run(gate, ref)


def test_a_policy_on_the_site_gates_a_repository_that_has_no_file(new_gate, repo, runner):
    repo.commit({"a": "1"})
    gate = new_gate(repo=repo)
    with pytest.raises(InputError, match="nothing to run"):
        run(gate, "main")
    reconfiguring.change(gate.project, {"policy_toml": 'nightly = "00:00"\n' + POLICY}, "ada")
    propose(gate, files={"ulpgate.toml": POLICY + "advisory = true"})
    runner.run([failed("a")], base=[passed("a")])
    assert state(gate) == "blocked"
    assert gate.project.trials.filter(kind="nightly", jobs__suite="unit").exists()


def test_a_backfill_runs_old_commits_under_todays_policy_behind_other_work(new_gate, repo, runner):
    old = [repo.commit({"a": str(number)}) for number in range(4)]
    tip = repo.commit({"ulpgate.toml": POLICY + LINT})
    gate = new_gate(repo=repo)
    running.backfill(gate.project, old[1][:7], "main", "max", ["unit"])
    head, ran = propose(gate), []
    while Job.objects.filter(status="queued").exists():
        spec = runner.run([Main.timed("m", 1)])
        ran.append((spec.head.sha, spec.suite))
    assert {sha for sha, _ in ran[:2]} == {head}
    assert ran[2:] == [(sha, "unit") for sha in old[:0:-1]]  # The tip ran as that change's base.
    (series,) = case_series.read([case_series.find_case(gate.project, "unit/m")], "main")
    assert len(series.points) == 4
    assert health.of(gate.project).reason == f"2 cases passed at {tip[:7]}."


def test_a_backfill_of_one_suite_does_not_pass_a_commit(new_gate, repo, runner):
    first = repo.commit({"ulpgate.toml": POLICY + LINT})
    repo.commit({"a": "1"})
    gate = new_gate(repo=repo)
    running.backfill(gate.project, first, first, "max", ["unit"])
    settle()
    runner.run([passed("a")])
    found = verdict(gate, first)
    assert (found.state, found.reason.endswith("left out lint.")) == ("undecided", True)
    run(gate, first)
    for _ in ("unit", "lint"):
        runner.run([passed("a")])
    assert verdict(gate, first).state == "passed"


def test_a_nightly_suite_is_backfilled_on_a_commit_that_has_run(new_gate, repo, runner):
    first = repo.commit({"ulpgate.toml": POLICY + LINT + "nightly = true"})
    gate = new_gate(repo=repo)
    gate.hook(push(first))
    runner.run([passed("a")])
    running.backfill(gate.project, first, first, "max", ["lint"])
    settle()
    assert runner.run([passed("b")]).suite == "lint"
    assert verdict(gate, first).state == "passed"


def test_a_backfill_of_one_suite_does_not_call_off_a_commits_others(new_gate, repo):
    first = repo.commit({"ulpgate.toml": POLICY + LINT})
    gate = new_gate(repo=repo)
    gate.hook(push(first))
    repo.commit({"a": "1"})
    running.backfill(gate.project, first, first, "max", ["unit"])
    settle()
    assert sorted(Job.objects.values_list("suite", "status")) == [
        ("lint", "queued"),
        ("unit", "queued"),
    ]


@pytest.mark.parametrize("is_planned", [True, False])
def test_a_whole_backfill_is_cancelled_and_other_work_goes_on(gate, runner, person, is_planned):
    old = [gate.repo.commit({"a": str(number)}) for number in range(3)]
    gate.hook(push(tip := gate.repo.commit({"b": ""})))
    running.backfill(gate.project, old[0], "main", "max")
    maintainer = person("maintainer", gate.project, Role.MAINTAINER)
    if is_planned:
        settle()
        assert "Cancel the backfill" in maintainer.get("/runtime/jobs").text
    maintainer.post("/runtime/jobs/backfill/cancel")
    settle()
    assert runner.run([passed("a")]).head.sha == tip
    assert runner.claim() is None
    assert [verdict(gate, each).state for each in (*old, tip)] == [*["undecided"] * 3, "passed"]
    with pytest.raises(InputError, match="no backfill"):
        running.cancel_backfill(gate.project, "max")
    running.backfill(gate.project, old[0], old[0], "max")
    settle()
    assert runner.run([passed("a")]).head.sha == old[0]


@pytest.mark.parametrize(
    ("first", "last", "suites", "message"),
    [
        ("main", "main~1", [], "older commit first"),
        ("main~1", "idea", [], "not in a tracked branch"),
        ("main~1", "main", ["uint"], "they run unit"),
    ],
)
def test_a_wrong_backfill_is_refused(gate, first, last, suites, message):
    gate.repo.commit({"a": "1"})
    gate.repo.commit({"a": "2"}, "idea")
    with pytest.raises(InputError, match=message):
        running.backfill(gate.project, first, last, "max", suites)
    assert not gate.project.trials.exists()


def test_a_cancelled_job_leaves_no_pass_and_runs_again_when_asked(gate, runner):
    propose(gate)
    lease = runner.claim()
    runner.report(lease, "base", passed("a"))
    runner.report(lease, "head", passed("a"))
    cancel(lease.job)
    assert runner.beat(lease) == 401
    assert (state(gate), runner.claim()) == ("undecided", None)
    with pytest.raises(InputError, match="ended already"):
        cancel(lease.job)
    rerun(gate)
    runner.run([passed("a"), failed("b")], base=[passed("a"), passed("b")])
    assert state(gate) == "blocked"


def test_what_a_cancelled_job_found_still_blocks(gate, runner):
    propose(gate)
    lease = runner.claim()
    runner.report(lease, "base", passed("a"))
    runner.report(lease, "head", failed("a"))
    cancel(lease.job)
    rerun(gate)
    runner.run([passed("a")])
    assert state(gate) == "blocked"


def test_cancelling_the_run_that_would_confirm_a_slowdown_does_not_clear_it(gate, runner):
    propose(gate)
    runner.run([Main.timed("m", 3)], base=[Main.timed("m", 1)])
    cancel(Job.objects.get(status="queued").pk)
    assert state(gate) == "undecided"


def test_the_waiver_of_one_cancellation_does_not_cover_the_next_commits(gate):
    propose(gate)
    cancel(Job.objects.get().pk)
    pull = gate.project.pulls.get()
    actions.waive(pull, MAINTAINER, actions.holding(pull), "the runner is away")
    settle()
    assert state(gate) == "passed"
    propose(gate)
    cancel(Job.objects.get(status="queued").pk)
    assert state(gate) == "undecided"


def test_cancelling_a_suite_does_not_excuse_those_that_come_after_it(gate, runner):
    gate.repo.commit({"ulpgate.toml": POLICY + LINT + 'after = ["unit"]'})
    propose(gate)
    cancel(Job.objects.get(suite="unit").pk)
    assert state(gate) == "undecided"


def test_a_jobs_log_grows_by_each_chunk_once(gate, runner):
    propose(gate)
    lease = runner.claim()
    job = Job.objects.get()

    def beat(text, number):
        runner.post(f"jobs/{job.pk}/heartbeat", lease.token, Heartbeat(log=text, log_number=number))

    beat("one\n", 1)
    text, cursor = logs.read(job)
    beat("one\n", 1)
    beat("two\0\n", 2)
    assert (text, logs.read(job, cursor)[0]) == ("one\n", "two\ufffd\n")
    beat("last\n", 2 + logs.KEPT_CHUNKS)
    assert logs.read(job)[0] == "last\n"
