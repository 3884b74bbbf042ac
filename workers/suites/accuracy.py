"""The accuracy suite: whole models against their fp32 references."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ulpgate.config.catalogue import known_model
from ulpgate.config.sections import AccuracySuite, Model, Tolerance
from ulpgate.errors import InputError
from ulpgate.messages.results import CaseResult, Cause, Outcome
from ulpgate.stats.error_statistics import Array
from ulpgate.stats.tolerance import Budget, Elementwise, Limit, RelativeRms
from workers.checks.assignment import Assignment, Results
from workers.checks.checking import Batch, Check, Checker
from workers.checks.numerics import Arithmetic, arithmetic
from workers.graph.arrays import Arrays, is_float
from workers.graph.files import read_graph
from workers.graph.precision import Half, half_precision
from workers.host.failures import NoSignalError
from workers.models.catalogue import build
from workers.models.inputs import read_inputs, seeded_inputs, text_batches
from workers.oracles.answers import Reference

# Healthy runs measure up to 0.9 times the rounding error with fp32 sums, and 8.6 with fp16 sums.
BUDGETS = {"fp32": 2.0, "fp16": 16.0}
MASK_NAMES = ("attention_mask", "input_mask")
SHORTEST_REFERENCE_TIMEOUT = 600


@dataclass(frozen=True)
class ModelUnderTest:
    """A model to be checked, before its reference has been computed."""

    name: str
    model: Path
    reference: Path
    batches: Sequence[Arrays]
    half: Half | None
    """The 16-bit type that the model is meant to have."""
    tolerance: Tolerance = field(default_factory=Tolerance)
    notes: tuple[str, ...] = ()


def run(settings: AccuracySuite, assignment: Assignment) -> Results:
    measured = functools.cache(lambda: arithmetic(assignment))
    with contextlib.ExitStack() as stack:
        checkers = [stack.enter_context(Checker(w, assignment)) for w in assignment.workspaces]
        for model in _wanted(settings, assignment):
            assignment.announce(f"checking {model.name}")
            check = functools.cache(
                functools.partial(_check, model, settings, assignment, measured)
            )
            for checker in checkers:
                result = _run_case(model, check, checker)
                checker.runtime.close_if_large()
                yield checker.workspace, result


def checks(settings: AccuracySuite, assignment: Assignment) -> Iterator[Check]:
    """The wanted cases, less those that cannot be prepared."""
    for model in _wanted(settings, assignment):
        with contextlib.suppress(NoSignalError, InputError):
            yield _check(model, settings, assignment, lambda: arithmetic(assignment))


def prepare(subject: ModelUnderTest, measured: Callable[[], Arithmetic], timeout: float) -> Check:
    """Compute the subject's reference, and choose each output's limit."""
    masks = [_padding_mask(batch) for batch in subject.batches]
    tolerance, half, notes = subject.tolerance, subject.half, subject.notes
    if tolerance == Tolerance():
        target = measured()
        tolerance, notes = _default_tolerance(half, target), (*notes, *filter(None, [target.note]))

    patience = max(timeout, SHORTEST_REFERENCE_TIMEOUT)
    with Reference(subject.reference, subject.batches, patience) as reference:
        expected = reference.outputs()
        rounding = reference.rounding_errors(half or "fp16", masks) if tolerance.budget else {}

    def limit(name: str) -> Limit:
        if tolerance.budget and rounding[name].rms_error:
            error, share = rounding[name]
            is_integer = not is_float(expected[0][name].dtype)
            return Budget(tolerance.budget, error, half or "fp16", share if is_integer else None)
        if tolerance.rms:
            return RelativeRms(tolerance.rms)
        if tolerance.atol is not None or tolerance.rtol is not None:
            return Elementwise(tolerance.atol or 0, tolerance.rtol or 0)
        return Elementwise() if is_float(expected[0][name].dtype) else Elementwise(0, 0)

    return Check(
        name=subject.name,
        model=subject.model,
        batches=list(map(Batch, subject.batches, expected, masks)),
        limits={name: limit(name) for name in expected[0]},
        timeout=timeout,
        reference=subject.reference,
        notes=notes + _left_out(subject.reference, expected[0]),
        tells_fusion=False,
    )


def file_inputs(npz: Path | None, model: Path, reference: Path) -> Arrays:
    """The user's arrays, in the float types of either file, or else seeded ones."""
    if npz is None:
        return seeded_inputs(reference)
    with contextlib.suppress(InputError):
        return read_inputs(npz, reference)
    return read_inputs(npz, model)


def _left_out(reference: Path, expected: Arrays) -> tuple[str, ...]:
    names = (value.name for value in read_graph(reference).graph.output)
    return tuple(
        f"Output {name} is not a tensor of numbers, and was not compared."
        for name in names
        if name not in expected
    )


def _default_tolerance(half: Half | None, target: Arithmetic) -> Tolerance:
    if half == "fp16":
        return Tolerance(budget=BUDGETS[target.accumulator])
    # TF32 keeps as many bits as fp16, and is judged by fp16's rounding error.
    return Tolerance(budget=BUDGETS["fp32"]) if half or target.tf32 else Tolerance()


def _wanted(settings: AccuracySuite, assignment: Assignment) -> list[Model]:
    return [model for model in settings.models if assignment.wants(model.name)]


def _run_case(model: Model, prepared: Callable[[], Check], checker: Checker) -> CaseResult:
    root = checker.workspace.root
    is_head = checker.workspace is checker.assignment.head
    file = model.path and root / checker.assignment.model_file(model.path)
    if file and not is_head and not file.exists():
        cause = Cause(line=f"{model.path} is not in this commit")
        return CaseResult(case=model.name, outcome=Outcome.SKIPPED, cause=cause)
    try:
        if file:
            read_graph(file)
        return checker.run(prepared())
    except NoSignalError as error:
        return error.result(model.name)
    except InputError as error:
        # The message names the file, which is this commit's fault only if it is this commit's.
        if str(error).startswith(f"{root}/"):
            return checker.unreadable(model.name, error)
        return NoSignalError(_without_checkouts(error, checker.assignment)).result(model.name)


def _without_checkouts(error: InputError, assignment: Assignment) -> str:
    message = str(error)
    for owner, root in {
        "base's": assignment.base_root,
        "the target branch's": assignment.policy_root,
        "head's": assignment.head.root,
    }.items():
        message = message.replace(f"{root}/", f"{owner} ") if root else message
    return message


def _check(
    model: Model,
    settings: AccuracySuite,
    assignment: Assignment,
    measured: Callable[[], Arithmetic],
) -> Check:
    subject = _repository_file(model, assignment) if model.path else _catalogue_model(model)
    tolerance = model.tolerance or settings.tolerance
    if model.tolerance is None and tolerance.budget and not subject.half:
        tolerance = Tolerance()  # A suite's budget is for 16 bits, and must not blunt fp32 twins.
    check = prepare(replace(subject, tolerance=tolerance), measured, settings.timeout)
    # A catalogue graph is right by construction, and has inner tensors that its twin lacks.
    return check if model.path else replace(check, reference=None)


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


def _padding_mask(inputs: Arrays) -> Array | None:
    """A mask that is made of ones and zeros. An additive one has zeros for the real positions."""
    for name in MASK_NAMES:
        mask = inputs.get(name)
        if mask is not None and mask.ndim == 2 and mask.any() and mask.min() >= 0:
            return mask.astype(bool)
    return None
