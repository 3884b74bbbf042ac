"""Validates the raw results of an upload, and merges them into one result for each case."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from ulpgate.importers import reach, units
from ulpgate.importers.causes import Explainer
from ulpgate.importers.raw_results import Item, Measure, RawResult
from ulpgate.importers.uploaded_file import UploadedFile
from ulpgate.messages.base import shorten, storable
from ulpgate.messages.coverage import LineCoverage
from ulpgate.messages.evidence import Evidence
from ulpgate.messages.results import Better, CaseResult, Cause, Metric, Outcome, Reach
from ulpgate.messages.upload_limits import MAX_CASES, MAX_METRICS

MAX_NOTES = 20
_WORST_FIRST = (Outcome.ERROR, Outcome.FAILED, Outcome.PASSED, Outcome.SKIPPED)


@dataclass
class Collector:
    better: Better | None
    explainer: Explainer
    exit_code: int | None = None
    cases: dict[str, list[RawResult]] = field(default_factory=dict)
    earlier: list[RawResult] = field(default_factory=list)
    coverage: list[LineCoverage] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    count: int = 0
    files: int = 0

    def add(self, file: UploadedFile, items: Iterable[Item], prefix: str) -> bool:
        """Take in all of a file or none of it, and say whether it held any result."""
        raw_results, coverage = [], []
        for item in items:
            if isinstance(item, RawResult):
                self._check(file, item)
                raw_results.append(item)
            elif isinstance(item, str):
                self.note(f"{file.name}: {item}")
            elif item.lines:
                coverage.append(item)
        if self.exit_code in reach.ORDERLY_EXITS:
            raw_results = reach.with_reach(raw_results)
        for raw in raw_results:
            case = unicodedata.normalize("NFC", storable(prefix + raw.case.strip()))
            if raw.earlier:
                self.earlier.append(replace(raw, case=case))
            else:
                self.cases.setdefault(case, []).append(raw)
        self.coverage += coverage
        self.files += bool(raw_results)
        return bool(raw_results or coverage)

    def note(self, note: str) -> None:
        if len(self.notes) < MAX_NOTES and (line := storable(note)) not in self.notes:
            self.notes.append(line)

    def results(self) -> Iterator[CaseResult]:
        for case in list(self.cases):
            yield self.result(case, self._merge(self.cases.pop(case)))

    def result(self, case: str, raw: RawResult) -> CaseResult:
        measures = [_normalised(measure) for measure in raw.measures]
        lost = [measure for measure in measures if not math.isfinite(measure.value)]
        if raw.outcome is Outcome.PASSED and (why := _why_unmeasured(measures)):
            raw = RawResult(case, Outcome.ERROR, message=why)
            measures = []
        elif lost:
            self.note(f"{shorten(lost[0].name, 80)} is not a finite number, and was left out")

        # Of two metrics with one name, the first is kept.
        if lost or len(measures) > 1:
            kept = {one.name: one for one in reversed(measures) if math.isfinite(one.value)}
            measures = [*reversed(kept.values())]
        metrics = tuple(map(self._metric, measures))
        if raw.outcome.is_failure:
            cause, log = self.explainer.explain(raw)
            return CaseResult(case=case, outcome=raw.outcome, metrics=metrics, cause=cause, log=log)
        if raw.outcome is Outcome.SKIPPED and raw.message:
            return CaseResult(case=case, outcome=raw.outcome, cause=Cause(line=raw.message))
        if raw.scores:
            evidence = Evidence(scores=raw.scores)
            return CaseResult(case=case, outcome=raw.outcome, metrics=metrics, evidence=evidence)
        return CaseResult(case=case, outcome=raw.outcome, metrics=metrics)

    def _check(self, file: UploadedFile, raw: RawResult) -> None:
        self.count += 1
        if self.count > MAX_CASES:
            raise file.too_large(f"more than {MAX_CASES:,} results; upload them in parts")
        if not raw.case.strip():
            raise file.fault(f"result {self.count} has no name")
        if len(raw.measures) > MAX_METRICS:
            raise file.too_large(f"{shorten(raw.case, 80)!r} has over {MAX_METRICS} metrics")
        for measure in raw.measures:
            if not measure.name:
                raise file.fault(f"a metric of {shorten(raw.case, 80)!r} has no name")

    def _merge(self, raw_results: list[RawResult]) -> RawResult:
        """Merge the results that share a name: the worst outcome, and each metric's median."""
        if len(raw_results) == 1:
            return raw_results[0]
        outcome = min((raw.outcome for raw in raw_results), key=_WORST_FIRST.index)
        if outcome.is_failure:
            failures = [raw for raw in raw_results if raw.outcome.is_failure]
            log = "\n".join(dict.fromkeys(raw.log for raw in failures))
            checks = sum(raw.failed_checks for raw in failures)
            widest = min((raw.reach for raw in failures), key=list(Reach).index)
            return replace(
                failures[0], outcome=outcome, log=log, reach=widest, failed_checks=checks
            )
        alike = [raw for raw in raw_results if raw.outcome is outcome]
        if any(measure.gated for measure in alike[0].measures):
            self.note("a benchmark's name comes more than once; its middle value counts")
        return replace(alike[0], measures=_medians(alike))

    def _metric(self, measure: Measure) -> Metric:
        name, value, unit, better, is_gated = measure
        if not is_gated:  # Pydantic spends 500 bytes more on a model given five fields.
            return Metric(name=name, value=value, unit=unit, better=better)
        better = better or self.better or self._guess(name, unit)
        return Metric(name=name, value=value, unit=unit, better=better, gated=True)

    def _guess(self, name: str, unit: str) -> Better | None:
        what = f"{shorten(name, 80)!r}" + (f" in {shorten(unit, 40)}" if unit else "")
        if unit == "s" or unit.endswith("/s"):
            guess = Better.LOWER if unit == "s" else Better.HIGHER
            self.note(f"{what}: {guess} is taken to be better; set `better` to say otherwise")
            return guess
        self.note(f"{what} is shown but not judged; set `better` to lower or higher")
        return None


def _why_unmeasured(measures: list[Measure]) -> str:
    """Why a case's gated values show that its run failed, if they do."""
    gated = [one for one in measures if one.gated]
    if lost := [one for one in gated if not math.isfinite(one.value)]:
        return f"{lost[0].name} is not a finite number"
    # Scripts write 0 or -1 for a failed run. Beside a real time, 0 is only a phase that was idle.
    times = [one for one in gated if one.unit == "s"]
    if times and all(one.value <= 0 for one in times):
        return f"{times[0].name} is {times[0].value:g} s"
    return ""


def _medians(raw_results: list[RawResult]) -> tuple[Measure, ...]:
    repeats = defaultdict(list)
    for raw in raw_results:
        for measure in raw.measures:
            repeats[measure.name].append(measure)
    return tuple(
        sorted(same, key=lambda one: one.value * units.normalise(one.unit)[1])[len(same) // 2]
        for same in repeats.values()
    )


def _normalised(measure: Measure) -> Measure:
    unit, factor = units.normalise(measure.unit)
    if factor == 1 and unit == measure.unit:
        return measure
    value = _scaled(measure.value, factor)
    return Measure(measure.name, value, unit, measure.better, measure.gated)


def _scaled(value: float, factor: float) -> float:
    """Rounded so that 0.07 ms is 7e-05 s, and not 7.000000000000001e-05."""
    return value if factor == 1 else float(f"{value * factor:.15g}")
