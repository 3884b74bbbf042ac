"""Reads for the judge what a suite has shown on a tracked branch, up to one commit."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from django.db.models import QuerySet

from dashboard.projects.models import Commit
from dashboard.results import flakiness, matrix, packing
from dashboard.results.models import Case, Result, Run
from dashboard.results.series import Stream
from ulpgate.judge.baseline import FailureKey, MetricHistory, MetricKey
from ulpgate.schema import BUILD, RUN_CASE, Better, Outcome, Reach


@dataclass(frozen=True)
class BranchReader:
    stream: Stream
    last: Commit

    @classmethod
    def up_to(cls, stream: Stream, last: Commit | None) -> Self | None:
        """None for a commit that is on no tracked branch."""
        return cls(stream, last) if last and last.position is not None else None

    @cached_property
    def _positions(self) -> dict[int, int]:
        """The recent runs from first to last, each with its commit's position."""
        return dict(sorted(self.stream.recent(self.last).items()))

    @property
    def _cases(self) -> QuerySet[Case]:
        project = self.last.project_id
        return Case.objects.filter(suite__project=project, suite__name=self.stream.suite)

    def gated_metrics(self) -> dict[MetricKey, MetricHistory]:
        """Each one's value on each recent commit: its last run's, or NaN for a gap."""
        layouts = self._cases.values_list("pk", "name", packing.layout_text("metrics"))
        places, directions = {}, []
        for pk, name, text in layouts:
            for index, (metric, unit, better, gated) in enumerate(packing.layout(text)):
                if gated and better:
                    places[name, metric, unit] = (pk, index)
                    directions.append(Better(better))
        runs = self._positions if places else {}
        columns = {position: i for i, position in enumerate(sorted(set(runs.values())))}
        table = np.full((len(places), len(columns)), np.nan)
        measured = matrix.columns(list(runs), list(places.values()))
        for position, values in zip(runs.values(), measured, strict=True):
            np.copyto(table[:, columns[position]], values, where=~np.isnan(values))
        return dict(zip(places, map(MetricHistory, directions, table), strict=True))

    def flaky_and_repeated(
        self, names: Collection[str] | None = None
    ) -> tuple[set[FailureKey], set[FailureKey]]:
        records = list(flakiness.records(Run.objects.filter(pk__in=self._positions), names))
        return (
            {(each.name, each.identity) for each in records if each.is_flaky},
            {(each.name, each.identity) for each in records if each.is_repeated},
        )

    def usual_cases(self) -> set[str] | None:
        """The cases that ran on the last commit where no failure can have stopped the run."""
        results = Result.objects.filter(run__in=self._positions)
        stopping = results.filter(signature__isnull=False).exclude(
            cause__contains=f'"reach":"{Reach.NONE}"'
        )
        whole_run = list(
            self._cases.filter(name__in=[BUILD, RUN_CASE]).values_list("pk", flat=True)
        )
        died = results.filter(case__in=whole_run).exclude(outcome=Outcome.PASSED)
        cut_short = {
            self._positions[run]
            for each in (stopping, died)
            for run in each.values_list("run", flat=True).distinct()
        }
        shards = defaultdict(list)
        runs = Run.objects.filter(pk__in=self._positions, whole=True)
        for pk, part, parts in runs.values_list("pk", "part", "parts"):
            if self._positions[pk] not in cut_short:
                shards[self._positions[pk], parts].append((pk, part))
        for (_, parts), found in sorted(shards.items(), reverse=True):
            if len({part for _, part in found}) == parts:
                ran = results.filter(run__in=[pk for pk, _ in found]).exclude(
                    outcome=Outcome.SKIPPED
                )
                if names := set(ran.values_list("case__name", flat=True)):
                    return names
        return None
