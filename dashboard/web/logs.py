"""The links between a result, its log and the page of its case."""

from collections.abc import Sequence

from django.urls import reverse

from dashboard.gate import verdicts
from dashboard.projects import links
from dashboard.results import reading
from dashboard.results.logs import StoredLog
from dashboard.results.models import Artifact, Result
from dashboard.trends import case_series


def address(slug: str, result: Result) -> str:
    """Where a result's log is, at the line of its cause. Empty if it has none."""
    if not (result.log or reading.artifact(result, Artifact.Kind.LOG)):
        return ""
    return at_cause(slug, StoredLog(result.run_id, result.case_id, result.cause))


def at_cause(slug: str, log: StoredLog) -> str:
    line = f"#L{log.cause.line_number}" if log.cause and log.cause.line_number else ""
    return reverse("log", args=[slug, log.run, log.case]) + line


def of_failure(slug: str, runs: Sequence[int], name: str) -> str:
    """The log of a case's last failure in these runs, if it has one."""
    failures = Result.objects.filter(run__in=runs, case__name=name).exclude(cause=None)
    last = failures.defer("evidence").order_by("run").last()
    return address(slug, last) if last else ""


def case_page(slug: str, result: Result) -> str:
    """The case in the last trial that judged this result as head's, or else its trend."""
    run, case = result.run, case_series.id_of(result.case)
    for trial in run.commit.trials.select_related("verdict").defer("plan").order_by("-pk"):
        stored = verdicts.stored(trial)
        if stored and any(run.pk in each.head for each in stored.basis.sources):
            return links.case(slug, trial.pk, case, run.target)
    return links.trend(slug, case, target=run.target)
