"""One case's history as a CSV file."""

import csv
import math
import re
from collections.abc import Sequence

from django.http import HttpResponse

from dashboard.projects.models import Commit
from dashboard.results.models import Case
from dashboard.trends import case_series, metrics
from dashboard.trends.case_series import CaseSeries
from dashboard.web.trend_series import MetricSeries

_FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")


def download(case: Case, found: Sequence[CaseSeries]) -> HttpResponse:
    """Every metric at every measured commit, in the stored units, and not thinned."""
    response = HttpResponse(content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = 'attachment; filename="trend.csv"'
    columns = metrics.columns(case.metrics)
    names = [f"{each.name} ({each.unit})" if each.unit else each.name for each in columns]
    writer = csv.writer(response)
    writer.writerow(map(_escaped, ["commit", "date", "subject", "target", "outcome", *names]))
    measured = Commit.objects.filter(pk__in={p.commit for each in found for p in each.points})
    described = measured.values_list("pk", "sha", "committed_at", "subject")
    commits = {pk: (sha, date, subject) for pk, sha, date, subject in described}
    for series in MetricSeries.all_of(found, None, case_series.fingerprints(found)):
        for point in series.points:
            sha, date, subject = commits[point.commit]
            texts = (sha, date.isoformat(), subject, series.label, point.outcome)
            values = (point.value(each.index) for each in columns)
            writer.writerow([*map(_escaped, texts), *("" if math.isnan(v) else v for v in values)])
    return response


def _escaped(text: str) -> str:
    """Prevent CSV injection: a spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if _FORMULA.match(text) else text
