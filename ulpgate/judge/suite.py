"""The judge's input: all that is known of one suite on one target."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ulpgate.config.sections import Suite
from ulpgate.judge.attempts import Attempts
from ulpgate.judge.baseline import Baseline
from ulpgate.judge.subject import Subject
from ulpgate.messages.coverage import CoverageSummary
from ulpgate.messages.results import Reach
from ulpgate.messages.verdict import Progress


@dataclass(frozen=True)
class Status:
    """Whether a suite's results are in."""

    progress: Progress = Progress.DONE
    note: str = ""
    """What it waits for, why it gave up, or why it is not required."""
    advice: str = ""
    signature: str = ""
    """What a waiver must match, if it gave up for a reason that its note does not tell apart."""


@dataclass(frozen=True)
class SuiteResults:
    suite: str
    target: str
    settings: Suite
    status: Status = field(default_factory=Status)
    head: Attempts = field(default_factory=dict)
    base: Baseline = field(default_factory=Baseline)
    elsewhere: Sequence[tuple[Attempts, Baseline]] = ()
    """Earlier attempts on other hardware or by another ulpgate, each beside its own base."""
    coverage: CoverageSummary | None = None
    lacks_coverage: bool = False
    """Whether coverage that base has, of the suite or of one shard, has not come for head."""
    may_lack_a_file: bool = False
    """Whether one of several result files may be absent, from a run that did not exit well."""
    earlier_stops: Sequence[tuple[str, Reach]] = ()
    """Cases that failed in a run which was only partly rerun, each with its failure's reach."""
    is_merged: bool = False
    """Whether head is past the gate, so that nobody will run anything again to settle a doubt."""
    is_final: bool = False
    """Whether no more results are expected: the deadline has passed, or the second run is in."""
    tests_repository: bool = True
    """False for a built-in suite that runs none of the repository's code or models."""

    def subject(self, name: str = "") -> Subject:
        return Subject(self.suite, self.target, name)
