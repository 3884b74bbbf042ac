"""The gate's suites and verdict in a checkout, with no server."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from tempfile import TemporaryDirectory

from ulpgate.config.sections import FILE_NAME, Config
from ulpgate.errors import InputError
from ulpgate.judge.attempts import RunResults
from ulpgate.judge.coverage_goal import CoverageGoal, unreported_coverage
from ulpgate.judge.gathering import BaseRuns, gather
from ulpgate.judge.suite import Status, SuiteResults
from ulpgate.judge.verdicts import RUNS_OF_A_JOB, judge, second_runs
from ulpgate.messages.results import BUILD
from ulpgate.messages.verdict import Progress, Verdict
from ulpgate.planning import plans
from ulpgate.planning.git import Repository
from ulpgate.planning.model_files import models_of
from ulpgate.planning.plans import Plan, Work
from ulpgate.planning.triggers import Occasion
from ulpgate.service.protocol import Diagnosis, JobSpec
from workers.job.execution import Execution

_USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master", "develop")
_SNAPSHOT_AUTHOR = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "ulpgate"), ("EMAIL", "ulpgate"), ("DATE", "2000-01-01T00:00Z"))
}


@dataclass(frozen=True)
class LocalRun:
    verdict: Verdict
    suites: Sequence[SuiteResults]
    jobs: Mapping[tuple[str, str], "_Job"]
    """By suite and target."""

    def locate(self, place: tuple[str, str], cases: Sequence[str]) -> Iterator[Diagnosis]:
        job = self.jobs[place]
        return replace(job, spec=job.spec.model_copy(update={"only": cases})).execution().locate()


def plan(repository: Repository, base: str | None, saved_policy: Config | None = None) -> Plan:
    tip = next(filter(None, map(repository.resolve, [base] if base else _USUAL_BASES)), None)
    if tip is None:
        raise InputError(f"--base {base}: no such commit" if base else "name a branch with --base")
    head = _snapshot(repository)
    if (merge_base := repository.merge_base(head, tip)) is None:
        raise InputError(
            f"this checkout shares no commit with {base or tip[:7]}; "
            "if it is a shallow clone, run `git fetch --unshallow`"
        )
    made = plans.plan(repository, head, merge_base, tip, Occasion(), saved_policy)
    if made.problem:
        raise InputError(made.problem.summary)
    if not made.policy and repository.ignores(FILE_NAME):
        raise InputError(f"git ignores {FILE_NAME}, so no commit has it; `git add --force` it")
    if not (made.policy and made.work):
        raise InputError(f"no suite in {repository.path / FILE_NAME}; `ulpgate init` writes one")
    return made


def ignored_files(repository: Repository, plan: Plan) -> list[str]:
    """The models' files that are here, but that no commit has and no build could write."""
    suites = plan.policy.suites.values() if plan.policy else ()
    models = (model for suite in suites for model in models_of(suite))
    paths = {path for model in models for path in (model.place, *model.policy_files) if path}
    here = (path for path in sorted(paths) if (repository.path / path).exists())
    return [] if plan.head.environment.is_set else list(filter(repository.ignores, here))


def run(
    repository: Repository,
    plan: Plan,
    cases: Sequence[str],
    targets: Sequence[str],
    announce: Callable[[str], None],
) -> LocalRun:
    assert plan.policy
    goal = CoverageGoal(plan.policy.coverage, lambda: plan.changed_lines(repository))
    suites, jobs, request = [], {}, uuid.uuid4().hex
    for work, only in _selected(plan, cases, targets):
        suite = SuiteResults(work.suite, work.target, plan.policy.suites[work.suite])
        suite = replace(suite, tests_repository=plan.tests_repository(work))
        left_out = "" if cases else work.not_required
        if suite.settings.traits.is_uploaded or left_out:
            why = Status(Progress.NOT_REQUIRED, left_out or "runs in your own CI")
            suites.append(replace(suite, status=why))
        else:
            job = _Job(repository, _spec(repository, plan, work, only), announce)
            jobs[work.suite, work.target] = job
            suites.append(job.settle(suite, goal, request))
    left_out_here = [each for each in suites if each.status.progress is Progress.NOT_REQUIRED]
    is_partial = bool(cases or targets) or any(s.settings.traits.is_reported for s in left_out_here)
    suites += filter(None, [unreported_coverage(suites, goal, lambda: is_partial)])
    return LocalRun(judge(suites, config_problems=plan.problems), suites, jobs)


def _selected(
    plan: Plan, cases: Sequence[str], targets: Sequence[str]
) -> list[tuple[Work, tuple[str, ...] | None]]:
    """The work that was asked for, each with its cases if not all. Every request must be met."""
    assert plan.policy
    wanted: dict[str, list[str]] = {}
    for suite, _, name in (case.partition("/") for case in cases):
        wanted.setdefault(suite, []).append(name)
    for flag, asked, known in (
        ("--case", wanted, plan.policy.suites),
        ("--target", targets, plan.policy.targets),
    ):
        if unknown := set(asked) - set(known):
            raise InputError(f"{flag} {min(unknown)}: {FILE_NAME} has {', '.join(known)}")

    chosen = [
        work
        for work in plan.work
        if (not wanted or work.suite in wanted) and (not targets or work.target in targets)
    ]
    runnable = [work for work in chosen if not work.is_upload]
    for suite in sorted(wanted.keys() - {work.suite for work in runnable}):
        if plan.policy.suites[suite].traits.is_uploaded:
            raise InputError(f"--case {suite}: that suite runs in your own CI")
        raise InputError(f"--case {suite}: it does not run on {', '.join(targets)}")
    if idle := set(targets) - {work.target for work in runnable}:
        raise InputError(f"--target {min(idle)}: no suite that was asked for runs there")
    if not runnable:
        raise InputError(f"every suite in {FILE_NAME} runs in your own CI")
    names = {work: wanted.get(work.suite, [""]) for work in chosen}
    return [(w, None if {"", BUILD} & set(each) else tuple(each)) for w, each in names.items()]


def _spec(repository: Repository, plan: Plan, work: Work, only: tuple[str, ...] | None) -> JobSpec:
    trunks = list(filter(None, map(repository.resolve, _USUAL_BASES))) or [plan.policy_sha]
    is_merged = any(repository.contains(tip, plan.base.sha) for tip in trunks if plan.base)
    spec = JobSpec.for_work(str(repository.path), plan, work)
    return spec.model_copy(update={"run_base": True, "is_base_merged": is_merged, "only": only})


@dataclass
class _Job:
    repository: Repository
    spec: JobSpec
    announce: Callable[[str], None]
    head: list[RunResults] = field(default_factory=list)
    base: list[RunResults] = field(default_factory=list)

    def settle(self, blank: SuiteResults, goal: CoverageGoal, request: str) -> SuiteResults:
        """Run the suite, and once more if that would end a doubt, as the site has a runner do."""
        for number in range(1, RUNS_OF_A_JOB + 1):
            self.spec = self.spec.model_copy(update={"request": f"{request} {number}"})
            self._run()
            blank = replace(blank, is_final=number == RUNS_OF_A_JOB)
            suite = gather(blank, self.head, BaseRuns(self.base), goal)
            if not second_runs(judge([suite]).findings, [suite]):
                break
        unknown = set(self.spec.only or ()) - suite.head.keys() - suite.base.attempts.keys()
        if unknown and not any(run.failure for run in self.head):
            raise InputError(f"--case {suite.suite}/{min(unknown)}: the suite has no such case")
        return suite

    def execution(self) -> Execution:
        return Execution(
            self.spec, self.repository, lambda doing: self.announce(f"{self.spec.suite}: {doing}")
        )

    def _run(self) -> None:
        runs: dict[tuple[str, int], RunResults] = {}
        for chunk in self.execution().test():
            before = runs.get((chunk.side, chunk.attempt), RunResults())
            results = {**before.results, **{result.case: result for result in chunk.results}}
            coverage, written = chunk.coverage or before.coverage, chunk.written or before.written
            runs[chunk.side, chunk.attempt] = RunResults(results, coverage, written=written)
        for side, attempt in sorted(runs):
            (self.head if side == "head" else self.base).append(runs[side, attempt])


def _snapshot(repository: Repository) -> str:
    """HEAD, or a commit on no branch that holds the uncommitted changes too."""
    head = repository.resolve("HEAD")
    if head is None:
        raise InputError("this checkout has no commit yet")
    if not repository.git("status", "--porcelain"):
        return head
    with TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        repository.git("read-tree", head, env=index)
        repository.git("add", "--all", env=index)
        tree = repository.git("write-tree", env=index)
    message = ("-m", "Uncommitted changes", "--no-gpg-sign")
    return repository.git("commit-tree", "-p", head, *message, tree, env=_SNAPSHOT_AUTHOR)
