"""A trend small enough for the overview. It is plain SVG, so that the page loads no Plotly."""

from dataclasses import dataclass
from functools import cached_property

from dashboard.web.trend_chart import Chart
from dashboard.web.trend_series import Mark, MetricSeries

WIDTH, HEIGHT, MARGIN = 200, 64, 6
LEAST_SPAN = 0.2
"""The least height of a chart, as a share of its largest value, so that noise looks like noise."""


@dataclass(frozen=True)
class SmallChart:
    topic: str
    chart: Chart

    @cached_property
    def series(self) -> MetricSeries:
        """Of a case's targets, one that has a step, or else the last measured."""
        drawable = (each for each in self.chart.series if each.kept)
        return max(drawable, key=lambda each: (bool(each.steps), each.points[-1].position))

    @property
    def latest(self) -> float:
        return self.series.values[self.series.kept[-1]]

    @property
    def steps(self) -> list[tuple[Mark, str]]:
        """Each step in the metric, with its x."""
        return [(m, self._x(m.position)) for m in self.series.steps if m.position <= self._ends[1]]

    @property
    def path(self) -> str:
        (first, start), *rest = self.series.line
        stairs = "".join(f"H{self._x(at.position)}V{self._y(value)}" for at, value in rest)
        return f"M{self._x(first.position)} {self._y(start)}{stairs}"

    @property
    def end(self) -> tuple[str, str]:
        return self._x(self._ends[1]), self._y(self.latest)

    @cached_property
    def _ends(self) -> tuple[int, int]:
        return self.series.line[0][0].position, self.series.line[-1][0].position

    @cached_property
    def _middle_and_span(self) -> tuple[float, float]:
        values = [value for _, value in self.series.line]
        low, high = min(values), max(values)
        return (low + high) / 2, max(high - low, LEAST_SPAN * max(-low, high)) or 1

    def _x(self, position: int) -> str:
        first, last = self._ends
        share = (position - first) / (last - first) if last > first else 1
        return f"{MARGIN + max(share, 0) * (WIDTH - 2 * MARGIN):.1f}"

    def _y(self, value: float) -> str:
        middle, span = self._middle_and_span
        return f"{HEIGHT / 2 - (value - middle) / span * (HEIGHT - 2 * MARGIN):.1f}"
