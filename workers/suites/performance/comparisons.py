"""Sets the processes of base and head side by side: what counts as a loss, in which metric."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from ulpgate.config.sections import TimedSuite
from ulpgate.messages.evidence import Comparison
from ulpgate.messages.results import LATENCY, WITH_COPIES, Better
from ulpgate.stats import paired
from ulpgate.stats.paired import PairedRule, ProcessPair
from workers.suites.performance import own_metrics
from workers.suites.performance.cases import TimedCase
from workers.suites.performance.side import TimedSide
from workers.suites.performance.timings import COMPILE_TIME, ProcessTimings

Pairs = Mapping[PairedRule, Sequence[ProcessPair]]

WHOLES = {LATENCY: WITH_COPIES, "load_time": COMPILE_TIME}
"""Each metric that is a part of another, and into which time can move from elsewhere."""
OTHER_METHOD = "Only one side is timed without the copies, so the whole calls are compared."
NO_WAIT_RATIO = 0.8
"""The share of base's latency under which head's is in doubt, if only that part got shorter."""
NO_WAIT = (
    "Head's time on the device fell, and its whole call's did not. Have it wait for the device "
    "before its timing ends"
)


def rules(
    settings: TimedSuite, cases: int, timed: Sequence[str] = TimedCase.timed
) -> tuple[PairedRule, ...]:
    """What counts as a loss. Metrics with only one value a process need a larger effect."""
    asked = settings.min_effect / 100
    return (
        *(PairedRule(metric, asked, spread=0.01, cases=cases) for metric in timed),
        PairedRule("load_time", max(asked, 0.5), spread=0.15, least=0.1, cases=cases),
        PairedRule(COMPILE_TIME, max(asked, 0.5), spread=0.15, least=0.1, cases=cases),
        PairedRule("peak_memory", max(asked, 0.1), spread=0.02, least=16 * 2**20, cases=cases),
        PairedRule("device_memory", max(asked, 0.1), spread=0.02, least=64 * 2**20, cases=cases),
    )


def pairs_of(base: TimedSide, head: TimedSide, settings: TimedSuite, cases: int) -> Pairs:
    timed = head.timed if base.timed == head.timed else (WITH_COPIES,)
    least = max(settings.min_effect / 100, 0.1)
    own = (PairedRule(it, least, 0.05, cases=cases) for it in own_metrics.timings(base.described))
    processes = list(zip(base.processes, head.processes, strict=True))
    found = {}
    for rule in (*rules(settings, cases, timed), *own):
        pairs = [pair for both in processes if (pair := _pair(rule.metric, *both))]
        if pairs:
            found[rule] = paired.mirrored(pairs) if _is_rate(base, rule.metric) else pairs
    return found


def compare(base: TimedSide, pairs: Pairs) -> Iterator[Comparison]:
    found = {rule.metric: paired.compare(pairs[rule], rule) for rule in pairs}
    for name, each in found.items():
        whole = found.get(WHOLES.get(name, ""))
        if _is_rate(base, name):
            inverse = {"ratio": 1 / each.ratio, "low": 1 / each.high, "high": 1 / each.low}
            yield each.model_copy(update=inverse | {"head": each.base / each.ratio})
        elif whole and _has_only_moved(each, whole):
            has_no_wait = name == LATENCY and each.high < NO_WAIT_RATIO
            unmoved = {"confirmed": False, "suspect": False, "improved": False}
            yield each.model_copy(update=unmoved | {"doubt": NO_WAIT * has_no_wait})
        else:
            yield each


def _has_only_moved(part: Comparison, whole: Comparison) -> bool:
    """Whether the whole surely lacks half of the part's change, as when a wait is left out.

    A loss on the device stands even so, since a gain in the copies may hide it.
    """
    half = (part.head - part.base) / 2
    least, most = (whole.base * (end - 1) for end in (whole.low, whole.high))
    return least > half if half < 0 else part.metric != LATENCY and most < half


def _is_rate(base: TimedSide, metric: str) -> bool:
    return any(each.name == metric and each.better is Better.HIGHER for each in base.described)


def _pair(metric: str, base: ProcessTimings, head: ProcessTimings) -> ProcessPair | None:
    if metric in head.turns:
        return ProcessPair.of_turns(*([*map(median, it.turns[metric])] for it in (base, head)))
    before, after = ((it.costs | it.own).get(metric) for it in (base, head))
    return None if before is None or after is None else ProcessPair.of_values(before, after)
