"""Reads from the database the runs that a trial is judged on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from django.utils import timezone

from dashboard.gate import baseline, progress, required
from dashboard.gate.baseline import FoundBase
from dashboard.gate.models import JudgedRuns
from dashboard.jobs import pull_heads, runners
from dashboard.jobs.models import Job, Trial
from dashboard.projects.mirror import mirror
from dashboard.projects.models import Commit
from dashboard.results import reading
from dashboard.results.models import Result, Run
from dashboard.results.series import SeriesKey
from ulpgate.config.sections import Config, Suite, UploadSuite
from ulpgate.judge import advice, gathering
from ulpgate.judge.attempts import Attempts, by_case
from ulpgate.judge.awaiting import awaited
from ulpgate.judge.baseline import Baseline
from ulpgate.judge.coverage_goal import CoverageGoal, unreported_coverage
from ulpgate.judge.suite import Status, SuiteResults
from ulpgate.judge.verdicts import RUNS_OF_A_JOB
from ulpgate.messages.verdict import Progress
from ulpgate.planning.plans import Work

Gathered = tuple[SuiteResults, JudgedRuns]


def gather(trial: Trial) -> list[Gathered]:
    if trial.project.repository and (trial.plan_due or trial.plan is None):
        return [_placeholder("repository", progress.of_plan(trial))]
    if trial.plan and trial.plan.problem and not trial.plan.work:
        return []
    # Jobs are read before results: a job that is done has all its results stored.
    jobs = {(j.suite, j.target, j.recipe): j for j in trial.jobs.filter(purpose=Job.Purpose.TEST)}
    plan = trial.plan
    changed_lines = cache(lambda: plan.changed_lines(mirror(trial.project)) if plan else None)
    reader = _Reader(
        trial,
        CoverageGoal((trial.policy or Config()).coverage, changed_lines),
        runners.live_queues(),
        is_late=timezone.now() >= trial.started_at + trial.time_limit,
    )
    gathered = [
        reader.suite(work, jobs.get((work.suite, work.target, work.recipe)))
        for work in required.work_for(trial)
    ]
    if not gathered:
        return [_placeholder("results", awaited("not uploaded", reader.is_late))]
    suites = [suite for suite, _ in gathered]
    is_left_out = partial(_has_left_coverage_out, trial, suites)
    if lacking := unreported_coverage(suites, reader.goal, is_left_out):
        gathered.append(_placeholder(lacking.suite, lacking.status))
    if earlier := pull_heads.may_be_pushed_back_to(trial):
        note = f"the blocked commit {earlier[:7]} has run again since, and may be the head now"
        gathered.append(_placeholder("head", Status(Progress.GAVE_UP, note, advice.RUN_HEAD)))
    return gathered


def _placeholder(name: str, status: Status) -> Gathered:
    return SuiteResults(name, "", UploadSuite(), status), JudgedRuns(suite=name, target="")


def _has_left_coverage_out(trial: Trial, suites: Sequence[SuiteResults]) -> bool:
    """Whether the suite that reports coverage on the branch is not required of this change."""
    left_out = [each.suite for each in suites if each.status.progress is Progress.NOT_REQUIRED]
    runs = Run.objects.filter(suite__project=trial.project, suite__name__in=left_out, trusted=True)
    latest = (runs.filter(suite__name=name).order_by("-pk").values("commit") for name in left_out)
    return any(runs.filter(commit__in=each[:1]).exclude(coverage=None).exists() for each in latest)


@dataclass(frozen=True)
class _Reader:
    trial: Trial
    goal: CoverageGoal
    live_queues: set[str]
    is_late: bool

    def suite(self, work: Work, job: Job | None) -> Gathered:
        trial = self.trial
        suite = SuiteResults(
            work.suite,
            work.target,
            _settings(trial, work),
            is_merged=not trial.is_change,
            tests_repository=not trial.plan or trial.plan.tests_repository(work),
        )
        own = trial.head_runs().filter(suite__name=work.suite, target=work.target)
        runs = list(own.filter(recipe=work.recipe).select_related("machine", "merge__base"))
        # Taking a label off, or going back to a draft, does not undo what a suite has found.
        if work.not_required and not _has_spoken(work, job, runs):
            left_out = Status(Progress.NOT_REQUIRED, work.not_required)
            return replace(suite, status=left_out), JudgedRuns(suite=work.suite, target=work.target)
        if work.recipe:
            return self._of_job(suite, work, job, runs)
        return self._of_uploads(replace(suite, is_final=self.is_late), runs)

    def _of_uploads(self, suite: SuiteResults, runs: list[Run]) -> Gathered:
        runs, base = _on_newest_base(self.trial, runs)
        if not runs:
            status = awaited("not uploaded", self.is_late)
            return replace(suite, status=status), JudgedRuns(suite=suite.suite, target=suite.target)
        found = baseline.of_history(self.trial, base, SeriesKey(suite.suite, suite.target), "")
        goal = self.goal
        if self.trial.plan and base and any(hasattr(run, "merge") for run in runs):
            repository, head = mirror(self.trial.project), self.trial.head.sha
            lines = partial(repository.changed_lines_of_merge, base.sha, head)
            goal = replace(goal, changed_lines=lines)
        return _gathered(suite, runs, found, goal)

    def _of_job(
        self, suite: SuiteResults, work: Work, job: Job | None, runs: list[Run]
    ) -> Gathered:
        trial = self.trial
        may_run_again = job and trial.is_change and job.completions < RUNS_OF_A_JOB
        status = Status() if work.not_required else progress.of_job(trial, job, self.live_queues)
        suite = replace(suite, status=status, is_final=not may_run_again)
        if not runs:
            return suite, JudgedRuns(suite=suite.suite, target=suite.target)

        # Only runs on one kind of hardware, by one version of ulpgate, are set beside one base.
        latest = (job.ran_on, job.harness) if job and job.ran_on else runs[-1].conditions
        groups = {each: [r for r in runs if r.conditions == each] for each in _conditions(runs)}
        found = self._base(work, *latest)
        is_cached = bool(may_run_again and job and not job.runs_base)
        found = replace(found, results=replace(found.results, is_cached=is_cached))
        suite, source = _gathered(suite, groups.pop(latest, []), found, self.goal)
        if job and job.runs_base and status.progress is Progress.WAITING:
            suite = replace(suite, head=_answered_by(suite.base, suite.head))
        others = [self._elsewhere(work, each) for each in groups.values()]
        every_run = tuple(run.pk for run in sorted(runs, key=lambda r: r.conditions == latest))
        return replace(suite, elsewhere=others), source.model_copy(update={"head": every_run})

    def _base(self, work: Work, hardware_key: str, harness: str) -> FoundBase:
        stream = SeriesKey(work.suite, work.target, hardware_key)
        if self.trial.is_change:
            return baseline.of_job(self.trial, stream, work.recipe, harness)
        return baseline.of_history(self.trial, self.trial.base, stream, work.recipe)

    def _elsewhere(self, work: Work, runs: list[Run]) -> tuple[Attempts, Baseline]:
        head, found = by_case(reading.runs(runs)), self._base(work, *runs[0].conditions)
        base = gathering.baseline(found.results, head, _settings(self.trial, work))
        is_whole = Run.objects.filter(pk__in=found.run_ids, whole=True).exists()
        return head if is_whole else _answered_by(base, head), base


def _gathered(
    suite: SuiteResults, runs: Sequence[Run], base: FoundBase, goal: CoverageGoal
) -> Gathered:
    source = JudgedRuns(
        suite=suite.suite,
        target=suite.target,
        head=tuple(run.pk for run in runs),
        base=base.run_ids,
        base_sha=base.commit and base.commit.sha,
    )
    return gathering.gather(suite, reading.runs(runs), base.results, goal), source


def _has_spoken(work: Work, job: Job | None, runs: Sequence[Run]) -> bool:
    if not (runs and work.recipe) or (job and job.finished_at):
        return bool(runs)
    return bool(job) and Result.objects.filter(run__in=runs, signature__isnull=False).exists()


def _conditions(runs: Sequence[Run]) -> list[tuple[str, str]]:
    return list(dict.fromkeys(run.conditions for run in runs))


def _answered_by(base: Baseline, head: Attempts) -> Attempts:
    """Until base has answered a case too, its failure cannot be laid at the change's door."""
    return {name: attempts for name, attempts in head.items() if name in base.attempts}


def _on_newest_base(trial: Trial, runs: list[Run]) -> tuple[list[Run], Commit | None]:
    """Where a CI merged head before it ran, only the attempts on the newest merge count."""
    merged_with = {run.pk: run.merge.base for run in runs if hasattr(run, "merge")}
    bases = [each for each in merged_with.values() if not _is_of_another_target(trial, each)]
    # A base that the branch has yet to report may be the newest of all, so it counts too.
    unplaced = [each for each in bases if each.position is None]
    placed = sorted(set(bases) - set(unplaced), key=lambda each: each.position or 0)
    counted = [*placed[-1:], *unplaced]
    runs = [run for run in runs if run.pk not in merged_with or merged_with[run.pk] in counted]
    newest, base = counted[-1] if counted else trial.queue_base or trial.merged_with, trial.base
    if not (newest and base and trial.project.repository):
        return runs, newest or base
    is_later = newest.position is not None and newest.position > (base.position or 0)
    is_vouched_for = newest == trial.queue_base or (is_later and bool(base.branch))
    return runs, newest if is_vouched_for else base


def _is_of_another_target(trial: Trial, merged_with: Commit) -> bool:
    """A run that began before the pull request was retargeted says nothing of the new merge."""
    is_elsewhere = trial.project.tracks(trial.branch) and merged_with.branch not in (
        "",
        trial.branch,
    )
    is_before_the_fork = trial.base and (merged_with.position or 0) <= (trial.base.position or 0)
    return is_elsewhere and not is_before_the_fork


def _settings(trial: Trial, work: Work) -> Suite:
    settings = trial.policy.suites.get(work.suite) if trial.policy else None
    is_meant = settings and (work.recipe or settings.traits.is_uploaded)
    return settings if settings and is_meant else UploadSuite()
