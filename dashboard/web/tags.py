"""The filters and tags that every template can use."""

import json
import math
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any
from urllib.parse import quote, urlencode

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince

from dashboard.projects import links
from dashboard.projects.models import Commit
from dashboard.trends import blame, case_series, metrics
from dashboard.trends.models import Shift
from dashboard.web import tables
from dashboard.web.sections import SuiteSection
from ulpgate import wording
from ulpgate.judge import deltas
from ulpgate.messages.results import Category, Party
from ulpgate.messages.verdict import Delta, State

_PLAIN_CATEGORIES = (None, Category.UNKNOWN, Category.ACCURACY)
_WHOSE = {Party.CODE: "in the code under test", Party.SETUP: "in the set-up or build"}

register = template.Library()
register.filter("number", lambda value: "–" if value is None else wording.number(value))
register.filter("count", wording.count)
register.filter("quantity", lambda v, unit: "–" if v is None else wording.quantity(v, unit))
register.filter("percent", lambda value: "–" if value is None else wording.percent(value))
register.filter("ratio", lambda ratio: wording.change(ratio - 1))
register.filter("short_of_one", lambda value: None if value is None else max(0, 1 - value))
register.filter("line_ranges", wording.ranges)
register.filter("words", lambda name: str(name).replace("_", " "))
register.filter("short", lambda sha: str(sha)[:7])
register.filter("json", lambda value: json.dumps(value, allow_nan=False))
register.filter("change", lambda fraction: "" if fraction is None else wording.change(fraction))
register.filter("case_id", case_series.id_of)
register.filter("heading", tables.heading)
register.filter("metric_label", metrics.label)
register.filter("word", deltas.word_for)
register.filter("blame", blame.of_shift)
register.filter("startswith", lambda text, start: str(text).startswith(start))
register.filter("is_specific", lambda category: category not in _PLAIN_CATEGORIES)
register.filter("whose", lambda party: _WHOSE.get(party, f"the {party} failed, not the change"))
register.simple_tag(links.case, name="case_url")
register.simple_tag(links.cause, name="cause_url")
register.simple_tag(links.trend, name="trend_url")

# A status has a shape and a word as well as a colour.
_LOOKS = {
    ("good", "check"): (
        *("passed", "fixed", "done", "healthy", "online"),
        *("faster", "better", "less memory", "higher quality"),
    ),
    ("bad", "cross"): (
        *("blocked", "failed", "error", "failing"),
        *("broken", "worse", "slower", "missing", "uncovered", "more memory", "lower quality"),
    ),
    ("warn", "question"): (
        *("undecided", "no_signal", "no signal", "gave_up", "offline"),
        *("suspect", "flaky", "differs"),
    ),
    ("busy", "clock"): ("pending", "waiting", "queued", "running"),
}
_LOOK = {status: look for look, statuses in _LOOKS.items() for status in statuses}


@register.filter
def tone(status: str) -> str:
    return _LOOK.get(status, ("quiet",))[0]


@register.simple_tag
@lru_cache
def icon(status: str) -> str:
    colour, shape = _LOOK.get(status, ("quiet", "dash"))
    return format_html(
        '<svg class="icon {}" aria-hidden="true"><use href="#{}"/></svg>', colour, shape
    )


@register.simple_tag
@lru_cache
def status(name: str, is_muted: bool = False) -> str:
    look = "quiet" if is_muted else name
    label = name.replace("_", " ")
    return format_html('<span class="status {}">{}{}</span>', tone(look), icon(look), label)


@register.simple_tag(takes_context=True)
def sha(context: template.Context, commit: Commit) -> str:
    """A link to a commit of the page's project."""
    address = links.commit(context["project"].slug, commit.sha)
    return format_html('<a class="mono" href="{}">{}</a>', address, commit.short)


@register.simple_tag
def query(**parameters: object) -> str:
    """A query string of those that are not empty. It takes nothing over from the request."""
    return "?" + urlencode({k: v for k, v in parameters.items() if v != ""}, quote_via=quote)


@register.simple_tag
def grid_cell(section: SuiteSection, address: str) -> str:
    """A link to a suite's page. A grid may have thousands, so this has no template of its own."""
    suite, name = section.summary, section.status
    show = "new" if name == State.BLOCKED else ""
    return format_html(
        '<a class="{}" href="{}" title="{}">{}<span class="unseen">{}</span>{}</a>',
        tone(name),
        address + query(name=suite.suite, target=suite.target, show=show),
        section.progress,
        icon(name),
        name,
        suite.failed or "",
    )


@register.filter
def reading(value: float | None, of: metrics.Column | Shift | Delta) -> str:
    """A value of that metric, with its unit."""
    name = of.name if isinstance(of, metrics.Column) else of.metric
    return "–" if value is None else metrics.quantity(value, name, of.unit)


@register.filter
def ago(moment: datetime) -> str:
    is_recent = (timezone.now() - moment).total_seconds() < 60
    text = "just now" if is_recent else f"{timesince(moment, depth=1)} ago"
    exact = f"{moment:%Y-%m-%d %H:%M} UTC"
    element = '<time datetime="{}" title="{}" data-ages>{}</time>'
    return format_html(element, moment.isoformat(), exact, text)


@register.simple_tag
def budget(used: float) -> str:
    """An error over its limit, as a number and a bar."""
    return format_html(
        '<span class="budget">{}<svg class="{}" viewBox="0 0 100 10" aria-hidden="true">'
        '<rect class="track" width="100" height="10" rx="5"/>'
        '<rect width="{}" height="10" rx="5"/></svg></span>',
        wording.multiple(used),
        "bad" if used > 1 else "good",
        round(100 * min(used, 1)),
    )


@register.simple_tag
def sparkline(past: Sequence[float], present: float | None) -> str:
    """Base's recent values, with head's as a dot."""
    values = [value for value in past if math.isfinite(value)]
    if len(values) < 2 or present is None:
        return ""
    low, high = min(*values, present), max(*values, present)
    span = max(high - low, 0.1 * abs(high)) or 1  # So that a steady series looks steady.

    def height(value: float) -> str:
        return f"{11 - 16 * (value - (low + high) / 2) / span:.1f}"

    width = 70 / len(values)
    points = " ".join(
        f"{2 + width * edge:.1f},{height(v)}" for i, v in enumerate(values) for edge in (i, i + 1)
    )
    return format_html(
        '<svg class="spark" viewBox="0 0 80 22" role="img" aria-label="{}">'
        '<polyline points="{}"/><circle cx="76" cy="{}" r="2.5"/></svg>',
        f"The last {len(values)} values on the target branch, then this one",
        points,
        height(present),
    )


@register.inclusion_tag("web/parts/chart.html")
def chart(figure: dict[str, Any] | None, description: str, is_tall: bool = False) -> dict[str, Any]:
    """A Plotly figure, `{"data": …, "layout": …}`, whose colours may be `var(--name)`."""
    return {"figure": figure, "description": description, "is_tall": is_tall}
