"""One commit's part in a case: its processes, what they measured, and how it failed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from ulpgate.errors import InputError, UlpgateError
from ulpgate.messages.evidence import Evidence
from ulpgate.messages.results import Better, CaseResult, Category, Cause, Metric, Outcome
from ulpgate.wording import quantity
from workers.checks.assignment import Assignment
from workers.host.failures import NoSignalError, failed_process, fallback, stated, unusable_file
from workers.host.workspace import Workspace
from workers.models import fit
from workers.runtime.placement import asks_for_cpu, fell_back
from workers.runtime.probe_client import ProbeClient, ProbeError
from workers.suites.performance.cases import TimedCase


@dataclass
class ProcessTimings:
    """What one process measured."""

    load_time: float
    warm_up: float
    """The first inference."""
    turns: dict[str, list[list[float]]] = field(default_factory=dict)
    """The samples of each turn, by the metric that was timed."""
    peak_memory: float = 0
    device_memory: float | None = None


class SideFailedError(Exception):
    """A side has failed, and has recorded why. The other can go on alone."""


class TimedSide:
    model: Path
    inputs: Path

    def __init__(
        self, workspace: Workspace, case: TimedCase, assignment: Assignment, timeout: float
    ) -> None:
        self.workspace = workspace
        self.case = case
        self.assignment = assignment
        self.timeout = timeout
        self.processes: list[ProcessTimings] = []
        self.placement: dict[str, int] = {}
        self.failure: CaseResult | None = None

    def prepare(self, inputs: Path) -> None:
        """Find the model, write its inputs to a file, and see that it runs where it should."""
        with self.guard():
            self.model, self.inputs = self.case.file(self.workspace, self.assignment), inputs
            self.case.save_inputs(self.model, self.assignment, inputs)
            if not asks_for_cpu(self.assignment.target):
                self._check_placement()

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Makes whatever goes wrong inside this side's result, and raises SideFailedError."""
        try:
            yield
        except ProbeError as error:
            failure = failed_process(self.case.name, error.finished, self.assignment.triage_rules)
            self.failure = self._with_memory_note(failure)
        except NoSignalError as error:
            self.failure = error.result(self.case.name)
        except InputError as error:
            self._fail(unusable_file(error, self.workspace.root))
        except MemoryError:
            self._fail(stated(Category.OUT_OF_MEMORY, "The inputs alone do not fit in memory"))
        if self.failure:
            raise SideFailedError

    def spawn(self) -> ProbeClient:
        return ProbeClient(self.workspace, self.assignment.target, self.timeout)

    def start(self, probe: ProbeClient, **settings: object) -> ProcessTimings:
        """Load the model and run it once."""
        load_time = probe.load(self.model, threads=self.assignment.target.threads, **settings)
        return ProcessTimings(load_time, self.case.warm_up(probe, self.inputs))

    def result(self, evidence: Evidence) -> CaseResult:
        if self.failure:
            return self.failure
        samples = {
            metric: [it for each in self.processes for turn in each.turns[metric] for it in turn]
            for metric in self.case.timed
        }
        own = {"samples": tuple(samples[self.case.timed[-1]]), "placement": self.placement}
        return CaseResult(
            case=self.case.name,
            outcome=Outcome.PASSED,
            metrics=(*self.case.metrics(samples), *self._costs()),
            evidence=evidence.model_copy(update=own),
        )

    def _costs(self) -> list[Metric]:
        on_device = [
            timings.device_memory for timings in self.processes if timings.device_memory is not None
        ]
        costs = [
            ("load_time", median(timings.load_time for timings in self.processes), "s"),
            ("warm_up", median(timings.warm_up for timings in self.processes), "s"),
            ("peak_memory", median(timings.peak_memory for timings in self.processes), "B"),
        ]
        if on_device:
            costs.append(("device_memory", median(on_device), "B"))
        return [Metric(name=n, value=v, unit=unit, better=Better.LOWER) for n, v, unit in costs]

    def _check_placement(self) -> None:
        # In a process of its own, since a runtime that keeps a trace is slower.
        with self.spawn() as probe:
            self.start(probe, describe=True)
            self.placement = probe.describe().get("placement") or {}
        if reason := fell_back(self.assignment.target, self.placement):
            self._fail(fallback(reason))

    def _fail(self, cause: Cause) -> None:
        self.failure = CaseResult(
            case=self.case.name,
            outcome=Outcome.ERROR,
            cause=cause,
            evidence=Evidence(placement=self.placement),
        )

    def _with_memory_note(self, failure: CaseResult) -> CaseResult:
        if failure.cause and failure.cause.category is Category.OUT_OF_MEMORY and self.case.shape:
            with suppress(UlpgateError):
                on_cpu = asks_for_cpu(self.assignment.target)
                needed = fit.estimate(self.model, *self.case.shape, on_cpu=on_cpu).total
                note = f"At this shape the model needs an estimated {quantity(needed, 'B')}."
                return failure.model_copy(update={"evidence": Evidence(notes=(note,))})
        return failure
