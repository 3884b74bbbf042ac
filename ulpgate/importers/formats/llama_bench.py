"""llama.cpp's `llama-bench`: JSON, JSON Lines, CSV and Markdown (tools/llama-bench)."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic import Field

from ulpgate.importers import logs
from ulpgate.importers.raw_results import Item, benchmark, rate
from ulpgate.importers.table import Record, find_header, records
from ulpgate.importers.uploaded_file import JsonModel, UploadedFile

_COLUMNS = ("model_type", "n_prompt", "n_gen", "avg_ts")
_LINE_START = '{"build_commit": '
_MARKDOWN_HEADER = r"\| ?model ?\|[^\n]{0,1000}\| ?test ?\| ?t/s ?\|"
# What can tell two rows of one model apart, and the heading that its Markdown table gives it.
_SETTINGS = {
    "model_filename": "file",
    "backends": "backend",
    "n_gpu_layers": "ngl",
    "n_threads": "threads",
    "split_mode": "sm",
    "no_kv_offload": "nkvo",
    "flash_attn": "fa",
    "devices": "dev",
    "tensor_split": "ts",
    "tensor_buft_overrides": "ot",
    "use_mmap": "mmap",
    "use_direct_io": "dio",
    "load_mode": "lm",
    "embeddings": "embd",
    "no_op_offload": "nopo",
    "no_host": "noh",
    "fit_target": "fitt",
    "fit_min_ctx": "fitc",
    **{name: name for name in ("n_batch", "n_ubatch", "type_k", "type_v", "n_cpu_moe")},
    **{name: name for name in ("main_gpu", "cpu_mask", "cpu_strict", "poll", "lazy_mode")},
}


class LlamaTest(JsonModel, extra="allow", str_strip_whitespace=True):
    model_type: str = Field(min_length=1)
    n_prompt: int
    n_gen: int
    n_depth: int = 0
    avg_ts: float
    build_commit: str = ""


@dataclass(frozen=True)
class _Row:
    model: str
    test: str
    settings: dict[str, str]
    tokens_per_second: float
    build: str = ""

    def case(self, settings: Sequence[str]) -> str:
        shown = ",".join(f"{key}={self.settings[key]}" for key in settings if key in self.settings)
        return "/".join(filter(None, (self.model, shown, self.test)))


def detect_json(file: UploadedFile) -> bool:
    return {"model_type", "avg_ts"} <= file.first_object.keys()


def read_json(file: UploadedFile) -> Iterator[Item]:
    return _results([_row(test) for test in file.objects_as(LlamaTest)])


def detect_logged(file: UploadedFile) -> bool:
    """JSON Lines among what the backends print as they start."""
    return _LINE_START in file.text and '"avg_ts"' in file.text


def read_logged(file: UploadedFile) -> Iterator[Item]:
    kept = (line if line.startswith(_LINE_START) else "" for line in logs.lines(file))
    return read_json(UploadedFile(file.name, "\n".join(kept).encode()))


def detect_csv(file: UploadedFile) -> bool:
    return find_header(file, _COLUMNS) is not None


def read_csv(file: UploadedFile) -> Iterator[Item]:
    return _results([_row(_csv_test(record)) for record in records(file, _COLUMNS)])


def _csv_test(record: Record) -> LlamaTest:
    words = {column: record.word(column) for column in (*_SETTINGS, "model_type", "build_commit")}
    figures = {column: record.number(column) for column in ("n_prompt", "n_gen", "avg_ts")}
    depth = {"n_depth": record.number("n_depth") or 0}
    return record.file.validated(LlamaTest, words | figures | depth, record.line)


def _row(test: LlamaTest) -> _Row:
    sizes = {"pp": test.n_prompt, "tg": test.n_gen}
    name = "+".join(f"{phase}{tokens}" for phase, tokens in sizes.items() if tokens)
    name += f" @ d{test.n_depth}" if test.n_depth else ""
    written = test.model_extra or {}
    settings = {
        heading: str(int(value) if isinstance(value, bool) else value).strip().lower()
        for key, heading in _SETTINGS.items()
        if (value := written.get(key)) is not None
    }
    settings["file"] = logs.model_name(settings.get("file", ""))
    model = test.model_type.replace("\N{NO-BREAK SPACE}", " ")
    return _Row(model, name, settings, test.avg_ts, test.build_commit)


def detect_markdown(file: UploadedFile) -> bool:
    return logs.search(_MARKDOWN_HEADER, file.plain) is not None


def read_markdown(file: UploadedFile) -> Iterator[Item]:
    rows, header = [], []
    for line in logs.lines(file):
        cells = [cell.strip() for cell in line.strip().split("|")[1:-1]]
        if cells[:1] == ["model"] and {"test", "t/s"} <= set(cells):
            header = cells
        elif header and len(cells) == len(header):
            row = dict(zip(header, cells, strict=True))
            if speed := logs.search(rf"^{logs.NUMBER}", row["t/s"]):
                settings = {key: row[key].lower() for key in _SETTINGS.values() if key in row}
                test = re.sub(r"(?<=pp|tg) ", "", row["test"])  # It was once `pp 512`.
                rows.append(_Row(row["model"], test, settings, logs.value(speed)))
    return _results(rows)


def _results(rows: Sequence[_Row]) -> Iterator[Item]:
    by_model = defaultdict(list)
    for row in rows:
        if row.build == rows[-1].build:
            by_model[row.model].append(row)
    if any(row.build != rows[-1].build for row in rows):
        yield "runs of several builds were appended to the file; only the last build counts"
    for tests in by_model.values():
        shown = _telling_settings(tests)
        yield from logs.numbered(
            benchmark(row.case(shown), [rate("throughput", row.tokens_per_second, gated=True)])
            for row in tests
        )


def _telling_settings(rows: Sequence[_Row]) -> list[str]:
    """Only those that tell the rows apart. The defaults of the others change between builds."""
    needed = list(_SETTINGS.values())
    distinct = len({row.case(needed) for row in rows})
    for setting in _SETTINGS.values():
        others = [each for each in needed if each != setting]
        if len({row.case(others) for row in rows}) == distinct:
            needed = others
    return needed
