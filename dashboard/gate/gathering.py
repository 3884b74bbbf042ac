"""Reads a trial's runs from the database, and pairs each suite's head with its base."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from django.utils import timezone

from dashboard.gate import baseline, progress, required, withdrawals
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

UNREAD_REPOSITORY = "repository"
"""What a verdict lists in place of its suites until the trial is planned."""


def gather(trial: Trial, is_unread_waived: bool) -> list[Gathered]:
    """The judge's input for each required suite and target, with the ids of the runs in it."""
    if not (trial.project.repository and (trial.plan_due or trial.plan is None)):
        return _required_suites(trial)
    status = progress.of_plan(trial)
    unread = _placeholder(UNREAD_REPOSITORY, status)
    if is_unread_waived and status.progress is Progress.GAVE_UP:
        # The waiver must not lift what its finding hid. The last plan and the uploads are judged.
        return [unread, *_required_suites(trial)]
    return [unread]


def _required_suites(trial: Trial) -> list[Gathered]:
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
        nothing = _placeholder("results", awaited("not uploaded", reader.is_late))
        return [] if plan and plan.problem else [nothing]
    suites = [suite for suite, _ in gathered]
    is_left_out = partial(_is_coverage_left_out, trial, suites)
    if lacking := unreported_coverage(suites, reader.goal, is_left_out):
        gathered.append(_placeholder(lacking.suite, lacking.status))
    for name, status in withdrawals.waits(trial, [runs for _, runs in gathered], reader.is_late):
        gathered.append(_placeholder(name, status))
    if earlier := pull_heads.may_be_pushed_back_to(trial):
        note = f"the blocked commit {earlier[:7]} has run again since, and may be the head now"
        gathered.append(_placeholder("head", Status(Progress.GAVE_UP, note, advice.RUN_HEAD)))
    return gathered


def _placeholder(name: str, status: Status) -> Gathered:
    """A stand-in suite for something else that the verdict needs, such as the plan."""
    return _without_runs(SuiteResults(name, "", UploadSuite(), status))


def _without_runs(suite: SuiteResults) -> Gathered:
    return suite, JudgedRuns(suite=suite.suite, target=suite.target)


def _is_coverage_left_out(trial: Trial, suites: Sequence[SuiteResults]) -> bool:
    """Whether the suite that reports coverage on the branch is not required of this change."""
    left_out = [each.suite for each in suites if each.status.progress is Progress.NOT_REQUIRED]
    runs = Run.objects.filter(suite__project=trial.project, suite__name__in=left_out, trusted=True)
    latest = (runs.filter(suite__name=name).order_by("-pk").values("commit") for name in left_out)
    return any(runs.filter(commit__in=each[:1]).exclude(coverage=None).exists() for each in latest)


@dataclass(frozen=True)
class _Reader:
    trial: Trial
    goal: CoverageGoal
    live_queues: dict[str, bool]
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
        # Removing a label, or going back to a draft, does not erase what a suite has found.
        if work.not_required and not _has_counted_results(work, job, runs):
            left_out = Status(Progress.NOT_REQUIRED, work.not_required)
            return _without_runs(replace(suite, status=left_out))
        if work.is_upload:
            return self._of_uploads(replace(suite, is_final=self.is_late), work, runs)
        return self._of_job(suite, work, job, runs)

    def _of_uploads(self, suite: SuiteResults, work: Work, runs: list[Run]) -> Gathered:
        runs, base = _on_newest_base(self.trial, runs)
        if not runs:
            return _without_runs(replace(suite, status=awaited("not uploaded", self.is_late)))
        found = baseline.of_history(self.trial, base, SeriesKey(suite.suite, suite.target), work)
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
        is_final = not may_run_again or status.progress is Progress.GAVE_UP
        suite = replace(suite, status=status, is_final=is_final)
        if not runs:
            return _without_runs(suite)

        # Head and base are compared only on the same hardware and version of ulpgate. The latest
        # such group is the main one. Earlier groups still count, each against its own base.
        latest = (job.ran_on, job.harness) if job and job.ran_on else runs[-1].conditions
        groups = defaultdict(list)
        for run in runs:
            groups[run.conditions].append(run)
        found = self._base(work, *latest)
        is_cached = bool(may_run_again and job and not job.runs_base)
        found = replace(found, results=replace(found.results, is_cached=is_cached))
        suite, judged = _gathered(suite, groups.pop(latest, []), found, self.goal)
        if job and job.runs_base and status.progress is Progress.WAITING:
            suite = replace(suite, head=_answered_by(suite.base, suite.head))
        others = [self._on_other_conditions(work, each) for each in groups.values()]
        every_run = tuple(run.pk for run in sorted(runs, key=lambda r: r.conditions == latest))
        return replace(suite, elsewhere=others), judged.model_copy(update={"head": every_run})

    def _base(self, work: Work, hardware_key: str, harness: str) -> FoundBase:
        series = SeriesKey(work.suite, work.target, hardware_key)
        if self.trial.is_change:
            return baseline.of_job(self.trial, series, work.recipe, harness)
        return baseline.of_history(self.trial, self.trial.base, series, work)

    def _on_other_conditions(self, work: Work, runs: list[Run]) -> tuple[Attempts, Baseline]:
        head, found = by_case(reading.runs(runs)), self._base(work, *runs[0].conditions)
        base = gathering.baseline(found.results, head, _settings(self.trial, work))
        is_whole = Run.objects.filter(pk__in=found.run_ids, whole=True).exists()
        return head if is_whole else _answered_by(base, head), base


def _gathered(
    suite: SuiteResults, runs: Sequence[Run], base: FoundBase, goal: CoverageGoal
) -> Gathered:
    judged = JudgedRuns(
        suite=suite.suite,
        target=suite.target,
        head=tuple(run.pk for run in runs),
        base=base.run_ids,
        base_sha=base.commit and base.commit.sha,
    )
    return gathering.gather(suite, reading.runs(runs), base.results, goal), judged


def _has_counted_results(work: Work, job: Job | None, runs: Sequence[Run]) -> bool:
    """Whether a suite that is no longer required still counts: it finished, or found a failure."""
    if not runs or work.is_upload or (job and job.finished_at):
        return bool(runs)
    return bool(job) and Result.objects.filter(run__in=runs, signature__isnull=False).exists()


def _answered_by(base: Baseline, head: Attempts) -> Attempts:
    """Head's cases that base has run too. Until it has, a failure may not be the change's."""
    return {name: attempts for name, attempts in head.items() if name in base.attempts}


def _on_newest_base(trial: Trial, runs: list[Run]) -> tuple[list[Run], Commit | None]:
    """The uploads that count, and the commit to compare them with.

    Many CIs test head merged with the target branch's tip, so a rerun may test a newer merge. Only
    runs on the newest merge count, along with those that tested head alone. The commit that was
    merged in is then the base. With a repository, an upload's word is not enough for that: the
    commit must be on a tracked branch after the merge base, or be the merge queue's own base.
    """
    merged_with = {run.pk: run.merge.base for run in runs if hasattr(run, "merge")}
    bases = [each for each in merged_with.values() if not _is_of_another_target(trial, each)]
    # A base with no position on the branch yet may be the newest of all, so it counts too.
    unplaced = [each for each in bases if each.position is None]
    placed = sorted(set(bases) - set(unplaced), key=lambda each: each.position or 0)
    counted = [*placed[-1:], *unplaced]
    runs = [run for run in runs if run.pk not in merged_with or merged_with[run.pk] in counted]
    newest, base = counted[-1] if counted else trial.queue_base or trial.merged_with, trial.base
    if not (newest and base and trial.project.repository):
        return runs, newest or base
    is_later = newest.position is not None and newest.position > (base.position or 0)
    is_verified = newest == trial.queue_base or (is_later and bool(base.branch))
    return runs, newest if is_verified else base


def _is_of_another_target(trial: Trial, merged_with: Commit) -> bool:
    """Whether CI merged head with a branch that the pull request has since been retargeted from."""
    is_on_another = merged_with.branch not in ("", trial.branch)
    is_before_the_fork = trial.base and (merged_with.position or 0) <= (trial.base.position or 0)
    return trial.project.tracks(trial.branch) and is_on_another and not is_before_the_fork


def _settings(trial: Trial, work: Work) -> Suite:
    """The suite's settings. An upload does not take those of a runner's suite with its name."""
    settings = trial.policy.suites.get(work.suite) if trial.policy else None
    applies = settings and (not work.is_upload or settings.traits.is_uploaded)
    return settings if settings and applies else UploadSuite()
