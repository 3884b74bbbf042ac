"""Checks the rows of an upload, and makes one result of each case."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from ulpgate.importers import reach, units
from ulpgate.importers.causes import Explainer
from ulpgate.importers.rows import Item, Measure, Row
from ulpgate.importers.source import UploadedFile
from ulpgate.messages.base import shorten, storable
from ulpgate.messages.coverage import LineCoverage
from ulpgate.messages.results import Better, CaseResult, Cause, Metric, Outcome, Reach
from ulpgate.messages.upload_limits import MAX_CASES, MAX_METRICS

MAX_NOTES = 20
_WORST_FIRST = (Outcome.ERROR, Outcome.FAILED, Outcome.PASSED, Outcome.SKIPPED)


@dataclass
class Collector:
    better: Better | None
    explainer: Explainer
    exit_code: int | None = None
    cases: dict[str, list[Row]] = field(default_factory=dict)
    earlier: list[Row] = field(default_factory=list)
    coverage: list[LineCoverage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    count: int = 0
    files: int = 0

    def add(self, source: UploadedFile, items: Iterable[Item], prefix: str) -> bool:
        """Take in all of a file or none of it, and say whether it held any result."""
        rows, coverage = [], []
        for item in items:
            if isinstance(item, Row):
                self._check(source, item)
                rows.append(item)
            elif isinstance(item, str):
                self.note(f"{source.name}: {item}")
            elif item.lines:
                coverage.append(item)
        for row in reach.with_reach(rows) if self.exit_code in reach.ORDERLY_EXITS else rows:
            case = unicodedata.normalize("NFC", storable(prefix + row.case.strip()))
            if row.earlier:
                self.earlier.append(replace(row, case=case))
            else:
                self.cases.setdefault(case, []).append(row)
        self.coverage += coverage
        self.files += bool(rows)
        return bool(rows or coverage)

    def note(self, note: str) -> None:
        if len(self.notes) < MAX_NOTES and (line := storable(note)) not in self.notes:
            self.notes.append(line)

    def results(self) -> Iterator[CaseResult]:
        for case in list(self.cases):
            yield self.result(case, self._merge(self.cases.pop(case)))

    def result(self, case: str, row: Row) -> CaseResult:
        lost = [measure for measure in row.measures if not _is_finite(measure)]
        if row.outcome is Outcome.PASSED and (judged := [one for one in lost if one.gated]):
            row = Row(case, Outcome.ERROR, message=f"{judged[0].name} is not a finite number")
        elif lost:
            self.note(f"{shorten(lost[0].name, 80)} is not a finite number, and was left out")

        # A name's first figure wins.
        kept = {one.name: one for one in reversed(row.measures) if one not in lost}
        metrics = tuple(map(self._metric, reversed(kept.values())))
        if row.outcome.is_failure:
            cause, log = self.explainer.explain(row)
            return CaseResult(case=case, outcome=row.outcome, metrics=metrics, cause=cause, log=log)
        if row.outcome is Outcome.SKIPPED and row.message:
            return CaseResult(case=case, outcome=row.outcome, cause=Cause(line=row.message))
        return CaseResult(case=case, outcome=row.outcome, metrics=metrics)

    def _check(self, source: UploadedFile, row: Row) -> None:
        self.count += 1
        if self.count > MAX_CASES:
            raise source.too_large(f"more than {MAX_CASES:,} results; upload them in parts")
        if not row.case.strip():
            raise source.fault(f"result {self.count} has no name")
        if len(row.measures) > MAX_METRICS:
            raise source.too_large(f"{shorten(row.case, 80)!r} has over {MAX_METRICS} metrics")
        if not all(measure.name for measure in row.measures):
            raise source.fault(f"a metric of {shorten(row.case, 80)!r} has no name")

    def _merge(self, rows: list[Row]) -> Row:
        """A name that comes again is one case: its worst outcome, or else its middle timing."""
        if len(rows) == 1:
            return rows[0]
        outcome = min((row.outcome for row in rows), key=_WORST_FIRST.index)
        if outcome.is_failure:
            failures = [row for row in rows if row.outcome.is_failure]
            log = "\n".join(dict.fromkeys(row.log for row in failures))
            checks = sum(row.failed_checks for row in failures)
            widest = min((row.reach for row in failures), key=list(Reach).index)
            return replace(
                failures[0], outcome=outcome, log=log, reach=widest, failed_checks=checks
            )
        alike = [row for row in rows if row.outcome is outcome]
        if any(measure.gated for measure in alike[0].measures):
            self.note("a benchmark's name comes more than once; its middle value counts")
        return replace(alike[0], measures=_middles(alike))

    def _metric(self, measure: Measure) -> Metric:
        unit, factor = units.normalise(measure.unit)
        name, value = measure.name, _scaled(measure.value, factor)
        if not measure.gated:  # Pydantic spends 500 bytes more on a model given five fields.
            return Metric(name=name, value=value, unit=unit, better=measure.better)
        better = measure.better or self.better or self._guess(name, unit)
        return Metric(name=name, value=value, unit=unit, better=better, gated=True)

    def _guess(self, name: str, unit: str) -> Better | None:
        what = f"{shorten(name, 80)!r}" + (f" in {shorten(unit, 40)}" if unit else "")
        if unit == "s" or unit.endswith("/s"):
            guess = Better.LOWER if unit == "s" else Better.HIGHER
            self.note(f"{what}: {guess} is taken to be better; set `better` to say otherwise")
            return guess
        self.note(f"{what} is shown but not judged; set `better` to lower or higher")
        return None


def _middles(rows: list[Row]) -> tuple[Measure, ...]:
    repeats = defaultdict(list)
    for row in rows:
        for measure in row.measures:
            repeats[measure.name].append(measure)
    return tuple(
        sorted(same, key=lambda one: one.value * units.normalise(one.unit)[1])[len(same) // 2]
        for same in repeats.values()
    )


def _is_finite(measure: Measure) -> bool:
    return math.isfinite(_scaled(measure.value, units.normalise(measure.unit)[1]))


def _scaled(value: float, factor: float) -> float:
    """Rounded so that 0.07 ms is 7e-05 s, and not 7.000000000000001e-05."""
    return value if factor == 1 else float(f"{value * factor:.15g}")
