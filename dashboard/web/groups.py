"""A verdict's findings, with those that share a cause gathered into one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.db.models import Count, Min

from dashboard.gate import reproduce
from dashboard.gate.models import StoredFinding
from dashboard.jobs.models import Trial
from dashboard.results import diagnoses, flakiness
from dashboard.results.diagnoses import StoredDiagnosis
from dashboard.trends.blame import Blame
from dashboard.trends.faults import Fault
from dashboard.web import graph_drawing, logs
from dashboard.web.graph_drawing import Drawing
from dashboard.web.suites import JudgedSuite
from ulpgate.messages.base import digest
from ulpgate.messages.verdict import Finding

MAX_GROUPS = 12
MAX_MEMBERS = 8
MAX_DRAWN_NODES = 6
EVERY_GROUP = "all"
"""In the waiver form, in place of one group's key."""


@dataclass(frozen=True)
class FindingGroup:
    key: str
    size: int
    members: list[Finding]
    command: str | None
    diagnosis: StoredDiagnosis | None = None
    log: str = ""
    """The address of its first case's log."""
    blame: Blame | None = None
    """Which commit brought it, if it is on a tracked branch."""
    is_flaky: bool = False
    """Whether its first case comes and goes on the default branch."""

    @property
    def first(self) -> Finding:
        return self.members[0]

    @property
    def graph(self) -> Drawing | None:
        """The smallest failing graph, if it is small enough to stand beside the findings."""
        found = self.diagnosis.located if self.diagnosis else None
        if not (found and 0 < len(found.smallest_graph) <= MAX_DRAWN_NODES):
            return None
        return graph_drawing.draw(found.smallest_graph, found.node)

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
        first = findings[0]
        group = FindingGroup(key, size, findings, reproduce.command(trial, first))
        runs = heads.get((first.suite, first.target), ())
        made.append(_with_evidence(group, trial, runs) if first.holds else group)
    unlisted = stored.count() - sum(group.size for group in made) if len(made) == MAX_GROUPS else 0
    return _with_flakiness(made, trial), unlisted


def count_holding(trial: Trial) -> int:
    stored = StoredFinding.objects.filter(verdict=trial.pk)
    return sum(bool(each.holds) for each in stored.values_list("finding", flat=True))


def _with_evidence(group: FindingGroup, trial: Trial, runs: Sequence[int]) -> FindingGroup:
    first = group.first
    is_merged = trial.head.branch and not trial.is_change
    blame = Fault(first, trial).blame if is_merged and first.blocking else None
    return replace(
        group,
        command=reproduce.command(trial, first, blame.last_good if blame else None),
        diagnosis=diagnoses.find(runs, first.name) if first.blocking and trial.plan else None,
        log=logs.of_failure(trial.project.slug, runs, first.name) if first.category else "",
        blame=blame,
    )


def _with_flakiness(made: list[FindingGroup], trial: Trial) -> list[FindingGroup]:
    names = {group.first.name for group in made if group.first.blocking and group.first.category}
    records = flakiness.ranking(trial.project, names) if names else ()
    flaky = {(each.case, each.target) for each in records}
    return [replace(each, is_flaky=(each.first.case, each.first.target) in flaky) for each in made]


def wait_key(wait: Finding) -> str:
    """Identifies, in the waiver form, the wait for one suite on one target."""
    return digest([wait.group, wait.suite, wait.target])
