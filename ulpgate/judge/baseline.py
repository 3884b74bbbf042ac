"""Decides whether head can be compared with base, and which of head's failures base excuses.

A change is not to blame for a failure that was there before it. But "base fails too" is easily
said, and would hide any new fault in that case. So `Baseline.excuse` asks, in order:

1. Does base fail this case, and never pass it?
2. For the same cause, in no more places, and by about as much?
3. Did the failure let the code be tested? A failed import on both sides shows nothing.
4. Is this the real base? An ancestor's failure may have been fixed since.
5. Does the cause identify the fault? Any two timeouts look alike, so base must show one twice.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from ulpgate import wording
from ulpgate.judge.attempts import Attempts, cause_of, evidence_of, failures, passes
from ulpgate.messages.coverage import LineCoverage
from ulpgate.messages.evidence import OutputDiff, Problem
from ulpgate.messages.results import BUILD, RUN_CASE, Better, CaseResult, Cause
from ulpgate.stats.robust import Values

GROWTH = 1.5
"""An error this many times base's is worse. Twelve healthy ONNX Runtime releases gave 1.14."""
FELL_BACK = "fell back"
"""The signature of a case that was meant for a device and ran on the CPU."""

MetricKey = tuple[str, str, str]
"""A case's name, and its metric's name and unit."""
FailureKey = tuple[str, str]
"""A case's name, and its cause's `identity`."""


@dataclass(frozen=True)
class MetricHistory:
    better: Better
    values: Values
    """Oldest first and ending at base, with NaN for a gap."""


@dataclass(frozen=True)
class UsualRun:
    """The target branch's last run that ran to its end: the cases that head must answer."""

    cases: Collection[str]
    files: int
    coverage: Sequence[LineCoverage] = ()
    """Each shard's."""


@dataclass(frozen=True)
class BranchRecord:
    """The target branch's history of one suite, up to base. Only merged commits are in it."""

    metrics: Mapping[MetricKey, MetricHistory] = field(default_factory=dict)
    """The gated metrics."""
    flaky: Collection[FailureKey] = ()
    repeated: Collection[FailureKey] = ()
    """The failures that both of the branch's last two runs had."""
    usual: UsualRun | None = None
    """None if no run is known to be complete, or if base itself is."""

    @property
    def usual_cases(self) -> Collection[str]:
        return self.usual.cases if self.usual else ()


class Comparability(Enum):
    SAME = auto()
    """The real base, measured as head was."""
    STAND_IN = auto()
    """Another commit, in place of a real base that has no results."""
    UNKNOWN = auto()
    """The target branch's tip, in place of a base that is on no tracked branch."""
    APPROXIMATE = auto()
    """For a merged commit, the last measured one before it. A loss may lie anywhere between."""


class Excuse(Enum):
    """What base says of one failure of head."""

    PASSES_ON_BASE = auto()
    NOT_RUN_ON_BASE = auto()
    OTHER_CAUSE = auto()
    LARGER = auto()
    UNTESTED = auto()
    """It fails alike, but in a way that keeps the code from being tested."""
    NOT_THE_BASE = auto()
    """It fails alike, but only on a stand-in."""
    UNCONFIRMED = auto()
    """It fails alike, but only once, and with no cause that tells one fault from another."""
    GRANTED = auto()


@dataclass(frozen=True)
class Baseline:
    attempts: Attempts = field(default_factory=dict)
    comparability: Comparability = Comparability.SAME
    caveat: str = ""
    """How it differs from the real base on the same hardware, in words."""
    same_cases: bool = True
    """Whether head was asked for every case that base has."""
    is_cached: bool = False
    """Whether these results were reused from an earlier job, so that a rerun can refresh them."""
    record: BranchRecord = field(default_factory=BranchRecord)
    successor: Attempts = field(default_factory=dict)
    """For a stand-in, newer results: an unmerged base's own, or else the branch's latest."""

    @property
    def is_stand_in(self) -> bool:
        return self.comparability in (Comparability.STAND_IN, Comparability.UNKNOWN)

    def excuse(self, name: str, failure: CaseResult) -> tuple[Excuse, str]:
        """Whether base excuses a failure. With `LARGER`, the words say by how much it grew."""
        attempts, cause = self.attempts.get(name, ()), cause_of(failure)
        if not attempts or self.comparability is Comparability.UNKNOWN:
            return Excuse.NOT_RUN_ON_BASE, ""
        if passes(attempts) or not failures(attempts):
            return Excuse.PASSES_ON_BASE, ""
        alike = [each for each in failures(attempts) if cause_of(each).identity == cause.identity]
        if not alike:
            return Excuse.OTHER_CAUSE, ""
        if grown := _growth(failure, alike[-1]):
            return Excuse.LARGER, grown
        # Only a complete run of the branch can tell that a dead one left no case out.
        may_hide_cases = name == RUN_CASE and self.record.usual is None
        if cause.untested or cause.signature == FELL_BACK or name == BUILD or may_hide_cases:
            return Excuse.UNTESTED, ""
        if self.comparability is Comparability.STAND_IN and not self._fails_later_too(
            name, failure
        ):
            return Excuse.NOT_THE_BASE, ""
        is_repeated = (name, cause.identity) in self.record.repeated
        is_known = is_conclusive(alike) and (cause.is_distinctive or len(alike) > 1)
        return Excuse.GRANTED if is_known or is_repeated else Excuse.UNCONFIRMED, ""

    def _fails_later_too(self, name: str, failure: CaseResult) -> bool:
        """Whether a stand-in's failure recurs after base, so that base is taken to have it."""
        after = Baseline(self.successor).excuse(name, failure)[0]
        return after in (Excuse.GRANTED, Excuse.UNCONFIRMED)

    def is_flaky(self, name: str, cause: Cause) -> bool:
        """Whether the case comes and goes with this cause, on the branch or on base itself."""
        attempts = self.attempts.get(name, ())
        on_base = {cause_of(each).identity for each in failures(attempts) if passes(attempts)}
        return cause.identity in on_base or (name, cause.identity) in self.record.flaky


def is_conclusive(failed: Sequence[CaseResult]) -> bool:
    """Whether a case's failures show a real fault: they repeat, or have a specific cause."""
    return len(failed) > 1 or all(cause_of(each).is_distinctive for each in failed)


def can_be_reused(causes: Sequence[Cause], runs: int) -> bool:
    """Whether base need not run again. A vague failure, such as a timeout, needs two runs."""
    return runs >= (1 if all(cause.is_distinctive for cause in causes) else 2)


def _growth(head: CaseResult, base: CaseResult) -> str:
    """In words, how head's failure is larger than base's. Empty if it is not."""
    before = {output.label: output.rule for output in evidence_of(base).outputs}
    same_limits = all(before.get(each.label) == each.rule for each in evidence_of(head).outputs)
    new, old = cause_of(head), cause_of(base)
    for now, was in ((new.size, old.size), (new.gap, old.gap)):
        if same_limits and now and was and now > GROWTH * was:
            return f"fails by {wording.number(now / was)} times as much as on base"
    if old.parts and not set(old.parts).issuperset(new.parts):
        return "fails in a place where base does not"
    return f"an output's error is {times} base's" if (times := drift(head, base)) else ""


def drift(head: CaseResult, base: CaseResult) -> str:
    """How many times base's error some output has, if that is more than rounding explains."""
    before = {output.label: output for output in evidence_of(base).outputs}
    outputs = (output for output in evidence_of(head).outputs if output.label in before)
    return next(filter(None, (_output_drift(new, before[new.label]) for new in outputs)), "")


def _output_drift(new: OutputDiff, old: OutputDiff) -> str:
    if new.problem and _is_a_greater_problem(new, old):
        return "far above"
    if old.passed and not new.passed:
        return "over its limit, unlike"
    if new.rule == old.rule and new.wrong_elements > GROWTH * old.wrong_elements + 2 > 2:
        return (
            f"at {wording.number(new.wrong_elements / old.wrong_elements)} times as many places as"
        )
    if old.problem_kind in (Problem.ABSENT, Problem.SHAPE):
        return ""
    # The share of a limit that is used says nothing across two limits. The error itself does.
    errors = [(new.rms_error, old.rms_error)]
    if new.rule == old.rule:
        errors.append((new.budget_used, old.budget_used))
    is_above_rounding = new.budget_used > new.drift_floor or (
        old.budget_used * new.rms_error > old.drift_floor * old.rms_error > 0
        and new.rule != old.rule
    )
    for now, was in reversed(errors) if is_above_rounding else ():
        if now > GROWTH * was:
            return f"{wording.number(now / was)} times" if was else "far above"
    return ""


def _is_a_greater_problem(new: OutputDiff, old: OutputDiff) -> bool:
    if not old.problem or new.problem_kind is not old.problem_kind:
        return True
    if new.problem_kind is Problem.SHAPE:
        return new.problem != old.problem
    counts = zip(_special_values(new), _special_values(old), strict=True)
    return any(now > GROWTH * was for now, was in counts)


def _special_values(output: OutputDiff) -> tuple[int, int, int]:
    """How many NaN and infinities an output has gained or lost, and how many are plainly wrong."""
    return (
        abs(output.nans - output.reference_nans),
        abs(output.infinities - output.reference_infinities),
        output.wrong_special_values,
    )
