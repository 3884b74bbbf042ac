"""The one definition of a flaky case, for the gate, the runners and the Flaky page.

A case is flaky with a cause if it has both passed and failed that way on one commit, or has flipped
between the two more than twice. Breaking once and being fixed is two flips.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise

from django.db.models import Q, QuerySet

from dashboard.projects import history
from dashboard.projects.models import Project
from dashboard.results.models import Case, Result, Run
from dashboard.results.reading import CaseOnTarget
from dashboard.results.series import WINDOW
from ulpgate.messages.results import RUN_CASE, Outcome

MAX_CASES = 2000


@dataclass(frozen=True)
class FailureRecord:
    """How often one case has failed with one cause on one target."""

    suite: str
    name: str
    target: str
    identity: str
    attempts: int
    failures: int
    flips: int
    split_commits: int
    """On how many commits it both passed and failed."""
    is_repeated: bool
    """Whether its last two attempts both failed this way."""
    last_failure: tuple[int, int]
    """The ids of the run and of the case."""

    @property
    def case(self) -> str:
        return f"{self.suite}/{self.name}"

    @property
    def is_flaky(self) -> bool:
        return bool(self.split_commits) or self.flips > 2


@dataclass(frozen=True, order=True)
class _Attempt:
    position: int
    run: int
    recipe: str
    identity: str
    """Empty for a pass."""


def ranking(project: Project, only: Collection[CaseOnTarget] | None = None) -> list[FailureRecord]:
    """The default branch's flaky cases, those that flip most often first."""
    commits = history.commits_on(project, project.default_branch).values_list("pk", flat=True)
    runs: QuerySet[Run] = Run.objects.filter(commit__in=list(commits[:WINDOW]), trusted=True)
    names = None
    if only:
        names = {name for *_, name in only}
        runs = _where_failed(_at(runs, {(suite, target) for suite, target, _ in only}), names)
    flaky = (each for each in records(runs, names) if each.is_flaky)
    return sorted(flaky, key=lambda each: (-each.flips, each.case))


def _at(runs: QuerySet[Run], places: Collection[tuple[str, str]]) -> QuerySet[Run]:
    each = [Q(suite__name=suite, target=target) for suite, target in places]
    return runs.filter(Q(*each, _connector=Q.OR)) if each else runs.none()


def _where_failed(runs: QuerySet[Run], names: Collection[str]) -> QuerySet[Run]:
    """The runs of the suites and targets on which one of these cases has failed. Most have not."""
    failed = Result.objects.filter(run__in=runs, signature__isnull=False, case__name__in=names)
    return _at(runs, set(failed.values_list("run__suite__name", "run__target")))


def listed(project: Project) -> list[FailureRecord]:
    """The ranking, without the cases that are retired."""
    retired = Case.objects.filter(suite__project=project).exclude(retired_at=None)
    left_out = set(retired.values_list("pk", flat=True))
    return [each for each in ranking(project) if each.last_failure[1] not in left_out]


def records(runs: QuerySet[Run], names: Collection[str] | None = None) -> Iterator[FailureRecord]:
    """A record for each case that failed in these runs, and each cause that it failed with."""
    columns = ("pk", "commit__position", "recipe", "target", "machine__hardware_key", "part")
    places = {pk: place for pk, *place in runs.values_list(*columns)}
    results = Result.objects.filter(run__in=places)
    failed = results.filter(signature__isnull=False)
    if names is not None and len(names) <= MAX_CASES:
        failed = failed.filter(case__name__in=names)
    failing = failed.values_list("case", flat=True).distinct()[:MAX_CASES]
    cases = Case.objects.select_related("suite").in_bulk(list(failing))

    vague = failed.filter(case__in=cases, signature="").values_list("run", "case", "cause")
    identities = {(run, case): cause.identity if cause else "unknown" for run, case, cause in vague}
    series = defaultdict(list)
    rows = results.filter(case__in=cases).values_list("run", "case", "outcome", "signature")
    for run, case, outcome, signature in rows:
        position, recipe, target, hardware, part = places[run]
        if outcome == Outcome.PASSED or signature is not None:
            shard = part if cases[case].name == RUN_CASE else None
            identity = signature or identities.get((run, case), "")
            series[case, target, hardware, shard].append(_Attempt(position, run, recipe, identity))
    for (case, target, *_), attempts in series.items():
        for identity in sorted({each.identity for each in attempts} - {""}):
            yield _record(cases[case], target, identity, sorted(attempts))


def _record(case: Case, target: str, identity: str, attempts: list[_Attempt]) -> FailureRecord:
    alike = [each for each in attempts if each.identity in ("", identity)]
    passed, failed = (
        {(each.position, each.recipe) for each in alike if each.identity == wanted}
        for wanted in ("", identity)
    )
    return FailureRecord(
        suite=case.suite.name,
        name=case.name,
        target=target,
        identity=identity,
        attempts=len(attempts),
        failures=sum(bool(each.identity) for each in alike),
        flips=sum(a.identity != b.identity for a, b in pairwise(alike)),
        split_commits=len({position for position, _ in passed & failed}),
        is_repeated=[each.identity for each in attempts[-2:]] == [identity] * 2,
        last_failure=(max(each.run for each in alike if each.identity), case.pk),
    )
