"""A verdict's findings, with those that share a cause gathered into one."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace

from django.db.models import Count, Min, Q, Window
from django.db.models.functions import RowNumber

from dashboard.gate import reproduce, verdicts
from dashboard.gate.models import StoredFinding
from dashboard.jobs.models import Trial
from dashboard.results import diagnoses, flakiness
from dashboard.results import logs as stored_logs
from dashboard.results.diagnoses import StoredDiagnosis
from dashboard.trends.blame import Blame
from dashboard.trends.faults import Fault
from dashboard.web import graph_drawing, logs
from dashboard.web.graph_drawing import Drawing
from ulpgate.messages.base import digest
from ulpgate.messages.verdict import Finding, Kind

MAX_GROUPS = 12
MAX_EXISTING_GROUPS = 4
"""Of those that fail on base too, which are no news."""
MAX_MEMBERS = 8
MAX_DRAWN_NODES = 6
EVERY_GROUP = "all"
"""In the waiver form, in place of one group's key."""


@dataclass(frozen=True)
class FindingGroup:
    key: str
    size: int
    members: list[Finding]
    command: str | None = None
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


def groups(trial: Trial) -> tuple[list[FindingGroup], int]:
    """The first groups, blocking ones leading, and how many findings are in none of them."""
    stored = StoredFinding.objects.filter(verdict=trial.pk)
    sizes = stored.values_list("group", "kind").annotate(Count("id"), first=Min("id"))
    first = list(sizes.alias(is_old=Q(kind=Kind.EXISTING)).order_by("is_old", "first")[:MAX_GROUPS])
    news = sum(kind != Kind.EXISTING for _, kind, _, _ in first)
    shown = {key: size for key, _, size, _ in first[: news + MAX_EXISTING_GROUPS]}
    if not shown:
        return [], 0
    members = _members(trial, shown)
    # A group has no members if the trial was judged again between the two queries.
    made = [FindingGroup(key, size, members[key]) for key, size in shown.items() if members[key]]
    is_cut = len(first) == MAX_GROUPS or len(shown) < len(first)
    unlisted = max(0, stored.count() - sum(group.size for group in made)) if is_cut else 0
    holding = [group for group in made if group.first.holds]
    return [*_with_evidence(holding, trial), *(g for g in made if not g.first.holds)], unlisted


def count_holding(trial: Trial) -> int:
    # Quotes in a finding's own text are escaped, so only the key itself can match.
    return StoredFinding.objects.filter(verdict=trial.pk, finding__contains='"holds":"').count()


def _members(trial: Trial, keys: Collection[str]) -> defaultdict[str, list[Finding]]:
    stored = StoredFinding.objects.filter(verdict=trial.pk, group__in=list(keys))
    numbered = stored.annotate(number=Window(RowNumber(), partition_by="group", order_by="id"))
    first = StoredFinding.objects.filter(
        pk__in=numbered.filter(number__lte=MAX_MEMBERS).values("pk")
    )
    members = defaultdict(list)
    for key, finding in first.values_list("group", "finding"):
        members[key].append(finding)
    return members


def _with_evidence(holding: list[FindingGroup], trial: Trial) -> list[FindingGroup]:
    firsts = [group.first for group in holding]
    locatable = (each.place for each in firsts if each.blocking and trial.plan)
    diagnosed = diagnoses.latest(verdicts.head_runs(trial, locatable))
    logged = stored_logs.latest(verdicts.head_runs(trial, (f.place for f in firsts if f.category)))
    failing = {each.place for each in firsts if each.blocking and each.category}
    records = flakiness.ranking(trial.project, failing) if failing else ()
    flaky = {(each.suite, each.target, each.name) for each in records}

    def complete(group: FindingGroup) -> FindingGroup:
        first = group.first
        is_merged = trial.head.branch and not trial.is_change
        blame = Fault(first, trial).blame if is_merged and first.blocking else None
        log = logged.get(first.place) if first.category else None
        return replace(
            group,
            command=reproduce.command(trial, first, blame.last_good if blame else None),
            diagnosis=diagnosed.get(first.place) if first.blocking else None,
            log=logs.at_cause(trial.project.slug, log) if log and log.cause else "",
            blame=blame,
            is_flaky=first.place in flaky,
        )

    return [complete(group) for group in holding]


def wait_key(wait: Finding) -> str:
    """Identifies, in the waiver form, the wait for one suite on one target."""
    return digest([wait.group, wait.suite, wait.target])
