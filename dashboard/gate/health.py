"""Whether the default branch is healthy, by its newest commit with no suite still to come."""

from dataclasses import dataclass

from dashboard.gate import verdicts
from dashboard.jobs.models import Trial
from dashboard.projects.models import Project
from ulpgate.messages.verdict import Progress, State


@dataclass(frozen=True)
class Health:
    status: str
    trial: Trial | None = None
    passed: int = 0
    failed: int = 0

    @classmethod
    def of(cls, project: Project) -> "Health":
        trials = project.trials.filter(kind=Trial.Kind.COMMIT, head__branch=project.default_branch)
        trials = trials.exclude(head__position=None).filter(verdict__isnull=False)
        for trial in verdicts.loaded(trials).order_by("-head__position")[:10]:
            verdict = trial.verdict.summary
            if all(suite.progress is not Progress.WAITING for suite in verdict.suites):
                counted = [suite for suite in verdict.suites if not suite.advisory]
                failed = sum(suite.failed for suite in counted)
                status = "failing" if failed or verdict.state is State.BLOCKED else "healthy"
                status = "undecided" if verdict.state is State.UNDECIDED else status
                return cls(status, trial, sum(suite.passed for suite in counted), failed)
        return cls(
            "pending" if project.trials.filter(kind=Trial.Kind.COMMIT).exists() else "unknown"
        )
