"""Keeps each example's scores as a data set streams by, and words on the few that moved most."""

import heapq
from array import array
from collections import defaultdict

import numpy as np

from ulpgate.messages.base import shorten
from ulpgate.messages.evidence import Scores
from ulpgate.stats.error_statistics import Array
from workers.checks.tasks import COUNTS, Task
from workers.graph.arrays import Arrays
from workers.models.data_sets import TEXT, Examples

MOST_REMARKS, LONGEST_TEXT = 200, 160
DECIMALS = 6


class Tally:
    def __init__(self, task: Task) -> None:
        self.task, self.count = task, 0
        self._columns: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._remarks: list[tuple[float, int, str]] = []

    @property
    def scores(self) -> Arrays:
        """Of the examples that count."""
        counted = self._counted
        return {name: np.array(column)[counted] for name, column in self._columns.items()}

    @property
    def _counted(self) -> Array:
        return np.flatnonzero(self._columns.get(COUNTS, np.ones(self.count)))

    def add(
        self, examples: Examples, outputs: Arrays, right: Arrays, of_reference: Arrays | None = None
    ) -> Arrays:
        """Score one batch. `right` is the reference's outputs, and `of_reference` its scores."""
        scores = self.task.score(examples, outputs, right)
        for name, values in scores.items():
            self._columns[name].extend(values.astype(np.float64).tolist())
        if of_reference:
            self._remark_on(examples, scores, of_reference)
        self.count += examples.count
        return scores

    def as_evidence(self, reference: "Tally", min_effect: float | None) -> tuple[Scores, ...]:
        """`min_effect` is in hundredths, as ulpgate.toml has it. It never tightens a guard."""
        own, usual = self.scores, reference.scores
        ids = tuple(map(str, self._counted)) if len(self._counted) < self.count else ()
        remarks = {str(number): words for _, number, words in self._remarks}
        return tuple(
            Scores(
                metric=name,
                values=own[name].round(DECIMALS).tolist(),
                ids=ids,
                reference=usual[name].round(DECIMALS).tolist(),
                lower_is_better=rule.lower_is_better,
                min_effect=rule.min_effect
                if min_effect is None
                else max(min_effect / 100, rule.min_effect if place else 0),
                remarks={} if place else remarks,
            )
            for place, (name, rule) in enumerate(self.task.judged.items())
        )

    def _remark_on(self, examples: Examples, scores: Arrays, of_reference: Arrays) -> None:
        main = next(iter(self.task.judged))
        distances = np.abs(scores[main] - of_reference[main]).round(DECIMALS)
        for row in map(int, np.flatnonzero(distances)):
            own, usual = (
                {n: float(it[row]) for n, it in s.items()} for s in (scores, of_reference)
            )
            parts = []
            if TEXT in examples.columns:
                parts.append(f"“{shorten(str(examples.columns[TEXT][row]), LONGEST_TEXT)}”")
            if remark := self.task.remark(own):
                parts.append(f"{remark}, where the reference {self.task.remark(usual)}")
            if parts:
                keep = heapq.heappush if len(self._remarks) < MOST_REMARKS else heapq.heappushpop
                keep(self._remarks, (float(distances[row]), self.count + row, ": ".join(parts)))
