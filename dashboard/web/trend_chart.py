"""One metric of one case along a branch, as a Plotly figure."""

import html
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dashboard.projects import links
from dashboard.projects.models import Commit, Project
from dashboard.trends import case_series
from dashboard.trends.case_series import CaseSeries, Point
from dashboard.trends.metrics import Column
from dashboard.trends.models import Shift
from dashboard.web.figures import Figure
from dashboard.web.trend_series import Mark, MetricSeries
from ulpgate import wording
from ulpgate.messages.base import shorten
from ulpgate.messages.results import BUDGET_USED
from ulpgate.stats import change_points

Trace = dict[str, Any]

FEWEST_FOR_BAND = 8
TICKS = 5
COLOURS = ("var(--head)", "var(--series-2)", "var(--series-3)", "var(--series-4)")
DASHES = ("solid", "dash", "dot")


@dataclass(frozen=True)
class Overlay:
    """A pull request's value, to be drawn just after its base."""

    label: str
    url: str
    target: str
    position: int
    value: float


@dataclass(frozen=True)
class Chart:
    project: Project
    column: Column | None
    """None for a case that has only outcomes."""
    series: Sequence[MetricSeries]
    overlays: Sequence[Overlay] = ()

    @classmethod
    def of(
        cls,
        project: Project,
        branch: str,
        found: Sequence[CaseSeries],
        column: Column | None,
        overlays: Sequence[Overlay] = (),
    ) -> "Chart":
        known = Shift.objects.filter(case__in={each.case for each in found}, branch=branch)
        known = known.filter(is_tentative=False).exclude(kind=Shift.Kind.CREEP)
        marked = list(known.select_related("first_bad").order_by("first_bad__position"))
        series = MetricSeries.all_of(found, column, case_series.fingerprints(found), marked)
        return cls(project, column, series, overlays)

    @cached_property
    def commits(self) -> dict[int, tuple[str, str]]:
        """The SHA and subject of each commit that is drawn."""
        drawn = Commit.objects.filter(pk__in=set().union(*(s.commits() for s in self.series)))
        return {pk: (sha, text) for pk, sha, text in drawn.values_list("pk", "sha", "subject")}

    @cached_property
    def scale(self) -> tuple[float, str]:
        if self.column is None or self.column.name == BUDGET_USED:
            return 0.01, "%"
        last = (abs(each.values[each.kept[-1]]) for each in self.series if each.kept)
        return wording.scale(min(last, default=1), self.column.unit)

    @property
    def description(self) -> str:
        what = self.column.label if self.column else "outcome"
        return f"The {what} on each measured commit, oldest first"

    @cached_property
    def figure(self) -> Figure | None:
        if not self.commits:
            return None
        data = [trace for at, each in enumerate(self.series) for trace in self._traces(at, each)]
        data += map(self._overlay, self.overlays)
        title = ", ".join(filter(None, [self.column.label, self.scale[1]])) if self.column else ""
        rules = [
            _rule(mark.position, colour)
            for each in self.series
            for marks, colour in ((each.steps, "var(--warn)"), (each.software, "var(--base)"))
            for mark in marks
        ]
        # With no band to give a scale, a wobble that filled the chart would look like a change.
        has_band = any(len(each.kept) >= FEWEST_FOR_BAND for each in self.series)
        reach = "normal" if has_band else "tozero"
        layout = {
            "showlegend": sum(trace.get("showlegend", True) for trace in data) > 1,
            "hovermode": "closest",
            "shapes": rules,
            "xaxis": {"zeroline": False, "showgrid": False, **self._ticks()},
            "yaxis": {"title": {"text": _text(title)}, "rangemode": reach},
            # Marks that have no value of their own lie along the chart's top.
            "yaxis2": {"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True},
        }
        if self.column is None:
            layout["yaxis"] = {"visible": False}
        return {"data": data, "layout": layout}

    def _traces(self, at: int, series: MetricSeries) -> Iterator[Trace]:
        colour, is_alone = COLOURS[at % len(COLOURS)], len(self.series) == 1
        points = [series.points[i] for i in series.kept]
        if len(points) >= FEWEST_FOR_BAND:
            yield self._band(series, colour)
        if points:
            yield self._clickable(points) | {
                "name": _text(series.label),
                "mode": "lines+markers",
                "y": [series.values[i] / self.scale[0] for i in series.kept],
                "line": {"color": colour, "width": 1.5, "dash": DASHES[at // 4 % len(DASHES)]},
                "marker": {"size": 6 if len(points) < 60 else 3},
                "hovertemplate": f"<b>%{{y:.4g}} {_text(self.scale[1])}</b><br>%{{text}}",
            }
        passes = [] if self.column else series.outcomes(failed=False)
        row = 0.9 if self.column else 1 - (at + 1) / (len(self.series) + 1)
        marks: list[tuple[str, Sequence[Point | Mark], str, str, float]] = [
            ("passed", passes, "circle", "var(--good)", row),
            ("failed", series.outcomes(failed=True), "x", "var(--bad)", row),
            ("change", series.steps, "triangle-down", "var(--warn)", 0.98),
            ("software changed", series.software, "square-open", "var(--base)", 0.03),
        ]
        for name, where, symbol, tone, height in marks:
            if where:
                yield self._clickable(where) | {
                    "name": name if is_alone else _text(f"{series.label}: {name}"),
                    "mode": "markers",
                    "y": [height] * len(where),
                    "yaxis": "y2",
                    "cliponaxis": False,
                    "marker": {"symbol": symbol, "color": tone, "size": 9},
                    "hovertemplate": "%{text}",
                }

    def _clickable(self, where: Sequence[Point | Mark]) -> Trace:
        texts, addresses = [], []
        for each in where:
            sha, subject = self.commits[each.commit]
            note = f"<b>{_text(each.text)}</b><br>" if isinstance(each, Mark) else ""
            texts.append(f"{note}{sha[:7]} {_text(shorten(subject, 60))}")
            addresses.append(links.commit(self.project.slug, sha))
        return {"x": [each.position for each in where], "text": texts, "customdata": addresses}

    def _band(self, series: MetricSeries, colour: str) -> Trace:
        band = change_points.band(series.values)
        outline = [(i, band.high[i]) for i in series.kept]
        outline += [(i, band.low[i]) for i in reversed(series.kept)]
        return {
            "name": "noise",
            "x": [series.points[i].position for i, _ in outline],
            "y": [edge and edge / self.scale[0] for _, edge in outline],
            "mode": "none",
            "fill": "toself",
            "fillcolor": colour,
            "opacity": 0.14,
            "hoverinfo": "skip",
            "showlegend": len(self.series) == 1,
        }

    def _overlay(self, overlay: Overlay) -> Trace:
        return {
            "name": _text(f"{overlay.label} on {overlay.target}"),
            "mode": "markers",
            "x": [overlay.position + 0.5],
            "y": [overlay.value / self.scale[0]],
            "customdata": [overlay.url],
            "marker": {"symbol": "diamond", "size": 12, "color": "var(--text)"},
            "hovertemplate": f"<b>%{{y:.4g}} {_text(self.scale[1])}</b>",
        }

    def _ticks(self) -> dict[str, Any]:
        points = (point for each in self.series for point in each.points)
        named = sorted({(p.position, p.commit) for p in points if p.commit in self.commits})
        ticks = named[::-1][:: math.ceil(len(named) / TICKS) or 1]
        return {
            "tickvals": [position for position, _ in ticks],
            "ticktext": [self.commits[commit][0][:7] for _, commit in ticks],
        }


def _rule(position: int, colour: str) -> dict[str, Any]:
    place = {"x0": position, "x1": position, "y0": 0, "y1": 1, "yref": "paper"}
    return {"type": "line", **place, "line": {"color": colour, "width": 1, "dash": "dot"}}


def _text(text: str) -> str:
    """Escape for Plotly, which reads tags in any text and `%{…}` in a template."""
    return html.escape(text, quote=False).replace("%{", "%&#123;")
