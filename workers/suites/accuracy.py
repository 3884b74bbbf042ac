"""The accuracy suite: whole models, each output against its right answer."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ulpgate.config.catalogue import known_model
from ulpgate.config.models import Model, Tolerance
from ulpgate.config.sections import AccuracySuite
from ulpgate.errors import InputError
from ulpgate.messages.results import CaseResult
from workers.checks.against_reference import ModelUnderTest, prepare, reference_timeout
from workers.checks.assignment import Assignment, Results
from workers.checks.check import Check
from workers.checks.checker import Checker
from workers.checks.input_sets import InputSet, seeded_sets, stored_sets
from workers.checks.inspection import Inspection
from workers.checks.numerics import Arithmetic, arithmetic
from workers.checks.sources import Source
from workers.graph.files import read_graph
from workers.graph.precision import half_precision
from workers.models.catalogue import build
from workers.models.groups import expanded
from workers.models.inputs import text_batches
from workers.suites import check_loop
from workers.suites.check_loop import CheckedCase

SEEDED_NOTE = "The inputs are seeded values. Name an .npz file to use real ones."


def run(settings: AccuracySuite, assignment: Assignment) -> Results:
    return check_loop.run(_cases(settings, assignment), assignment)


def checks(settings: AccuracySuite, assignment: Assignment) -> Iterator[Check]:
    return check_loop.checks(_cases(settings, assignment))


def _cases(settings: AccuracySuite, assignment: Assignment) -> Iterator[CheckedCase]:
    measured = functools.cache(lambda: arithmetic(assignment))
    for model in expanded(settings.models, assignment.roots):
        if assignment.wants(model.name):
            yield _ModelCase(model.name, model, Source(model, assignment), settings, measured)


@dataclass
class _ModelCase(CheckedCase):
    name: str
    model: Model
    source: Source
    settings: AccuracySuite
    measured: Callable[[], Arithmetic]

    def prepare(self) -> Check:
        model = self.model
        subject = self._users_model() if model.source else self._catalogue_model()
        tolerance = model.tolerance or self.settings.tolerance
        if model.tolerance is None and tolerance.budget and not subject.half:
            tolerance = Tolerance()  # A suite's budget is for 16 bits, and too loose for fp32.
        subject = replace(subject, tolerance=tolerance, output_tolerances=model.output_tolerances)
        check = prepare(subject, self.measured, self.settings.timeout)
        # A catalogue graph is right by construction, and has inner tensors that its twin lacks.
        return check if model.source else replace(check, reference=None)

    def result(self, checker: Checker) -> CaseResult:
        try:
            return self.source.unusable_in(checker.workspace, self.name) or checker.run(self.check)
        except InputError as error:
            return self.source.blamed(error, checker.workspace, self.name)

    def _catalogue_model(self) -> ModelUnderTest:
        variant = known_model(self.name)
        return ModelUnderTest(
            name=self.name,
            model=self.source.file,
            reference=build(variant.fp32_twin),
            inputs=[InputSet(text_batches(variant))],
            half="fp16" if variant.precision == "fp16" else None,
            notes=() if variant.checkpoint.repository else ("A tiny model with seeded weights.",),
        )

    def _users_model(self) -> ModelUnderTest:
        model, source = self.model, self.source
        reference, intended = source.reference, source.intended
        if model.inputs:
            find = source.answers if model.expected else source.assignment.policy_file
            inputs, expected = (list(map(find, each)) for each in (model.inputs, model.expected))
            sets, notes = stored_sets(inputs, expected, intended, reference), list[str]()
        else:
            shapes = model.shapes or self.settings.shapes
            sets, notes = seeded_sets(reference, shapes, reference_timeout(self.settings.timeout))
            notes.insert(0, SEEDED_NOTE)
        return ModelUnderTest(
            name=self.name,
            model=source.file,
            reference=reference,
            inputs=sets,
            half=half_precision(read_graph(intended).graph),
            inspection=Inspection(source.readable_on_base),
            notes=tuple(notes),
        )
