"""One metric of one case on one kind of machine: the values to show, and what to mark."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from dashboard.trends.case_series import CaseSeries, Point
from dashboard.trends.metrics import Column
from dashboard.trends.models import NEAR, Shift
from dashboard.web.hardware import differences, distinguishing
from ulpgate import wording
from ulpgate.messages.base import shorten
from ulpgate.messages.results import Fingerprint
from ulpgate.messages.verdict import Delta
from ulpgate.stats import change_points

MOST_POINTS = 300
"""A series is thinned to this many values, and as many failures."""
MOST_MARKS = 40


@dataclass(frozen=True)
class Mark:
    position: int
    commit: int
    text: str
    before: float | None = None
    after: float | None = None
    """The two levels, if it marks a step."""

    @property
    def change(self) -> str:
        fraction = Delta(metric="", base=self.before, head=self.after).fraction
        return "" if fraction is None else wording.change(fraction)


@dataclass(frozen=True)
class MetricSeries:
    points: list[Point]
    column: Column | None
    label: str
    fingerprints: Mapping[int, Fingerprint]
    shifts: Sequence[Shift]

    @classmethod
    def all_of(
        cls,
        found: Sequence[CaseSeries],
        column: Column | None,
        fingerprints: Mapping[int, Fingerprint],
        marked: Sequence[Shift] = (),
    ) -> list["MetricSeries"]:
        return [
            cls(each.points, column, label, fingerprints, _shifts_in(each, column, marked))
            for each, label in zip(found, _labels(found, fingerprints), strict=True)
        ]

    @cached_property
    def values(self) -> list[float]:
        """NaN where it failed, since a failure's huge error would flatten the chart."""
        return [
            point.value(self.column.index) if self.column and point.passed else math.nan
            for point in self.points
        ]

    @cached_property
    def kept(self) -> list[int]:
        """The indices of the values that are drawn."""
        return change_points.thin(self.values, MOST_POINTS)

    @cached_property
    def line(self) -> list[tuple[Point | Mark, float]]:
        """The corners of the line, each of whose values holds until the next.

        A step that bisection has traced to an unmeasured commit is drawn at that commit.
        """
        corners: dict[int, tuple[Point | Mark, float]]
        corners = {self.points[i].position: (self.points[i], self.values[i]) for i in self.kept}
        for step in self.steps:
            later = min((at for at in corners if at >= step.position), default=None)
            if step.after is not None and later is not None:
                corners.setdefault(step.position, (step, corners[later][1]))
        return [corners[position] for position in sorted(corners)]

    def outcomes(self, failed: bool) -> list[Point]:
        points = [point for point in self.points if point.failed == failed]
        return points[:: math.ceil(len(points) / MOST_POINTS) or 1]

    @cached_property
    def steps(self) -> list[Mark]:
        """The stored shifts, at their bisected commits, and any other steps in these values."""
        marks = [_mark(each) for each in self.shifts if each.search != Shift.Search.DISMISSED]
        recorded = {each.seen_at_id for each in self.shifts if each.metric}
        recorded |= {mark.commit for mark in self.methods}
        for step in change_points.steps(self.values):
            near = self.points[max(step.index - NEAR, 0) : step.index + NEAR + 1]
            if recorded.isdisjoint(point.commit for point in near):
                point = self.points[step.index]
                text = _step_text(step.change)
                marks.append(Mark(point.position, point.commit, text, step.before, step.after))
        return sorted(marks, key=lambda mark: mark.position)[-MOST_MARKS:]

    @cached_property
    def software(self) -> list[Mark]:
        known = ((p, self.fingerprints[p.machine].software) for p in self.points if p.machine)
        marks = []
        for (earlier, before), (later, after) in pairwise(each for each in known if each[1]):
            if earlier.machine != later.machine:
                changes = [f"{key} {old} → {new}" for key, old, new in differences(before, after)]
                marks.append(Mark(later.position, later.commit, wording.listing(changes)))
        return marks[-MOST_MARKS:]

    @cached_property
    def methods(self) -> list[Mark]:
        """Where a timing began to leave out the copies to and from the device, or ceased to."""
        if not self.column or (whole := self.column.whole_call) is None:
            return []
        measured = (p for p, it in zip(self.points, self.values, strict=True) if not math.isnan(it))
        how = (
            (point, "with" if math.isnan(point.value(whole)) else "without") for point in measured
        )
        return [
            Mark(point.position, point.commit, f"timed {now} the copies from here on")
            for (_, before), (point, now) in pairwise(how)
            if now != before
        ][-MOST_MARKS:]

    @property
    def marks(self) -> list[Mark]:
        return self.steps + self.software + self.methods

    def commits(self) -> set[int]:
        drawn = [self.points[i] for i in self.kept] + self.outcomes(failed=True)
        drawn += [] if self.column else self.outcomes(failed=False)
        return {each.commit for each in drawn} | {mark.commit for mark in self.marks}


def _labels(found: Sequence[CaseSeries], fingerprints: Mapping[int, Fingerprint]) -> Iterator[str]:
    """Each series' target, with what sets its hardware apart if the target has several kinds."""

    def hardware(series: CaseSeries) -> dict[str, str]:
        machine = series.points[-1].machine
        return fingerprints[machine].hardware if machine else {}

    for series in found:
        others = [hardware(o) for o in found if o.target == series.target and o is not series]
        apart = distinguishing(hardware(series), others).values()
        yield f"{series.target} ({shorten(', '.join(apart), 40)})" if apart else series.target


def _shifts_in(series: CaseSeries, column: Column | None, marked: Sequence[Shift]) -> list[Shift]:
    return [
        each
        for each in marked
        if (each.case_id, each.target) == (series.case, series.target)
        and each.hardware_key == series.hardware_key
        and each.metric in ("", column and column.name)
        and (each.first_bad.position or 0) > series.points[0].position
    ]


def _mark(shift: Shift) -> Mark:
    text = "began to fail" if shift.kind == Shift.Kind.FAILURE else _step_text(shift.fraction)
    return Mark(shift.first_bad.position or 0, shift.first_bad_id, text, shift.before, shift.after)


def _step_text(fraction: float | None) -> str:
    return f"a step of {wording.change(fraction)}" if fraction else "a step from zero"
