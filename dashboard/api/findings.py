"""Findings as JSON, each with what it takes to see and reproduce its fault."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

from django.urls import reverse
from pydantic import BaseModel, Field

from dashboard.api.subjects import CommitOut
from dashboard.gate import reproduce, verdicts
from dashboard.jobs.models import Trial
from dashboard.projects import links
from dashboard.projects.models import Project
from dashboard.results import diagnoses, logs
from dashboard.results.reading import CaseOnTarget
from dashboard.trends.blame import Blame
from dashboard.trends.faults import Fault
from dashboard.trends.health import MAX_BLAMED
from ulpgate.messages.results import Category, Party
from ulpgate.messages.verdict import Delta, Finding, Kind, State

MAX_DETAILED = 500
"""A verdict's findings after this many have no links or command. `/case` has those of any."""


class DeltaOut(BaseModel):
    metric: str
    unit: str
    base: float | None
    head: float | None
    change: float | None = Field(description="As a fraction of base, unless that is 0 or absent.")

    @classmethod
    def of(cls, delta: Delta, **more: Any) -> Self:
        numbers = {"base": delta.base, "head": delta.head, "change": delta.fraction}
        finite = {key: finite_or_none(value) for key, value in numbers.items()}
        return cls(metric=delta.metric, unit=delta.unit, **finite, **more)


class BlameOut(BaseModel):
    """It came after `last_good`, and no later than `first_bad`."""

    summary: str = Field(description="Such as “with 1a2b3c4”.")
    culprit: CommitOut | None = Field(description="None unless only one commit can be at fault.")
    last_good: str | None
    first_bad: str
    bisected: bool

    @classmethod
    def of(cls, found: Blame, project: Project) -> Self:
        return cls(
            summary=str(found),
            culprit=CommitOut.of(found.culprit, project) if found.culprit else None,
            last_good=found.last_good.sha if found.last_good else None,
            first_bad=found.first_bad.sha,
            bisected=found.is_bisected,
        )


class Leads(BaseModel):
    """Where to look next."""

    url: str | None = Field(None, description="The case's page.")
    command: str | None = Field(None, description="Reproduces it, in a shell in a clone.")
    log_url: str | None = None
    node: str | None = Field(None, description="The first wrong node, once it has been located.")
    operator: str | None = None
    bundle_url: str | None = Field(None, description="A zip file that has `reproduce.py`.")


class FindingOut(Leads):
    case: str
    target: str
    kind: Kind
    blocking: bool
    summary: str
    holds: State | None = Field(None, description="The state that it gives the verdict.")
    excuse: str = Field("", description="Why it holds nothing, as with a waiver.")
    advice: str = ""
    category: Category | None = None
    party: Party | None = Field(None, description="Which side failed.")
    signature: str = Field("", description="Equal for findings that are known to have one cause.")
    delta: DeltaOut | None = None
    blame: BlameOut | None = Field(
        None, description=f"For the first {MAX_BLAMED} faults of a tracked branch's commit."
    )

    @classmethod
    def of(cls, finding: Finding, leads: Leads | None = None) -> Self:
        shown = finding.model_dump(include={"holds", "excuse", "advice", "category", "party"})
        delta = DeltaOut.of(finding.change) if finding.change else None
        more = {"signature": finding.shared_cause, "delta": delta, **dict(leads or ())}
        return cls(**finding.public() | shown | more)


def finite_or_none(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def blames(trial: Trial, findings: Sequence[Finding]) -> dict[Finding, Blame]:
    """The commits at fault for what blocks a tracked commit, or fails there as it did before."""
    if trial.is_change or not trial.head.branch:
        return {}
    faults = [each for each in findings if each.blocking or each.kind is Kind.EXISTING]
    return {each: Fault(each, trial).blame for each in faults[:MAX_BLAMED]}


def describe(
    trial: Trial, findings: Sequence[Finding], blamed: Mapping[Finding, Blame]
) -> list[FindingOut]:
    found = leads(trial, {finding.place for finding in findings[:MAX_DETAILED]})
    # Of the cases that have one cause, only the first is located.
    located = {}
    for finding in reversed(findings[:MAX_DETAILED]):
        if (own := found[finding.place]).node or own.bundle_url:
            shared = own.model_dump(include={"node", "operator", "bundle_url"})
            located[finding.suite, finding.target, finding.group] = shared

    def described(finding: Finding) -> FindingOut:
        own = found.get(finding.place)
        if own and not (own.node or own.bundle_url):
            own = own.model_copy(update=located.get((finding.suite, finding.target, finding.group)))
        out = FindingOut.of(finding, own)
        if blame := blamed.get(finding):
            out.blame = BlameOut.of(blame, trial.project)
            out.command = reproduce.command(trial, finding, blame.last_good)
        return out

    return [described(finding) for finding in findings]


def leads(trial: Trial, cases: Collection[CaseOnTarget]) -> dict[CaseOnTarget, Leads]:
    """For each of these cases. An empty name stands for the whole suite."""
    slug, runs = trial.project.slug, verdicts.head_runs(trial, cases)
    logged, diagnosed = logs.latest(runs), diagnoses.latest(runs)
    found = {}
    for case in cases:
        suite, target, name = case
        subject = Finding(suite=suite, target=target, name=name, kind=Kind.BROKEN, summary="")
        own = found[case] = Leads(command=reproduce.command(trial, subject))
        if name:
            own.url = links.absolute(links.case(slug, trial.pk, subject.case, target))
        if log := logged.get(case):
            own.log_url = file_url("log", slug, log.run, log.case)
        if diagnosis := diagnosed.get(case):
            own.node, own.operator = diagnosis.located.node, diagnosis.located.operator
            if diagnosis.has_bundle:
                own.bundle_url = file_url("bundle", slug, diagnosis.run, diagnosis.case)
    return found


def file_url(route: str, slug: str, run: int, case: int) -> str:
    return links.absolute(reverse(f"api:{route}", args=[slug, run, case]))
