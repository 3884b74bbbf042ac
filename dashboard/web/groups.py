"""A verdict's findings, with those that share a cause gathered into one."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count, Min

from dashboard.gate import reproduce
from dashboard.gate.models import StoredFinding
from dashboard.jobs.models import Trial
from dashboard.results import diagnoses
from dashboard.results.diagnoses import StoredDiagnosis
from dashboard.web.suites import JudgedSuite
from ulpgate.messages.base import digest
from ulpgate.messages.verdict import Finding

MAX_GROUPS = 12
MAX_MEMBERS = 8


@dataclass(frozen=True)
class FindingGroup:
    key: str
    size: int
    members: list[Finding]
    command: str | None
    diagnosis: StoredDiagnosis | None

    @property
    def first(self) -> Finding:
        return self.members[0]

    @property
    def unlisted(self) -> int:
        return self.size - len(self.members)


def groups(trial: Trial, suites: Sequence[JudgedSuite]) -> tuple[list[FindingGroup], int]:
    """The first groups, blocking ones leading, and how many findings are in none of them."""
    stored = StoredFinding.objects.filter(verdict=trial.pk)
    sizes = stored.values("group").annotate(size=Count("*"), first=Min("id")).order_by("first")
    heads = {(each.runs.suite, each.runs.target): each.runs.head for each in suites}
    made = []
    for key, size in sizes.values_list("group", "size")[:MAX_GROUPS]:
        findings = list(stored.filter(group=key).values_list("finding", flat=True)[:MAX_MEMBERS])
        if not findings:
            continue  # The trial was judged again between the two queries.
        first, found = findings[0], None
        if first.blocking and trial.plan:
            found = diagnoses.find(heads.get((first.suite, first.target), ()), first.name)
        made.append(FindingGroup(key, size, findings, reproduce.command(trial, first), found))
    unlisted = stored.count() - sum(group.size for group in made) if len(made) == MAX_GROUPS else 0
    return made, unlisted


def wait_key(wait: Finding) -> str:
    """Identifies, in the waiver form, the wait for one suite on one target."""
    return digest([wait.group, wait.suite, wait.target])
