"""What OpenVINO's benchmark_app prints, in its Python and C++ versions."""

from collections.abc import Iterator

from ulpgate.importers import logs
from ulpgate.importers.logs import NUMBER, TIME
from ulpgate.importers.raw_results import Item, Measure, benchmark, cost, rate
from ulpgate.importers.uploaded_file import UploadedFile

_THROUGHPUT = rf"Throughput: ?{NUMBER} FPS"
# Before 2022 there was one line, `Latency:`, which held the median.
_STATISTIC = rf"\b(median|average|avg|min|max|latency|(\d{{1,3}}) percentile): ?{TIME}"
_NAMES = {"average": "mean", "avg": "mean", "latency": "median"}


def detect(file: UploadedFile) -> bool:
    marks = (r"\[Step \d+/11\] (?:Parsing and validating|Loading|Dumping statistics)", _THROUGHPUT)
    return any(logs.search(mark, file.plain) for mark in marks)


def read(file: UploadedFile) -> Iterator[Item]:
    openings = (r"\[Step 1/11\]", r"Count: \d+ iterations")
    runs = logs.runs(file.plain, *openings)
    return logs.numbered(benchmark("benchmark_app", _measures(log), log) for log in runs)


def _measures(log: str) -> Iterator[Measure]:
    if not (throughput := logs.search(_THROUGHPUT, log)):
        return
    # Throughput is the one figure that every mode and every device reports.
    yield rate("throughput", logs.value(throughput), gated=True)
    opening = logs.search("Latency:", log)
    overall = log[opening.start() : throughput.start()] if opening else ""
    for found in logs.matches(_STATISTIC, overall.partition("for each data shape group")[0]):
        word = f"p{found[2]}" if found[2] else found[1].lower()
        yield cost(f"latency_{_NAMES.get(word, word)}", logs.value(found), found["unit"])
