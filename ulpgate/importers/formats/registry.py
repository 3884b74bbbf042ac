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
    google_benchmark_text,
    hyperfine,
    junit,
    lcov,
    llama_bench,
    lm_eval,
    lm_eval_table,
    migraphx_accuracy,
    migraphx_perf,
    migraphx_test,
    mlperf,
    native,
    openvino,
    optimum_benchmark,
    ort_csv,
    ort_perf_test,
    plain_table,
    pytest_benchmark,
    trtexec,
    vllm_bench,
)
from ulpgate.importers.markup import root_tag
from ulpgate.importers.raw_results import Item
from ulpgate.importers.uploaded_file import UploadedFile
from ulpgate.messages.base import shorten
from ulpgate.messages.file_names import is_log_name


@dataclass(frozen=True)
class Format:
    """One way in which a tool writes its results. A tool's JSON and its CSV share a name."""

    name: str
    detect: Callable[[UploadedFile], bool]
    read: Callable[[UploadedFile], Iterator[Item]]
    names_cases: bool = True
    """False where two files can hold different runs under one name, and only their names tell."""
    spans_files: bool = False
    """Whether its files are read in one call, as the first one's `companions`."""


# The first that fits wins. XML and JSON come first, since they can quote any log.
_STRUCTURED = (
    Format("junit", junit.detect, junit.read),
    Format("cobertura", cobertura.detect, cobertura.read),
    Format("pytest-benchmark", pytest_benchmark.detect, pytest_benchmark.read),
    Format("google-benchmark", google_benchmark.detect, google_benchmark.read),
    Format("ulpgate", native.detect, native.read),
    Format("hyperfine", hyperfine.detect_json, hyperfine.read_json),
    Format("llama-bench", llama_bench.detect_json, llama_bench.read_json, False),
    Format("vllm-bench", vllm_bench.detect_json, vllm_bench.read_json, False),
    Format("lm-eval", lm_eval.detect, lm_eval.read, spans_files=True),
    Format("optimum-benchmark", optimum_benchmark.detect, optimum_benchmark.read, False),
    Format("bencher", bencher.detect, bencher.read),
    Format("github-action-benchmark", action_benchmark.detect, action_benchmark.read),
)
_TABLES = (
    Format("ort-csv", ort_csv.detect, ort_csv.read),
    Format("hyperfine", hyperfine.detect_csv, hyperfine.read_csv),
    Format("lcov", lcov.detect, lcov.read),
)
# What a run prints, and so may also hold the reason why it died.
PRINTED = (
    Format("migraphx-test", migraphx_test.detect, migraphx_test.read),
    Format("migraphx-accuracy", migraphx_accuracy.detect, migraphx_accuracy.read, False),
    Format("migraphx-perf", migraphx_perf.detect, migraphx_perf.read, False),
    Format("trtexec", trtexec.detect, trtexec.read, False),
    Format("openvino", openvino.detect, openvino.read, False),
    Format("ort-perf-test", ort_perf_test.detect, ort_perf_test.read, False),
    Format("mlperf", mlperf.detect, mlperf.read, False),
    Format(
        "google-benchmark", google_benchmark_text.detect_console, google_benchmark_text.read_console
    ),
    Format("google-benchmark", google_benchmark_text.detect_csv, google_benchmark_text.read_csv),
    Format("llama-bench", llama_bench.detect_markdown, llama_bench.read_markdown, False),
    Format("llama-bench", llama_bench.detect_logged, llama_bench.read_logged, False),
    Format("llama-bench", llama_bench.detect_csv, llama_bench.read_csv, False),
    Format("vllm-bench", vllm_bench.detect_console, vllm_bench.read_console, False),
    Format("lm-eval", lm_eval_table.detect, lm_eval_table.read, False),
    Format("table", plain_table.detect, plain_table.read),
)
LOG = Format("log", lambda _: False, lambda _: iter(()))
"""Any other text. It has no results of its own, but explains an exit code."""
FORMATS = (*_STRUCTURED, *_TABLES, *PRINTED, LOG)
NAMES = tuple(dict.fromkeys(format.name for format in FORMATS))

_DATA_NAME = re.compile(
    r"\.(json|jsonl|ndjson|xml|trx|csv|tsv|ya?ml|toml|tap|info|lcov|np[yz]|pb|parquet|xlsx?)(\.gz)?$",
    re.IGNORECASE,
)
# Go's benchmarks, and libtest's.
_BENCHMARK_TABLE = re.compile(
    r"^Benchmark\S+\s+\d+\s+[\d.]+ ns/op|\.\.\. bench: +[\d,.]+ ns/", re.MULTILINE
)


def named(name: str) -> list[Format]:
    wanted = name.strip().lower().replace("_", "-")
    if formats := [format for format in FORMATS if format.name == wanted]:
        return formats
    raise InputError(f"unknown format {shorten(name, 40)!r}; choose from {', '.join(NAMES)}")


def detect(file: UploadedFile) -> Format:
    if format := next((format for format in _STRUCTURED if format.detect(file)), None):
        return format
    if file.json is not None or (root_tag(file) and file.text.rstrip().endswith(">")):
        return LOG
    return next((format for format in (*_TABLES, *PRINTED) if format.detect(file)), LOG)


def looks_like_data(file: UploadedFile) -> bool:
    """Whether a file of no known format seems to hold results, rather than a plain log."""
    if is_log_name(file.name):
        return False
    if _DATA_NAME.search(file.name) or _BENCHMARK_TABLE.search(file.text):
        return True
    text = file.text.strip()
    if text[:1] + text[-1:] in ("{}", "<>") or (text[:1] == "[" and text[1:].lstrip()[:1] == "{"):
        return True
    lines = text[:10_000].splitlines()[:10]
    columns = ({line.count(separator) for line in lines} for separator in ",;\t")
    return len(lines) > 1 and any(len(counts) == 1 and 0 not in counts for counts in columns)
