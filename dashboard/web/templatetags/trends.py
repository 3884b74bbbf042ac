"""The filters of the trends and changes pages."""

from django import template

from dashboard.projects import links
from dashboard.projects.models import Project
from dashboard.trends import case_series, metrics
from dashboard.trends.metrics import Column
from dashboard.trends.models import BisectStep, Shift

register = template.Library()
register.filter("case_id", case_series.id_of)


@register.filter
def reading(value: float | None, of: Column | Shift) -> str:
    if value is None:
        return "–"
    name = of.name if isinstance(of, Column) else of.metric
    return metrics.quantity(value, name, of.unit)


@register.simple_tag
def probe_url(project: Project, probe: BisectStep, change: Shift) -> str:
    """The case page of a bisection's trial, which says why it is slower or how it fails."""
    return links.case(project.slug, probe.trial_id, case_series.id_of(change.case), change.target)
