"""One case in one trial: its tolerance diff or its timings, and where it goes wrong."""

from dataclasses import dataclass
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse

from dashboard.gate import reproduce
from dashboard.projects.models import Project
from dashboard.results import diagnoses, reading
from dashboard.results.models import Artifact, Result
from dashboard.trends import shifts
from dashboard.web import figures, hardware
from dashboard.web.guard import asked, page, project_view
from dashboard.web.views import suite
from ulpgate.messages.evidence import Evidence, OutputDiff
from ulpgate.messages.results import CaseResult
from ulpgate.messages.verdict import Delta, Finding, Kind

MAX_OUTPUTS = 6
MAX_OPERATORS = 12


@dataclass(frozen=True)
class Output:
    head: OutputDiff
    base: OutputDiff | None

    @property
    def sides(self) -> tuple[OutputDiff | None, ...]:
        return self.base, self.head

    @property
    def histogram(self) -> figures.Figure | None:
        sides = {"base": self.base, "head": self.head}
        return figures.histogram({side: diff.histogram for side, diff in sides.items() if diff})

    @property
    def error_map(self) -> figures.Figure | None:
        return figures.error_map(self.head.error_map)


@project_view()
def case(request: HttpRequest, project: Project, trial_id: int) -> HttpResponse:
    case_id, target = asked(request, "id"), asked(request, "target")
    suite_name, _, name = case_id.partition("/")
    judged = suite.find(project, trial_id, suite_name, target)
    (row,) = judged.rows([name])
    if not (row.head.result or row.base.result):
        raise Http404

    findings = [each.finding for each in judged.findings.filter(case=case_id)]
    subject = Finding(suite=suite_name, target=target, name=name, kind=Kind.BROKEN, summary="")
    fails_on_base = any(finding.kind is Kind.EXISTING for finding in findings)
    diagnosis = diagnoses.find(judged.runs.head, name)
    attempts = Result.objects.filter(run__in=judged.runs.base + judged.runs.head, case__name=name)
    return page(
        request,
        project,
        "case",
        trial=judged.trial,
        case_id=case_id,
        target=target,
        row=row,
        findings=findings,
        command=reproduce.command(judged.trial, subject),
        since=shifts.since(project, case_id, target) if fails_on_base else None,
        diagnosis=diagnosis,
        layers=diagnosis and figures.layers(diagnosis.located.layers),
        attempts=[
            (each, each.run_id in judged.runs.head, _has_log(each))
            for each in attempts.select_related("run__commit").defer("evidence").order_by("run")
        ],
        machines=hardware.machines([judged]),
        **_measurements(row.head.result, row.base.result),
    )


def _has_log(result: Result) -> bool:
    return bool(result.log or reading.artifact(result, Artifact.Kind.LOG))


def _measurements(head: CaseResult | None, base: CaseResult | None) -> dict[str, Any]:
    after, before = ((each and each.evidence) or Evidence() for each in (head, base))
    on_base = {diff.name: diff for diff in before.outputs}
    worst_first = sorted(after.outputs, key=lambda diff: (diff.passed, -diff.budget_used))
    pairings = {comparison.metric: comparison for comparison in after.comparisons}
    metrics = []
    for metric in head.metrics if head and not after.outputs else ():
        was = base.metric(metric.name) if base else None
        delta = Delta(
            metric=metric.name, unit=metric.unit, base=was and was.value, head=metric.value
        )
        metrics.append((delta, pairings.get(metric.name)))
    by_growth = sorted(after.operators, key=lambda each: each.base_seconds - each.head_seconds)
    base_kernels = before.kernels or after.kernels  # If base's are unknown, none has changed.
    kernels = sorted(after.kernels | base_kernels)
    return {
        "evidence": after,
        "outputs": [Output(diff, on_base.get(diff.name)) for diff in worst_first[:MAX_OUTPUTS]],
        "more_outputs": len(worst_first[MAX_OUTPUTS:]),
        "metrics": metrics,
        "samples": figures.samples({"base": before.samples, "head": after.samples}),
        "operators": [
            (op, round(op.head_seconds - op.base_seconds, 9)) for op in by_growth[:MAX_OPERATORS]
        ],
        "kernels": [(op, base_kernels.get(op, 0), after.kernels.get(op, 0)) for op in kernels],
    }
