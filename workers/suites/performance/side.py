"""One commit's part in a case: its processes, what they measured, and how it failed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count, islice
from pathlib import Path
from statistics import median

from ulpgate.errors import InputError, UlpgateError
from ulpgate.messages.evidence import Evidence
from ulpgate.messages.results import Better, CaseResult, Category, Cause, Metric, Outcome
from ulpgate.wording import quantity
from workers.checks.assignment import Assignment
from workers.graph.model_files import ModelFiles
from workers.host.failures import NoSignalError, failed_process, fallback, stated, unusable_file
from workers.host.workspace import Workspace
from workers.models import fit
from workers.probe.loading import Shapes
from workers.probe.main import BUILT_IN
from workers.runtime.placement import asks_for_cpu, fell_back
from workers.runtime.probe_client import ProbeClient, ProbeError
from workers.runtime.probe_messages import Call, Outputs
from workers.suites.performance import own_metrics
from workers.suites.performance.cases import TimedCase
from workers.suites.performance.timings import ProcessTimings


class SideFailedError(Exception):
    """A side has failed, and has recorded why. The other can go on alone."""


class TimedSide:
    model: Path
    inputs: Path
    shapes: Shapes

    def __init__(
        self,
        workspace: Workspace,
        case: TimedCase,
        assignment: Assignment,
        timeout: float,
        has_new_homes: bool,
    ) -> None:
        self.workspace = workspace
        self.case = case
        self.assignment = assignment
        self.timeout = timeout
        self.has_new_homes = has_new_homes
        self.processes: list[ProcessTimings] = []
        self.timed = case.timed
        self.answers: dict[str, dict[int, Outputs]] = {}
        """The sampled outputs of the timed calls, by the part that was timed and the number."""
        self._numbers = count()
        self.described: list[Metric] = []
        self.placement: dict[str, int] = {}
        self.failure: CaseResult | None = None
        self.has_refused_inputs = False
        """Whether a timed call raised an error, though the first run had not."""
        self.has_failed_to_start = False
        """Whether a load or a first run failed, other than by taking too long."""
        self.first_process: ProcessTimings | None = None

    def prepare(self, inputs: Path) -> None:
        """Find the model, write its inputs to a file, and see that it runs where it should."""
        with self.guard():
            self.model, self.inputs = self.case.file(self.workspace, self.assignment), inputs
            self.shapes = self.case.save_inputs(self.model, self.assignment, inputs)
            target = self.assignment.target
            if not (asks_for_cpu(target) and target.runtime in BUILT_IN):
                self._describe()

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Makes whatever goes wrong inside this side's result, and raises SideFailedError."""
        try:
            yield
        except ProbeError as error:
            failure = failed_process(self.case.name, error.finished, self.assignment.triage_rules)
            self.failure = self._with_memory_note(failure)
            self.has_refused_inputs = error.step == "time" and error.finished.exit_code == 1
        except NoSignalError as error:
            self.failure = error.result(self.case.name)
        except InputError as error:
            self.fail(Outcome.ERROR, unusable_file(error, self.workspace.root))
        except own_metrics.BadMetricError as error:
            self.fail(Outcome.ERROR, stated(Category.RUNTIME_ERROR, str(error)))
        except MemoryError:
            too_large = "The inputs alone do not fit in memory"
            self.fail(Outcome.ERROR, stated(Category.OUT_OF_MEMORY, too_large))
        if self.failure:
            raise SideFailedError

    def spawn(self) -> ProbeClient:
        return ProbeClient(self.workspace, self.assignment.target, self.timeout)

    def start(self, probe: ProbeClient, **settings: object) -> ProcessTimings:
        """Load the model and run it once."""
        threads = self.assignment.target.threads
        try:
            if self.has_new_homes:
                probe.renew_home()
            load_time = probe.load(self.model, shapes=self.shapes, threads=threads, **settings)
            first, self.timed = self.case.warm_up(probe, self.inputs)
        except (ProbeError, NoSignalError) as error:
            is_timeout = isinstance(error, ProbeError) and error.finished.timed_out
            self.has_failed_to_start = not is_timeout
            raise
        return ProcessTimings(load_time, first)

    def time(self, probe: ProbeClient, metric: str, count: int) -> list[Call]:
        """Time the next calls. No number comes twice, so no cache on disk can have its answer."""
        part, numbers = self.case.parts[metric], [*islice(self._numbers, count)]
        calls = probe.time(part, numbers)
        for number, call in zip(numbers, calls, strict=True):
            if call.outputs is not None:
                self.answers.setdefault(part, {})[number] = call.outputs
        return calls

    def own_metrics(self, probe: ProbeClient) -> dict[str, float]:
        """The values of the adapter's own metrics in a process that has been timed."""
        if not self.described:
            return {}
        found = own_metrics.read(probe.describe())
        if own_metrics.timings(self.described).keys() - own_metrics.timings(found).keys():
            self._describe()  # It tells them only when asked to, and one value proves nothing.
        return {metric.name: metric.value for metric in (*self.described, *found)}

    def has_model_of(self, other: "TimedSide") -> bool:
        return ModelFiles.of(self.model).digest() == ModelFiles.of(other.model).digest()

    def fail(self, outcome: Outcome, cause: Cause) -> None:
        evidence = Evidence(placement=self.placement)
        self.failure = CaseResult(
            case=self.case.name, outcome=outcome, cause=cause, evidence=evidence
        )

    def result(self, evidence: Evidence) -> CaseResult:
        if self.failure:
            return self.failure
        samples = {
            metric: [it for each in self.processes for turn in each.turns[metric] for it in turn]
            for metric in self.timed
        }
        own = {"samples": tuple(samples[self.case.timed[-1]]), "placement": self.placement}
        return CaseResult(
            case=self.case.name,
            outcome=Outcome.PASSED,
            metrics=(*self.case.metrics(samples), *self._costs(), *self._own()),
            evidence=evidence.model_copy(update=own),
        )

    def _costs(self) -> Iterator[Metric]:
        costs = [timings.costs for timings in self.processes]
        for name in max(costs, key=len):
            value = median(each[name] for each in costs if name in each)
            unit = "B" if name.endswith("memory") else "s"
            yield Metric(name=name, value=value, unit=unit, better=Better.LOWER)

    def _own(self) -> Iterator[Metric]:
        for metric in self.described:
            values = [each.own[metric.name] for each in self.processes if metric.name in each.own]
            yield metric.model_copy(update={"value": median(values or [metric.value])})

    def _describe(self) -> None:
        # In a process of its own, since a runtime that keeps a trace is slower.
        with self.spawn() as probe:
            started = self.start(probe, describe=True)
            self.first_process = self.first_process or started
            told = probe.describe()
        self.placement, self.described = told.get("placement") or {}, own_metrics.read(told)
        if reason := fell_back(self.assignment.target, self.placement):
            self.fail(Outcome.ERROR, fallback(reason))

    def _with_memory_note(self, failure: CaseResult) -> CaseResult:
        if failure.cause and failure.cause.category is Category.OUT_OF_MEMORY and self.case.shape:
            with suppress(UlpgateError):
                on_cpu = asks_for_cpu(self.assignment.target)
                needed = fit.estimate(self.model, *self.case.shape, on_cpu=on_cpu).total
                note = f"At this shape the model needs an estimated {quantity(needed, 'B')}."
                return failure.model_copy(update={"evidence": Evidence(notes=(note,))})
        return failure
