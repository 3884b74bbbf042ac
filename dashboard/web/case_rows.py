"""Reads the rows of some cases of a verdict. Any number of suites take the same few queries."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from django.db.models import QuerySet

from dashboard import union
from dashboard.gate.models import StoredFinding
from dashboard.jobs.models import Trial
from dashboard.projects import history, links
from dashboard.results import packing, reading
from dashboard.results.models import Case, Run
from dashboard.web import tables
from dashboard.web.suites import JudgedSuite
from dashboard.web.tables import CaseRow
from ulpgate.messages.results import Outcome
from ulpgate.messages.verdict import Finding

SPARKLINE_COMMITS = 20
LOOKBACK = 300
"""How many commits they are looked for in, so that a long history costs no more."""

Names = Mapping[JudgedSuite, Sequence[str]]
Rows = dict[JudgedSuite, list[CaseRow]]
Cases = dict[JudgedSuite, dict[int, Case]]


def of_suite(suite: JudgedSuite, names: Sequence[str]) -> list[CaseRow]:
    return read(suite.trial, {suite: names})[suite]


def read(trial: Trial, wanted: Names) -> Rows:
    cases, findings = _cases(trial, wanted), _findings(trial, wanted)
    sides = [(runs, cases[each]) for each in wanted for runs in (each.runs.head, each.runs.base)]
    attempts = reading.attempts_of_each(sides)
    made = {
        suite: tables.rows(wanted[suite], head, base, findings[suite], partial(_address, suite))
        for suite, head, base in zip(wanted, attempts[::2], attempts[1::2], strict=True)
    }
    past = _past(trial, made, cases)
    return {
        suite: [replace(row, past=past.get((suite, row.name), ())) for row in rows]
        for suite, rows in made.items()
    }


def _address(suite: JudgedSuite, name: str) -> str:
    trial, runs = suite.trial, suite.runs
    return links.case(trial.project.slug, trial.pk, f"{runs.suite}/{name}", runs.target)


def _cases(trial: Trial, wanted: Names) -> Cases:
    stored = Case.objects.filter(
        suite__project=trial.project_id,
        suite__name__in={each.runs.suite for each in wanted},
        name__in={name for names in wanted.values() for name in names},
    )
    by_name = {(each.suite.name, each.name): each for each in stored.select_related("suite")}
    return {
        suite: {case.pk: case for name in names if (case := by_name.get((suite.runs.suite, name)))}
        for suite, names in wanted.items()
    }


def _findings(trial: Trial, wanted: Names) -> dict[JudgedSuite, dict[str, Finding]]:
    """The first finding of each case."""
    stored = StoredFinding.objects.filter(
        verdict=trial.pk,
        target__in={each.runs.target for each in wanted},
        case__in={f"{each.runs.suite}/{name}" for each, names in wanted.items() for name in names},
    )
    found = defaultdict[tuple[str, str], dict[str, Finding]](dict)
    for finding in stored.values_list("finding", flat=True):
        found[finding.suite, finding.target].setdefault(finding.name, finding)
    return {each: found[each.runs.suite, each.runs.target] for each in wanted}


def _past(trial: Trial, rows: Rows, cases: Cases) -> dict[tuple[JudgedSuite, str], list[float]]:
    """Each case's main metric on the commits up to base, for its sparkline."""
    metrics = {
        (suite, row.name): [row.metric.delta.metric, row.metric.delta.unit]
        for suite, own in rows.items()
        for row in own
        if row.metric and suite.summary.traits.has_trends
    }
    if not (metrics and trial.base and trial.base.branch):
        return {}
    suites = list(dict.fromkeys(suite for suite, _ in metrics))
    commits = list(history.up_to(trial.base).values_list("pk", flat=True)[:LOOKBACK])
    series = [_last_runs(each, commits) for each in suites]
    recent = dict(zip(suites, union.rows_of_each(series, "pk", "commit__position"), strict=True))
    places = {run: (suite, position) for suite, runs in recent.items() for run, position in runs}
    results = reading.results_of([([*dict(runs)], cases[suite]) for suite, runs in recent.items()])

    values = defaultdict[tuple[JudgedSuite, str], dict[int, float]](dict)
    passes = results.filter(outcome=Outcome.PASSED).order_by("run")
    for run, pk, packed in passes.values_list("run", "case", "values"):
        suite, position = places[run]
        case = cases[suite][pk]
        for column, number in zip(case.metrics, packing.numbers(packed), strict=False):
            if column[:2] == metrics.get((suite, case.name)):
                values[suite, case.name][position] = number
    return {key: [at[position] for position in sorted(at)] for key, at in values.items()}


def _last_runs(suite: JudgedSuite, commits: Sequence[int]) -> QuerySet[Run]:
    """Its runs on the same hardware, on the last of these commits that have any."""
    place = {"suite__name": suite.runs.suite, "target": suite.runs.target}
    runs = Run.objects.filter(commit__in=commits, trusted=True, **place)
    if head := suite.fingerprint("head"):
        runs = runs.filter(machine__hardware_key=head.hardware_key)
    positions = runs.order_by("-commit__position").values("commit__position").distinct()
    return runs.filter(commit__position__in=positions[:SPARKLINE_COMMITS])
