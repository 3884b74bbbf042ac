"""The results of cases, passing ones too: their figures, evidence, logs and reproducers."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from django.http import HttpRequest, HttpResponse
from ninja import Query
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from dashboard.api import findings, subjects
from dashboard.api.auth import READERS, readable
from dashboard.api.findings import DeltaOut, FindingOut, Leads
from dashboard.api.paging import Page, Paging
from dashboard.api.router import Router
from dashboard.api.subjects import Subject, Text
from dashboard.api.verdicts import SuiteOut
from dashboard.gate import verdicts
from dashboard.gate.models import JudgedRuns, StoredFinding
from dashboard.jobs.models import Trial
from dashboard.results import artifacts, diagnoses, logs, reading
from dashboard.results.models import Artifact, Result
from dashboard.trends import comparison
from dashboard.trends.comparison import ComparedCase
from ulpgate.errors import InputError
from ulpgate.judge import deltas
from ulpgate.judge.attempts import head_attempt
from ulpgate.messages.base import Message, shorten
from ulpgate.messages.results import Better, Fingerprint, Outcome
from ulpgate.messages.verdict import Finding, Kind, State

router = Router(auth=READERS, tags=["results"])

_MAY_GROW = "As the case's page draws it. Its keys may change between releases."


class MetricOut(DeltaOut):
    better: Better | None


class CaseRowOut(BaseModel):
    case: str
    target: str
    outcome: Outcome | None = Field(description="On head. None if it did not run there.")
    base_outcome: Outcome | None
    kinds: list[Kind] = Field(description="Those of its findings.")
    metrics: list[MetricOut]


class AttemptOut(BaseModel):
    side: Literal["base", "head"]
    outcome: Outcome
    cause: str | None
    log_url: str | None
    hardware: dict[str, str]
    software: dict[str, str]


class CaseOut(CaseRowOut, Leads):
    findings: list[FindingOut]
    attempts: list[AttemptOut]
    evidence: dict[str, Any] | None = Field(description=_MAY_GROW)
    located: dict[str, Any] | None = Field(description=_MAY_GROW)


class ComparisonOut(Page[CaseRowOut]):
    base: str
    head: str
    state: State = Field(description="What the gate would say of head as a change to base.")
    headline: str = Field(description="It also owns to losses that the gate's rules do not judge.")
    reason: str
    caveats: list[str]
    findings: list[FindingOut]
    suites: list[SuiteOut]


@router.get("/{slug:slug}/cases")
def cases(
    request: HttpRequest,
    slug: str,
    subject: Query[Subject],
    paging: Query[Paging],
    suite: Text = "",
    target: Text = "",
    q: Text = "",
) -> Page[CaseRowOut]:
    """Every case, with its metrics beside base's. `q` searches their ids."""
    trial = subject.trial(readable(request, slug))
    listed = [
        (runs, name)
        for runs in verdicts.sources(trial)
        if suite in ("", runs.suite) and target in ("", runs.target)
        for name in _names(runs)
        if q.strip().lower() in f"{runs.suite}/{name}".lower()
    ]
    shown = defaultdict(list)
    for runs, name in paging.cut(listed):
        shown[runs].append(name)
    items = [row for runs, names in shown.items() for row in _rows(trial, runs, names)]
    return Page(items=items, count=len(listed))


@router.get("/{slug:slug}/case")
def case(
    request: HttpRequest, slug: str, subject: Query[Subject], id: Text, target: Text = ""
) -> CaseOut:
    """All that is known of one case. `target` is needed only if it ran on several."""
    trial = subject.trial(readable(request, slug))
    name = id.partition("/")[2]
    runs = _runs_of_case(trial, id, target)
    (row,) = _rows(trial, runs, [name])
    place = runs.suite, runs.target, name
    leads = findings.leads(trial, [place])[place]
    own = _findings(trial, runs, [name])
    described = findings.describe(trial, own, findings.blames(trial, own))
    leads.command = described[0].command if described else leads.command
    head = head_attempt(reading.attempts(runs.head, [name]).get(name, ()))
    diagnosis = diagnoses.latest({place: runs.head}).get(place)
    return CaseOut(
        **dict(row),
        **dict(leads),
        findings=described,
        attempts=list(_attempts(slug, runs, name)),
        evidence=_as_json(head.evidence if head else None),
        located=_as_json(diagnosis.located if diagnosis else None),
    )


@router.get("/{slug:slug}/compare")
def compare(
    request: HttpRequest, slug: str, base: Text, head: Text, paging: Query[Paging]
) -> ComparisonOut:
    """Any two commits' stored results, judged and set side by side, the worst first."""
    project = readable(request, slug)
    before, after = (subjects.commit_named(project, name) for name in (base, head))
    found = comparison.of(before, after)
    if (banner := found.banner) is None:
        raise HttpError(404, f"no suite has results for both {before.short} and {after.short}")
    verdict, shown = found.verdict, paging.cut(found.cases)
    whole = {(c.id, c.target): c for cases in found.sections(shown).values() for c in cases}
    return ComparisonOut(
        base=before.sha,
        head=after.sha,
        state=verdict.state,
        headline=banner.title,
        reason=banner.reason,
        caveats=[
            f"{s.suite}: {text}" for s in verdict.suites for text in (s.note, s.baseline) if text
        ],
        findings=[FindingOut.of(each) for each in verdict.findings],
        suites=[SuiteOut(**each.model_dump()) for each in verdict.suites],
        items=[_row(whole[each.id, each.target]) for each in shown],
        count=len(found.cases),
    )


@router.get("/{slug:slug}/results/{int:run_id}/{int:case_id}/log", url_name="log")
def log(request: HttpRequest, slug: str, run_id: int, case_id: int) -> HttpResponse:
    """A result's log, as text. Other answers give this address as `log_url`."""
    text = reading.log(_result(request, slug, run_id, case_id))
    return HttpResponse(text, content_type="text/plain; charset=utf-8")


@router.get("/{slug:slug}/results/{int:run_id}/{int:case_id}/bundle", url_name="bundle")
def bundle(request: HttpRequest, slug: str, run_id: int, case_id: int) -> HttpResponse:
    """A result's reproducer, as a zip file. Other answers give this address as `bundle_url`."""
    stored = reading.artifact(_result(request, slug, run_id, case_id), Artifact.Kind.BUNDLE)
    if stored is None:
        raise HttpError(404, "that result has no reproducer")
    return HttpResponse(artifacts.read(stored), content_type="application/zip")


def _result(request: HttpRequest, slug: str, run_id: int, case_id: int) -> Result:
    if result := reading.find(readable(request, slug), run_id, case_id):
        return result
    raise HttpError(404, "the project has no such result")


def _names(runs: JudgedRuns) -> list[str]:
    results = Result.objects.filter(run__in=runs.head + runs.base)
    return sorted(set(results.values_list("case__name", flat=True)))


def _runs_of_case(trial: Trial, case_id: str, target: str) -> JudgedRuns:
    suite, _, name = case_id.partition("/")
    found = [
        runs
        for runs in verdicts.sources(trial)
        if runs.suite == suite and target in ("", runs.target)
        if Result.objects.filter(run__in=runs.head + runs.base, case__name=name).exists()
    ]
    if not found:
        raise HttpError(404, f"{trial.head.short} has no case {shorten(case_id, 100)!r}")
    if len(found) > 1:
        raise InputError(f"give a target: it ran on {', '.join(runs.target for runs in found)}")
    return found[0]


def _findings(trial: Trial, runs: JudgedRuns, names: Sequence[str]) -> list[Finding]:
    ids = [f"{runs.suite}/{name}" for name in names]
    stored = StoredFinding.objects.filter(verdict=trial.pk, target=runs.target, case__in=ids)
    return list(stored.values_list("finding", flat=True))


def _rows(trial: Trial, runs: JudgedRuns, names: Sequence[str]) -> list[CaseRowOut]:
    base, head = (reading.attempts(side, names) for side in (runs.base, runs.head))
    by_name = defaultdict(list)
    for finding in _findings(trial, runs, names):
        by_name[finding.name].append(finding)
    cases = (ComparedCase(runs.suite, runs.target, name, by_name[name]) for name in names)
    return [_row(each.with_results(base, head)) for each in cases]


def _row(case: ComparedCase) -> CaseRowOut:
    metrics = deltas.of_case(case.base, case.head, case.findings)
    return CaseRowOut(
        case=case.id,
        target=case.target,
        outcome=case.head.outcome if case.head else None,
        base_outcome=case.base.outcome if case.base else None,
        kinds=[each.kind for each in case.findings],
        metrics=[MetricOut.of(each.delta, better=each.better) for each in metrics],
    )


def _attempts(slug: str, runs: JudgedRuns, name: str) -> Iterator[AttemptOut]:
    results = Result.objects.filter(run__in=runs.base + runs.head, case__name=name)
    logged = set(results.filter(logs.has_log()).values_list("run", flat=True))
    for each in results.select_related("run__machine").defer("evidence", "log").order_by("run"):
        fingerprint = each.run.machine.fingerprint if each.run.machine else Fingerprint()
        url = findings.file_url("log", slug, each.run_id, each.case_id)
        yield AttemptOut(
            side="head" if each.run_id in runs.head else "base",
            outcome=Outcome(each.outcome),
            cause=each.cause.summary if each.cause else None,
            log_url=url if each.run_id in logged else None,
            **dict(fingerprint),
        )


def _as_json(message: Message | None) -> dict[str, Any] | None:
    """By way of text, in which NaN and the infinities become strings."""
    return json.loads(message.model_dump_json()) if message else None
