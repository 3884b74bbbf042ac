"""Streams one model's data set through the reference, base and head."""

import contextlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property, partial
from pathlib import Path

from ulpgate.config.models import QualityModel, Tolerance
from ulpgate.errors import InputError
from ulpgate.messages.results import CaseResult
from ulpgate.planning.model_files import TOKENIZER
from workers.checks import tasks
from workers.checks.against_reference import ModelUnderTest, prepare, reference_timeout
from workers.checks.assignment import Assignment, Results
from workers.checks.changed_tokenizer import with_own_tokenizer
from workers.checks.check import Check
from workers.checks.input_sets import InputSet
from workers.checks.inspection import Inspection
from workers.checks.numerics import Arithmetic
from workers.checks.overflow import overflowing_batches
from workers.checks.own_scorer import own_scorer
from workers.checks.sources import Source
from workers.checks.tasks import Task, UnscorableError
from workers.graph.arrays import Arrays
from workers.graph.files import read_graph
from workers.graph.precision import halves_in
from workers.graph.signature import Signature
from workers.host.failures import NoSignalError
from workers.host.workspace import Workspace
from workers.models.data_sets import DataSet, Examples
from workers.oracles.reference import Reference
from workers.suites.quality.side import QualitySide, first_rows
from workers.suites.quality.tally import Tally

CHECKED_EXAMPLES = 4
CHECKED_WITHIN = Tolerance(rms=1e-3)


class QualityCase:
    def __init__(self, model: QualityModel, assignment: Assignment, timeout: float) -> None:
        self.model, self.assignment, self.timeout = model, assignment, timeout
        self.source = Source(model, assignment)

    @cached_property
    def data(self) -> DataSet:
        signature = Signature(read_graph(self.source.intended))
        file = self.assignment.policy_file(self.model.data)
        return DataSet(file, signature, self._tokenizer, self.model.sequence)

    @cached_property
    def check(self) -> Check:
        """The first few examples, on which the file is inspected and a fault is located."""
        return self._check_on([next(self.data.batches(CHECKED_EXAMPLES)).feed])

    def _check_of(self, size: int, file: Path) -> Check:
        """An fp16 file is also inspected on the examples, anywhere in the data, that overflow."""
        if "fp16" not in halves_in(read_graph(file).graph):
            return self.check
        feeds = (examples.feed for examples in self.data.batches(size))
        found = overflowing_batches(file, feeds, reference_timeout(self.timeout))
        return self._check_on([*self.check.workload.inputs, *found]) if found else self.check

    def _check_on(self, feeds: Sequence[Arrays]) -> Check:
        subject = ModelUnderTest(
            name=self.model.name,
            model=self.source.file,
            reference=self.source.reference,
            inputs=[InputSet([feed], str(number or "")) for number, feed in enumerate(feeds)],
            half=None,
            tolerance=CHECKED_WITHIN,
            inspection=Inspection(self.source.readable_on_base),
        )
        return prepare(subject, Arithmetic, self.timeout)

    def results(self) -> Results:
        name, found = self.model.name, dict[Workspace, CaseResult]()
        workspaces = self.assignment.workspaces
        try:
            found = {w: it for w in workspaces if (it := self.source.unusable_in(w, name))}
            if usable := [workspace for workspace in workspaces if workspace not in found]:
                found |= self._scored(usable)
        except NoSignalError as error:
            found = dict.fromkeys(workspaces, error.result(name)) | found
        except InputError as error:
            found = {w: self.source.blamed(error, w, name) for w in workspaces} | found
        yield from ((workspace, found[workspace]) for workspace in workspaces)

    def _scored(self, workspaces: list[Workspace]) -> dict[Workspace, CaseResult]:
        check = self.check
        with ExitStack() as stack:
            task = stack.enter_context(self._task())
            sides = [
                stack.enter_context(QualitySide(w, check, self.assignment, task))
                for w in workspaces
            ]
            of_reference = Tally(task)
            for examples, right in self._answered(task.batch_size, stack):
                try:
                    usual = of_reference.add(examples, right, right)
                except UnscorableError as error:
                    raise NoSignalError(f"the reference cannot be scored: {error}") from error
                for side in sides:
                    side.add(examples, right, usual)
                if all(side.failure for side in sides):
                    break
        if not all(side.failure for side in sides) and (doubt := task.doubt(of_reference.scores)):
            raise NoSignalError(f"the reference cannot show a loss: {doubt}")
        check_of = partial(self._check_of, task.batch_size)
        results = {it.workspace: it.result(self.model, of_reference, check_of) for it in sides}
        if not self.data.is_text:
            return results
        return {
            w: with_own_tokenizer(result, self.source, self.model.tokenizer, w, self.data.texts())
            for w, result in results.items()
        }

    def _answered(self, size: int, stack: ExitStack) -> Iterator[tuple[Examples, Arrays]]:
        reference = Reference(self.source.reference, [], reference_timeout(self.timeout))
        answer = stack.enter_context(reference).loaded()
        for examples in self.data.batches(size):
            yield examples, first_rows(answer(examples.feed), examples.count)

    def _task(self) -> AbstractContextManager[Task]:
        if self.model.scorer_file:
            return own_scorer(self.model, self.assignment, self.timeout)
        return contextlib.nullcontext(tasks.BUILT_IN[self.model.task](self.model.output))

    def _tokenizer(self) -> Path:
        if file := self.source.tokenizer(self.model.tokenizer):
            return file
        place = self.model.path or self.model.file
        raise InputError(f"{self.model.data} is text, and no {TOKENIZER} lies beside {place}")
