"""Reads a suite's history on a tracked branch. It implements the judge's `BranchHistory`."""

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
"""An upload counts as removed once this many later commits are past their deadline without it."""


@dataclass(frozen=True)
class BranchReader:
    series: SeriesKey
    last: Commit

    @classmethod
    def up_to(cls, series: SeriesKey, last: Commit | None) -> Self | None:
        """None for a commit that is on no tracked branch."""
        if last is None or last.position is None:
            return None
        return cls(replace(series, inherits=True), last)

    @cached_property
    def _positions(self) -> dict[int, int]:
        """By run id, oldest first: the position of each recent run's commit on the branch."""
        return dict(sorted(self.series.recent(self.last).items()))

    @property
    def _cases(self) -> QuerySet[Case]:
        project = self.last.project_id
        return Case.objects.filter(suite__project=project, suite__name=self.series.suite)

    def gated_metrics(self) -> dict[MetricKey, MetricHistory]:
        """Each gated metric's value on each recent commit: the last one measured there, or NaN."""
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
        """What the suite normally runs, to tell which cases, files and coverage head must have.

        Base cannot say if it has a failure, which may have stopped it early. So this is read from
        the newest commit that has all its shards, and no failure that can stop other cases.
        """
        results = Result.objects.filter(run__in=self._positions)
        failed = results.filter(signature__isnull=False)
        stopping = failed.exclude(cause__contains=f'"reach":"{Reach.NONE}"')
        cut_short = self._positions_of(stopping) | self._positions_of(self._run_failures)
        red = self._positions_of(failed)

        finished = [each for each in self._complete_commits() if each[0] not in cut_short]
        chosen = finished[0][1] if finished else []
        # If the last commit with no failure wrote more files than all since, the failure is keeping
        # the `b` of an `a && b` from running. That commit is then the usual one.
        green = next((i for i, (position, _) in enumerate(finished) if position not in red), 0)
        if green and _files(finished[green][1]) > max(_files(runs) for _, runs in finished[:green]):
            chosen = finished[green][1]
        ran = results.filter(run__in=chosen).exclude(outcome=Outcome.SKIPPED)
        names = set(ran.values_list("case__name", flat=True))
        coverage = [run.coverage for run in chosen if run.coverage]
        return UsualRun(names, _files(chosen), coverage) if names else None

    def earlier_uploads(self) -> list[set[str]]:
        """For a suite that CI sends as several uploads, the cases of each one that head must send.

        They come from the recent commit that sent the most. A later one with fewer may still be
        uploading or have lost one, so the number drops only after `RETIRED_AFTER` such commits.
        """
        by_commit = defaultdict(list)
        for pk, position in self._positions.items():
            by_commit[position].append(pk)
        several = sorted(position for position, runs in by_commit.items() if len(runs) > 1)
        if not several:
            return []
        unsharded = Run.objects.filter(pk__in=self._positions, parts=1)
        died = self._positions_of(self._run_failures)
        old = unsharded.filter(created_at__lt=timezone.now() - UPLOAD_TIME)
        expired = sorted({self._positions[pk] for pk in old.values_list("pk", flat=True)} - died)
        since = expired[-RETIRED_AFTER] if len(expired) >= RETIRED_AFTER else min(several)
        candidates = [each for each in several if each >= since and each not in died]

        found: dict[int, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        wanted = [pk for position in candidates[-RETIRED_AFTER:] for pk in by_commit[position]]
        rows = Result.objects.filter(run__in=unsharded.filter(pk__in=wanted))
        for run, name in rows.values_list("run", "case__name"):
            found[self._positions[run]][run].add(name)
        newest_first = (found[position].values() for position in sorted(found, reverse=True))
        return max(map(distinct_uploads, newest_first), key=len, default=[])

    @cached_property
    def _run_failures(self) -> QuerySet[Result]:
        """Failures of a whole run, such as a failed build or a command that crashed."""
        cases = self._cases.filter(name__in=[BUILD, RUN_CASE]).values_list("pk", flat=True)
        results = Result.objects.filter(run__in=self._positions, case__in=list(cases))
        return results.exclude(outcome=Outcome.PASSED)

    def _positions_of(self, results: QuerySet[Result]) -> set[int]:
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
