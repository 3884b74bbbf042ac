"""Reads for the judge what a suite has shown on a tracked branch, up to one commit."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import Self

import numpy as np
from django.db.models import QuerySet
from django.utils import timezone

from dashboard.projects.models import Commit
from dashboard.results import flakiness, matrix, packing
from dashboard.results.models import Case, Result, Run
from dashboard.results.series import SeriesKey
from ulpgate.config.sections import Config
from ulpgate.judge.attempts import most_files
from ulpgate.judge.awaiting import distinct_uploads
from ulpgate.judge.baseline import FailureKey, MetricHistory, MetricKey, UsualRun
from ulpgate.messages.results import BUILD, RUN_CASE, Better, Outcome, Reach

UPLOAD_TIME = timedelta(seconds=Config().deadline)
RETIRED_AFTER = 3
"""So many commits without an upload, once their time has passed, show that it was removed."""


@dataclass(frozen=True)
class BranchReader:
    stream: SeriesKey
    last: Commit

    @classmethod
    def up_to(cls, stream: SeriesKey, last: Commit | None) -> Self | None:
        """None for a commit that is on no tracked branch."""
        if last is None or last.position is None:
            return None
        return cls(replace(stream, inherits=True), last)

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

    def usual_run(self) -> UsualRun | None:
        """The last commit's on which no failure can have stopped the suite."""
        results = Result.objects.filter(run__in=self._positions)
        failed = results.filter(signature__isnull=False)
        stopping = failed.exclude(cause__contains=f'"reach":"{Reach.NONE}"')
        cut_short, red = self._at(stopping) | self._at(self._died), self._at(failed)

        sound = [each for each in self._complete_commits() if each[0] not in cut_short]
        chosen = sound[0][1] if sound else []
        # Files that vanish as the first failure appears are the second half of an `a && b`.
        green = next((i for i, (position, _) in enumerate(sound) if position not in red), 0)
        if green and _files(sound[green][1]) > max(_files(runs) for _, runs in sound[:green]):
            chosen = sound[green][1]
        ran = results.filter(run__in=chosen).exclude(outcome=Outcome.SKIPPED)
        names = set(ran.values_list("case__name", flat=True))
        coverage = [run.coverage for run in chosen if run.coverage]
        return UsualRun(names, _files(chosen), coverage) if names else None

    def earlier_uploads(self) -> list[set[str]]:
        """The cases of each upload, for the recent commit that sent the suite as the most.

        Later commits with fewer may still be uploading, or may have died or lost one.
        """
        by_commit = defaultdict(list)
        for pk, position in self._positions.items():
            by_commit[position].append(pk)
        several = sorted(position for position, runs in by_commit.items() if len(runs) > 1)
        if not several:
            return []
        unsharded = Run.objects.filter(pk__in=self._positions, parts=1)
        died = self._at(self._died)
        settled = unsharded.filter(created_at__lt=timezone.now() - UPLOAD_TIME)
        sound = sorted({self._positions[pk] for pk in settled.values_list("pk", flat=True)} - died)
        since = sound[-RETIRED_AFTER] if len(sound) >= RETIRED_AFTER else min(several)
        candidates = [each for each in several if each >= since and each not in died]

        found: dict[int, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        wanted = [pk for position in candidates[-RETIRED_AFTER:] for pk in by_commit[position]]
        rows = Result.objects.filter(run__in=unsharded.filter(pk__in=wanted))
        for run, name in rows.values_list("run", "case__name"):
            found[self._positions[run]][run].add(name)
        newest_first = (found[position].values() for position in sorted(found, reverse=True))
        return max(map(distinct_uploads, newest_first), key=len, default=[])

    @cached_property
    def _died(self) -> QuerySet[Result]:
        whole_run = list(
            self._cases.filter(name__in=[BUILD, RUN_CASE]).values_list("pk", flat=True)
        )
        results = Result.objects.filter(run__in=self._positions, case__in=whole_run)
        return results.exclude(outcome=Outcome.PASSED)

    def _at(self, results: QuerySet[Result]) -> set[int]:
        return {self._positions[run] for run in results.values_list("run", flat=True).distinct()}

    def _complete_commits(self) -> Iterator[tuple[int, list[Run]]]:
        """Newest first, the position and runs of each commit that has all its shards."""
        splits = defaultdict(list)
        for run in Run.objects.filter(pk__in=self._positions, whole=True).defer("coverage"):
            splits[self._positions[run.pk], run.parts].append(run)
        for position, parts in sorted(splits, reverse=True):
            if len({run.part for run in splits[position, parts]}) == parts:
                yield position, splits[position, parts]


def _files(runs: Sequence[Run]) -> int:
    return most_files(run.written for run in runs)
