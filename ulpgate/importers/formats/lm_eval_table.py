"""The Markdown table that lm-evaluation-harness prints (`make_table` in lm_eval/utils.py)."""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile

from ulpgate.importers import logs
from ulpgate.importers.formats import lm_eval
from ulpgate.importers.formats.lm_eval_samples import NO_FILTER
from ulpgate.importers.raw_results import Item, RawResult
from ulpgate.importers.uploaded_file import UploadedFile

_COLUMNS = r" ?\| ?Version ?\|[^\n]{0,200}\bMetric ?\|[^\n]{0,100}\bValue ?\|"
_TASKS, _GROUPS = rf"\| ?Tasks?{_COLUMNS}", rf"\| ?Groups{_COLUMNS}"
_ARROWS = {"↑": True, "↓": False}


def detect(file: UploadedFile) -> bool:
    return any(logs.search(opening, file.plain) for opening in (_TASKS, _GROUPS))


def read(file: UploadedFile) -> Iterator[Item]:
    yield "with the files of `--output_path` and `--log_samples`, scores are compared by example"
    lines = logs.lines(file)
    opening = _TASKS if logs.search(_TASKS, file.plain) else _GROUPS  # The first has both.
    results: list[RawResult] = []
    for header in (line for line in lines if logs.search(opening, line)):
        rows = map(_cells, takewhile(lambda line: line.count("|") > 1, lines))
        columns = [each.strip() for each in _cells(header)]
        report = UploadedFile(file.name, _as_json(columns, rows).encode())
        results += (item for item in lm_eval.read(report) if isinstance(item, RawResult))
    yield from logs.numbered(results)


def _cells(line: str) -> list[str]:
    return line.split("|")[1:-1]


def _as_json(header: list[str], rows: Iterator[list[str]]) -> str:
    """The results file that the table was made from. A member is named with its groups."""
    results: defaultdict[str, dict[str, float]] = defaultdict(dict)
    directions: defaultdict[str, dict[str, bool | None]] = defaultdict(dict)
    members: defaultdict[str, list[str]] = defaultdict(list)
    path: list[tuple[int, str]] = []
    for cells in (cells for cells in rows if len(cells) == len(header)):
        row = dict(zip(header, map(str.strip, cells), strict=True))
        if name := cells[0].strip(" -:"):
            depth = cells[0].find("-") + 1 if cells[0].lstrip().startswith("-") else 0
            if path := [each for each in path if each[0] < depth]:
                name = f"{path[-1][1]}/{name}"
                members[path[-1][1]].append(name)
            path.append((depth, name))
        if path and (found := logs.search(rf"^{logs.NUMBER}$", row["Value"])):
            task, metric = path[-1][1], row["Metric"]
            results[task][f"{metric},{row.get('Filter') or NO_FILTER}"] = logs.value(found)
            directions[task][metric] = _ARROWS.get(cells[header.index("Metric") + 1].strip())
    tasks = {name: results[name] for name in [*members, *results]}
    return json.dumps({"results": tasks, "higher_is_better": directions, "group_subtasks": members})
