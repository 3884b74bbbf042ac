"""Google Benchmark's JSON (src/json_reporter.cc)."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import median
from typing import Literal

from pydantic import Field

from ulpgate.importers.raw_results import Item, Measure, RawResult, benchmark, cost, rate
from ulpgate.importers.uploaded_file import JsonModel, UploadedFile
from ulpgate.messages.results import Outcome

_RATES = {"items_per_second": "/s", "bytes_per_second": "B/s"}
_BOOKKEEPING = {
    "family_index",
    "per_family_instance_index",
    "repetitions",
    "repetition_index",
    "threads",
}
# Before version 1.5, only this suffix marked an aggregate.
_OLD_AGGREGATE = re.compile(r"(.+)_(mean|median|stddev|cv|BigO|RMS)")


class GoogleRun(JsonModel, extra="allow"):
    name: str
    run_name: str = ""
    run_type: str = ""
    aggregate_name: str = ""
    iterations: str | None = None
    real_time: float | None = None
    cpu_time: float | None = None
    time_unit: Literal["ns", "us", "ms", "s"] = "ns"
    error_occurred: bool = False
    error_message: str = ""
    skipped: bool = False
    skip_message: str = ""


class GoogleFile(JsonModel):
    benchmarks: list[GoogleRun] = Field(fail_fast=True)


def detect(file: UploadedFile) -> bool:
    match file.json:
        case {"benchmarks": [] | [{"name": _, "real_time": _} | {"name": _, "cpu_time": _}, *_]}:
            return True
        case {"benchmarks": list(), "context": _} | {"benchmarks": [{"error_occurred": _}, *_]}:
            return True
    return False


def read(file: UploadedFile) -> Iterator[Item]:
    return results(file.json_as(GoogleFile).benchmarks)


def results(runs: Iterable[GoogleRun]) -> Iterator[RawResult]:
    """One result for each benchmark, from its repetitions or else from their aggregates."""
    cases: defaultdict[str, defaultdict[str, list[GoogleRun]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for run in runs:
        case, statistic = _identity(run)
        if statistic not in ("BigO", "RMS"):  # These fit a curve, and time nothing.
            cases[case][statistic].append(run)
    for case, by_statistic in cases.items():
        yield _result(case, by_statistic[""] or by_statistic["median"] or by_statistic["mean"])


def _identity(run: GoogleRun) -> tuple[str, str]:
    """The case, and which aggregate of its repetitions this is, if any."""
    is_marked = run.aggregate_name or run.run_type == "iteration"
    if not is_marked and (old := _OLD_AGGREGATE.fullmatch(run.name)):
        return old[1], old[2]
    return run.run_name or run.name.removesuffix(f"_{run.aggregate_name}"), run.aggregate_name


def _result(case: str, runs: list[GoogleRun]) -> RawResult:
    if broken := next((run for run in runs if run.error_occurred), None):
        message = broken.error_message
        return RawResult(case, Outcome.ERROR, log=message, message=message, survived=True)
    if runs and all(run.skipped for run in runs):
        return RawResult(case, Outcome.SKIPPED, message=runs[0].skip_message)
    repeats = defaultdict(list)
    for run in runs:
        for measure in () if run.skipped else _measures(run):
            repeats[measure.name].append(measure)
    return benchmark(case, map(_median, repeats.values()))


def _median(repeats: list[Measure]) -> Measure:
    first = repeats[0]
    return first._replace(value=median(same.value for same in repeats if same.unit == first.unit))


def _measures(run: GoogleRun) -> Iterator[Measure]:
    if run.real_time is not None:
        yield cost("real_time", run.real_time, run.time_unit, gated=True)
    if run.cpu_time is not None:
        yield cost("cpu_time", run.cpu_time, run.time_unit)
    for name, value in (run.model_extra or {}).items():
        if name in _BOOKKEEPING or type(value) not in (int, float):
            continue
        number = float(str(value))  # An integer beyond a float's range becomes infinity.
        yield rate(name, number, _RATES[name]) if name in _RATES else Measure(name, number)
