"""Reads stored results back as the messages that they came in as."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from django.db.models import Q, QuerySet

from dashboard.projects.models import Project
from dashboard.results import artifacts, packing
from dashboard.results.models import Artifact, Case, Result, Run
from ulpgate.judge.attempts import RunResults
from ulpgate.messages.results import DURATION, CaseResult, Outcome

CaseOnTarget = tuple[str, str, str]
"""A suite, a target, and a case's name."""
CASE_ON_TARGET = ("case__suite__name", "run__target", "case__name")
"""Its columns, for a result or an artifact."""
RunsAndCases = tuple[Sequence[int], Collection[int]]

PLAIN_PASS = CaseResult(case="(any)", outcome=Outcome.PASSED)


def attempts(
    run_ids: Sequence[int], names: Collection[str] | None = None
) -> dict[str, list[CaseResult]]:
    """For each case, its results in these runs from first to last, without their logs."""
    rows = Result.objects.filter(run__in=run_ids)
    if names is not None:
        rows = rows.filter(case__name__in=names)
    found = defaultdict(list)
    for _, name, text, *stored in _columns(rows):
        found[name].append(_result(name, packing.layout(text), *stored))
    return dict(found)


def attempts_of_each(wanted: Sequence[RunsAndCases]) -> list[dict[str, list[CaseResult]]]:
    """Like `attempts`, for several sets of runs in one query."""
    found: list[dict[str, list[CaseResult]]] = [{} for _ in wanted]
    askers = defaultdict(list)
    for own, (run_ids, _) in zip(found, wanted, strict=True):
        for run in run_ids:
            askers[run].append(own)
    for run, name, text, *stored in _columns(results_of(wanted)):
        for own in askers[run]:
            own.setdefault(name, []).append(_result(name, packing.layout(text), *stored))
    return found


def results_of(wanted: Sequence[RunsAndCases]) -> QuerySet[Result]:
    each = [Q(run__in=run_ids, case__in=list(cases)) for run_ids, cases in wanted]
    return Result.objects.filter(Q(*each, _connector=Q.OR)) if each else Result.objects.none()


def of_cases(runs: Mapping[CaseOnTarget, Sequence[int]]) -> dict[str, Any]:
    """A filter for the results or artifacts of cases in their runs. It may match some others."""
    run_ids = {run for own in runs.values() for run in own}
    suites = Run.objects.filter(pk__in={own[0] for own in runs.values() if own}).values("suite")
    cases = Case.objects.filter(suite__in=suites, name__in={name for _, _, name in runs})
    return {"run__in": run_ids, "case__in": cases}


def runs(stored_runs: Sequence[Run], *, is_base: bool = False) -> list[RunResults]:
    """Load runs for the judge. With `is_base`, an unmerged base's own gated metrics apply too.

    Passes that have only a duration share one object, which saves memory in a large unit suite.
    """
    found: dict[int, dict[str, CaseResult]] = {run.pk: {} for run in stored_runs}
    gates = {run.pk: (is_base and run.own_gates) or {} for run in stored_runs}
    for run, name, text, *stored in _columns(Result.objects.filter(run__in=list(found))):
        outcome, _, _, evidence = stored
        if own := gates[run].get(name):
            found[run][name] = _result(name, packing.with_gates(packing.layout(text), own), *stored)
        elif outcome == Outcome.PASSED and not evidence and _is_only_timed(text):
            found[run][name] = PLAIN_PASS
        else:
            found[run][name] = _result(name, packing.layout(text), *stored)
    return [
        RunResults(found[run.pk], run.coverage, run.part, run.parts, run.written)
        for run in stored_runs
    ]


def _columns(rows: QuerySet[Result]) -> Iterator[tuple[Any, ...]]:
    layout = packing.layout_text("case__metrics")
    columns = ("run", "case__name", layout, "outcome", "values", "cause", "evidence")
    return rows.order_by("run", "case").values_list(*columns).iterator(5000)


def _result(name: str, layout: packing.Layout, *stored: Any) -> CaseResult:
    outcome, values, cause, evidence = stored
    metrics = packing.unpack(values, layout)
    return CaseResult(case=name, outcome=outcome, metrics=metrics, cause=cause, evidence=evidence)


@lru_cache(maxsize=1024)
def _is_only_timed(layout: str) -> bool:
    return all(name == DURATION and not gated for name, _, _, gated in packing.layout(layout))


def find(project: Project, run_id: int, case_id: int) -> Result | None:
    if max(run_id, case_id) >= 2**31:  # Django checks the range of an id, but not of a foreign key.
        return None
    own = Result.objects.filter(run__suite__project=project, run=run_id, case=case_id)
    return own.select_related("case__suite", "run__commit").first()


def artifact(result: Result, kind: Artifact.Kind) -> Artifact | None:
    return Artifact.objects.filter(run=result.run_id, case=result.case_id, kind=kind).first()


def log(result: Result) -> str:
    stored = None if result.log else artifact(result, Artifact.Kind.LOG)
    return artifacts.read(stored).decode() if stored else result.log
