"""A metric's difference between base and head, and the word for it, the same on every surface."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ulpgate.judge.attempts import evidence_of
from ulpgate.judge.benchmarks import is_timing
from ulpgate.messages.evidence import Comparison
from ulpgate.messages.results import (
    BUDGET_USED,
    LATENCY,
    PER_TOKEN,
    TOKEN_RATE,
    Better,
    CaseResult,
    Metric,
)
from ulpgate.messages.verdict import Delta, Finding, Kind

_TIME_OF = {"rate": LATENCY, TOKEN_RATE: PER_TOKEN}
_MEMORY = re.compile(r"memory|(?<![a-z])(mem|rss|ram|vram|heap)(?![a-z])", re.IGNORECASE)
_QUALITY = re.compile(
    r"accuracy|perplexity|agreement|precision|recall|cosine|intact"
    r"|(?<![a-z])(acc|f1|top_?\d|auc|map|bleu|rouge|wer|ppl|psnr|kl)(?![a-z])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class MetricDelta:
    """One of a case's metrics on both sides."""

    delta: Delta
    better: Better | None
    is_gated: bool
    pairing: Comparison | None = None
    """If the two sides were measured side by side."""
    finding: Finding | None = None
    base_own: float | None = None
    """Base's own value, where head was judged against the branch's usual level in its place."""

    @property
    def is_loss(self) -> bool:
        base, head = self.delta.base, self.delta.head
        if base is None or head is None or self.better is None:
            return False
        return head < base if self.better is Better.HIGHER else head > base


def of_case(
    base: CaseResult | None, head: CaseResult | None, findings: Iterable[Finding] = ()
) -> list[MetricDelta]:
    """Every metric that either side has. Values in different units are never set side by side.

    Where the judge has used two numbers, those are given, so that a table agrees with its finding.
    """
    before, after = (
        {(m.name, m.unit): m for m in each.metrics} if each else {} for each in (base, head)
    )
    pairings = {each.metric: each for each in evidence_of(head).comparisons} if head else {}
    judged = {each.change.metric: each for each in reversed([*findings]) if each.change}
    found = []
    for key, metric in (after | before).items():
        was, now = (side[key].value if key in side else None for side in (before, after))
        delta = Delta(metric=metric.name, unit=metric.unit, base=was, head=now)
        finding, pairing, own = judged.get(metric.name), pairings.get(metric.name), None
        if pairing:
            delta = delta.model_copy(update={"base": pairing.base, "head": pairing.head})
        elif pairings and head and (rate := _paired_rate(metric, head, pairings)):
            delta, finding = rate, judged.get(_TIME_OF[metric.name])
        elif finding and finding.change and finding.change.unit == metric.unit:
            delta, own = finding.change, None if was == finding.change.base else was
        found.append(MetricDelta(delta, metric.better, metric.gated, pairing, finding, own))
    return found


def _paired_rate(
    metric: Metric, head: CaseResult, pairings: Mapping[str, Comparison]
) -> Delta | None:
    """A rate is a count over a time, so it follows that time's paired estimate."""
    name = _TIME_OF.get(metric.name, "")
    rate, time, pairing = head.metric(metric.name), head.metric(name), pairings.get(name)
    if not (rate and time and pairing and pairing.base):
        return None
    count = rate.value * time.value
    return Delta(metric=rate.name, unit="/s", base=count / pairing.base, head=count / pairing.head)


def word(metric: str, unit: str, is_loss: bool) -> str:
    """What to call a loss or a gain in this metric."""
    if _MEMORY.search(metric):
        loss, gain = "more memory", "less memory"
    elif is_timing(metric, unit):
        loss, gain = "slower", "faster"
    elif _QUALITY.search(metric):
        loss, gain = "lower quality", "higher quality"
    else:
        loss, gain = "worse", "better"
    return loss if is_loss else gain


def word_for(finding: Finding) -> str:
    """What to call a finding. Its kind says `slower` of any cost, and of memory too."""
    change = finding.change
    is_measured = finding.kind in (Kind.SLOWER, Kind.WORSE, Kind.FASTER) and not finding.category
    if not (change and is_measured) or change.metric == BUDGET_USED:
        return finding.kind.replace("_", " ")
    return word(change.metric, change.unit, is_loss=finding.kind is not Kind.FASTER)
