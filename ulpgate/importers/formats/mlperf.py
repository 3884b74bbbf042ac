"""MLPerf Inference's mlperf_log_summary.txt (loadgen/results.cc)."""

import re
from collections.abc import Iterator

from ulpgate.importers import logs
from ulpgate.importers.logs import NUMBER
from ulpgate.importers.raw_results import Item, Measure, RawResult, benchmark, cost, rate
from ulpgate.importers.uploaded_file import UploadedFile
from ulpgate.messages.results import Outcome

_TITLE = "MLPerf Results Summary"
_CLOSING = r"(?:No errors|\d{1,9} errors?) encountered(?: during test|\. See detailed log)"
_RATES = {
    "throughput": "(?:Completed |Scheduled |)samples per second",
    "token_throughput": r"(?:Completed |)tokens per second(?: \(inferred\))?",
    "queries_per_second": "QPS w/o loadgen overhead",
}
_LATENCIES = {
    "latency": "latency",
    "first_token": "first token latency",
    "output_token": "time (?:to|per) output token",
}
_HEADLINE = rf"\b(?P<rank>[\d.]{{1,6}})th percentile latency \(ns\) ?: ?{NUMBER}"
_UNMET = r"\b(\w{1,20} \w{1,20}) satisfied ?: ?NO\b"
_STATISTIC = r"(?:(?P<word>min|max|mean)|(?P<rank>\d\d\.\d\d) percentile)"


def detect(file: UploadedFile) -> bool:
    return any(logs.search(mark, file.plain) for mark in (_TITLE, _CLOSING))


def read(file: UploadedFile) -> Iterator[Item]:
    return logs.numbered(map(_result, logs.runs(file.plain, _TITLE)))


def _result(log: str) -> RawResult:
    scenario = logs.search(r"Scenario ?: ?(\w.*)", log)
    name = "".join(scenario[1].split()) if scenario else "mlperf"
    validity = logs.search(r"Result is ?: ?(\w+)", log)
    errors = logs.search(r"\b\d{1,9} errors? encountered", log)
    if not scenario and not errors and logs.search(_CLOSING, log):
        return RawResult(
            name, Outcome.SKIPPED, message="an accuracy run, whose summary has no figures"
        )
    if not validity:
        message = errors[0] if errors else "the summary does not say that the result is valid"
        return RawResult(name, Outcome.ERROR, message=message, output=log)

    measures = tuple(_measures(log, name))
    if validity[1].upper() == "VALID":
        return benchmark(name, measures, log)
    unmet = [found[1] for found in logs.matches(_UNMET, log)]
    message = f"the result is {validity[1]}; not satisfied: {', '.join(unmet) or 'see the log'}"
    shown = tuple(measure._replace(gated=False) for measure in measures)
    return RawResult(name, Outcome.FAILED, shown, message=message, output=log)


def _measures(log: str, scenario: str) -> Iterator[Measure]:
    """The scenario's own score is the one judged: a tail latency for streams, else the rate."""
    is_stream = "stream" in scenario.lower()
    headline = (logs.search(_HEADLINE, log) or _per_query_tail(log)) if is_stream else None
    if headline:
        yield cost(f"latency_{_statistic(headline)}", logs.value(headline), "ns", gated=True)
    for name, label in _RATES.items():
        if found := logs.search(rf"{label} ?: ?{NUMBER}", log):
            yield rate(name, logs.value(found), gated=name == "throughput" and not headline)
    for name, label in _LATENCIES.items():
        for found in logs.matches(rf"{_STATISTIC} {label} \(ns\) ?: ?{NUMBER}", log):
            yield cost(f"{name}_{_statistic(found)}", logs.value(found), "ns")


def _per_query_tail(log: str) -> re.Match[str] | None:
    """What MultiStream was held to while LoadGen printed no headline latency for it."""
    per_query = log.partition("Per-query latency:")[2]
    return logs.search(rf"(?P<rank>99\.00) percentile latency \(ns\) ?: ?{NUMBER}", per_query)


def _statistic(found: re.Match[str]) -> str:
    rank = found["rank"]
    return "p" + re.sub(r"\.0*$|(?<=\.\d)0$", "", rank) if rank else found["word"].lower()
