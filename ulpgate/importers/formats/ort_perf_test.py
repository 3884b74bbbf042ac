"""What onnxruntime_perf_test prints, or writes to its result file (performance_runner.cc)."""

import re
from collections.abc import Iterator

from ulpgate.importers import logs
from ulpgate.importers.logs import NUMBER, TIME
from ulpgate.importers.raw_results import Item, Measure, RawResult, benchmark, cost, rate
from ulpgate.importers.uploaded_file import UploadedFile

_OPENING = "Session creation time cost"
_MEAN = rf"Average (?:inference )?time cost(?: total)?: ?{TIME}"
_TIMES = {"load_time": _OPENING, "first_inference": "First inference time cost"}
_STATISTIC = rf"\b(min|max|p\d{{2,3}}) Latency(?::| is) ?{TIME}"
# A line of the result file: model, seconds, peak bytes, CPU usage, and the number of the run.
_SAMPLE = re.compile(
    r"^([^,\n]*+),(\d{1,9}(?:\.\d{1,20})?(?:e-\d\d)?),(\d{1,20}),-?\d{1,5},(\d{1,12})$", re.M
)


def detect(file: UploadedFile) -> bool:
    first = _SAMPLE.match(file.plain)
    is_result_file = bool(first and first[4] == "0" and "." in first[2])
    return is_result_file or any(logs.search(mark, file.plain) for mark in (_MEAN, _OPENING))


def read(file: UploadedFile) -> Iterator[Item]:
    if _SAMPLE.match(file.plain):
        return _result_file(file)
    runs = logs.runs(file.plain, _OPENING, _MEAN)
    return logs.numbered(benchmark("perf_test", _measures(log), log) for log in runs)


def _result_file(file: UploadedFile) -> Iterator[RawResult]:
    file.limit("\n", "lines")
    runs: dict[str, list[float]] = {}
    peaks = {}
    for sample in _SAMPLE.finditer(file.plain):
        model = sample[1].strip() or "perf_test"
        if sample[4] == "0" or model not in runs:  # The file is appended to; the last run counts.
            runs[model] = []
        runs[model].append(float(sample[2]))
        peaks[model] = float(sample[3])
    for model, times in runs.items():
        mean = cost("latency_mean", sum(times) / len(times), "s", gated=True)
        yield benchmark(model, [mean, cost("peak_memory", peaks[model], "B")])


def _measures(log: str) -> Iterator[Measure]:
    if mean := logs.search(_MEAN, log):
        yield cost("latency_mean", logs.value(mean), mean["unit"], gated=True)
    for statistic in logs.matches(_STATISTIC, log):
        name = statistic[1].lower().replace("p999", "p99.9")
        yield cost(f"latency_{name}", logs.value(statistic), statistic["unit"])
    for name, label in _TIMES.items():
        if found := logs.search(rf"{label}: ?{TIME}", log):
            yield cost(name, logs.value(found), found["unit"])
    if found := logs.search(rf"Number of inferences per second: ?{NUMBER}", log):
        yield rate("throughput", logs.value(found))
    if found := logs.search(rf"Peak working set size: ?{NUMBER}", log):
        yield cost("peak_memory", logs.value(found), "B")
