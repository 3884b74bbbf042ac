"""One metric of one case on one kind of machine: the values to show, and what to mark."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from dashboard.trends.case_series import CaseSeries, Point
from dashboard.trends.metrics import Column
from dashboard.trends.models import NEAR, Shift
from ulpgate import wording
from ulpgate.messages.base import shorten
from ulpgate.messages.results import Fingerprint
from ulpgate.stats import change_points

MOST_POINTS = 300
"""A line is thinned to this many values, and as many failures."""
MOST_MARKS = 40


@dataclass(frozen=True)
class Mark:
    position: int
    commit: int
    text: str


@dataclass(frozen=True)
class MetricSeries:
    line: CaseSeries
    column: Column | None
    label: str
    fingerprints: Mapping[int, Fingerprint]
    found: Sequence[Shift]

    @classmethod
    def all_of(
        cls,
        found: Sequence[CaseSeries],
        column: Column | None,
        fingerprints: Mapping[int, Fingerprint],
        marked: Sequence[Shift] = (),
    ) -> list["MetricSeries"]:
        return [
            cls(line, column, label, fingerprints, _changes_on(line, column, marked))
            for line, label in zip(found, _labels(found, fingerprints), strict=True)
        ]

    @cached_property
    def values(self) -> list[float]:
        """Where it passed. A failure's error can be so large that it would flatten the rest."""
        return [
            point.value(self.column.index) if self.column and point.passed else math.nan
            for point in self.line.points
        ]

    @cached_property
    def kept(self) -> list[int]:
        return change_points.thin(self.values, MOST_POINTS)

    def outcomes(self, failed: bool) -> list[Point]:
        points = [point for point in self.line.points if point.failed == failed]
        return points[:: math.ceil(len(points) / MOST_POINTS) or 1]

    @cached_property
    def steps(self) -> list[Mark]:
        """The changes on record, which bisection may have placed, and any other steps in view."""
        marks = [
            Mark(each.first_bad.position or 0, each.first_bad_id, _change_text(each))
            for each in self.found
            if each.search != Shift.Search.DISMISSED and not each.is_tentative
        ]
        recorded = {each.seen_at_id for each in self.found if each.metric and not each.is_tentative}
        for step in change_points.steps(self.values):
            near = self.line.points[max(step.index - NEAR, 0) : step.index + NEAR + 1]
            if recorded.isdisjoint(point.commit for point in near):
                point = self.line.points[step.index]
                marks.append(Mark(point.position, point.commit, _step_text(step.change)))
        return sorted(marks, key=lambda mark: mark.position)[-MOST_MARKS:]

    @cached_property
    def software(self) -> list[Mark]:
        known = [p for p in self.line.points if p.machine and self.fingerprints[p.machine].software]
        marks = []
        for earlier, later in pairwise(known):
            if earlier.machine != later.machine:
                before, after = (
                    self.fingerprints[p.machine or 0].software for p in (earlier, later)
                )
                differences = [
                    f"{key} {before.get(key, 'absent')} → {after.get(key, 'absent')}"
                    for key in sorted(before.keys() | after.keys())
                    if before.get(key) != after.get(key)
                ]
                marks.append(Mark(later.position, later.commit, wording.listing(differences)))
        return marks[-MOST_MARKS:]

    def commits(self) -> set[int]:
        drawn = [self.line.points[i] for i in self.kept] + self.outcomes(failed=True)
        drawn += [] if self.column else self.outcomes(failed=False)
        return {each.commit for each in drawn} | {m.commit for m in self.steps + self.software}


def _labels(found: Sequence[CaseSeries], fingerprints: Mapping[int, Fingerprint]) -> Iterator[str]:
    """A target with several kinds of hardware says what sets each apart."""

    def hardware(line: CaseSeries) -> dict[str, str]:
        machine = line.points[-1].machine
        return fingerprints[machine].hardware if machine else {}

    for line in found:
        others = [hardware(o) for o in found if o.target == line.target and o is not line]
        apart = [v for k, v in hardware(line).items() if any(o.get(k) != v for o in others)]
        yield f"{line.target} ({shorten(', '.join(apart), 40)})" if apart else line.target


def _changes_on(line: CaseSeries, column: Column | None, marked: Sequence[Shift]) -> list[Shift]:
    return [
        each
        for each in marked
        if (each.target, each.hardware_key) == (line.target, line.hardware_key)
        and each.metric in ("", column and column.name)
        and (each.first_bad.position or 0) > line.points[0].position
    ]


def _change_text(change: Shift) -> str:
    return "began to fail" if change.kind == Shift.Kind.FAILURE else _step_text(change.fraction)


def _step_text(fraction: float | None) -> str:
    return f"a step of {wording.percent(fraction, signed=True)}" if fraction else "a step from zero"
