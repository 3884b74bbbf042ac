"""Reads a failing case's diagnosis: the first wrong node, and whether there is a bundle."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from django.db.models import F

from dashboard.results import artifacts
from dashboard.results.models import Artifact
from dashboard.results.reading import CaseOnTarget, of_cases
from ulpgate.messages.located import Located


@dataclass(frozen=True)
class StoredDiagnosis:
    located: Located
    run: int
    case: int
    has_bundle: bool


def latest(runs: Mapping[CaseOnTarget, Sequence[int]]) -> dict[CaseOnTarget, StoredDiagnosis]:
    """For each of these cases that has one, the latest in any of its runs."""
    if not runs:
        return {}
    attached = Artifact.objects.filter(**of_cases(runs)).exclude(kind=Artifact.Kind.LOG)
    by_case = defaultdict[CaseOnTarget, dict[str, Artifact]](dict)
    for each in (
        attached.select_related("case__suite").annotate(target=F("run__target")).order_by("pk")
    ):
        by_case[each.case.suite.name, each.target, each.case.name][each.kind] = each
    found = {}
    for case, by_kind in by_case.items():
        if case in runs and Artifact.Kind.LOCATED in by_kind:
            with suppress(artifacts.StorageError):  # A verdict is still told, without its node.
                found[case] = _read(by_kind)
    return found


def _read(by_kind: Mapping[str, Artifact]) -> StoredDiagnosis:
    artifact, bundle = by_kind[Artifact.Kind.LOCATED], by_kind.get(Artifact.Kind.BUNDLE)
    located = Located.model_validate_json(artifacts.read(artifact))
    return StoredDiagnosis(located, artifact.run_id, artifact.case_id, bool(bundle and bundle.size))
