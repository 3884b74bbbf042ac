"""The table of formats, and which of them a file is in."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ulpgate.errors import InputError
from ulpgate.importers.formats import (
    action_benchmark,
    bencher,
    cobertura,
    google_benchmark,
    junit,
    lcov,
    migraphx_accuracy,
    migraphx_perf,
    migraphx_test,
    mlperf,
    native,
    openvino,
    ort_csv,
    ort_perf_test,
    pytest_benchmark,
    trtexec,
)
from ulpgate.importers.markup import root_tag
from ulpgate.importers.raw_results import Item
from ulpgate.importers.uploaded_file import UploadedFile
from ulpgate.messages.base import shorten


@dataclass(frozen=True)
class Format:
    name: str
    detect: Callable[[UploadedFile], bool]
    read: Callable[[UploadedFile], Iterator[Item]]
    names_cases: bool = True
    """False for the log of a single run, which only its file's name tells from another."""


# The first that fits wins. XML and JSON come first, since they can quote any log.
_STRUCTURED = (
    Format("junit", junit.detect, junit.read),
    Format("cobertura", cobertura.detect, cobertura.read),
    Format("pytest-benchmark", pytest_benchmark.detect, pytest_benchmark.read),
    Format("google-benchmark", google_benchmark.detect, google_benchmark.read),
    Format("ulpgate", native.detect, native.read),
    Format("bencher", bencher.detect, bencher.read),
    Format("github-action-benchmark", action_benchmark.detect, action_benchmark.read),
)
_TABLES = (
    Format("ort-csv", ort_csv.detect, ort_csv.read),
    Format("lcov", lcov.detect, lcov.read),
)
PRINTED = (
    Format("migraphx-test", migraphx_test.detect, migraphx_test.read),
    Format("migraphx-accuracy", migraphx_accuracy.detect, migraphx_accuracy.read, False),
    Format("migraphx-perf", migraphx_perf.detect, migraphx_perf.read, False),
    Format("trtexec", trtexec.detect, trtexec.read, False),
    Format("openvino", openvino.detect, openvino.read, False),
    Format("ort-perf-test", ort_perf_test.detect, ort_perf_test.read, False),
    Format("mlperf", mlperf.detect, mlperf.read, False),
)
LOG = Format("log", lambda _: False, lambda _: iter(()))
"""Any other text. It has no results of its own, but explains an exit code."""
FORMATS = {format.name: format for format in (*_STRUCTURED, *_TABLES, *PRINTED, LOG)}

_DATA_NAME = re.compile(
    r"\.(json|jsonl|ndjson|xml|trx|csv|tsv|ya?ml|toml|tap|info|lcov|np[yz]|pb|parquet|xlsx?)(\.gz)?$",
    re.IGNORECASE,
)
# Google Benchmark's console output, Go's, and libtest's.
_BENCHMARK_TABLE = re.compile(
    r"^Benchmark +Time +CPU +Iterations|^Benchmark\S+\s+\d+\s+[\d.]+ ns/op"
    r"|\.\.\. bench: +[\d,.]+ ns/",
    re.MULTILINE,
)


def named(name: str) -> Format:
    if format := FORMATS.get(name.strip().lower().replace("_", "-")):
        return format
    raise InputError(f"unknown format {shorten(name, 40)!r}; choose from {', '.join(FORMATS)}")


def detect(file: UploadedFile) -> Format:
    if format := next((format for format in _STRUCTURED if format.detect(file)), None):
        return format
    if file.json is not None or (root_tag(file) and file.text.rstrip().endswith(">")):
        return LOG
    return next((format for format in (*_TABLES, *PRINTED) if format.detect(file)), LOG)


def looks_like_data(file: UploadedFile) -> bool:
    """Whether a file of no known format seems to hold results, rather than a plain log."""
    if file.name.removesuffix(".gz").endswith(".log"):
        return False
    if _DATA_NAME.search(file.name) or _BENCHMARK_TABLE.search(file.text):
        return True
    text = file.text.strip()
    if text[:1] + text[-1:] in ("{}", "<>") or (text[:1] == "[" and text[1:].lstrip()[:1] == "{"):
        return True
    lines = text[:10_000].splitlines()[:10]
    columns = ({line.count(separator) for line in lines} for separator in ",;\t")
    return len(lines) > 1 and any(len(counts) == 1 and 0 not in counts for counts in columns)
