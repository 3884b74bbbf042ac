"""A verdict's findings, with those that share a cause gathered into one."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count, Min

from dashboard.gate import reproduce
from dashboard.gate.models import StoredFinding
from dashboard.jobs.models import Trial
from dashboard.projects import links
from dashboard.results import diagnoses
from dashboard.results.diagnoses import StoredDiagnosis
from dashboard.web.suites import JudgedSuite
from ulpgate.messages.base import digest
from ulpgate.messages.verdict import Finding

MAX_GROUPS = 12
MAX_MEMBERS = 8


@dataclass(frozen=True)
class LinkedFinding:
    finding: Finding
    url: str
    """Empty for a finding about a whole suite."""


@dataclass(frozen=True)
class FindingGroup:
    key: str
    size: int
    members: list[LinkedFinding]
    command: str | None
    diagnosis: StoredDiagnosis | None

    @property
    def first(self) -> Finding:
        return self.members[0].finding

    @property
    def unlisted(self) -> int:
        return self.size - len(self.members)


def groups(trial: Trial, suites: Sequence[JudgedSuite]) -> tuple[list[FindingGroup], int]:
    """The first groups, which are those that hold the merge, and how many findings are left."""
    stored = StoredFinding.objects.filter(verdict=trial.pk)
    sizes = stored.values("group").annotate(size=Count("*"), first=Min("id")).order_by("first")
    heads = {(each.source.suite, each.source.target): each.source.head for each in suites}
    made = []
    for key, size in sizes.values_list("group", "size")[:MAX_GROUPS]:
        findings = list(stored.filter(group=key).values_list("finding", flat=True)[:MAX_MEMBERS])
        if not findings:
            continue  # It was judged again just now.
        first, found = findings[0], None
        if first.blocking and trial.plan:
            found = diagnoses.find(heads.get((first.suite, first.target), ()), first.name)
        members = [LinkedFinding(each, _url(trial, each)) for each in findings]
        made.append(FindingGroup(key, size, members, reproduce.command(trial, first), found))
    unlisted = stored.count() - sum(group.size for group in made) if len(made) == MAX_GROUPS else 0
    return made, unlisted


def wait_key(wait: Finding) -> str:
    """What a form calls the wait for one suite on one target."""
    return digest([wait.group, wait.suite, wait.target])


def _url(trial: Trial, finding: Finding) -> str:
    slug = trial.project.slug
    return links.case(slug, trial.pk, finding.case, finding.target) if finding.name else ""
