"""Runs examples on each side of a job, and makes checks of those that are to be located."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ulpgate.messages.results import Metric
from workers.checks.assignment import Assignment, Results
from workers.checks.check import Check
from workers.checks.numerics import arithmetic
from workers.checks.scoring import WithinLimits
from workers.generator.examples import Example
from workers.generator.selection import Selection
from workers.host.failures import NoSignalError
from workers.oracles.oracle import KnownAnswers
from workers.runtime.workloads import ForwardPass
from workers.suites.small_graphs.limits import for_tf32
from workers.suites.small_graphs.side import GraphSide


@contextmanager
def sides(assignment: Assignment, timeout: float) -> Iterator[Sequence[GraphSide]]:
    is_tf32 = arithmetic(assignment).tf32
    with ExitStack() as stack:
        made = (
            GraphSide(each, assignment, timeout, is_tf32=is_tf32) for each in assignment.workspaces
        )
        yield [*map(stack.enter_context, made)]


def endings(
    sides: Sequence[GraphSide], selection: Selection, more: Sequence[Metric] = ()
) -> Results:
    """After a whole suite: its own figures, and a result for each glob that matched nothing."""
    for side in () if selection.is_partial else sides:
        for glob in sorted(selection.unmatched):
            typo = NoSignalError(f"cases: {glob!r} matches no case{selection.hint(glob)}")
            yield side.workspace, typo.result(glob or '""')
        yield from ((side.workspace, result) for result in side.of_whole_suite(*more))


def checks(examples: Iterable[Example], assignment: Assignment, timeout: float) -> Iterator[Check]:
    """Only for graphs that take and give tensors of numbers. Each lasts until the next is made."""
    is_tf32 = arithmetic(assignment).tf32
    for example in examples:
        values = (*example.inputs.values(), *example.expected.values())
        if not all(isinstance(each, np.ndarray) and each.dtype.kind != "O" for each in values):
            continue
        with TemporaryDirectory(prefix="ulpgate-") as folder:
            model = Path(folder, "model.onnx")
            model.write_bytes(example.model)
            yield Check(
                name=example.name,
                model=model,
                workload=ForwardPass([example.inputs]),
                oracle=KnownAnswers([example.expected]),
                scorer=WithinLimits((for_tf32(example) if is_tf32 else example).limits),
                timeout=timeout,
                reports_fusion=False,
            )
