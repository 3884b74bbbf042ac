"""Finds which results have a log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q

from dashboard.results.models import Artifact, Result
from dashboard.results.reading import CASE_ON_TARGET, CaseOnTarget, of_cases
from ulpgate.messages.results import Cause


@dataclass(frozen=True)
class StoredLog:
    run: int
    case: int
    cause: Cause | None


def has_log() -> Q:
    """Matches the results that have one."""
    stored = Artifact.objects.filter(run=OuterRef("run"), case=OuterRef("case"))
    return ~Q(log="") | Q(Exists(stored.filter(kind=Artifact.Kind.LOG)))


def latest(runs: Mapping[CaseOnTarget, Sequence[int]]) -> dict[CaseOnTarget, StoredLog]:
    """Each case's last log in its runs, or its last failure's if one has a log."""
    if not runs:
        return {}
    results = Result.objects.filter(has_log(), **of_cases(runs))
    rows = results.values_list("signature", "run", "case", "cause", *CASE_ON_TARGET)
    in_order = sorted(rows, key=lambda row: (row[0] is not None, row[1]))
    return {row[4:]: StoredLog(*row[1:4]) for row in in_order}
