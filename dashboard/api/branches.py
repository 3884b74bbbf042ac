"""A tracked branch: its health, its commits, its cases' series, and what has changed on it."""

from collections import defaultdict
from typing import Annotated, Literal

from django.http import HttpRequest
from ninja import Query
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from dashboard.api import findings, subjects
from dashboard.api.auth import READERS, readable
from dashboard.api.findings import BlameOut, DeltaOut, FindingOut
from dashboard.api.paging import Page, Paging
from dashboard.api.router import Router, inline
from dashboard.api.subjects import CommitOut, Number, Text
from dashboard.gate import verdicts
from dashboard.jobs.models import Trial
from dashboard.projects import history, links
from dashboard.projects.models import Commit, Project
from dashboard.results import flakiness
from dashboard.trends import blame, case_series, health, metrics, shifts
from dashboard.trends.faults import Fault
from dashboard.trends.health import MAX_BLAMED, HealthState
from dashboard.trends.models import LARGEST_FIRST, Shift
from dashboard.trends.window import WINDOW
from ulpgate.messages.base import shorten
from ulpgate.messages.verdict import Delta, State

router = Router(auth=READERS, tags=["branches"])


class FaultOut(FindingOut):
    commit: str = Field(description="Where it was last seen.")


class ChangeOut(BaseModel):
    case: str
    target: str
    kind: Annotated[Shift.Kind, inline(Shift.Kind)]
    status: str = Field(description="The pages' word for it, such as `slower` or `fixed`.")
    summary: str
    is_loss: bool
    delta: DeltaOut | None
    cause: str
    blame: BlameOut
    bisecting: bool = Field(description="Whether `blame` may still narrow.")
    fixed_in: str | None
    acknowledged_by: str | None


class BranchOut(BaseModel):
    branch: str
    state: HealthState
    reason: str
    tip: CommitOut | None
    since: CommitOut | None = Field(description="The first commit known to be in this state.")
    testing: bool = Field(description="Whether the tip's verdict is still to come.")
    faults: list[FaultOut] = Field(description="What makes it failing.")
    excused: list[FaultOut] = Field(description="Failures that do not count, as in a quarantine.")
    regressions: list[ChangeOut] = Field(description=f"The {MAX_BLAMED} largest that are open.")
    url: str


class BranchCommitOut(CommitOut):
    state: State | None = Field(None, description="Beside the last commit. None if it has not run.")
    at_fault: list[str] = Field(description="The cases whose failure or regression came with it.")


class PointOut(BaseModel):
    commit: CommitOut
    outcome: Literal["passed", "failed", "flaky"]
    values: dict[str, float] = Field(description="By metric.")


class SeriesOut(BaseModel):
    target: str
    hardware: dict[str, str]
    points: list[PointOut] = Field(description="Oldest first.")


class ColumnOut(BaseModel):
    name: str
    unit: str
    better: str | None
    gated: bool


class TrendOut(BaseModel):
    case: str
    branch: str
    metrics: list[ColumnOut]
    series: list[SeriesOut] = Field(description="One for each target and kind of hardware.")


class FlakyOut(BaseModel):
    case: str
    target: str
    attempts: int
    failures: int
    flips: int


@router.get("/{slug:slug}/branches")
def branches(request: HttpRequest, slug: str, paging: Query[Paging]) -> Page[BranchOut]:
    """The health of each tracked branch that has commits, the default one first."""
    project = readable(request, slug)
    names = project.commits.exclude(position=None).values_list("branch", flat=True).distinct()
    others = sorted(filter(project.tracks, set(names) - {project.default_branch}))
    return paging.page([project.default_branch, *others], lambda name: _health(project, name))


@router.get("/{slug:slug}/branches/{path:name}")
def branch(request: HttpRequest, slug: str, name: Text) -> BranchOut:
    """A tracked branch's health, as the overview and the badge show it."""
    project = readable(request, slug)
    return _health(project, subjects.tracked_branch(project, name))


@router.get("/{slug:slug}/commits")
def commits(
    request: HttpRequest, slug: str, paging: Query[Paging], branch: Text = ""
) -> Page[BranchCommitOut]:
    """A tracked branch's commits, newest first."""
    project = readable(request, slug)
    rows = history.commits_on(project, subjects.tracked_branch(project, branch))
    shown = paging.cut(rows)
    trials = verdicts.loaded(project.trials.filter(kind=Trial.Kind.COMMIT, head__in=shown))
    states = {trial.head_id: verdicts.summary(trial).state for trial in trials}
    losses = Shift.objects.filter(first_bad__in=shown).sudden_losses()
    brought = defaultdict(set)
    for shift in losses.select_related("case__suite", "last_good", "first_bad"):
        if culprit := blame.of_shift(shift).culprit:
            brought[culprit.pk].add(case_series.id_of(shift.case))

    def with_state(commit: Commit) -> BranchCommitOut:
        more = {"state": states.get(commit.pk), "at_fault": sorted(brought[commit.pk])}
        return BranchCommitOut(**dict(CommitOut.of(commit, project)) | more)

    return paging.page(rows, with_state)


@router.get("/{slug:slug}/series")
def series(
    request: HttpRequest,
    slug: str,
    case: Text,
    branch: Text = "",
    target: Text = "",
    commits: Number = WINDOW,
) -> TrendOut:
    """One case's outcome and metrics at each measured commit, among the last `commits`."""
    project = readable(request, slug)
    branch = subjects.tracked_branch(project, branch)
    if (found := case_series.find_case(project, case)) is None:
        raise HttpError(404, f"the project has no case {shorten(case, 100)!r}")
    columns = metrics.columns(found.metrics)
    lines = case_series.read([found], branch, [target] if target else (), commits)
    by_id = project.commits.in_bulk({point.commit for line in lines for point in line.points})
    machines = case_series.fingerprints(lines)

    def point_out(point: case_series.Point) -> PointOut:
        values = {each.name: point.value(each.index) for each in columns if has_value(point, each)}
        commit = CommitOut.of(by_id[point.commit], project)
        return PointOut.model_validate(
            {"commit": commit, "outcome": point.outcome, "values": values}
        )

    def has_value(point: case_series.Point, column: metrics.Column) -> bool:
        return findings.finite_or_none(point.value(column.index)) is not None

    def series_out(line: case_series.CaseSeries) -> SeriesOut:
        machine = machines.get(line.points[-1].machine or 0)
        points = [point_out(point) for point in line.points]
        return SeriesOut(
            target=line.target, hardware=machine.hardware if machine else {}, points=points
        )

    described = [ColumnOut.model_validate(vars(each)) for each in columns]
    return TrendOut(case=case, branch=branch, metrics=described, series=[*map(series_out, lines)])


@router.get("/{slug:slug}/changes")
def changes(
    request: HttpRequest,
    slug: str,
    paging: Query[Paging],
    branch: Text = "",
    show: Literal["open", "all"] = "open",
) -> Page[ChangeOut]:
    """Regressions and new failures, newest first. `all` adds gains, and what is mended or known."""
    project = readable(request, slug)
    own = Shift.objects.filter(project=project, branch=subjects.tracked_branch(project, branch))
    rows = own.open() if show == "open" else own.believed()
    rows = rows.select_related("case__suite", "last_good", "first_bad", "fixed_in")
    ordered = rows.order_by("-first_bad__position", LARGEST_FIRST, "pk")
    return paging.page(ordered, lambda shift: _change(project, shift))


@router.get("/{slug:slug}/flaky")
def flaky(request: HttpRequest, slug: str, paging: Query[Paging]) -> Page[FlakyOut]:
    """The default branch's flaky cases, those that flip most often first."""
    ranking = flakiness.listed(readable(request, slug))
    return paging.page(ranking, lambda each: FlakyOut.model_validate(each, from_attributes=True))


def _health(project: Project, name: str) -> BranchOut:
    found = health.of(project, name)
    return BranchOut(
        branch=found.branch,
        state=found.state,
        reason=found.reason,
        tip=CommitOut.of(found.tip, project) if found.tip else None,
        since=CommitOut.of(found.since, project) if found.since else None,
        testing=found.is_being_tested,
        faults=_faults(found.faults),
        excused=_faults(found.excused),
        regressions=[_change(project, each) for each in found.regressions[:MAX_BLAMED]],
        url=links.absolute(links.overview(project.slug)),
    )


def _faults(faults: list[Fault]) -> list[FaultOut]:
    return [_fault(each, index < MAX_BLAMED) for index, each in enumerate(faults)]


def _fault(fault: Fault, is_traced: bool) -> FaultOut:
    finding, trial = fault.finding.model_copy(update={"excuse": fault.excuse}), fault.trial
    described = FindingOut.of(finding)
    if is_traced:
        (described,) = findings.describe(trial, [finding], {finding: fault.blame})
    return FaultOut(**dict(described), commit=trial.head.sha)


def _change(project: Project, shift: Shift) -> ChangeOut:
    delta = Delta(metric=shift.metric, unit=shift.unit, base=shift.before, head=shift.after)
    return ChangeOut(
        case=case_series.id_of(shift.case),
        target=shift.target,
        kind=Shift.Kind(shift.kind),
        status=shift.status,
        summary=shifts.summary(shift),
        is_loss=shift.is_loss,
        delta=DeltaOut.of(delta) if shift.metric else None,
        cause=shift.cause,
        blame=BlameOut.of(blame.of_shift(shift), project),
        bisecting=shift.search in Shift.SEARCHING,
        fixed_in=shift.fixed_in.sha if shift.fixed_in else None,
        acknowledged_by=shift.acknowledged_by or None,
    )
