"""The samples that lm-evaluation-harness logs, as a score for each example (lm_eval/evaluator.py).

What a sample holds for each metric, and how those are combined, is in lm_eval/api/metrics.py.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from ulpgate.importers.uploaded_file import JsonModel, UploadedFile

NO_FILTER = "none"
PERPLEXITIES = ("perplexity", "word_perplexity", "byte_perplexity")
"""Each is e to the power of a mean, so its scores are logarithms."""

_NOT_METRICS = ("doc", "target", "arguments", "resps", "filtered_resps")

Column = dict[str, float]
"""One metric's score for each example, by the example's id."""


class Sample(JsonModel, extra="allow"):
    doc_id: int
    doc_hash: str = ""
    filter: str = ""
    metrics: list[str] | None = None
    """Early versions name neither these nor the filter."""


def columns(
    file: UploadedFile, samples: Sequence[Sample], filters: Sequence[str]
) -> dict[tuple[str, str], Column]:
    """By metric and filter. A metric of the whole set, such as BLEU, has no column."""
    found: defaultdict[tuple[str, str], dict[str, tuple[float, float]]] = defaultdict(dict)
    seen: Counter[tuple[int, str]] = Counter()
    for sample in samples:
        place = seen[sample.doc_id, sample.filter]
        seen[sample.doc_id, sample.filter] += 1
        if place and sample.filter:
            raise file.fault(f"doc_id {sample.doc_id} comes twice under one filter")
        if lacking := set(sample.metrics or ()) - set(sample.model_extra or ()):
            raise file.fault(f"doc_id {sample.doc_id} lists {min(lacking)!r}, and has no such key")
        example = f"{sample.doc_id} {sample.doc_hash[:8]}".strip()
        for metric, value in _metrics(sample).items():
            if term := _term(metric, value):
                found[metric, sample.filter or _nth_filter(filters, place)][example] = term
    return {key: _weighted(terms) for key, terms in found.items()}


def mean(metric: str, column: Column) -> float:
    """The figure that the harness gives for these scores."""
    average = sum(column.values()) / len(column)
    if metric not in PERPLEXITIES:
        return average
    return math.inf if average > 700 else math.exp(average)


def _metrics(sample: Sample) -> dict[str, Any]:
    written = sample.model_extra or {}
    if sample.metrics is not None:
        return {name: written[name] for name in sample.metrics}
    others = (name for name in written if not name.endswith("_hash"))
    return {name: written[name] for name in others if name not in _NOT_METRICS}


def _nth_filter(filters: Sequence[str], place: int) -> str:
    if place < len(filters):
        return filters[place]
    return f"#{place + 1}" if place else NO_FILTER


def _term(metric: str, value: Any) -> tuple[float, float] | None:
    """What one example adds to a metric's sum, and to the count by which that is divided."""
    match metric, value:
        case "perplexity", _ if (log_likelihood := number(value)) is not None:
            return -log_likelihood, 1
        case "word_perplexity" | "byte_perplexity" | "bits_per_byte", [first, second]:
            log_likelihood, length = number(first), number(second)
            if log_likelihood is None or length is None:
                return None
            return -log_likelihood / (math.log(2) if metric == "bits_per_byte" else 1), length
        case _, list() if value and all(isinstance(each, bool) for each in value):
            return sum(value), len(value)  # One for each of IFEval's instructions.
    score = number(value)
    return None if score is None else (score, 1)


def number(value: Any) -> float | None:
    """The harness writes NumPy's float32 and bool as strings."""
    if not isinstance(value, int | float | str):
        return None
    try:
        return float({"True": 1, "False": 0}.get(str(value), str(value)))
    except ValueError:
        return None


def _weighted(terms: dict[str, tuple[float, float]]) -> Column:
    """Scores whose plain mean is the ratio of the two sums."""
    usual_count = sum(count for _, count in terms.values()) / len(terms) or math.nan
    return {example: total / usual_count for example, (total, _) in terms.items()}
