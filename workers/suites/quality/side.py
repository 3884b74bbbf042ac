"""One commit's part in a quality case: its runtime, its scores, and how it failed."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

from ulpgate import wording
from ulpgate.config.models import QualityModel
from ulpgate.errors import InputError
from ulpgate.messages.base import digest
from ulpgate.messages.evidence import Evidence
from ulpgate.messages.results import CaseResult, Category, Cause, Outcome
from ulpgate.stats import quality
from workers.checks.assignment import Assignment
from workers.checks.check import Check
from workers.checks.tasks import IS_NAN, Task, UnscorableError
from workers.graph.arrays import FLATTENED, Arrays
from workers.host.failures import NoSignalError, failed_process, fallback, stated, unusable_file
from workers.host.workspace import Workspace
from workers.models.data_sets import Examples
from workers.runtime.inference import Runtime
from workers.runtime.loaded_model import LoadedModel
from workers.runtime.placement import asks_for_cpu, fell_back
from workers.runtime.probe_client import ProbeError
from workers.suites.quality.tally import Tally


def first_rows(outputs: Arrays, count: int) -> Arrays:
    """The outputs that have rows, without those that only filled a batch."""
    return {n: it[:count] for n, it in outputs.items() if it.ndim and not n.endswith(FLATTENED)}


def _fault(kind: str, line: str, size: float) -> Cause:
    return Cause(
        category=Category.ACCURACY, line=line, signature=digest(kind), size=size, per_case=True
    )


class QualitySide:
    def __init__(
        self, workspace: Workspace, check: Check, assignment: Assignment, task: Task
    ) -> None:
        self.workspace, self.check, self.assignment = workspace, check, assignment
        self.file, self.tally = check.model_in(workspace), Tally(task)
        self.runtime = Runtime(workspace, assignment.target)
        self.failure: CaseResult | None = None
        self._model: LoadedModel | None = None

    def __enter__(self) -> Self:
        check, target = self.check, self.assignment.target
        with self._guard():
            # In a process of its own, since a runtime's trace would grow with the data set.
            if not asks_for_cpu(target):
                ran = self.runtime.run(self.file, check.workload, check.timeout, describe=True)
                if reason := fell_back(target, ran.placement):
                    self._fail(fallback(reason))
                    return self
            self._model = self.runtime.load(self.file, check.timeout, like=check.workload)
        return self

    def __exit__(self, *_: object) -> None:
        self.runtime.close()

    def add(self, examples: Examples, right: Arrays, of_reference: Arrays) -> None:
        if self._model and not self.failure:
            with self._guard():
                outputs = first_rows(self._model(examples.feed), examples.count)
                self.tally.add(examples, outputs, right, of_reference)

    def result(
        self, model: QualityModel, reference: Tally, check_of: Callable[[Path], Check]
    ) -> CaseResult:
        """`check_of` gives the examples on which a file is inspected."""
        result = self.failure or self._scored(model, reference)
        if result.cause and result.cause.untested:
            return result
        check = self.check if self.failure else check_of(self.file)
        assert check.inspect
        return check.inspect(check, self.file, result)

    def _scored(self, model: QualityModel, reference: Tally) -> CaseResult:
        task, scores = self.tally.task, self.tally.as_evidence(reference, model.min_effect)
        main = scores[0]
        test = quality.compare(main.reference, main.values, main.lower_is_better)
        kept, name = task.share_kept(test.after, test.before), main.metric.replace("_", " ")
        note = (
            f"It keeps {wording.percent(kept)} of the reference's score. Beside the reference, "
            f"{wording.count(test.examples, 'example')} can show a loss of "
            f"{wording.number(max(test.detectable, main.min_effect))} in {name}."
        )
        cause = None
        if nans := int(sum(self.tally.scores.get(IS_NAN, ()))):
            line = f"It answers NaN to {wording.count(nans, 'example')}, unlike the reference"
            cause = _fault("answers NaN", line, nans)
        elif model.floor and kept < model.floor:
            line = (
                f"Its {name} is {wording.number(test.after)}, which keeps {wording.percent(kept)} "
                f"of the reference's score; the floor is {wording.percent(model.floor)}"
            )
            cause = _fault("below the floor", line, 1 - kept)
        return CaseResult(
            case=self.check.name,
            outcome=Outcome.FAILED if cause else Outcome.PASSED,
            metrics=tuple(task.metrics(self.tally.scores)),
            cause=cause,
            evidence=Evidence(scores=scores, notes=(note,)),
        )

    @contextlib.contextmanager
    def _guard(self) -> Iterator[None]:
        """Makes whatever goes wrong inside this side's result."""
        case = self.check.name
        try:
            yield
        except ProbeError as error:
            self.failure = failed_process(case, error.finished, self.assignment.triage_rules)
        except NoSignalError as error:
            self.failure = error.result(case)
        except InputError as error:
            self._fail(unusable_file(error, self.workspace.root))
        except UnscorableError as error:
            self._fail(stated(Category.RUNTIME_ERROR, f"Not scored: {error}"))

    def _fail(self, cause: Cause) -> None:
        self.failure = CaseResult(case=self.check.name, outcome=Outcome.ERROR, cause=cause)
