"""Findings from a case's scores on a data set, which are paired with base's by example."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from ulpgate import wording
from ulpgate.judge import advice
from ulpgate.judge.attempts import evidence_of
from ulpgate.judge.subject import Subject
from ulpgate.messages.evidence import LOG_OF, Scores
from ulpgate.messages.results import CaseResult
from ulpgate.messages.verdict import Delta, Finding, Kind
from ulpgate.stats import quality
from ulpgate.stats.quality import PairedScores

LARGE_LOSS = 0.05
"""A loss of this share of the score never passes, even on examples too few to confirm it."""
NOTABLE_LOSS = 0.01
"""Nor does a loss of this share, if head has also moved away from the reference."""
_ROUNDING = 1e-4
LEAST_ALLOWANCE = 1 / 3
"""The share of `min_effect` that a change may still lose once base has used up the rest."""


@dataclass(frozen=True)
class Pairing:
    """Head's scores beside base's or, where base has none, beside the reference's."""

    head: Scores
    other_name: str
    pairs: dict[str, tuple[float, float]]
    """By example: the other's score, and head's."""
    absent: int
    """How many examples the other has and head lacks."""

    @cached_property
    def test(self) -> PairedScores:
        before, after = zip(*self.pairs.values(), strict=True)
        return quality.compare(before, after, self.head.lower_is_better)

    @property
    def allowance(self) -> float:
        """`min_effect`, less what base has lost already against the reference."""
        whole, reference = self.head.min_effect, self.head.by_example(of_reference=True)
        if not reference:
            return whole
        used = fmean(reference.get(key, base) - base for key, (base, _) in self.pairs.items())
        used = -used if self.head.lower_is_better else used
        return min(max(whole - used, LEAST_ALLOWANCE * whole), whole)

    @property
    def has_strayed(self) -> bool:
        """Whether head's scores are significantly further from the reference's than the other's.

        Noise rights some wrong answers, which hides its harm in the score, but not here.
        """
        reference = self.head.by_example(of_reference=True)
        if not self.pairs.keys() <= reference.keys():
            return False
        distances = ([abs(it - reference[key]) for it in pair] for key, pair in self.pairs.items())
        before, after = zip(*distances, strict=True)
        return quality.compare(before, after, lower_is_better=True).is_significant


def pairings(head: CaseResult, base: CaseResult | None) -> Iterator[Pairing]:
    on_base = {scores.metric: scores for scores in evidence_of(base).scores} if base else {}
    for scores in evidence_of(head).scores:
        if scores.metric in on_base:
            name, other = "base", on_base[scores.metric].by_example()
            # An uploaded file says which way is better, and a change must not turn that round.
            way = {"lower_is_better": on_base[scores.metric].lower_is_better}
            scores = scores.model_copy(update=way)
        else:
            name, other = "the reference", scores.by_example(of_reference=True)
        own = scores.by_example()
        if other:
            pairs = {key: (value, own[key]) for key, value in other.items() if key in own}
            yield Pairing(scores, name, pairs, len(other) - len(pairs))


def paired_metrics(head: CaseResult, base: CaseResult | None) -> set[str]:
    """The metrics that are the means of paired scores, and so need no threshold of their own."""
    means = {
        each.head.metric: each.test.after
        for each in pairings(head, base)
        if each.pairs and not each.absent
    }
    return {
        metric.name
        for metric in head.metrics
        if math.isclose(means.get(metric.name, math.nan), metric.value, rel_tol=_ROUNDING)
        or (
            metric.value > 0
            and abs(means.get(LOG_OF + metric.name, math.nan) - math.log(metric.value)) < _ROUNDING
        )
    }


def of_scores(subject: Subject, head: CaseResult, base: CaseResult | None) -> Iterator[Finding]:
    had = {scores.metric for scores in evidence_of(base).scores} if base else set()
    if gone := sorted(had - {scores.metric for scores in evidence_of(head).scores}):
        summary = f"base has each example's {wording.listing(gone)}, and head did not report that"
        yield subject.finding(Kind.MISSING, summary, signature="scores gone")
    for pairing in pairings(head, base):
        if pairing.absent:
            yield subject.finding(
                Kind.NO_SIGNAL,
                f"{wording.count(pairing.absent, 'example')} that base has were not scored",
                signature="other examples",
                advice=advice.SAME_EXAMPLES,
            )
        if pairing.pairs and (finding := _loss(subject, pairing)):
            yield finding


def _loss(subject: Subject, pairing: Pairing) -> Finding | None:
    test, metric = pairing.test, pairing.head.metric
    is_large = test.loss > (NOTABLE_LOSS if pairing.has_strayed else LARGE_LOSS) * abs(test.before)
    if test.loss <= pairing.allowance or not (test.is_significant or is_large):
        return None
    summary = (
        f"{metric.replace('_', ' ')} is {wording.number(test.after)}, against "
        f"{pairing.other_name}'s {wording.number(test.before)}: of "
        f"{wording.count(test.examples, 'example')}, {test.lost:,} got worse and "
        f"{test.gained:,} better"
    )
    about = {
        "signature": metric,
        "per_case": True,
        "size": test.loss,
        "change": Delta(metric=metric, base=test.before, head=test.after),
    }
    if test.is_significant:
        return subject.finding(Kind.WORSE, summary, **about)
    summary += ", which is too few to tell from chance"
    return subject.finding(Kind.NO_SIGNAL, summary, advice=advice.MORE_EXAMPLES, **about)
