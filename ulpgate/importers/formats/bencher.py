"""Bencher Metric Format: benchmarks, their measures, and a value for each."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from ulpgate.importers.raw_results import Item, Measure, RawResult
from ulpgate.importers.uploaded_file import JsonModel, UploadedFile
from ulpgate.messages.results import Better, Outcome

# The file has no units. These are those of Bencher's built-in measures (measure/built_in.rs).
_BUILT_IN = {
    "latency": ("ns", Better.LOWER),
    "cpu-time": ("ns", Better.LOWER),
    "build-time": ("s", Better.LOWER),
    "throughput": ("/s", Better.HIGHER),
    "bytes-throughput": ("B/s", Better.HIGHER),
    **dict.fromkeys(
        ("file-size", "allocated", "total-bytes", "maximum-bytes"), ("B", Better.LOWER)
    ),
    **dict.fromkeys(
        ("instructions", "cycles", "estimated-cycles", "allocations"), ("", Better.LOWER)
    ),
}


class Value(JsonModel):
    value: float


Measures = Annotated[dict[str, Value], Field(fail_fast=True)]


def detect(file: UploadedFile) -> bool:
    benchmarks = file.json.values() if isinstance(file.json, dict) else ()
    if not all(isinstance(measures, dict) for measures in benchmarks):
        return False
    entries = [entry for measures in benchmarks for entry in measures.values()]
    return bool(entries) and all(isinstance(each, dict) and "value" in each for each in entries)


def read(file: UploadedFile) -> Iterator[Item]:
    for case, values in file.json_as(dict[str, Measures]).items():
        if measures := tuple(_measure(name, entry.value) for name, entry in values.items()):
            yield RawResult(case, Outcome.PASSED, measures)
        else:
            yield RawResult(case, Outcome.ERROR, message="the benchmark has no measures")


def _measure(name: str, value: float) -> Measure:
    unit, better = _BUILT_IN.get(name.lower().replace(" ", "-"), ("", None))
    return Measure(name, value, unit, better, gated=True)
