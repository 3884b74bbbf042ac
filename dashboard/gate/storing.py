"""Stores a trial's verdict and findings, unless another worker has stored newer ones."""

from datetime import datetime
from typing import Any

from django.db.models import TextField
from django.db.models.functions import Cast
from django.utils import timezone

from dashboard import bulk
from dashboard.gate import verdicts
from dashboard.gate.models import RULES_VERSION, Basis, StoredFinding, StoredVerdict
from dashboard.jobs.models import Trial
from ulpgate.messages.base import digest
from ulpgate.messages.verdict import Verdict

_FINDING_COLUMNS = ("verdict_id", "case", "target", "kind", "group", "since", "finding")


def store(trial: Trial, verdict: Verdict, basis: Basis, expires_at: datetime | None) -> bool:
    """Compare-and-swap on the verdict's serial. False if another worker stored one first."""
    fields: dict[str, Any] = {
        "revision": trial.revision,
        "rules": RULES_VERSION,
        "state": verdict.state,
        "summary": verdict.model_copy(update={"findings": ()}),
        "basis": basis,
        "judged_at": timezone.now(),
        "expires_at": expires_at,
    }
    serial = previous.serial + 1 if (previous := verdicts.stored(trial)) else 1
    if previous is None:
        is_stored = StoredVerdict.objects.get_or_create(trial_id=trial.pk, defaults=fields)[1]
    else:
        unchanged = StoredVerdict.objects.filter(pk=trial.pk, serial=previous.serial)
        is_stored = bool(unchanged.update(**fields, serial=serial))
    if not is_stored:
        return False
    old = StoredFinding.objects.filter(verdict=trial.pk)
    since = dict(old.values_list(Cast("finding", TextField()), "since"))
    old.delete()
    texts = ((finding, finding.model_dump_json()) for finding in verdict.findings)
    rows = (
        (trial.pk, f.case, f.target, f.kind.value, digest(f.group), since.get(text, serial), text)
        for f, text in texts
    )
    bulk.insert(StoredFinding, _FINDING_COLUMNS, rows)
    return True
