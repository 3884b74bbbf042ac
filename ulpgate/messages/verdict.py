"""Findings and the verdict that sums them up, as every surface shows them."""

import math
from enum import StrEnum
from typing import Any

from ulpgate.messages.base import Line, Message
from ulpgate.messages.coverage import CoverageSummary
from ulpgate.messages.results import Category, Party
from ulpgate.messages.suite_kinds import OfAKind


class State(StrEnum):
    """In order of precedence. Only `passed` lets a merge through."""

    BLOCKED = "blocked"
    PENDING = "pending"
    UNDECIDED = "undecided"
    PASSED = "passed"

    @property
    def rank(self) -> int:
        return list(State).index(self)


class Kind(StrEnum):
    """In the order that a reviewer wants to read them."""

    BROKEN = "broken"
    WORSE = "worse"
    SLOWER = "slower"
    MISSING = "missing"
    UNCOVERED = "uncovered"
    NO_SIGNAL = "no_signal"
    SUSPECT = "suspect"
    FLAKY = "flaky"
    EXISTING = "existing"
    FIXED = "fixed"
    FASTER = "faster"

    @property
    def rank(self) -> int:
        return list(Kind).index(self)


class Delta(Message):
    """The number that a finding is about, on both sides."""

    metric: str
    unit: str = ""
    base: float | None = None
    head: float | None = None

    @property
    def fraction(self) -> float | None:
        """The relative change: infinite for one from zero, and None if a side has no value."""
        if self.base is None or self.head is None:
            return None
        if self.base == 0:
            return math.copysign(math.inf, self.head) if self.head else 0.0
        return (self.head - self.base) / abs(self.base)


class Finding(Message):
    """What head's results for one case mean beside base's."""

    suite: str
    target: str
    name: str = ""
    """The case's name within its suite. Empty when the finding is about the whole suite."""
    kind: Kind
    summary: Line
    holds: State | None = None
    """The state that this finding gives the verdict, if it keeps it from passing."""
    excuse: Line = ""
    """Why it does not hold the verdict though its kind would: a waiver, an advisory suite."""
    advice: Line = ""
    """What a person can do about it, if it holds the verdict and is not the change's fault."""
    signature: str = ""
    per_case: bool = False
    size: float | None = None
    gap: float | None = None
    parts: tuple[str, ...] = ()
    """`size`, `gap` and `parts` are its cause's, and say how much a waiver of it covers."""
    category: Category | None = None
    party: Party | None = None
    change: Delta | None = None
    family: str = ""
    """In a suite of small graphs, the operator or pattern by which it is grouped."""
    hardware_specific: bool = False
    """The same case passed on another target."""

    @property
    def case(self) -> str:
        return f"{self.suite}/{self.name}" if self.name else self.suite

    @property
    def place(self) -> tuple[str, str, str]:
        return self.suite, self.target, self.name

    @property
    def label(self) -> str:
        """Its case, with its target if that has a name."""
        return self.case if self.target in ("", "default") else f"{self.case} on {self.target}"

    @property
    def blocking(self) -> bool:
        return self.holds is State.BLOCKED

    @property
    def rank(self) -> tuple[int, int]:
        """A sort key, most important first. A run's failure precedes the cases that it lost."""
        explains = self.holds and self.kind is Kind.NO_SIGNAL
        return (self.holds or State.PASSED).rank, -1 if explains else self.kind.rank

    @property
    def shared_cause(self) -> str:
        """Its signature, if other cases with that signature are known to have the same fault."""
        is_measured = self.change and not self.category  # Its signature is only a metric's name.
        return "" if self.per_case or is_measured else self.signature

    @property
    def group(self) -> str:
        """Equal for findings that are shown, located and waived as one."""
        return f"{self.kind}:{self.holds}:{self.excuse}:{self.shared_cause or self.case}"

    def public(self) -> dict[str, Any]:
        shown = {"case", "target", "kind", "blocking", "summary"}
        return {key: getattr(self, key) for key in sorted(shown)}


class Progress(StrEnum):
    WAITING = "waiting"
    DONE = "done"
    GAVE_UP = "gave_up"
    NOT_REQUIRED = "not_required"


class SuiteSummary(Message, OfAKind):
    """How one suite stands on one target."""

    suite: str
    target: str
    kind: str
    progress: Progress
    note: Line = ""
    """What it waits for, why it gave up, or why it is not required."""
    advice: Line = ""
    """What a person can do about that."""
    baseline: Line = ""
    """What a reader should know when base is not the merge base on the same hardware."""
    advisory: bool = False
    state: State = State.PASSED
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    coverage: CoverageSummary | None = None


class Verdict(Message):
    state: State
    reason: Line
    advice: tuple[Line, ...] = ()
    """What a person can do, when it is pending or undecided."""
    findings: tuple[Finding, ...] = ()
    suites: tuple[SuiteSummary, ...] = ()
    rerun: tuple[str, ...] = ()
    """The suites whose second run would confirm or clear a suspect."""

    def public(self, head: str, base: str | None) -> dict[str, Any]:
        """The JSON that programs may rely on."""
        return {
            "state": self.state,
            "reason": self.reason,
            "advice": self.advice,
            "head": head,
            "base": base,
            "rerun": self.rerun,
            "findings": [finding.public() for finding in self.findings],
        }
