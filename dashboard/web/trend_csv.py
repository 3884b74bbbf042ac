"""Some cases' history as a CSV file."""

import csv
import math
import re
from collections.abc import Sequence

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from dashboard.projects.models import Commit, Project
from dashboard.results.models import Case
from dashboard.trends import case_series, metrics
from dashboard.trends.case_series import CaseSeries
from dashboard.trends.metrics import Column
from dashboard.web.trend_series import MetricSeries

_FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")


def download(project: Project, cases: Sequence[Case], found: Sequence[CaseSeries]) -> HttpResponse:
    """Every metric at every measured commit, in the stored units, and not thinned."""
    stem = re.sub(r"\W+", "-", f"{project.slug} {case_series.id_of(cases[0])}")[:100]
    name = f"{stem}{'-and-others' if cases[1:] else ''}.csv"
    headers = {"Content-Disposition": content_disposition_header(True, name) or ""}
    response = HttpResponse(content_type="text/csv; charset=utf-8", headers=headers)
    columns = {case: {_heading(c): c for c in metrics.columns(case.metrics)} for case in cases}
    names = list(dict.fromkeys(name for own in columns.values() for name in own))
    writer = csv.writer(response)
    first, last = ("commit", "date", "subject", "target", "outcome"), ("case", "date_of")
    writer.writerow(map(_escaped, [*first, *names, *last]))

    measured = Commit.objects.filter(pk__in={p.commit for each in found for p in each.points})
    described = measured.values_list("pk", "sha", "committed_at", "subject")
    commits = {pk: (sha, date, subject) for pk, sha, date, subject in described}
    fingerprints = case_series.fingerprints(found)
    date_of = "commit" if project.repository else "upload"
    for case, own in columns.items():
        case_id = _escaped(case_series.id_of(case))
        of_case = [each for each in found if each.case == case.pk]
        for series in MetricSeries.all_of(of_case, None, fingerprints):
            for point in series.points:
                sha, date, subject = commits[point.commit]
                texts = (sha, date.isoformat(), subject, series.label, point.outcome)
                values = (point.value(own[n].index) if n in own else math.nan for n in names)
                numbers = ("" if math.isnan(value) else value for value in values)
                writer.writerow([*map(_escaped, texts), *numbers, case_id, date_of])
    return response


def _heading(column: Column) -> str:
    return f"{column.name} ({column.unit})" if column.unit else column.name


def _escaped(text: str) -> str:
    """Prevent CSV injection: a spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if _FORMULA.match(text) else text
