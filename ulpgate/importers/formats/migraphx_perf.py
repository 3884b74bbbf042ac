"""What `migraphx-driver perf` and `migraphx-driver time` print (src/program.cpp)."""

from collections.abc import Iterator

from ulpgate.importers import logs
from ulpgate.importers.logs import NUMBER, TIME
from ulpgate.importers.raw_results import Item, Measure, benchmark, cost, rate
from ulpgate.importers.uploaded_file import UploadedFile

OPENINGS = (r"Running \[ MIGraphX Version", "Reading: ")
_RATE = rf"(?-i:Rate): {NUMBER} ?(?:inferences)?/sec"


def detect(file: UploadedFile) -> bool:
    marks = (_RATE, r"Running \[ MIGraphX Version.{0,500}? (?:perf|time)\b")
    return any(logs.search(mark, file.plain) for mark in marks)


def read(file: UploadedFile) -> Iterator[Item]:
    runs = logs.runs(file.plain, *OPENINGS, "Batch size: ", _RATE)
    return logs.numbered(benchmark(model(log) or "perf", _measures(log), log) for log in runs)


def model(log: str) -> str:
    found = logs.search(r"Reading: (\S+)", log)
    return logs.model_name(found[1]) if found else ""


def _measures(log: str) -> Iterator[Measure]:
    if total := logs.search(rf"Total time: {TIME}(?P<rest>.*)", log):
        yield cost("latency", logs.value(total), total["unit"], gated=True)
        for found in logs.matches(rf"(min|max|mean|median): {TIME}", total["rest"]):
            yield cost(f"latency_{found[1].lower()}", logs.value(found), found["unit"])
    if percentiles := logs.search(r"Percentiles \(90%, 95%, 99%\): (.*)", log):
        for rank, found in zip((90, 95, 99), logs.matches(TIME, percentiles[1]), strict=False):
            yield cost(f"latency_p{rank}", logs.value(found), found["unit"])
    if throughput := logs.search(_RATE, log):
        yield rate("throughput", logs.value(throughput))
