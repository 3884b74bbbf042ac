"""The JSON of `vllm bench serve`, `latency` and `throughput`, and the summary that `serve` prints.

They are written by serve.py, latency.py and throughput.py in vllm/benchmarks.
"""

import math
import re
from collections.abc import Iterator
from typing import Any

from pydantic import Field, model_validator

from ulpgate.importers import logs
from ulpgate.importers.logs import NUMBER
from ulpgate.importers.raw_results import Item, Measure, RawResult, benchmark, cost, rate
from ulpgate.importers.uploaded_file import JsonModel, UploadedFile
from ulpgate.messages.results import Outcome

_KEYS_OF_A_RUN = (
    {"output_throughput"},
    {"request_throughput", "completed"},
    {"avg_latency", "latencies"},
    {"elapsed_time", "requests_per_second", "tokens_per_second"},
)
_LATENCY_KEY = re.compile(r"(mean|median|p[\d.]{1,8})_(ttft|tpot|itl|e2el)_ms")
_TITLE = "= Serving Benchmark Result ="
_CLOSING = "=" * 50
_PRINTED_AS = {
    "completed": "Successful requests",
    "failed": "Failed requests",
    "max_concurrency": "Max(?:imum)? request concurrency",
    "request_rate": r"(?:Request rate configured \(RPS\)|Traffic request rate)",
    "request_throughput": r"Request throughput \(req/s\)",
    "output_throughput": r"(?<!Peak\s)Output token throughput \(tok/s\)",
    "total_token_throughput": r"Total token throughput \(tok/s\)",
}
_PRINTED_LATENCY = rf"\b(Mean|Median|P[\d.]{{1,8}}) (TTFT|TPOT|ITL|E2EL) \(ms\): ?{NUMBER}"


class VllmRun(JsonModel, str_strip_whitespace=True):
    model_id: str | None = None
    # serve
    label: str | None = None
    request_rate: float | None = None
    max_concurrency: float | None = None
    num_prompts: int = 0
    completed: int | None = None
    failed: int | None = None
    errors: list[str | None] = Field([], fail_fast=True)
    output_throughput: float | None = None
    request_throughput: float | None = None
    total_token_throughput: float | None = None
    times_ms: dict[str, float | None] = {}
    """Each figure whose key is like `median_ttft_ms`."""
    # latency, in seconds
    avg_latency: float | None = None
    percentiles: dict[str, float] = {}
    # throughput
    tokens_per_second: float | None = None
    requests_per_second: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _gather_times(cls, run: Any) -> Any:
        if not isinstance(run, dict):
            return run
        return run | {"times_ms": {key: run[key] for key in run if _LATENCY_KEY.fullmatch(key)}}


def detect_json(file: UploadedFile) -> bool:
    return any(keys <= file.first_object.keys() for keys in _KEYS_OF_A_RUN)


def read_json(file: UploadedFile) -> Iterator[Item]:
    return logs.numbered(map(_result, file.objects_as(VllmRun)))


def detect_console(file: UploadedFile) -> bool:
    return logs.search(_TITLE, file.plain) is not None


def read_console(file: UploadedFile) -> Iterator[Item]:
    # Older versions print the load above the title, so a run starts where the last one ended.
    parts = (part for part in file.plain.split(_CLOSING) if logs.search(_TITLE, part))
    summaries = (summary for part in parts for summary in logs.runs(part, _TITLE))
    return logs.numbered(_result(_printed_run(file, summary)) for summary in summaries)


def _printed_run(file: UploadedFile, summary: str) -> VllmRun:
    figures = {
        key: logs.value(found)
        for key, label in _PRINTED_AS.items()
        if (found := logs.search(rf"{label}: ?{NUMBER}", summary))
    }
    for found in logs.matches(_PRINTED_LATENCY, summary):
        figures[f"{found[1]}_{found[2]}_ms".lower()] = logs.value(found)
    return file.validated(VllmRun, figures)


def _result(run: VllmRun) -> RawResult:
    model = f"{run.model_id}/" if run.model_id else ""
    if run.avg_latency is not None:
        tails = (cost(f"latency_p{rank}", time, "s") for rank, time in run.percentiles.items())
        mean = cost("latency_mean", run.avg_latency, "s", gated=True)
        return benchmark(f"{model}latency", [mean, *tails])
    if run.tokens_per_second is not None:
        rates = _rates(run, "tokens_per_second", "requests_per_second")
        return benchmark(f"{model}throughput", rates)
    return _served(model + _load(run), run)


def _load(run: VllmRun) -> str:
    limits = {"rate": run.request_rate, "concurrency": run.max_concurrency}
    named = (f"{name}={limit:g}" for name, limit in limits.items() if limit and limit < math.inf)
    return "/".join(filter(None, ("serve", run.label, ",".join(named))))


def _served(case: str, run: VllmRun) -> RawResult:
    # The command exits with 0 when requests fail, and its figures leave those requests out.
    failed = run.failed
    if failed is None and run.completed is not None:
        failed = run.num_prompts - run.completed
    if failed and failed > 0:
        total = failed + (run.completed or 0)
        log = "\n".join(dict.fromkeys(filter(None, run.errors)))
        return RawResult(
            case, Outcome.ERROR, log=log, message=f"{failed} of {total} requests failed"
        )
    rates = _rates(run, "output_throughput", "request_throughput", "total_token_throughput")
    return benchmark(case, [*rates, *_latencies(run)] if rates else [])


def _rates(run: VllmRun, *keys: str) -> list[Measure]:
    """The first that the run has is judged."""
    present = [key for key in keys if getattr(run, key) is not None]
    return [rate(key, getattr(run, key), gated=key == present[0]) for key in present]


def _latencies(run: VllmRun) -> Iterator[Measure]:
    """At a fixed request rate a slower server keeps its throughput, so latencies are judged too."""
    times = {key.removesuffix("_ms"): time for key, time in run.times_ms.items() if time}
    for key, time in times.items():
        statistic, name = key.split("_")
        typical = "median" if f"median_{name}" in times else "mean"
        is_judged = statistic == typical and name != "itl"  # tpot covers the same tokens.
        yield cost(f"{name}_{statistic}", time, "ms", gated=is_judged)
