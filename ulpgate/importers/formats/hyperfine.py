"""hyperfine's `--export-json` and `--export-csv` (src/benchmark/benchmark_result.rs)."""

from collections.abc import Iterator

from pydantic import Field

from ulpgate.importers import logs
from ulpgate.importers.raw_results import Item, RawResult, benchmark, cost
from ulpgate.importers.table import Record, find_header, records
from ulpgate.importers.uploaded_file import JsonModel, UploadedFile
from ulpgate.messages.results import Outcome

_COLUMNS = ("command", "mean", "stddev")
_TIMES = ("median", "mean", "min", "max", "user", "system")


class Timing(JsonModel, str_strip_whitespace=True):
    """Times are in seconds."""

    command: str = Field(min_length=1)
    median: float | None = None
    mean: float | None = None
    min: float | None = None
    max: float | None = None
    user: float | None = None
    system: float | None = None
    memory_usage_byte: list[float] = Field([], fail_fast=True)
    exit_codes: list[int | None] = Field([], fail_fast=True)
    parameters: dict[str, str] = {}


class HyperfineFile(JsonModel):
    results: list[Timing] = Field(fail_fast=True)


def detect_json(file: UploadedFile) -> bool:
    match file.json:
        case {"results": [{"command": _, "mean": _}, *_]}:
            return True
    return False


def read_json(file: UploadedFile) -> Iterator[Item]:
    return logs.numbered(map(_result, file.json_as(HyperfineFile).results))


def detect_csv(file: UploadedFile) -> bool:
    return find_header(file, _COLUMNS) is not None


def read_csv(file: UploadedFile) -> Iterator[Item]:
    return logs.numbered(_result(_timing(row)) for row in records(file, _COLUMNS))


def _timing(row: Record) -> Timing:
    parameters = {
        column.removeprefix("parameter_"): row.word(column)
        for column in row.cells
        if column.startswith("parameter_")
    }
    times = {name: row.number(name) for name in _TIMES}
    timing = {"command": row.cells["command"], "parameters": parameters, **times}
    return row.file.validated(Timing, timing, row.line)


def _result(timing: Timing) -> RawResult:
    # A parameter may be used by `--prepare` alone, and then the command does not show it.
    parameters = ", ".join(f"{name}={value}" for name, value in sorted(timing.parameters.items()))
    case = f"{timing.command} ({parameters})" if parameters else timing.command
    # With `--ignore-failure`, a command that dies at once would look fast.
    if failures := [code for code in timing.exit_codes if code != 0]:
        message = "the command was killed" if failures[0] is None else ""
        return RawResult(case, Outcome.ERROR, message=message, exit_code=failures[0])

    judged = "mean" if timing.median is None else "median"
    times = timing.model_dump(include=set(_TIMES), exclude_none=True).items()
    measures = [cost(name, time, "s", gated=name == judged) for name, time in times]
    if timing.memory_usage_byte:
        measures.append(cost("peak_memory", max(timing.memory_usage_byte), "B"))
    return benchmark(case, measures)
