"""What TensorRT's trtexec prints, from version 7 on."""

from collections.abc import Iterator

from ulpgate.importers import logs
from ulpgate.importers.logs import NUMBER, TIME
from ulpgate.importers.raw_results import Item, Measure, RawResult, benchmark, cost, rate
from ulpgate.importers.uploaded_file import UploadedFile
from ulpgate.messages.results import Outcome

_SUMMARY = "=== Performance summary ==="
_MODEL = r"--(?:onnx|loadEngine|uff|deploy)=(\S+)"
# Version 7 has a heading and then a line for each statistic.
_SECTIONS = {
    "latency": r"(?:^|\] )(?:Latency: (min.*)|Host Latency ?\n((?:.*\n){4}))",
    "gpu_compute": r"(?:^|\] )(?:GPU Compute Time: (min.*)|GPU Compute ?\n((?:.*\n){4}))",
}
_STATISTIC = rf"(?:(min|max|mean|median)|percentile\(([\d.]{{1,6}})%\)) ?[=:] ?{TIME}"


def detect(file: UploadedFile) -> bool:
    marks = (r"&&&& \w+ TensorRT\.trtexec", _SUMMARY, r"\[I\] Host Latency")
    return any(logs.search(mark, file.plain) for mark in marks)


def read(file: UploadedFile) -> Iterator[Item]:
    return logs.numbered(map(_result, logs.runs(file.plain, "&&&& RUNNING", _SUMMARY)))


def _result(log: str) -> RawResult:
    model = logs.search(_MODEL, log)
    name = logs.model_name(model[1]) if model else "trtexec"
    if logs.search("&&&& FAILED", log):
        return RawResult(name, Outcome.ERROR, log=log, message="trtexec failed")
    measures = tuple(_measures(log))
    if not measures and logs.search("&&&& PASSED", log):
        return RawResult(name, Outcome.SKIPPED, message="trtexec passed, but reported no timing")
    return benchmark(name, measures, log)


def _measures(log: str) -> Iterator[Measure]:
    for section, pattern in _SECTIONS.items():
        if not (lines := logs.search(pattern, log)):
            continue
        for found in logs.matches(_STATISTIC, lines[1] or lines[2]):
            name = f"{section}_{(found[1] or 'p' + found[2]).lower()}"
            yield cost(name, logs.value(found), found["unit"], gated=name == "latency_median")
    # Version 7 prints 0 for a model with an explicit batch.
    if (throughput := logs.search(rf"Throughput: {NUMBER} qps", log)) and logs.value(throughput):
        yield rate("throughput", logs.value(throughput))
