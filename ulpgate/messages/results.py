"""Results: what workers and importers report, and the dashboard stores."""

import re
from enum import StrEnum

from pydantic import FiniteFloat

from ulpgate.messages.base import Line, Message, Name, digest
from ulpgate.messages.evidence import Evidence

BUILD = "(build)"
"""The case under which a failed set-up or build is reported, in place of a suite's cases."""
RUN_CASE = "(run)"
"""The case that stands for the run as a whole, when no other says how it ended."""
SUMMARY = "(summary)"
"""The case that holds the figures of a suite of small graphs, such as its PASS_RATE."""
ONE_PROCESS = "(one process)"
"""The case that fails if such a suite's graphs crash only when one process runs them all."""
PASS_RATE = "pass_rate"
BUDGET_USED = "budget_used"
FILE_SIZE = "file_size"
LATENCY, WITH_COPIES = "latency", "latency_with_copies"
"""Where a result has both, the first is the device's work and the second is the whole call."""
FIRST_TOKEN, PER_TOKEN, TOKEN_RATE = "time_to_first_token", "time_per_token", "tokens_per_second"
DURATION = "duration"
_TIMEOUT = re.compile(r"timeout|\btimed? out\b|time limit|deadline exceeded", re.IGNORECASE)


def group_of(case: str) -> str:
    """The class, file or package that a test is in: its name up to the last dot."""
    return re.split(r"[\[(<]", case, maxsplit=1)[0].rpartition(".")[0]


def family_of(case: str) -> str:
    """The operator or pattern that a small graph tests: its name up to the first dot."""
    return case.partition(".")[0]


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"  # ran to the end, and gave a wrong answer
    ERROR = "error"  # gave no answer
    SKIPPED = "skipped"

    @property
    def is_failure(self) -> bool:
        return self in _FAILURES


_FAILURES = frozenset({Outcome.FAILED, Outcome.ERROR})


class Party(StrEnum):
    """Which side failed."""

    CODE = "code"  # the code under test
    SETUP = "setup"  # the commit's set-up or build
    REFERENCE = "reference"  # the reference, or the download of a model
    RUNNER = "runner"  # the machine, such as a provider that is absent

    @property
    def is_the_change(self) -> bool:
        return self in (Party.CODE, Party.SETUP)


class Category(StrEnum):
    ILLEGAL_INSTRUCTION = "illegal_instruction"
    OUT_OF_MEMORY = "out_of_memory"
    ENVIRONMENT = "environment"
    TIMEOUT = "timeout"
    UNSUPPORTED = "unsupported"
    CRASH = "crash"
    COMPILE = "compile"
    MODEL_LOAD = "model_load"
    RUNTIME_ERROR = "runtime_error"
    ACCURACY = "accuracy"
    UNKNOWN = "unknown"


class Reach(StrEnum):
    """Which cases a failure may have kept from running, under a flag such as `pytest -x`."""

    ANY = "any"  # It was last in its file, or the order is not known.
    LATER_GROUPS = "later_groups"  # Its own group went on, and was the last.
    OWN_GROUP = "own_group"  # It was the last of its group, and other groups went on.
    NONE = "none"  # Its own group went on, and so did other groups.


class Cause(Message):
    """Why a case failed or was skipped."""

    category: Category = Category.UNKNOWN
    line: Line | None = None
    """The one line that says what is wrong, if any does."""
    line_number: int | None = None
    """Where the log has that line, counting from 1."""
    note: Line = ""
    """What the line leaves unsaid, in our words: a signal's name, an allocation's sizes."""
    signature: str = ""
    """Equal for the same fault wherever it occurs. Empty when too generic to group by."""
    size: FiniteFloat | None = None
    """How large a mismatch is. Comparable between causes with the same signature."""
    gap: FiniteFloat | None = None
    """How far the worst number was from the right one, where `size` counts the wrong ones."""
    party: Party = Party.CODE
    per_case: bool = False
    """Whether the signature holds within one case only. Any two wrong answers look alike."""
    transient: bool = False
    """Whether the machine could have caused it, as with a kill, so that it needs a retry."""
    untested: bool = False
    """Whether it kept the code from being tested at all, as an unreadable model does."""
    reach: Reach = Reach.ANY
    parts: tuple[str, ...] = ()
    """Where a case can fail in several places, one digest for each that did."""

    @property
    def identity(self) -> str:
        """Equal for two failures that look alike. A crash and a timeout never do."""
        return self.signature or self.category

    @property
    def may_be_machine_fault(self) -> bool:
        """Whether a retry may well clear it."""
        return self.transient or self.party is Party.RUNNER

    @property
    def is_distinctive(self) -> bool:
        """Whether its signature identifies one fault. Timeouts and kills all look alike."""
        is_timeout = self.category is Category.TIMEOUT or _TIMEOUT.search(self.line or "")
        return bool(self.signature) and not (self.transient or is_timeout)

    @property
    def summary(self) -> str:
        return self.line or self.note or "failed without saying why"


class Better(StrEnum):
    LOWER = "lower"
    HIGHER = "higher"


class Metric(Message):
    """One number. Times are in `s`, sizes in `B` and rates in `/s`."""

    name: Name
    value: FiniteFloat
    unit: Line = ""
    better: Better | None = None
    """None when nobody said which way is better: such a metric is shown and never judged."""
    gated: bool = False
    """Whether a loss in this metric is a finding. Most cases have one such metric at most."""


class CaseResult(Message):
    """One attempt at one case."""

    case: Name
    """The case's name within its suite. Its id is `suite/name`."""
    outcome: Outcome
    metrics: tuple[Metric, ...] = ()
    cause: Cause | None = None
    evidence: Evidence | None = None
    log: str = ""

    def metric(self, name: str) -> Metric | None:
        return next((metric for metric in self.metrics if metric.name == name), None)


class Written(Message):
    """How many result files a command or an upload had, and how its run exited."""

    files: int = 0
    exit_code: int | None = None


class Fingerprint(Message):
    """Where a result was measured. Results compare only when the hardware is the same."""

    hardware: dict[Line, Line] = {}
    software: dict[Line, Line] = {}

    @property
    def hardware_key(self) -> str:
        return digest(self.hardware)
