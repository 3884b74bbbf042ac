"""One case's results along a tracked branch: a series for each target and kind of hardware."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import date

from dashboard.projects.models import Project
from dashboard.results import packing
from dashboard.results.models import Case, Machine, Result, Run
from ulpgate.messages.results import Fingerprint, Outcome


@dataclass(slots=True)
class Point:
    """All the attempts on one commit."""

    position: int
    commit: int
    machine: int | None
    values: tuple[float, ...] = ()
    """The metrics of its last passing attempt, or else of its last failing one."""
    passed: bool = False
    failed: bool = False

    @property
    def outcome(self) -> str:
        return ("flaky" if self.passed else "failed") if self.failed else "passed"

    def value(self, column: int) -> float:
        return self.values[column] if column < len(self.values) else math.nan


@dataclass(frozen=True)
class CaseSeries:
    case: int
    target: str
    hardware_key: str
    points: list[Point] = field(default_factory=list)
    """In commit order, and never empty."""


def id_of(case: Case) -> str:
    return f"{case.suite.name}/{case.name}"


def find_case(project: Project, case_id: str) -> Case | None:
    suite, _, name = case_id.partition("/")
    cases = Case.objects.filter(suite__project=project, suite__name=suite, name=name)
    return cases.select_related("suite").first()


def read(
    cases: Sequence[Case],
    branch: str,
    targets: Collection[str] = (),
    commits: int | None = None,
    days: tuple[date | None, date | None] = (None, None),
) -> list[CaseSeries]:
    """The series of some cases of one suite, over the last `commits` up to its latest run.

    `days` are the first and the last to include, if there are such limits.
    """
    runs = Run.objects.filter(suite=cases[0].suite_id, trusted=True)
    runs = runs.filter(commit__branch=branch, commit__position__isnull=False)
    runs = runs.filter(target__in=targets) if targets else runs
    for lookup, day in zip(("gte", "lte"), days, strict=True):
        runs = runs.filter(**{f"commit__committed_at__date__{lookup}": day}) if day else runs
    if commits:
        latest = runs.order_by("-commit__position").values_list("commit__position", flat=True)
        runs = runs.filter(commit__position__gt=(latest.first() or 0) - commits)
    columns = ("pk", "target", "machine__hardware_key", "commit__position", "commit", "machine")
    places = {pk: place for pk, *place in runs.values_list(*columns)}
    # Naming the runs makes each row one look-up in the only index. A join might scan the table.
    results = Result.objects.filter(run__in=runs.values("pk"), case__in=cases).order_by("run")

    found: dict[tuple[int, str, str], dict[int, Point]] = defaultdict(dict)
    for run, case, outcome, packed, signature in results.values_list(
        "run", "case", "outcome", "values", "signature"
    ):
        if run not in places or (outcome != Outcome.PASSED and signature is None):
            continue
        target, hardware_key, position, commit, machine = places[run]
        points = found[case, target, hardware_key or ""]
        point = points.setdefault(position, Point(position, commit, machine))
        point.passed |= signature is None
        point.failed |= signature is not None
        if packed and (signature is None or not point.passed):
            point.values, point.machine = packing.numbers(packed), machine
    return [
        CaseSeries(*key, [points[position] for position in sorted(points)])
        for key, points in sorted(found.items())
    ]


def fingerprints(found: Sequence[CaseSeries]) -> dict[int, Fingerprint]:
    used = {point.machine for series in found for point in series.points if point.machine}
    return dict(Machine.objects.filter(pk__in=used).values_list("pk", "fingerprint"))
