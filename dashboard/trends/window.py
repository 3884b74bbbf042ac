"""The recent results of one suite on one branch, in which shifts are looked for."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from django.db.models import QuerySet

from dashboard.jobs.models import Trial
from dashboard.projects import history
from dashboard.projects.models import Commit, Project
from dashboard.results.models import Case, Result, Run
from dashboard.results.series import SeriesKey
from dashboard.trends.models import Shift
from ulpgate.config.sections import Suite, UploadSuite
from ulpgate.messages.results import BUILD, RUN_CASE, Outcome

WINDOW = 300
"""How many measured commits are looked at."""


@dataclass(frozen=True)
class SeriesWindow:
    """The last measured commits of one series."""

    project: Project
    branch: str
    key: SeriesKey
    settings: Suite
    commits: list[Commit]
    """Oldest first."""
    runs: dict[int, int]
    """The index of each run's commit, by the run's id, oldest run first."""

    @classmethod
    def read(cls, project: Project, branch: str, key: SeriesKey) -> Self:
        on_branch = history.commits_on(project, branch)
        positions = key.recent(on_branch[0], WINDOW)
        commits = list(on_branch.filter(position__in=set(positions.values())).reverse())
        index = {commit.position: i for i, commit in enumerate(commits)}
        runs = {pk: index[position] for pk, position in sorted(positions.items())}
        return cls(project, branch, key, _settings(project, branch, key), commits, runs)

    @property
    def cases(self) -> QuerySet[Case]:
        return Case.objects.filter(suite__project=self.project, suite__name=self.key.suite)

    @cached_property
    def dismissed(self) -> set[tuple[int, str, int]]:
        """The case, metric and commit of each step that a second measurement did not show."""
        own = self.project.shifts.filter(
            search=Shift.Search.DISMISSED,
            target=self.key.target,
            hardware_key=self.key.hardware_key or "",
        )
        return set(own.values_list("case", "metric", "seen_at"))

    @cached_property
    def complete(self) -> set[int]:
        """The indices of the commits that have every shard, and no failure of a whole run."""
        of_a_run = self.cases.filter(name__in=[BUILD, RUN_CASE])
        died = Result.objects.filter(run__in=list(self.runs), case__in=of_a_run)
        sound = Run.objects.filter(pk__in=list(self.runs), whole=True)
        sound = sound.exclude(pk__in=died.exclude(outcome=Outcome.PASSED).values("run"))
        shards = defaultdict(set)
        for run, part, parts in sound.values_list("pk", "part", "parts"):
            shards[self.runs[run], parts].add(part)
        return {index for (index, parts), found in shards.items() if len(found) == parts}

    @property
    def is_full(self) -> bool:
        """Whether there may be older commits than these."""
        return len(self.commits) == WINDOW

    @property
    def can_bisect(self) -> bool:
        """Whether our runners can run it on any commit."""
        return not self.settings.traits.is_uploaded

    def shift(self, case: int, kind: Shift.Kind, start: int, end: int, **more: Any) -> Shift:
        before, after = self.commits[start], self.commits[end]
        return Shift(
            project=self.project,
            branch=self.branch,
            case_id=case,
            target=self.key.target,
            hardware_key=self.key.hardware_key or "",
            kind=kind,
            unseen_at=before,
            last_good=before,
            seen_at=after,
            first_bad=after,
            **more,
        )


def _settings(project: Project, branch: str, key: SeriesKey) -> Suite:
    """The suite's settings under the branch's latest policy."""
    planned = project.trials.filter(branch=branch, plan__isnull=False, head__branch=branch)
    own = planned.filter(kind__in=[Trial.Kind.COMMIT, Trial.Kind.NIGHTLY])
    latest = own.order_by("-head__position").first()
    policy = latest.policy if latest else project.own_policy
    settings = policy.suites.get(key.suite) if policy else None
    is_meant = settings and (key.hardware_key or settings.traits.is_uploaded)
    return settings if settings and is_meant else UploadSuite()
