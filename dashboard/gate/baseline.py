"""Finds the runs that stand for base. What they are worth is for `ulpgate.judge.baseline`."""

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
from ulpgate.wording import count

MAX_INCOMPLETE = 3
"""How many half-uploaded commits are passed over in the search for a whole one."""

UNKNOWN_BASE = "base is unknown, so no failure is excused"


@dataclass(frozen=True)
class FoundBase:
    commit: Commit | None = None
    run_ids: tuple[int, ...] = ()
    results: BaseRuns = field(
        default_factory=lambda: BaseRuns(comparability=Comparability.UNKNOWN, caveat=UNKNOWN_BASE)
    )


def of_job(trial: Trial, stream: SeriesKey, recipe: str, harness: str) -> FoundBase:
    """For a change on a runner, whose job runs the merge base itself if nobody has."""
    if trial.base is None:
        return FoundBase()
    runs = trial.base.runs.measured_alike(
        stream.suite, stream.target, recipe, stream.hardware_key or "", harness
    )
    return _found(trial.base, runs, stream)


def of_history(trial: Trial, base: Commit | None, stream: SeriesKey, recipe: str) -> FoundBase:
    """For an upload, or a merged commit: base's runs, or else those of the nearest ancestor."""
    stream = replace(stream, inherits=True)
    merged = _merged_ancestor(base) if trial.is_change else base
    is_known = merged is not None and merged.position is not None
    start = merged if is_known else _target_tip(trial)
    found = _last_complete(stream, start, recipe) if start else None
    if not (start and found and found.commit):
        return FoundBase()

    distance = (start.position or 0) - (found.commit.position or 0)
    results, successor = found.results, []
    if not is_known:
        comparability, caveat = Comparability.UNKNOWN, UNKNOWN_BASE
    elif base and base != start:
        # What an unmerged base reports can withdraw the branch's excuse, but never give one.
        comparability = Comparability.STAND_IN
        caveat = f"compared with {found.commit.short}, as base is not merged"
        results = replace(results, is_unmerged=True)
        own = base.runs.filter(suite__name=stream.suite, target=stream.target, recipe=recipe)
        successor = reading.runs(list(own.order_by("pk")), is_base=True)
    elif distance or absent_parts(results.runs):
        # A merged commit has no base of its own to wait for: the last measured one is its base.
        comparability = Comparability.STAND_IN if trial.is_change else Comparability.APPROXIMATE
        caveat = f"compared with {found.commit.short}, {count(distance, 'commit')} before base"
        caveat = caveat if distance else "base's results are incomplete"
        successor = _latest_after(stream, start) if trial.is_change else []
    else:
        return found
    results = replace(results, comparability=comparability, caveat=caveat, successor=successor)
    return replace(found, results=results)


def _merged_ancestor(commit: Commit | None) -> Commit | None:
    """Down a stack of pull requests, or a merge queue, to the tracked branch."""
    for _ in range(history.MAX_ANCESTORS):
        if commit is None or commit.position is not None:
            return commit
        own = commit.trials.exclude(base=None).select_related("base").defer("plan").last()
        commit = own.base if own else commit.parent
    return None


def _latest_after(stream: SeriesKey, base: Commit) -> list[RunResults]:
    tip = history.commits_on(base.project, base.branch)[0]
    later = stream.runs(tip).filter(commit__position__gt=base.position or 0)
    last = later.order_by("-commit__position").values("commit")[:1]
    return reading.runs(list(later.filter(commit__in=last).order_by("pk")))


def _target_tip(trial: Trial) -> Commit | None:
    """With no base, the target branch still says which cases and metrics to expect."""
    if not trial.is_change:
        return None
    project = trial.project
    lines = (
        history.commits_on(project, name) for name in (trial.branch, project.default_branch) if name
    )
    return next(filter(None, (line.exclude(pk=trial.head_id).first() for line in lines)), None)


def _last_complete(stream: SeriesKey, start: Commit, recipe: str) -> FoundBase | None:
    """Half a suite would expect too little. If nothing better is near, it must do."""
    newest_first = stream.runs(start).select_related("commit").order_by("-commit__position", "-pk")
    passed_over: list[FoundBase] = []
    while len(passed_over) < MAX_INCOMPLETE and (last := newest_first.defer("coverage").first()):
        runs = stream.runs(start).filter(commit=last.commit)
        same_cases = not recipe or runs.filter(recipe=recipe).exists()
        found = _found(
            last.commit, runs.filter(recipe=recipe if same_cases else last.recipe), stream
        )
        found = replace(found, results=replace(found.results, same_cases=same_cases))
        if any(run.results for run in found.results.runs) and not absent_parts(found.results.runs):
            return found
        passed_over.append(found)
        newest_first = newest_first.exclude(commit=last.commit)
    return next(iter(passed_over), None)


def _found(commit: Commit, runs: QuerySet[Run], stream: SeriesKey) -> FoundBase:
    stored = list(runs.order_by("pk"))
    results = BaseRuns(
        reading.runs(stored, is_base=True), branch=BranchReader.up_to(stream, commit)
    )
    return FoundBase(commit, tuple(run.pk for run in stored), results)
