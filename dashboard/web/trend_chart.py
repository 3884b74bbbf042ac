"""One metric of one case or several along a branch, as a Plotly figure."""

import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from typing import Any

from dashboard.projects import links
from dashboard.projects.models import Commit, Project
from dashboard.results.models import Case
from dashboard.trends import case_series, metrics
from dashboard.trends.case_series import CaseSeries, Point
from dashboard.trends.metrics import Column
from dashboard.trends.models import Shift
from dashboard.web.figures import Figure, rule
from dashboard.web.trend_series import Mark, MetricSeries
from ulpgate import wording
from ulpgate.messages.base import shorten
from ulpgate.messages.results import BUDGET_USED
from ulpgate.stats import change_points

Trace = dict[str, Any]

FEWEST_FOR_BAND = 8
TICKS = 5
LOG_RATIO = 30
"""Lines whose levels differ this many times are drawn on a logarithmic axis."""
COLOURS = ("var(--head)", "var(--series-2)", "var(--series-3)", "var(--series-4)")
DASHES = ("solid", "dash", "dot")


@dataclass(frozen=True)
class Overlay:
    """A pull request's value, to be drawn just after its base."""

    label: str
    url: str
    target: str
    position: int
    date: datetime
    value: float


@dataclass(frozen=True)
class Chart:
    project: Project
    cases: Sequence[Case]
    column: Column | None
    """None for a case that has only outcomes."""
    series: Sequence[MetricSeries]
    overlays: Sequence[Overlay] = ()
    by_date: bool = False
    """Whether the x axis is time, and not the order of commits."""

    @classmethod
    def of(
        cls,
        project: Project,
        branch: str,
        cases: Sequence[Case],
        found: Sequence[CaseSeries],
        column: Column | None,
    ) -> "Chart":
        known = Shift.objects.filter(case__in={each.case for each in found}, branch=branch)
        known = known.filter(is_tentative=False).exclude(kind=Shift.Kind.CREEP)
        marked = list(known.select_related("first_bad").order_by("first_bad__position"))
        fingerprints, drawn = case_series.fingerprints(found), []
        has_targets = len({(each.target, each.hardware_key) for each in found}) > 1
        for case in cases:
            own = [each for each in found if each.case == case.pk]
            alike = column and metrics.column_like(column, case.metrics)
            for series in MetricSeries.all_of(own, alike, fingerprints, marked):
                name = shorten(case_series.id_of(case), 60) + f" on {series.label}" * has_targets
                drawn.append(replace(series, label=name) if cases[1:] else series)
        return cls(project, cases, column, drawn)

    @cached_property
    def commits(self) -> dict[int, tuple[str, str]]:
        """The SHA and subject of each commit that is drawn."""
        drawn = Commit.objects.filter(pk__in=set().union(*(s.commits() for s in self.series)))
        return {pk: (sha, text) for pk, sha, text in drawn.values_list("pk", "sha", "subject")}

    @cached_property
    def dates(self) -> dict[int, str]:
        """Each drawn commit's date, or its predecessor's if that is later, as after a rebase."""
        rows = Commit.objects.filter(pk__in=self.commits).order_by("position")
        dates = dict(rows.values_list("pk", "committed_at"))
        return dict(zip(dates, map(_date, accumulate(dates.values(), max)), strict=True))

    @cached_property
    def scale(self) -> tuple[float, str]:
        if self.column is None or self.column.name == BUDGET_USED:
            return 1, "×"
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
            rule(self._x(mark), "var(--warn)" if mark in each.steps else "var(--base)")
            for each in self.series
            for mark in each.marks
        ]
        # With no band to give a scale, a wobble that filled the chart would look like a change.
        has_band = any(len({v for _, v in each.line}) >= FEWEST_FOR_BAND for each in self.series)
        reach = "normal" if has_band else "tozero"
        captioned = [] if self.series[1:] else self.series[0].steps[-1:]
        layout = {
            "showlegend": sum(trace.get("showlegend", True) for trace in data) > 1,
            "meta": "commits",  # charts.js drops some of their labels from a narrow chart.
            "hovermode": "closest",
            "shapes": rules,
            "annotations": [*map(self._caption, captioned)],
            "xaxis": {"zeroline": False, "showgrid": False, **self._x_axis()},
            "yaxis": {"title": {"text": _text(title)}, "rangemode": reach, "type": self._y_type},
            # Marks that have no value of their own lie along the chart's top.
            "yaxis2": {"overlaying": "y", "range": [0, 1], "visible": False, "fixedrange": True},
        }
        if self.column is None:
            layout["yaxis"] = {"visible": False}
        return {"data": data, "layout": layout}

    def _traces(self, at: int, series: MetricSeries) -> Iterator[Trace]:
        colour, is_alone = COLOURS[at % len(COLOURS)], len(self.series) == 1
        points, dash = [series.points[i] for i in series.kept], DASHES[at // 4 % len(DASHES)]
        if len(points) >= FEWEST_FOR_BAND:
            yield from self._band(series, colour)
        if points:
            size, corners = 6 if len(points) < 60 else 3, [corner for corner, _ in series.line]
            yield self._clickable(corners) | {
                "name": _text(series.label),
                "mode": "lines+markers",
                "y": [value / self.scale[0] for _, value in series.line],
                "line": {"color": colour, "width": 1.5, "dash": dash, "shape": "hv"},
                "marker": {
                    "size": [size * isinstance(corner, Point) for corner in corners],
                    "opacity": 1,
                    "line": {"width": 0},
                },
                "hovertemplate": f"<b>%{{y:.4g}} {_text(self.scale[1])}</b><br>%{{text}}",
            }
        passes = [] if self.column else series.outcomes(failed=False)
        row = 0.9 if self.column else 1 - (at + 1) / (len(self.series) + 1)
        marks: list[tuple[str, Sequence[Point | Mark], str, str, float]] = [
            ("passed", passes, "circle", "var(--good)", row),
            ("failed", series.outcomes(failed=True), "x", "var(--bad)", row),
            ("change", series.steps, "triangle-down", "var(--warn)", 0.98),
            ("software changed", series.software, "square-open", "var(--base)", 0.03),
            ("method changed", series.methods, "diamond-open", "var(--base)", 0.1),
        ]
        for name, where, symbol, tone, height in marks:
            if where:
                yield self._clickable(where) | {
                    "name": name if is_alone else _text(f"{series.label}: {name}"),
                    "showlegend": not self.cases[1:],
                    "mode": "markers",
                    "y": [height] * len(where),
                    "yaxis": "y2",
                    "cliponaxis": False,
                    "marker": {"symbol": symbol, "color": tone, "size": 9},
                    "hovertemplate": "%{text}",
                }

    def _caption(self, step: Mark) -> dict[str, Any]:
        """Names a step's commit, which has no tick if only bisection has measured it."""
        text = f"{step.change or step.text} at {self.commits[step.commit][0][:7]}"
        away_from_line = "right" if (step.after or 0) < (step.before or 0) else "left"
        place = {"x": self._x(step), "y": 0.06, "yref": "paper", "xanchor": away_from_line}
        return place | {"text": text, "showarrow": False, "font": {"color": "var(--warn)"}}

    def _clickable(self, where: Sequence[Point | Mark]) -> Trace:
        texts, addresses = [], []
        for each in where:
            sha, subject = self.commits[each.commit]
            note = f"<b>{_text(each.text)}</b><br>" if isinstance(each, Mark) else ""
            texts.append(f"{note}{sha[:7]} {_text(shorten(subject, 60))}")
            addresses.append(links.commit(self.project.slug, sha))
        return {"x": [*map(self._x, where)], "text": texts, "customdata": addresses}

    def _band(self, series: MetricSeries, colour: str) -> Iterator[Trace]:
        """The noise band's lower edge, and its upper edge filled down to that."""
        band = change_points.band(series.values)
        index = {series.points[i].position: i for i in series.kept}
        measured = [index.get(corner.position) for corner, _ in series.line]
        # A bisected step's corner has no value of its own, and takes that of the next.
        at = [next(i for i in measured[n:] if i is not None) for n in range(len(measured))]
        shared = {
            "x": [self._x(corner) for corner, _ in series.line],
            "mode": "lines",
            "line": {"width": 0, "shape": "hv"},
            "hoverinfo": "skip",
        }
        low, high = ([(e[i] or 0) / self.scale[0] for i in at] for e in (band.low, band.high))
        yield shared | {"name": "lower edge", "y": low, "showlegend": False}
        yield shared | {
            "name": "noise",
            "y": high,
            "fill": "tonexty",
            "fillcolor": colour.replace(")", "-tint)"),
            "showlegend": len(self.series) == 1,
        }

    def _overlay(self, overlay: Overlay) -> Trace:
        return {
            "name": _text(f"{overlay.label} on {overlay.target}"),
            "mode": "markers",
            "x": [_date(overlay.date) if self.by_date else overlay.position + 0.5],
            "y": [overlay.value / self.scale[0]],
            "customdata": [overlay.url],
            "marker": {"symbol": "diamond", "size": 12, "color": "var(--text)"},
            "hovertemplate": f"<b>%{{y:.4g}} {_text(self.scale[1])}</b>",
        }

    def _x(self, at: Point | Mark) -> int | str:
        return self.dates[at.commit] if self.by_date else at.position

    @property
    def _y_type(self) -> str:
        levels = [each.values[each.kept[-1]] for each in self.series if each.kept]
        is_positive = all(value > 0 for each in self.series for _, value in each.line)
        is_spread = is_positive and levels and max(levels) > LOG_RATIO * min(levels)
        return "log" if is_spread else "linear"

    def _x_axis(self) -> dict[str, Any]:
        if self.by_date:
            return {"type": "date", "nticks": TICKS + 1}
        points = (point for each in self.series for point in each.points)
        named = sorted({(p.position, p.commit) for p in points if p.commit in self.commits})
        ticks = named[-1:]
        for position, commit in reversed(named):
            if ticks[-1][0] - position > (named[-1][0] - named[0][0]) / TICKS:
                ticks.append((position, commit))
        return {
            "tickvals": [position for position, _ in ticks],
            "ticktext": [self.commits[commit][0][:7] for _, commit in ticks],
        }


def _date(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S}"


def _text(text: str) -> str:
    """Escape for Plotly, which reads tags in any text and `%{…}` in a template."""
    return html.escape(text, quote=False).replace("%{", "%&#123;")
