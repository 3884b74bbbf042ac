"""Finds the faulty node of a quantised graph, by the error that each adds of its own.

A healthy quantised graph is a little wrong everywhere, and more so with depth. The first tensor
past a limit then only says where the sum crossed it. So every tensor that the reference has too
is computed from the reference's values of those before it, all in one run.
"""

import contextlib
from dataclasses import dataclass

import numpy as np

from ulpgate import wording
from ulpgate.stats.tolerance import Budget
from workers.diagnose.limits import Limits
from workers.diagnose.state import Reproducer
from workers.diagnose.subgraph_runner import SubgraphRunner
from workers.graph.arrays import Arrays, is_float
from workers.graph.cutting import GIVEN
from workers.runtime.probe_client import ProbeError

SMALLEST_FAULT = 0.01
"""As a share of a tensor's RMS. Two healthy int8 kernels differ by less on equal inputs."""


@dataclass(frozen=True)
class OwnError:
    tensor: str
    note: str
    reproducer: Reproducer | None


def largest(head: SubgraphRunner, base: SubgraphRunner | None, limits: Limits) -> OwnError | None:
    """The tensor whose own error has grown most since base, if any has."""
    on_head, values = _own_errors(head, limits)
    on_base = _own_errors(base, limits)[0] if base else {}
    growth = {name: error - on_base.get(name, 0) for name, error in on_head.items()}
    worst, *others = sorted(growth, key=lambda name: -growth[name]) or [""]
    if growth.get(worst, 0) < SMALLEST_FAULT:
        return None

    note = f"Given the reference's inputs, its result is off by {_in_words(on_head[worst])}"
    if worst in on_base:
        note += f", and on base by {_in_words(on_base[worst])}."
    else:
        note += f". The next node's is by {_in_words(on_head[others[0]])}." if others else "."
    piece = head.cutter.computing([worst], values.keys() - {worst})
    inputs = limits.truth.inputs(head, piece)
    # Halfway between healthy and this, where the reproducer must come down to.
    allowed = (min(on_head[worst], 1) + on_base.get(worst, 0)) / 2 * limits.magnitude(worst)
    pairs, limit = {worst: limits.pair(worst, values[worst])}, {worst: Budget(1, allowed)}
    return OwnError(worst, note, Reproducer(piece, inputs, pairs, limit) if inputs else None)


def _own_errors(side: SubgraphRunner, limits: Limits) -> tuple[dict[str, float], Arrays]:
    """Each shared tensor's RMS error over its RMS, and its values."""
    truth, dag = limits.truth, side.dag
    shared = [name for name in dag.producer if name in dag.data_dependent and name in truth.names]
    truth.fetch(shared)
    given = {n: truth.values[n] for n in shared if n in truth.values}
    given = {name: array for name, array in given.items() if is_float(array.dtype) and array.size}
    inputs = {**truth.batch.inputs, **{GIVEN + name: array for name, array in given.items()}}
    values: Arrays = {}
    with contextlib.suppress(ProbeError):  # Two graphs may give one name to different tensors.
        values = side.run_model(side.cutter.isolated(given), inputs) if given else {}
    errors = {name: limits.relative_error(name, actual) for name, actual in values.items()}
    return {name: np.inf if it is None else it for name, it in errors.items()}, values


def _in_words(error: float) -> str:
    return wording.percent(error) if np.isfinite(error) else "a NaN or another shape"
