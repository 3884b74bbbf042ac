"""Finds the runs that head is compared with. `ulpgate.judge.baseline` decides what they excuse."""

from dataclasses import dataclass, field, replace

from django.db.models import QuerySet

from dashboard.jobs.models import Trial
from dashboard.projects import history
from dashboard.projects.models import Commit
from dashboard.results import reading
from dashboard.results.branch import BranchReader
from dashboard.results.models import Run
from dashboard.results.series import SeriesKey
from ulpgate.judge.attempts import RunResults, absent_parts
from ulpgate.judge.baseline import Comparability
from ulpgate.judge.gathering import BaseRuns
from ulpgate.planning.plans import Work
from ulpgate.wording import count

MAX_INCOMPLETE = 3
"""How many commits with missing shards are skipped in the search for a complete one."""

UNKNOWN_BASE = "base is unknown, so no failure is excused"


@dataclass(frozen=True)
class FoundBase:
    commit: Commit | None = None
    run_ids: tuple[int, ...] = ()
    results: BaseRuns = field(
        default_factory=lambda: BaseRuns(comparability=Comparability.UNKNOWN, caveat=UNKNOWN_BASE)
    )


def of_job(trial: Trial, series: SeriesKey, recipe: str, harness: str) -> FoundBase:
    """Base's runs for a change tested by a runner. No stand-in is needed: the job can run base."""
    if trial.base is None:
        return FoundBase()
    runs = trial.base.runs.measured_alike(
        series.suite, series.target, recipe, series.hardware_key or "", harness
    )
    return _read(trial.base, runs, series)


def of_history(trial: Trial, base: Commit | None, series: SeriesKey, work: Work) -> FoundBase:
    """Base's runs for an upload or a merged commit, taken from a tracked branch's history.

    ulpgate cannot run base for these, so another commit may have to stand in:

    - Base leads to no tracked branch: the target branch's tip says which cases to expect, and
      excuses nothing.
    - Base is unmerged, as in a stack or a merge queue: the tracked commit below it stands in.
      Base's own runs go in `successor`, where they can cancel an excuse but never give one.
    - Base has no complete results: the nearest ancestor that has stands in. The branch's latest
      runs go in `successor`, to show whether a shared failure lasted past base.
    """
    series = replace(series, inherits=True)
    merged = _merged_ancestor(base) if trial.is_change else base
    is_known = merged is not None and merged.position is not None
    start = merged if is_known else _target_tip(trial)
    found = _last_complete(series, start, work) if start else None
    if not (start and found and found.commit):
        return FoundBase()

    distance = (start.position or 0) - (found.commit.position or 0)
    results, successor = found.results, []
    if not is_known:
        comparability, caveat = Comparability.UNKNOWN, UNKNOWN_BASE
    elif base and base != start:
        comparability = Comparability.STAND_IN
        caveat = f"compared with {found.commit.short}, as base is not merged"
        results = replace(results, is_unmerged=True)
        own = base.runs.filter(suite__name=series.suite, target=series.target, recipe=work.recipe)
        successor = reading.runs(list(own.order_by("pk")), is_base=True)
    elif distance or absent_parts(results.runs):
        # A merged commit does not wait for its parent's results: the last measured commit will do.
        comparability = Comparability.STAND_IN if trial.is_change else Comparability.APPROXIMATE
        caveat = f"compared with {found.commit.short}, {count(distance, 'commit')} before base"
        caveat = caveat if distance else "base's results are incomplete"
        successor = _latest_runs_after(series, start) if trial.is_change else []
    else:
        return found
    results = replace(results, comparability=comparability, caveat=caveat, successor=successor)
    return replace(found, results=results)


def _merged_ancestor(commit: Commit | None) -> Commit | None:
    """The first tracked commit at or below this one, down a stack of pull requests or a queue."""
    for _ in range(history.MAX_ANCESTORS):
        if commit is None or commit.position is not None:
            return commit
        own = commit.trials.exclude(base=None).select_related("base").defer("plan").last()
        commit = own.base if own else commit.parent
    return None


def _latest_runs_after(series: SeriesKey, base: Commit) -> list[RunResults]:
    tip = history.commits_on(base.project, base.branch)[0]
    later = series.runs(tip).filter(commit__position__gt=base.position or 0)
    last = later.order_by("-commit__position").values("commit")[:1]
    return reading.runs(list(later.filter(commit__in=last).order_by("pk")))


def _target_tip(trial: Trial) -> Commit | None:
    """The newest commit of the target branch, or else of the default branch, other than head."""
    if not trial.is_change:
        return None
    for name in filter(None, (trial.branch, trial.project.default_branch)):
        if tip := history.commits_on(trial.project, name).exclude(pk=trial.head_id).first():
            return tip
    return None


def _last_complete(series: SeriesKey, start: Commit, work: Work) -> FoundBase | None:
    """The newest commit up to `start` with results from every shard, or else the newest with any.

    A base with shards missing would let head leave out those cases unnoticed.
    """
    newest_first = series.runs(start).select_related("commit").order_by("-commit__position", "-pk")
    incomplete: list[FoundBase] = []
    while len(incomplete) < MAX_INCOMPLETE and (last := newest_first.defer("coverage").first()):
        runs = series.runs(start).filter(commit=last.commit)
        same_cases = work.is_upload or runs.filter(recipe=work.recipe).exists()
        recipe = work.recipe if same_cases else last.recipe
        found = _read(last.commit, runs.filter(recipe=recipe), series)
        found = replace(found, results=replace(found.results, same_cases=same_cases))
        if any(run.results for run in found.results.runs) and not absent_parts(found.results.runs):
            return found
        incomplete.append(found)
        newest_first = newest_first.exclude(commit=last.commit)
    return next(iter(incomplete), None)


def _read(commit: Commit, runs: QuerySet[Run], series: SeriesKey) -> FoundBase:
    stored = list(runs.order_by("pk"))
    branch = BranchReader.up_to(series, commit)
    results = BaseRuns(reading.runs(stored, is_base=True), branch=branch)
    return FoundBase(commit, tuple(run.pk for run in stored), results)
