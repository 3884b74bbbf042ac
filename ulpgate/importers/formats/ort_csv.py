"""The detail and summary CSV files of ONNX Runtime's transformers benchmark."""

import re
from collections.abc import Iterator

from ulpgate.importers.raw_results import Item, Measure, RawResult, benchmark, cost, rate
from ulpgate.importers.table import Record, find_header, records
from ulpgate.importers.uploaded_file import UploadedFile

_HEADER = ("model_name", "engine")
# What tells one row from another, and how the case's name writes it. A version is not among
# them, so that an upgrade is compared with what went before.
_IDENTITY = {
    "model_name": "{}",
    "engine": "{}",
    "device": "{}",
    "providers": "{}",
    "precision": "{}",
    "optimizer": "{}",
    "io_binding": "io_{}",
    "inputs": "in{}",
    "threads": "t{}",
    "custom_layer_num": "layers{}",
}
_SHAPE_COLUMN = re.compile(r"b\d+(?:_s\d+)?")


def detect(file: UploadedFile) -> bool:
    return any(find_header(file, columns) for columns in (_HEADER, ["average_latency_ms"]))


def read(file: UploadedFile) -> Iterator[Item]:
    latest: dict[str, RawResult] = {}
    count = 0
    for record in records(file, _HEADER):
        for raw in _detail(record) if "batch_size" in record.cells else _summary(record):
            latest[raw.case] = raw
            count += 1
    yield from latest.values()
    if count > len(latest):
        yield "runs were appended to the file; only the last row of each case counts"


def _detail(record: Record) -> Iterator[RawResult]:
    if "average_latency_ms" not in record.cells:
        raise record.fault("the header has no average_latency_ms")
    batch, sequence = record.word("batch_size"), record.word("sequence_length")
    shape = f"b{batch}_s{sequence}" if sequence else f"b{batch}"
    yield benchmark(_name(record, shape), _measures(record))


def _measures(record: Record) -> Iterator[Measure]:
    mean, qps = record.number("average_latency_ms"), record.number("qps")
    if mean is not None:
        yield cost("latency_mean", _precise(mean, qps, record), "ms", gated=True)
    for rank in (90, 95, 99):
        if (tail := record.number(f"latency_{rank}_percentile")) is not None:
            yield cost(f"latency_p{rank}", tail, "ms")
    if qps is not None:
        yield rate("throughput", qps)


def _precise(mean: float, qps: float | None, record: Record) -> float:
    """Recover a short latency's digits from QPS. With two decimals, 0.10 ms moves by 10%."""
    if mean >= 1 or not qps:
        return mean
    exact = 1000 * (record.number("batch_size") or 0) / qps
    return exact if abs(exact - mean) <= 0.005 else mean


def _summary(record: Record) -> Iterator[RawResult]:
    for column in filter(_SHAPE_COLUMN.fullmatch, record.cells):
        if (mean := record.number(column)) is not None:
            yield benchmark(_name(record, column), [cost("latency_mean", mean, "ms", gated=True)])


def _name(record: Record, shape: str) -> str:
    if not record.word("model_name"):
        raise record.fault("model_name is empty")
    model, *settings = (
        form.format(word) for column, form in _IDENTITY.items() if (word := record.word(column))
    )
    return f"{model}/{'-'.join(settings).lower()}/{shape}"
