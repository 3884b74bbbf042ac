"""Selects the runs of one suite along a tracked branch, on one target and kind of hardware."""

from dataclasses import dataclass

from django.db.models import QuerySet

from dashboard.projects import history
from dashboard.projects.models import Commit
from dashboard.results.models import Run

WINDOW = 100


@dataclass(frozen=True)
class SeriesKey:
    suite: str
    target: str
    hardware_key: str | None = None
    """None for uploads, where the target stands for the hardware."""
    inherits: bool = False
    """Whether to include the history of the branch that this one was cut from."""

    def runs(self, last: Commit) -> QuerySet[Run]:
        """The trusted runs on a tracked commit and those before it."""
        commits = history.lineage(last) if self.inherits else history.up_to(last)
        runs = Run.objects.filter(
            commit__in=commits.order_by(),
            suite__project=last.project_id,
            suite__name=self.suite,
            target=self.target,
            trusted=True,
        )
        return runs.filter(machine__hardware_key=self.hardware_key) if self.hardware_key else runs

    def recent(self, last: Commit, commits: int = WINDOW) -> dict[int, int]:
        """By run id, the commit's position, for each run of the last `commits` measured commits."""
        runs = self.runs(last)
        positions = runs.order_by("-commit__position").values_list("commit__position", flat=True)
        window = runs.filter(commit__position__in=list(positions.distinct()[:commits]))
        return {pk: position or 0 for pk, position in window.values_list("pk", "commit__position")}
