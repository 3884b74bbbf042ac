"""Findings for gated metrics that were not measured side by side with base.

What a metric means, which way is better and whether it is gated, comes from base and its branch.
Head supplies only the values.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ulpgate import wording
from ulpgate.config.sections import ReportedSuite, TimedSuite
from ulpgate.judge import advice, quality
from ulpgate.judge.attempts import Attempts, base_attempt, passes
from ulpgate.judge.baseline import Baseline, Comparability, MetricHistory, MetricKey
from ulpgate.judge.suite import SuiteResults
from ulpgate.messages.results import Better, CaseResult, Metric
from ulpgate.messages.verdict import Delta, Finding, Kind, State
from ulpgate.stats import history
from ulpgate.stats.history import Judgement, Series

_KINDS = {
    history.SeriesState.SLOWER: Kind.SLOWER,
    history.SeriesState.SUSPECT: Kind.SUSPECT,
    history.SeriesState.FASTER: Kind.FASTER,
}
_TIMING_UNIT = re.compile(r"(^|/)([pnuµμm]?s(ecs?)?|(cpu[ -])?cycles?|ticks?)($|/)|ops$", re.I)
_TIMING_WORD = re.compile(
    r"t|(run|wall|cpu|real|build|compile|load)?time|latency|duration|elapsed|throughput|speed(up)?"
    r"|cycles|[mnu]?s|sec(ond)?s?|[fqrt]ps|ttft|p\d\d"
)
_QUALITY_WORD = re.compile(r"acc(uracy)?|f1|top\d*|errors?|score|loss|size|count|bytes|memory")


@lru_cache(maxsize=1024)
def is_timing(metric: str, unit: str) -> bool:
    """Whether a metric is a time or a rate, and so is noisy. Its unit says, or else its name."""
    if unit in ("B", "%") or _TIMING_UNIT.search(unit):
        return unit not in ("B", "%")
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z0-9]+", metric)]
    return any(map(_TIMING_WORD.fullmatch, words)) and not any(map(_QUALITY_WORD.fullmatch, words))


def of_metrics(suite: SuiteResults, settings: ReportedSuite) -> Iterator[Finding]:
    known = _histories(suite.base)
    measured: dict[MetricKey, list[float]] = {}
    for name, attempts in suite.head.items() if known else ():
        for metric in _unpaired(attempts, suite.base.attempts.get(name, ())):
            if (key := (name, metric.name, metric.unit)) in known:
                measured.setdefault(key, []).append(metric.value)
    series = {k: Series(known[k].values, values, known[k].better) for k, values in measured.items()}
    timings = {key: each for key, each in series.items() if is_timing(*key[1:])}
    others = {key: each for key, each in series.items() if key not in timings}

    for key, judgement in _judge_timings(timings, settings):
        if kind := _KINDS.get(judgement.state):
            must_wait = kind is Kind.SUSPECT and _waits(suite, settings, judgement)
            yield _finding(suite, key, kind, judgement, must_wait)
        if kind in (Kind.SLOWER, Kind.SUSPECT):
            del timings[key]
    yield from _excused_by_a_spike(suite, timings, settings)
    yield from _of_non_timings(suite, others, settings.threshold or settings.min_effect)


def of_own_metrics(suite: SuiteResults, settings: TimedSuite) -> Iterator[Finding]:
    """An adapter's counts and sizes. Its timings have been paired, as ours are."""
    known, series = _gated(suite.base.attempts), {}
    for key, before in known.items():
        reported = (each for head in passes(suite.head.get(key[0], ())) for each in head.metrics)
        values = [each.value for each in reported if (each.name, each.unit) == key[1:]]
        if values and not is_timing(*key[1:]):
            series[key] = Series(before.values, values, before.better)
    yield from _of_non_timings(suite, series, settings.min_effect)


def _unpaired(head: Sequence[CaseResult], base: Sequence[CaseResult]) -> Iterator[Metric]:
    """Leave out what was timed beside base, or is compared with it example by example."""
    for result in passes(head):
        if not result.evidence:
            yield from result.metrics
        elif not result.evidence.samples:
            paired = quality.paired_metrics(result, base_attempt(base))
            yield from (metric for metric in result.metrics if metric.name not in paired)


def _histories(base: Baseline) -> dict[MetricKey, MetricHistory]:
    """The branch's history of each gated metric, or else base's one value."""
    found = _gated(base.attempts)
    for key, recorded in base.record.metrics.items():
        # The branch's last value is not base's own if that was measured by another recipe.
        own = found[key].values if key in found else ()
        is_complete = not len(own) or list(recorded.values[-1:]) == list(own)
        values = recorded.values if is_complete else [*recorded.values, *own]
        found[key] = MetricHistory(recorded.better, values)
    if not base.is_stand_in:
        return found
    later = _gated(base.successor)
    return {key: _ending_at_its_best(each, later.get(key)) for key, each in found.items()}


def _gated(attempts: Attempts) -> dict[MetricKey, MetricHistory]:
    return {
        (name, metric.name, metric.unit): MetricHistory(metric.better, [metric.value])
        for name, results in attempts.items()
        for result in passes(results)
        for metric in result.metrics
        if metric.gated and metric.better
    }


def _ending_at_its_best(metric: MetricHistory, later: MetricHistory | None) -> MetricHistory:
    """End a stand-in's history with its best recent value, which head is then compared with.

    The real base may have fixed a loss that the stand-in has. Only if the branch's later results
    have that loss too is it allowed for.
    """
    near = [*metric.values[-1:], *later.values] if later else metric.values[-history.MIN_HISTORY :]
    pick = np.fmin if metric.better is Better.LOWER else np.fmax
    best = pick.reduce(np.array(near, float), initial=np.nan)
    return MetricHistory(metric.better, [*metric.values, best])


def _excused_by_a_spike(
    suite: SuiteResults, timings: Mapping[MetricKey, Series], settings: ReportedSuite
) -> Iterator[Finding]:
    """Hold a large slowdown that only base's one run excuses, until base has run again."""
    if suite.settings.traits.is_uploaded or suite.is_final:
        return
    without_base = {
        key: replace(each, history=each.history[:-1])
        for key, each in timings.items()
        if len(each.history) > history.MIN_HISTORY and len(suite.base.attempts.get(key[0], ())) == 1
    }
    for (name, metric, _), judgement in _judge_timings(without_base, settings):
        if judgement.is_gross:
            summary = f"{metric} is far outside its history, and so is base's only value"
            wait = {"holds": State.PENDING, "advice": advice.RUN_BASE_AGAIN}
            yield suite.subject(name).finding(Kind.NO_SIGNAL, summary, signature=metric, **wait)


def _judge_timings(
    timings: Mapping[MetricKey, Series], settings: ReportedSuite
) -> Iterator[tuple[MetricKey, Judgement]]:
    series, once = list(timings.values()), settings.slower == "once"
    if settings.threshold:
        judgements = history.judge_fixed(series, settings.threshold / 100, once=once)
    else:
        judgements = history.judge_timings(series, settings.min_effect / 100, once=once)
    return zip(list(timings), judgements, strict=True)


def _of_non_timings(
    suite: SuiteResults, others: Mapping[MetricKey, Series], percent: float
) -> Iterator[Finding]:
    """Quality, a size or a count: head's worst value against base's."""
    worst = []
    for each in others.values():
        pick = np.max if each.better is Better.LOWER else np.min
        worst.append(Series(each.history, [pick(np.array(each.values, float))], each.better))
    judgements = history.judge_fixed(worst, percent / 100, once=True)
    for key, judgement in zip(others, judgements, strict=True):
        if kind := _KINDS.get(judgement.state):
            yield _finding(suite, key, Kind.WORSE if kind is Kind.SLOWER else kind, judgement)


def _finding(
    suite: SuiteResults, key: MetricKey, kind: Kind, judgement: Judgement, must_wait: bool = False
) -> Finding:
    name, metric, unit = key
    comparability, hold = suite.base.comparability, {}
    is_serious = kind in (Kind.SLOWER, Kind.WORSE) or judgement.is_gross
    if suite.base.is_stand_in and (is_serious or must_wait):
        kind = Kind.WORSE if kind is Kind.WORSE else Kind.SUSPECT
        hold = {"holds": State.PENDING, "advice": advice.RUN_BASE}
    elif comparability is not Comparability.SAME:
        kind = Kind.SUSPECT if kind is Kind.SLOWER else kind
    elif must_wait:
        hold = {"holds": State.PENDING, "advice": advice.SECOND_RUN}

    values = [float(each or 0) for each in (judgement.level, judgement.value)]
    are_counts = not unit and all(each.is_integer() and abs(each) < 100 for each in values)
    before, after = (f"{v:.0f}" if are_counts else wording.quantity(v, unit) for v in values)
    change = f" ({wording.percent(judgement.change, signed=True)})" if judgement.change else ""
    together = "; the whole suite moved" if judgement.suite_moved else ""
    return suite.subject(name).finding(
        kind,
        f"{metric} went from {before} to {after}{change}{together}",
        signature=metric,
        size=judgement.change or judgement.value,
        change=Delta(metric=metric, unit=unit, base=judgement.level, head=judgement.value),
        **hold,
    )


def _waits(suite: SuiteResults, settings: ReportedSuite, judgement: Judgement) -> bool:
    return settings.slower == "wait" or (judgement.is_gross and not suite.is_merged)
