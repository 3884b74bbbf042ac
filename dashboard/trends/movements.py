"""Finds the steps, jumps and creep in a window's watched metrics."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import numpy as np

from dashboard.projects.models import Commit
from dashboard.results import matrix, packing
from dashboard.trends import metrics
from dashboard.trends.metrics import Column
from dashboard.trends.models import Shift
from dashboard.trends.window import SeriesWindow
from ulpgate.config.sections import ReportedSuite, TimedSuite
from ulpgate.judge.baseline import GROWTH
from ulpgate.messages.results import BUDGET_USED
from ulpgate.stats import change_points, robust
from ulpgate.stats.robust import Floats

JUMP, RECENT_JUMPS = 0.1, 10
"""The smallest relative jump worth a paired measurement, and how many values back to look."""
STEADY = 8
"""A step in a reported metric is bisected only if it is this many times the noise."""
LEAST = {BUDGET_USED: (GROWTH - 1, 0.05)} | dict.fromkeys(metrics.MEMORY, (0.1, 16 * 2**20))
"""For some metrics, the smallest difference that matters: as a fraction, and in their own unit."""
UNDONE = 0.25
"""A loss is over once no more than this share of it is left."""


def read(window: SeriesWindow) -> Iterator["MetricValues"]:
    """The values of each watched metric that has more than one, apart for each method of timing."""
    watched = [
        (case, column)
        for case, text in window.cases.values_list("pk", packing.layout_text("metrics"))
        for column in metrics.columns(packing.layout(text))
        if column.is_watched
    ]
    if not watched:
        return
    table = np.full((len(watched), len(window.commits)), np.nan)
    measured = matrix.columns(list(window.runs), [(case, c.index) for case, c in watched])
    for index, values in zip(window.runs.values(), measured, strict=True):
        np.copyto(table[:, index], values, where=~np.isnan(values))
    rows: dict[tuple[int, int | None], Floats]
    rows = {(case, column.index): row for (case, column), row in zip(watched, table, strict=True)}
    for case, column in watched:
        row = rows[case, column.index]
        has_whole = np.isfinite(rows.get((case, column.whole_call), row))
        measured_at = np.flatnonzero(np.isfinite(row))
        for indices in np.split(measured_at, np.flatnonzero(np.diff(has_whole[measured_at])) + 1):
            if len(indices) > 1:
                is_later = bool(indices[0] > measured_at[0])
                yield MetricValues(window, case, column, indices.tolist(), row[indices], is_later)


@dataclass(frozen=True)
class MetricValues:
    """One metric's values, without their gaps."""

    window: SeriesWindow
    case: int
    column: Column
    indices: list[int]
    values: Floats
    follows_another_method: bool = False

    @property
    def min_effect(self) -> float:
        settings = self.window.settings
        asked = settings.min_effect if isinstance(settings, TimedSuite | ReportedSuite) else 0
        return max(asked / 100, LEAST.get(self.column.name, (0, 0))[0])

    @property
    def is_repeatable(self) -> bool:
        """Whether we measure it ourselves, so that running two commits again tells them apart."""
        return not self.window.settings.traits.is_reported

    @cached_property
    def noise(self) -> float:
        return float(robust.noise(self.values[None])[0])

    def movements(self) -> Iterator[Shift]:
        steps = {step.index: step for step in change_points.steps(self.values, self.min_effect)}
        found = [self._step(step) for step in steps.values()]
        if self.is_repeatable:
            jumps = (jump for jump in self._jumps() if jump.index not in steps)
            found += [self._step(jump, is_tentative=True) for jump in jumps]
        if creep := change_points.creep(self.values, self.min_effect):
            before = float(np.median(self.values[creep.index :][: change_points.MIN_SEGMENT]))
            after = before + abs(before) * creep.change
            found.append(self._shift(Shift.Kind.CREEP, creep.index, -1, before, after))
        least = LEAST.get(self.column.name, (0, 0))[1]
        return (each for each in found if abs((each.after or 0) - (each.before or 0)) > least)

    def undone_in(self, loss: Shift) -> Commit | None:
        """The commit from which the values were back at their level before a loss, and stayed."""
        if loss.before is None or loss.after is None or loss.before == loss.after:
            return None
        commits = [self.window.commits[index] for index in self.indices]
        came_earlier = (loss.seen_at.position or 0) < (commits[0].position or 0)
        if came_earlier and self.follows_another_method:
            return None
        left = (self.values - loss.before) / (loss.after - loss.before)
        for at, commit in enumerate(commits[: 1 - change_points.MIN_SEGMENT]):
            level = left[at : at + change_points.MIN_SEGMENT]
            is_later = (commit.position or 0) > (loss.seen_at.position or 0)
            if is_later and level.max() < 2 * UNDONE and np.median(level) <= UNDONE:
                return commit
        return None

    def _jumps(self) -> Iterator[change_points.Step]:
        """Losses between two adjacent values that the medians on both sides confirm."""
        values, count = self._without_false_alarms(), len(self.values)
        least = change_points.CANDIDATE * self.noise if count > RECENT_JUMPS else 0
        for at in range(max(1, count - RECENT_JUMPS), count):
            before = median(values[max(at - change_points.MIN_SEGMENT, 0) : at])
            after = median(values[at : at + change_points.MIN_SEGMENT])
            is_sudden = self._is_jump(values[at - 1], values[at], least)
            if is_sudden and self._is_jump(before, after, least):
                yield change_points.Step(at, before, after)

    def _without_false_alarms(self) -> list[float]:
        """Replace each value that proved to be noise by the one before, or it would hide a loss."""
        values = self.values.tolist()
        commits = (self.window.commits[index].pk for index in self.indices)
        return [
            values[max(at - 1, 0)]
            if (self.case, self.column.name, commit) in self.window.dismissed
            else values[at]
            for at, commit in enumerate(commits)
        ]

    def _is_jump(self, before: float, after: float, least: float) -> bool:
        is_large = abs(after - before) > max(least, abs(before) * max(JUMP, self.min_effect))
        return is_large and self.column.is_loss(before, after)

    def _step(self, step: change_points.Step, is_tentative: bool = False) -> Shift:
        found = self._shift(Shift.Kind.STEP, step.index - 1, step.index, step.before, step.after)
        is_clear = self.window.can_bisect and abs(step.after - step.before) > STEADY * self.noise
        if found.is_loss and (self.is_repeatable or is_clear):
            found.search = Shift.Search.WAITING
        found.is_tentative = is_tentative
        return found

    def _shift(self, kind: Shift.Kind, start: int, end: int, before: float, after: float) -> Shift:
        return self.window.shift(
            self.case,
            kind,
            self.indices[start],
            self.indices[end],
            metric=self.column.name,
            unit=self.column.unit,
            before=before,
            after=after,
            is_loss=self.column.is_loss(before, after),
        )
