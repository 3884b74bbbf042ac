"""Reads many metrics over many runs as one array, with no Python object for each number."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from django.db import connection
from numpy.typing import NDArray

from dashboard.results.models import Result, Run
from ulpgate.messages.results import Outcome
from ulpgate.stats.robust import Floats

Place = tuple[int, int]
"""A case's id, and a metric's index in its layout."""
Version = tuple[int, datetime, int]
"""A run's id and time, and its commit's revision, which rises whenever the run grows."""
Integers = NDArray[np.int64]

KEPT_BYTES = 64 * 2**20

_AGGREGATED = f"""
    SELECT string_agg(int4send(case_id), ''), string_agg(int4send(length("values")), ''),
           string_agg("values", '')
    FROM {Result._meta.db_table} WHERE run_id = %s AND outcome = %s
"""


@dataclass(frozen=True)
class _Passes:
    """The cases that passed in one run, sorted, with the offset and count of each one's values."""

    cases: Integers
    starts: Integers
    counts: Integers
    values: Floats

    @property
    def size(self) -> int:
        return 1000 + 3 * self.cases.nbytes + self.values.nbytes

    def at(self, cases: Integers, indexes: Integers) -> Floats:
        found = np.full(len(cases), np.nan)
        if len(self.values):
            row = np.searchsorted(self.cases, cases).clip(max=len(self.cases) - 1)
            has_it = (self.cases[row] == cases) & (indexes < self.counts[row])
            found[has_it] = self.values[(self.starts[row] + indexes)[has_it]]
        return found


class _Recent:
    """An LRU cache of runs. Consecutive verdicts read nearly the same history."""

    def __init__(self) -> None:
        self.runs: dict[Version, _Passes] = {}
        self.size = 0
        self.lock = threading.Lock()

    def get(self, version: Version) -> _Passes:
        with self.lock:
            if (passes := self.runs.pop(version, None)) is None:
                passes = _read(version[0])
                self.size += passes.size
            self.runs[version] = passes
            while self.size > KEPT_BYTES:
                self.size -= self.runs.pop(next(iter(self.runs))).size
            return passes


_recent = _Recent()


def columns(runs: Sequence[int], places: Sequence[Place]) -> Iterator[Floats]:
    """For each run, its value at each place. NaN where the case did not pass, or has none."""
    cases, indexes = np.array(places, dtype=np.int64).reshape(-1, 2).T
    stamps = Run.objects.filter(pk__in=runs).values_list("pk", "created_at", "commit__revision")
    versions = {version[0]: version for version in stamps}
    for run in runs:
        yield _recent.get(versions[run]).at(cases, indexes)


def _read(run: int) -> _Passes:
    cases, sizes, packed = _fetch(run)
    counts, order = sizes // 8, np.argsort(cases, kind="stable")
    starts = np.cumsum(counts) - counts
    return _Passes(cases[order], starts[order], counts[order], np.frombuffer(packed, "<f8"))


def _fetch(run: int) -> tuple[Integers, Integers, bytes]:
    """The cases that passed, how many bytes of values each has, and all those bytes."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(_AGGREGATED, [run, Outcome.PASSED.value])
            ids, lengths, packed = (part or b"" for part in cursor.fetchone())
        cases, sizes = (np.frombuffer(part, ">i4").astype(np.int64) for part in (ids, lengths))
        return cases, sizes, packed
    found = dict(
        Result.objects.filter(run=run, outcome=Outcome.PASSED).values_list("case", "values")
    )
    sizes = np.fromiter(map(len, found.values()), np.int64)
    return np.fromiter(found, np.int64), sizes, b"".join(found.values())
