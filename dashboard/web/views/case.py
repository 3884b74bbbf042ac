"""One case in one trial: its tolerance diff or its timings, and where it goes wrong."""

from dataclasses import dataclass
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse

from dashboard.gate import reproduce
from dashboard.jobs.models import Trial
from dashboard.projects import history
from dashboard.projects.models import Project
from dashboard.results import diagnoses
from dashboard.results.models import Result
from dashboard.trends import blame
from dashboard.trends.blame import Blame
from dashboard.trends.faults import Fault, is_failure
from dashboard.web import case_rows, figures, graph_drawing, hardware, live, logs, score_tables
from dashboard.web.guard import asked, page, project_view
from dashboard.web.views import suite
from ulpgate.judge import deltas
from ulpgate.messages.evidence import Evidence, OutputDiff, worst_of_each
from ulpgate.messages.results import CaseResult
from ulpgate.messages.verdict import Finding, Kind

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
        if self.head.problem and not self.head.compared:
            return None
        sides = {"base": self.base, "head": self.head}
        return figures.histogram({side: diff.histogram for side, diff in sides.items() if diff})

    @property
    def steps(self) -> figures.Figure | None:
        return figures.steps(
            {"base": self.base.steps if self.base else (), "head": self.head.steps}
        )

    @property
    def error_map(self) -> figures.Figure | None:
        return figures.error_map(self.head.error_map)


@project_view()
@live.follows(suite.state)
def case(request: HttpRequest, project: Project, trial_id: int) -> HttpResponse:
    case_id, target = asked(request, "id"), asked(request, "target")
    suite_name, _, name = case_id.partition("/")
    judged = suite.find(project, trial_id, suite_name, target)
    (row,) = case_rows.of_suite(judged, [name])
    if not (row.head.result or row.base.result):
        raise Http404

    findings = [each.finding for each in judged.findings.filter(case=case_id)]
    subject = Finding(suite=suite_name, target=target, name=name, kind=Kind.BROKEN, summary="")
    origin = _origin(judged.trial, findings)
    diagnosis = diagnoses.latest({subject.place: judged.runs.head}).get(subject.place)
    located = diagnosis.located if diagnosis else None
    nodes = located.smallest_graph if located else ()
    last_good = origin.last_good if origin and not judged.trial.is_change else None
    attempts = Result.objects.filter(run__in=judged.runs.base + judged.runs.head, case__name=name)
    machines = hardware.machines([judged])
    return page(
        request,
        project,
        "case",
        trial=judged.trial,
        case_id=case_id,
        target=target,
        row=row,
        findings=findings,
        command=reproduce.command(judged.trial, subject, last_good),
        origin=origin,
        log=logs.of_failure(project.slug, judged.runs.head, name),
        graph=graph_drawing.draw(nodes, located.node) if located and nodes else None,
        is_measured=any(each.change and not each.category for each in findings),
        diagnosis=diagnosis,
        layers=diagnosis and figures.layers(diagnosis.located.layers),
        attempts=[
            (each, each.run_id in judged.runs.head, logs.address(project.slug, each))
            for each in attempts.select_related("run__commit").defer("evidence").order_by("run")
        ],
        machines=machines,
        **hardware.notices(machines),
        **_measurements(row.head.result, row.base.result, findings),
    )


def _origin(trial: Trial, findings: list[Finding]) -> Blame | None:
    """Which commit of a tracked branch brought the case's fault, unless the change itself did."""
    for finding in findings:
        if not trial.is_change and trial.head.branch and (finding.blocking or is_failure(finding)):
            return Fault(finding, trial).blame
        if finding.kind is Kind.EXISTING:
            branch = history.commits_on(trial.project, trial.project.default_branch)
            base = trial.base if trial.base and trial.base.branch else branch.first()
            return blame.of_failure(base, finding.case, finding.target) if base else None
    return None


def _measurements(
    head: CaseResult | None, base: CaseResult | None, findings: list[Finding]
) -> dict[str, Any]:
    after, before = ((each and each.evidence) or Evidence() for each in (head, base))
    on_base = {diff.label: diff for diff in before.outputs}
    worst_first = sorted(worst_of_each(after.outputs), key=lambda it: it.severity, reverse=True)
    by_growth = sorted(after.operators, key=lambda each: each.base_seconds - each.head_seconds)
    base_kernels = before.kernels or after.kernels  # If base's are unknown, none has changed.
    kernels = sorted(after.kernels | base_kernels) if after.kernels else []
    return {
        "evidence": after,
        "outputs": [Output(diff, on_base.get(diff.label)) for diff in worst_first[:MAX_OUTPUTS]],
        "more_outputs": len(worst_first[MAX_OUTPUTS:]),
        "base_generated": before.generated,
        "score_tables": score_tables.of(head, base),
        "metrics": [] if after.outputs else deltas.of_case(base, head, findings),
        "samples": figures.samples({"base": before.samples, "head": after.samples}),
        "operators": [
            (op, round(op.head_seconds - op.base_seconds, 9)) for op in by_growth[:MAX_OPERATORS]
        ],
        "kernels": [(op, base_kernels.get(op, 0), after.kernels.get(op, 0)) for op in kernels],
    }
