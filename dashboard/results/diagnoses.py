"""Reads a failing case's diagnosis: the first wrong node, and whether there is a bundle."""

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
    if (artifact := latest.get(Artifact.Kind.LOCATED)) is None:
        return None
    located = Located.model_validate_json(artifacts.read(artifact))
    bundle = latest.get(Artifact.Kind.BUNDLE)
    return StoredDiagnosis(located, artifact.run_id, artifact.case_id, bool(bundle and bundle.size))
