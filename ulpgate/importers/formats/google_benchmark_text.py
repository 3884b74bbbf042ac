"""Google Benchmark's CSV and console output (src/csv_reporter.cc, src/console_reporter.cc).

Both become the runs that its JSON would hold, so a case is the same in all three.
"""

import re
from collections.abc import Iterator, Sequence

from ulpgate.importers import logs
from ulpgate.importers.formats.google_benchmark import GoogleRun, results
from ulpgate.importers.raw_results import Item
from ulpgate.importers.table import Record, find_header, records
from ulpgate.importers.uploaded_file import UploadedFile

_COLUMNS = ("name", "real_time", "cpu_time", "time_unit")
_NOT_COUNTERS = (*_COLUMNS, "iterations", "label", "error_occurred", "error_message", "")
_TIME_UNITS = ("ns", "us", "ms", "s")
_CURVE_FITS = ("_BigO", "_RMS")

_HEADER = r"\bBenchmark Time CPU Iterations\b"
_TIME = r"\d{1,20}(?:\.\d{1,20})?(?:e\+\d\d)?"
_ROW = re.compile(
    r"(?P<name>\S.{0,2000}?) ++(?:"
    rf"(?P<real>{_TIME}) (?P<unit>[num]?s) ++(?P<cpu>{_TIME}) (?P=unit) ++(?P<count>\d{{1,19}})\b"
    r"|(?P<ending>ERROR OCCURRED|SKIPPED): '(?P<message>.*?)'?$)"
)
_RATE = re.compile(rf"\b((?:items|bytes)_per_second)=({_TIME})([kKMGTP]?)(i?)/s")
_THREE_DIGITS = 0.1
"""The console prints three decimals at most, so a smaller time has fewer than three digits."""


def detect_csv(file: UploadedFile) -> bool:
    return find_header(file, _COLUMNS) is not None


def read_csv(file: UploadedFile) -> Iterator[Item]:
    # A row with an error or a skip ends before the columns of the user's counters.
    rows = records(file, _COLUMNS, may_end_at="error_message")
    runs = [_csv_run(row) for row in rows if not row.cells["name"].endswith(_CURVE_FITS)]
    return results(_with_aggregates_marked(runs))


def _csv_run(row: Record) -> GoogleRun:
    name, unit = row.cells["name"], row.cells["time_unit"].lower()
    if row.number("real_time") is None:
        message = row.cells.get("error_message") or "the run reported no timing"
        return _untimed(name, message, row.word("error_occurred").lower() in ("false", "0"))
    run = GoogleRun(name=name, iterations=row.word("iterations"))
    if not unit and name.endswith("_cv"):  # A percentage.
        return run
    if unit not in _TIME_UNITS:
        raise row.fault(f"time_unit must be one of {', '.join(_TIME_UNITS)}")
    times = {column: row.number(column) for column in ("real_time", "cpu_time")}
    counters = row.numbers(column for column in row.cells if column not in _NOT_COUNTERS)
    return run.model_copy(update={**counters, **times, "time_unit": unit})


def detect_console(file: UploadedFile) -> bool:
    return logs.search(_HEADER, file.plain) is not None


def read_console(file: UploadedFile) -> Iterator[Item]:
    runs = [_console_run(row) for line in logs.lines(file) if (row := _ROW.match(line))]
    runs = _with_aggregates_marked(runs)
    times = [run.real_time for run in runs if run.real_time and not run.aggregate_name]
    if any(time < _THREE_DIGITS for time in times):
        yield "some times have fewer than three digits; --benchmark_out keeps them all"
    yield from results(runs)


def _console_run(row: re.Match[str]) -> GoogleRun:
    name = row["name"]
    if row["ending"]:
        return _untimed(name, row["message"], is_skip=row["ending"] == "SKIPPED")
    run = GoogleRun(
        name=name,
        real_time=row["real"],
        cpu_time=row["cpu"],
        time_unit=row["unit"],
        iterations=row["count"],
    )
    if run.real_time == 0:
        too_short = f"the time rounds to 0 {row['unit']}; use --benchmark_out or a smaller unit"
        return run.model_copy(update={"skipped": True, "skip_message": too_short})
    rates = {
        counter: float(value) * (1024 if is_binary else 1000) ** _power(prefix)
        for counter, value, prefix, is_binary in _RATE.findall(row.string)
    }
    return run.model_copy(update=rates)


def _power(prefix: str) -> int:
    return "KMGTP".index(prefix.upper()) + 1 if prefix else 0


def _untimed(name: str, message: str, is_skip: bool) -> GoogleRun:
    if is_skip:
        return GoogleRun(name=name, skipped=True, skip_message=message)
    return GoogleRun(name=name, error_occurred=True, error_message=message)


def _with_aggregates_marked(runs: Sequence[GoogleRun]) -> list[GoogleRun]:
    """Tell a statistic of repetitions from a benchmark that is called, say, `reduce_mean`.

    Statistics always include a mean and a standard deviation, and share one iteration count.
    """
    counts = {run.name: run.iterations for run in runs}

    def marked(run: GoogleRun) -> GoogleRun:
        case, _, statistic = run.name.rpartition("_")
        siblings = {counts.get(f"{case}_{name}") for name in ("mean", "stddev")}
        if run.iterations and siblings == {run.iterations}:
            return run.model_copy(update={"run_name": case, "aggregate_name": statistic})
        return run.model_copy(update={"run_type": "iteration"})

    return list(map(marked, runs))
