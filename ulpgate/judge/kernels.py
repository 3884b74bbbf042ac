"""Compares the kernels that a small graph took on head with those that it took on base."""

from collections.abc import Iterator, Sequence

from ulpgate import wording
from ulpgate.judge.attempts import evidence_of
from ulpgate.judge.subject import Subject
from ulpgate.messages.evidence import Evidence
from ulpgate.messages.kernels import computing, launched
from ulpgate.messages.results import CaseResult
from ulpgate.messages.verdict import Finding, Kind

UNFUSED, MORE_KERNELS = "unfused", "more kernels"


def of_case(
    subject: Subject, attempts: Sequence[CaseResult], base: CaseResult
) -> Iterator[Finding]:
    """A loss in any attempt stands. A fix may cost kernels, so only like outcomes are compared."""
    before = evidence_of(base)
    answers = [evidence_of(each) for each in attempts if each.outcome is base.outcome]
    if any(_tells_less(each, before) for each in answers):
        summary = "the runtime told its kernels or fusions on base, and no longer does"
        yield subject.finding(Kind.MISSING, summary, signature="kernels gone")
    if losses := [loss for each in answers if (loss := _loss(subject, each, before))]:
        yield max(losses, key=lambda loss: loss.size or 0)


def _tells_less(head: Evidence, base: Evidence) -> bool:
    lost_fusions = base.fused is not None and head.fused is None
    return lost_fusions or launched(base.kernels) > launched(head.kernels) == 0


def _loss(subject: Subject, head: Evidence, base: Evidence) -> Finding | None:
    added, growth = _growth(head, base)
    if base.fused and head.fused is False:
        summary = "fused on base, and no longer does" + (f": it {growth}" if added else "")
        return subject.finding(Kind.WORSE, summary, signature=UNFUSED, size=added)
    if added:
        return subject.finding(Kind.WORSE, growth, signature=MORE_KERNELS, size=added)
    return None


def _growth(head: Evidence, base: Evidence) -> tuple[int, str]:
    """How many kernels head has added, and the words for it. A copy saved hides no fusion lost."""
    for count, noun in ((launched, "kernel"), (computing, "computing kernel")):
        was, now = count(base.kernels), count(head.kernels)
        if base.kernels and now > was:
            return now - was, f"takes {wording.count(now, noun)}, where base takes {was:,}"
    return 0, ""
