"""The accuracy suite: whole models, from the catalogue or the repository, against fp32."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ulpgate.config.catalogue import known_model
from ulpgate.config.sections import AccuracySuite, Model, Tolerance
from ulpgate.errors import FileError, InputError
from ulpgate.messages.results import CaseResult, Cause, Outcome
from workers.checks.against_reference import ModelUnderTest, file_inputs, prepare
from workers.checks.assignment import Assignment, Results
from workers.checks.check import Check
from workers.checks.checker import Checker
from workers.checks.numerics import Arithmetic, arithmetic
from workers.graph.files import read_graph
from workers.graph.precision import half_precision
from workers.host.failures import NoSignalError
from workers.models.catalogue import build
from workers.models.inputs import text_batches
from workers.suites import check_loop
from workers.suites.check_loop import CheckedCase


def run(settings: AccuracySuite, assignment: Assignment) -> Results:
    return check_loop.run(_cases(settings, assignment), assignment)


def checks(settings: AccuracySuite, assignment: Assignment) -> Iterator[Check]:
    return check_loop.checks(_cases(settings, assignment))


def _cases(settings: AccuracySuite, assignment: Assignment) -> Iterator[CheckedCase]:
    measured = functools.cache(lambda: arithmetic(assignment))
    for model in settings.models:
        if assignment.wants(model.name):
            yield _ModelCase(model.name, model, settings, assignment, measured)


@dataclass
class _ModelCase(CheckedCase):
    name: str
    model: Model
    settings: AccuracySuite
    assignment: Assignment
    measured: Callable[[], Arithmetic]

    def prepare(self) -> Check:
        model = self.model
        subject = (
            _repository_file(model, self.assignment) if model.path else _catalogue_model(model)
        )
        tolerance = model.tolerance or self.settings.tolerance
        if model.tolerance is None and tolerance.budget and not subject.half:
            tolerance = Tolerance()  # A suite's budget is for 16 bits, and too loose for fp32.
        check = prepare(replace(subject, tolerance=tolerance), self.measured, self.settings.timeout)
        # A catalogue graph is right by construction, and has inner tensors that its twin lacks.
        return check if model.path else replace(check, reference=None)

    def result(self, checker: Checker) -> CaseResult:
        root, path = checker.workspace.root, self.model.path
        file = path and root / self.assignment.model_file(path)
        if file and checker.workspace is not self.assignment.head and not file.exists():
            cause = Cause(line=f"{path} is not in this commit")
            return CaseResult(case=self.name, outcome=Outcome.SKIPPED, cause=cause)
        try:
            if file:
                read_graph(file)
            return checker.run(self.check)
        except InputError as error:
            if isinstance(error, FileError) and error.path.is_relative_to(root):
                return checker.unreadable(self.name, error)
            raise NoSignalError(_without_checkouts(error, self.assignment)) from error


def _without_checkouts(error: InputError, assignment: Assignment) -> str:
    message = str(error)
    for owner, root in {
        "base's": assignment.base_root,
        "the target branch's": assignment.policy_root,
        "head's": assignment.head.root,
    }.items():
        message = message.replace(f"{root}/", f"{owner} ") if root else message
    return message


def _catalogue_model(model: Model) -> ModelUnderTest:
    variant = known_model(model.name)
    return ModelUnderTest(
        name=model.name,
        model=build(variant),
        reference=build(replace(variant, precision="fp32", opset=17)),
        batches=text_batches(variant),
        half="fp16" if variant.precision == "fp16" else None,
        notes=() if variant.checkpoint.repository else ("A tiny model with seeded weights.",),
    )


def _repository_file(model: Model, assignment: Assignment) -> ModelUnderTest:
    assert model.path
    reference = assignment.reference_file(model)
    # The precision chooses the limit, so a change must not be able to choose the precision.
    intended = assignment.policy_file(model.path)
    try:
        graph = read_graph(intended).graph
    except InputError:  # This change may be the one that mends the file.
        intended = assignment.head.root / model.path
        graph = read_graph(intended).graph
    npz = assignment.policy_file(model.inputs) if model.inputs else None
    return ModelUnderTest(
        name=model.name,
        model=assignment.model_file(model.path),
        reference=reference,
        batches=[file_inputs(npz, intended, reference)],
        half=half_precision(graph),
        notes=() if npz else ("The inputs are seeded values. Name an .npz file to use real ones.",),
    )
