"""Reads where in its graph a failing case was found to go wrong."""

from collections.abc import Sequence
from dataclasses import dataclass

from dashboard.results import artifacts
from dashboard.results.models import Artifact
from ulpgate.messages.located import Located


@dataclass(frozen=True)
class StoredDiagnosis:
    located: Located
    run: int
    case: int
    has_bundle: bool


def find(runs: Sequence[int], name: str) -> StoredDiagnosis | None:
    """The latest for the case of this name in any of these runs."""
    attached = Artifact.objects.filter(run__in=runs, case__name=name)
    latest = {each.kind: each for each in attached.order_by("pk")}
    if (report := latest.get(Artifact.Kind.LOCATED)) is None:
        return None
    located = Located.model_validate_json(artifacts.read(report))
    bundle = latest.get(Artifact.Kind.BUNDLE)
    return StoredDiagnosis(located, report.run_id, report.case_id, bool(bundle and bundle.size))
