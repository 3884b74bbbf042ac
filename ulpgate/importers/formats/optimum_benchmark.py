"""optimum-benchmark's benchmark_report.json, or benchmark.json (benchmark/report.py)."""

from collections.abc import Iterator
from typing import Any

from ulpgate.importers.raw_results import Item, Measure, benchmark, cost, rate
from ulpgate.importers.uploaded_file import JsonModel, UploadedFile


class Latency(JsonModel):
    unit: str
    mean: float
    p50: float | None = None
    p90: float | None = None
    p99: float | None = None


class Throughput(JsonModel):
    unit: str
    value: float


class Memory(JsonModel):
    unit: str
    max_ram: float | None = None
    max_process_vram: float | None = None
    max_allocated: float | None = None


class Stage(JsonModel):
    """One part of the work, such as `load`, `forward` or `decode`."""

    latency: Latency | None = None
    throughput: Throughput | None = None
    memory: Memory | None = None


def detect(file: UploadedFile) -> bool:
    return any(map(_is_stage, _report(file).values()))


def _is_stage(entry: Any) -> bool:
    match entry:
        case {"latency": {"unit": _, "mean": _}} | {"memory": {"unit": _, "max_ram": _}}:
            return True
    return False


def _report(file: UploadedFile) -> dict[str, Any]:
    match file.json:
        case {"config": _, "report": dict() as report} | (dict() as report):
            return report
    return {}


def read(file: UploadedFile) -> Iterator[Item]:
    for name, stage in file.validated(dict[str, Stage], _report(file)).items():
        if stage.latency or stage.memory:
            yield benchmark(name, _measures(stage))


def _measures(stage: Stage) -> Iterator[Measure]:
    if latency := stage.latency:
        judged = "mean" if latency.p50 is None else "p50"
        for name, time in latency.model_dump(exclude={"unit"}, exclude_none=True).items():
            yield cost(f"latency_{name}", time, latency.unit, gated=name == judged)
    if stage.throughput:
        yield rate("throughput", stage.throughput.value, stage.throughput.unit)
    if memory := stage.memory:
        for name, size in memory.model_dump(exclude={"unit"}, exclude_none=True).items():
            yield cost(name, size, memory.unit, gated=name == "max_ram" and not latency)
